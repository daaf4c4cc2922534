"""Parquet and Feather, whose decoded size is checked against the memory before it is allocated."""

import math
import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.dataset as ds
lazy import pyarrow.parquet as pq

from rrw_cli.errors import InputError
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell, make_row_locator
from rrw_cli.inputs.parsing.source import (
    PARQUET_MAGIC,
    ByteBuffer,
    has_magic_number,
    list_files,
    read_source,
    require_input_memory,
)
from rrw_cli.inputs.parsing.table import SAMPLE_ROW_COUNT, BlockReader, ColumnSelection, TableSource
from rrw_cli.inputs.parsing.typed import convert_typed_columns, format_sample

BLOCK_ROWS = 1 << 17

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_BYTES_PER_VALUE = 8
_MAX_INDEX_BYTES = 4
"""A column with more bytes per value has outgrown its dictionary, and is slow to read as one."""


class ParquetPart(NamedTuple):
    """The content of one file, and the constant columns that its path defines."""

    data: ByteBuffer
    partition_values: Mapping[str, str | None]


class _ColumnarTable(TableSource):
    """A table with a schema. Only the selected columns are read in full."""

    _format_name: str

    def _load_sample(self, sample: pa.Table) -> None:
        require_input_memory(self.name, _measure_decoded_bytes(sample), 0)
        columns = [format_sample(_decode_column(column)) for column in sample.columns]
        self.sample_rows = [sample.column_names, *map(list, zip(*columns, strict=True))]

    @abstractmethod
    def _read_pieces(self, names: list[str]) -> Iterator[pa.Table]:
        """Yield the columns `names` in one or more pieces, with dictionaries still encoded."""

    def read_columns(self, selection: ColumnSelection) -> ColumnBatch:
        header = self.sample_rows[0]
        names = {role: header[index] for role, index in selection.column_indices.items()}
        with self._translate_arrow_errors():
            pieces = []
            byte_count = 0
            row_count = 0
            for piece in self._read_pieces(list(dict.fromkeys(names.values()))):
                byte_count += _measure_decoded_bytes(piece)
                row_count += len(piece)
                require_input_memory(self.name, byte_count, row_count)
                pieces.append(piece)
            decoded = [
                pa.table(list(map(_decode_column, piece.columns)), piece.column_names)
                for piece in pieces
            ]
            table = pa.concat_tables(decoded, promote_options="permissive")
            columns = {role: table[name] for role, name in names.items()}
        return convert_typed_columns(columns, selection.numeric_types, make_row_locator(self.name))

    @contextmanager
    def _translate_arrow_errors(self) -> Iterator[None]:
        try:
            yield
        except MemoryError as error:
            message = f"it unpacks to more than the available memory ({error}). Split it."
            raise InputError(message, self.name) from error
        except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
            raise InputError(
                f"the {self._format_name} file is truncated or damaged ({str(error).strip()!r}). "
                "Copy or export it again.",
                self.name,
            ) from error


class ParquetTable(_ColumnarTable):
    """The input `name`, which consists of `parts` with the same columns."""

    _format_name = "Parquet"

    def __init__(self, name: str, parts: Sequence[ParquetPart]) -> None:
        self.name = name
        self._parts = parts
        with self._translate_arrow_errors():
            self._files = [(_open_parquet(part.data), part.partition_values) for part in parts]
            schemas = {frozenset([*file.schema_arrow.names, *keys]) for file, keys in self._files}
            if len(schemas) > 1:
                raise InputError("its files have different columns. Give them one by one.", name)
            file, constants = max(self._files, key=lambda part: part[0].metadata.num_rows > 0)
            batch = next(file.iter_batches(SAMPLE_ROW_COUNT), None)
            sample = pa.table(batch) if batch else file.schema_arrow.empty_table()
            self._load_sample(_append_constants(sample, constants))

    def split_blocks(self, selection: ColumnSelection) -> Iterator[BlockReader]:
        if sum(file.metadata.num_rows for file, _ in self._files) <= BLOCK_ROWS:
            return
        names = {role: self.sample_rows[0][i] for role, i in selection.column_indices.items()}

        def read_block(piece: pa.Table, first_row: int) -> ColumnBatch:
            with self._translate_arrow_errors():
                require_input_memory(self.name, _measure_decoded_bytes(piece), 0)
                columns = {role: _decode_column(piece[name]) for role, name in names.items()}
            locate_row = make_row_locator(self.name)
            return convert_typed_columns(
                columns, selection.numeric_types, lambda row: locate_row(first_row + row)
            )

        first_row = 0
        with self._translate_arrow_errors():
            for data, constants in self._parts:
                file = _open_parquet(data, _MAX_INDEX_BYTES)
                stored_names = list(set(names.values()) & set(file.schema_arrow.names))
                for group in range(file.num_row_groups):
                    for batch in file.iter_batches(
                        BLOCK_ROWS, [group], stored_names, use_threads=False
                    ):
                        piece = _append_constants(pa.table(batch), constants)
                        yield partial(read_block, piece, first_row)
                        first_row += len(batch)

    def _read_pieces(self, names: list[str]) -> Iterator[pa.Table]:
        require_input_memory(
            self.name,
            sum(_estimate_parquet_bytes(file.metadata, names) for file, _ in self._files),
            sum(file.metadata.num_rows for file, _ in self._files),
        )
        for file, constants in self._files:
            stored_names = [name for name in names if name in file.schema_arrow.names]
            yield _append_constants(file.schema_arrow.empty_table(), constants).select(names)
            for group in range(file.num_row_groups):
                piece = file.read_row_group(group, stored_names)
                yield _append_constants(piece, constants).select(names)


