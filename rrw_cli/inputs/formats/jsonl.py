"""JSON Lines: one object per line, with its keys as columns."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from rrw_cli.errors import InputError
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell, make_row_locator
from rrw_cli.inputs.parsing.encoding import Utf8Buffer
from rrw_cli.inputs.parsing.source import MAX_LINE_BYTES
from rrw_cli.inputs.parsing.table import NESTED_CELL, SAMPLE_ROW_COUNT, ColumnSelection, TableSource
from rrw_cli.inputs.parsing.typed import convert_typed_columns
from rrw_cli.items.ids import format_numeric_id
from rrw_cli.resources import require_memory

_NONBLANK_LINE = re.compile(rb"[^ \t\r\n][^\r\n]*+")
_DOCUMENT_START = re.compile(
    rb'\s*+(?:\{\s*+(?:"totalRecords"[\s:0-9]++,\s*+)?"loans"\s*+:\s*+)?\['
)
"""An array of records, alone or in a response of FOLIO's API."""
_MEMORY_PER_DOCUMENT_BYTE = 8
_ID_LIST = pa.list_(pa.string())
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_(), list: pa.list_(pa.float64())}


class JsonLinesTable(TableSource):
    """The objects in `text`. pyarrow reads keys of one type; Python reads the rest losslessly."""

    def __init__(self, text: Utf8Buffer) -> None:
        self.name = text.name
        self._is_document = bool(_DOCUMENT_START.match(text.data))
        self.text = _convert_document_to_lines(text) if self._is_document else text
        self._sample_records = list(islice(self._iterate_records(), SAMPLE_ROW_COUNT))
        self._collect_keys(self._sample_records)

    def discover_columns(self) -> None:
        self._collect_keys(self._iterate_records())

    def read_columns(self, selection: ColumnSelection) -> ColumnBatch:
        keys = {
            role: self.sample_rows[0][index] for role, index in selection.column_indices.items()
        }
        try:
            table = self._read_with_arrow(keys, selection)
        except pa.ArrowException, UnicodeError:
            list_keys = {
                keys[role] for role, kind in selection.numeric_types.items() if kind == _ID_LIST
            }
            table = self._read_with_python(set(keys.values()), list_keys)
        self.text.release_pages()
        columns = {role: table[key] for role, key in keys.items()}
        return convert_typed_columns(columns, selection.numeric_types, self._locate_row)

    def _collect_keys(self, records: Iterable[dict[str, Any]]) -> None:
        """Set `sample_rows`, with a column for every key of `records`."""
        keys = list(dict.fromkeys(key for record in records for key in record))
        self.sample_rows = [keys]
        for record in self._sample_records:
            self.sample_rows.append([_format_value(record.get(key)) for key in keys])

    def _read_with_arrow(self, keys: dict[str, str], selection: ColumnSelection) -> Any:
        types = {
            key: self._infer_type(key, selection.numeric_types.get(role))
            for role, key in keys.items()
        }
        return pyarrow.json.read_json(
            pa.py_buffer(self.text.data),
            pyarrow.json.ReadOptions(block_size=MAX_LINE_BYTES + 2),
            pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore"),
        )

    def _infer_type(self, key: str, requested_type: pa.DataType | None) -> pa.DataType:
        """Return the Arrow type for the first value of `key` in the sample that is not null."""
        values = (record.get(key) for record in self._sample_records)
        if requested_type == _ID_LIST:
            first = next((value[0] for value in values if isinstance(value, list) and value), "")
            return pa.list_(pa.int64()) if isinstance(first, int) else _ID_LIST
        value_type = next((type(value) for value in values if value is not None), str)
        if requested_type == pa.float64() and value_type in (int, float):
            return pa.float64()
        return _ARROW_TYPES.get(value_type, pa.string())

    def _read_with_python(self, keys: set[str], list_keys: set[str]) -> dict[str, pa.ChunkedArray]:
        columns: dict[str, list[object]] = {key: [] for key in keys}
        for row, record in enumerate(self._iterate_records()):
            for key, column in columns.items():
                try:
                    encode_value = _encode_list if key in list_keys else _encode_scalar
                    column.append(encode_value(record.get(key)))
                except ValueError as error:
                    message = f"{format_cell(key)} must hold one text or number: {error}."
                    raise InputError(message, *self._locate_row(row)) from error
        return {
            key: pa.chunked_array([column], _ID_LIST if key in list_keys else pa.string())
            for key, column in columns.items()
        }

    def _iterate_records(self) -> Iterator[dict[str, Any]]:
        for line in _NONBLANK_LINE.finditer(self.text.data):
            try:
                record = json.loads(line[0].decode())
                if not isinstance(record, dict):
                    raise ValueError("it is another kind of value")
            except (ValueError, RecursionError) as error:
                raise self.text.make_error(
                    line.start(),
                    f"the line is not one JSON object ({getattr(error, 'msg', error)}). JSON Lines "
                    "has one on each line; `jq -c .` rewrites a file that way.",
                ) from error
            yield record

    def _locate_row(self, row: int) -> tuple[str, int | None]:
        if self._is_document:
            return make_row_locator(self.name)(row)
        lines = enumerate(bytes(self.text.data).splitlines(), 1)
        line_numbers = (line_number for line_number, line in lines if line.strip())
        return self.name, next(islice(line_numbers, row, None), None)


def _convert_document_to_lines(text: Utf8Buffer) -> Utf8Buffer:
    byte_count = _MEMORY_PER_DOCUMENT_BYTE * len(text.data)
    require_memory(byte_count, f"{text.name}: parsing it", "Convert it to JSON Lines.")
    try:
        document = json.loads(bytes(text.data))
        records = document if isinstance(document, list) else document["loans"]
        return Utf8Buffer(text.name, "\n".join(map(json.dumps, records)).encode())
    except (ValueError, TypeError, RecursionError) as error:
        message = f"the file is not one JSON document ({error}). Export it again."
        raise InputError(message, text.name) from error


def _encode_scalar(value: object) -> bytes:
    if isinstance(value, list | dict):
        raise ValueError("it is a list or an object")
    return _format_value(value).encode()


def _encode_list(value: object) -> list[bytes]:
    return list(map(_encode_scalar, value if isinstance(value, list) else [value]))


def _format_value(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return format_numeric_id(value)
    if isinstance(value, list | dict):
        return NESTED_CELL
    return "" if value is None else json.dumps(value)