class FeatherTable(_ColumnarTable):
    """The Arrow IPC file `name` with the content `data`."""

    _format_name = "Feather"

    def __init__(self, name: str, data: ByteBuffer) -> None:
        self.name = name
        self._buffer = pa.py_buffer(data)
        with self._translate_arrow_errors():
            row_count = ds.IpcFileFormat().make_fragment(self._buffer).count_rows()
            require_input_memory(name, 0, row_count)
            file = pa.ipc.open_file(self._buffer)
            batches = filter(len, map(file.get_batch, range(file.num_record_batches)))
            batch = next(batches, None)
            sample = pa.table(batch) if batch else file.schema.empty_table()
            sample.validate(full=True)
            self._load_sample(sample[:SAMPLE_ROW_COUNT])

    def _read_pieces(self, names: list[str]) -> Iterator[pa.Table]:
        options = pa.ipc.IpcReadOptions(included_fields=list(map(self.sample_rows[0].index, names)))
        file = pa.ipc.open_file(self._buffer, options=options)
        yield file.schema.empty_table()
        for index in range(file.num_record_batches):
            yield pa.table(file.get_batch(index))


def open_parquet_directory(directory: str) -> ParquetTable:
    """Return the Parquet files below `directory`, as Spark writes them, as one table."""
    if os.path.isdir(os.path.join(directory, "_delta_log")):
        message = "this is a Delta table, whose files include deleted rows. Export it as Parquet."
        raise InputError(message, directory)
    parts = []
    hint = "A directory must hold only Parquet files; give other files one by one."
    for path in list_files(directory, hidden_prefixes=(".", "_")):
        data = read_source(path)
        relative_path = Path(path).relative_to(directory)
        if not has_magic_number(data, PARQUET_MAGIC):
            fault = f"{format_cell(relative_path)} is not Parquet"
            raise InputError(f"cannot be read: {fault}. {hint}", directory)
        parts.append(ParquetPart(data, _parse_partition_values(relative_path)))
    if not parts:
        raise InputError(f"cannot be read: it has no files. {hint}", directory)
    return ParquetTable(directory, parts)


def _parse_partition_values(path: Path) -> dict[str, str | None]:
    """Return the column values that directories such as `year=2025` in `path` define."""
    assignments = (name.split("=", 1) for name in path.parent.parts if "=" in name)
    return {
        unquote(key): None if value == _NULL_PARTITION else unquote(value)
        for key, value in assignments
    }


def _open_parquet(data: ByteBuffer, max_bytes_per_value: float = math.inf) -> Any:
    """Keep dictionary-encoded columns encoded, since their decoded size is not in the metadata."""
    metadata = pq.read_metadata(pa.py_buffer(data))
    chunks = [chunk for chunk in _list_chunks(metadata) if chunk.has_dictionary_page]
    byte_counts: Counter[str] = Counter()
    value_counts: Counter[str] = Counter()
    for chunk in chunks:
        byte_counts[chunk.path_in_schema] += chunk.total_uncompressed_size
        value_counts[chunk.path_in_schema] += chunk.num_values
    paths = [
        path
        for path, byte_count in byte_counts.items()
        if byte_count <= max_bytes_per_value * max(value_counts[path], 1)
    ]
    return pq.ParquetFile(
        pa.py_buffer(data),
        metadata=metadata,
        read_dictionary=paths,
        page_checksum_verification=True,
    )


def _list_chunks(metadata: Any) -> list[Any]:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(index) for group in groups for index in range(group.num_columns)]


def _estimate_parquet_bytes(metadata: Any, names: Sequence[str]) -> int:
    """Return the size of the columns `names`, before dictionaries are decoded."""
    prefixes = tuple(f"{name}." for name in names)
    return sum(
        max(chunk.total_uncompressed_size, _BYTES_PER_VALUE * chunk.num_values)
        for chunk in _list_chunks(metadata)
        if f"{chunk.path_in_schema}.".startswith(prefixes)
    )


def _append_constants(table: pa.Table, constants: Mapping[str, str | None]) -> pa.Table:
    for name, value in constants.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


def _measure_decoded_bytes(table: pa.Table) -> int:
    """Validate `table`, and return its size with dictionaries decoded."""
    table.validate(full=True)
    return sum(_measure_array(chunk) for column in table.columns for chunk in column.chunks)


def _measure_array(array: pa.Array) -> int:
    if _is_list(array.type):
        return _measure_array(array.flatten())
    if pa.types.is_dictionary(array.type) and _is_text(array.type.value_type):
        lengths = pc.binary_length(array.dictionary.cast(pa.large_binary()))
        return int(pc.sum(lengths.take(array.indices), min_count=0).as_py())
    if array.type in (pa.string_view(), pa.binary_view()):
        return int(pc.sum(pc.binary_length(array), min_count=0).as_py())
    return int(array.nbytes)


def _decode_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column_type = column.type
    if _is_list(column_type) and pa.types.is_dictionary(column_type.value_type):
        return column.cast(pa.list_(column_type.value_type.value_type))
    if not pa.types.is_dictionary(column_type):
        return column
    value_type = pa.string() if _is_text(column_type.value_type) else column_type.value_type
    if pa.types.is_binary(column_type.value_type):
        value_type = pa.binary()
    chunks = [chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in column.chunks]
    return pa.chunked_array(chunks, value_type)


def _is_list(data_type: pa.DataType) -> bool:
    return isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_text(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view(), pa.binary())
