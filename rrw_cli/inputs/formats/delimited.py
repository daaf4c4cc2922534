"""CSV and other delimited text. Python parses the sample, and pyarrow the whole table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

import pyarrow as pa
from pyarrow import csv

from rrw_cli import parallel
from rrw_cli.errors import InputError
from rrw_cli.inputs.formats.quoting import UNCLOSED_QUOTE_MESSAGE, CsvScanner
from rrw_cli.inputs.formats.split import UnquotedTable, format_width_error
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.encoding import SAMPLE_BYTES, Utf8Buffer
from rrw_cli.inputs.parsing.source import MAX_LINE_BYTES, compute_line_number, require_text_memory
from rrw_cli.inputs.parsing.table import (
    MAX_COLUMNS,
    SAMPLE_ROW_COUNT,
    BlockReader,
    ColumnSelection,
    TableSource,
)

BLOCK_BYTES = 4 << 20
"""The approximate size of the parts that `split_blocks` yields."""

_FAST_BLOCK_BYTES = 1 << 20
_MAX_FAST_BLOCK_COLUMNS = 99
_SAFE_BLOCK_BYTES = MAX_LINE_BYTES + 2
"""pyarrow is guaranteed to read a row only if it fits into one block."""


class DelimitedTable(TableSource):
    """Text whose cells are split at one separator.

    Args:
        text: The content.
        separator: The character between cells.
        start: The offset of the first row.
        is_quoted: Whether cells may be quoted.
    """

    separator: str

    def __init__(
        self, text: Utf8Buffer, separator: str, start: int = 0, *, is_quoted: bool = True
    ) -> None:
        self.name = text.name
        self.text = text
        self.separator = separator
        self.sample_rows = []
        self._scanner = CsvScanner(separator, is_quoted=is_quoted)
        self._row_offsets: list[int] = []
        rows = self._scanner.iterate_rows(text.data, start)
        nonblank_rows = ((offset, row) for offset, row in rows if any(row))
        for offset, row in islice(nonblank_rows, SAMPLE_ROW_COUNT):
            self.sample_rows.append(row[: MAX_COLUMNS + 1])
            self._row_offsets.append(offset)
            if offset > SAMPLE_BYTES and len(self.sample_rows) > 2:
                break
        self._row_offsets.append(len(text.data))

    def get_line_number(self, row: int) -> int:
        return self._compute_line_number(self._row_offsets[row])

    def read_columns(self, selection: ColumnSelection) -> ColumnBatch:
        require_text_memory(self.name, self.text.data)
        start = self._row_offsets[selection.first_row]
        selection = replace(selection, width=self._infer_data_width(selection))
        self._validate_quotes(start)
        batch = self._read_range(start, len(self.text.data), selection)
        self.text.release_pages()
        return batch

    def split_blocks(self, selection: ColumnSelection) -> Iterator[BlockReader]:
        start = self._row_offsets[selection.first_row]
        data = self.text.data
        if len(data) - start <= BLOCK_BYTES:
            return
        selection = replace(selection, width=self._infer_data_width(selection))
        if data.find(b'"', start) < 0:
            self._scanner = CsvScanner(self.separator, is_quoted=False)
        elif self._scanner.is_quoted and not self._scanner.has_balanced_quotes(data, start):
            return
        boundaries = [start]
        while boundaries[-1] < len(data):
            boundaries.append(self._scanner.find_block_end(data, boundaries[-1], BLOCK_BYTES))
        for block in pairwise(boundaries) if len(boundaries) > 2 else ():
            yield partial(self._read_range, *block, selection)

    def _read_range(self, start: int, stop: int, selection: ColumnSelection) -> ColumnBatch:
        width = selection.width
        is_narrow = width <= _MAX_FAST_BLOCK_COLUMNS
        typed_attempt = (selection, _FAST_BLOCK_BYTES if is_narrow else _SAFE_BLOCK_BYTES)
        string_attempt = (replace(selection, numeric_types={}), _SAFE_BLOCK_BYTES)
        for attempt, block_bytes in (typed_attempt, string_attempt):
            try:
                columns = self._parse_columns(start, stop, attempt, block_bytes)
            except pa.ArrowInvalid:
                continue
            return ColumnBatch(columns, lambda row: self._locate_row(start, width, row))
        if selection.is_last_optional and self.separator == "\t":
            return UnquotedTable(self.text, "\t").read_from(start, replace(selection, width=3))
        raise self._make_row_error(start, width)

    def _infer_data_width(self, selection: ColumnSelection) -> int:
        """Return the header's width, unless only the header or only the rows end in separators."""
        if selection.width > MAX_COLUMNS:
            message = f"there are over {MAX_COLUMNS:,} columns. Check the line ends."
            raise self.make_error(0, message)
        data_rows = self.sample_rows[selection.first_row :]
        width = len(data_rows[0]) if data_rows else selection.width
        header = self.sample_rows[selection.first_row - 1] if selection.first_row else []
        excess_cells = [header[width:], *(row[selection.width :] for row in data_rows)]
        has_selected_columns = max(selection.column_indices.values()) < width <= MAX_COLUMNS
        is_uniform = all(len(row) == width for row in data_rows)
        if has_selected_columns and is_uniform and not any(map(any, excess_cells)):
            return width
        return selection.width

    def _validate_quotes(self, start: int) -> None:
        """Reject an unclosed quote. In TSV that quotes no cell, disable quoting instead."""
        data = self.text.data
        scanner = self._scanner
        if not scanner.is_quoted or data.find(b'"', start) < 0:
            self._scanner = CsvScanner(self.separator, is_quoted=False)
        elif not scanner.has_balanced_quotes(data, start):
            quote_offset = scanner.find_unclosed_quote(data, start)
            if quote_offset is None:
                self.text = replace(self.text, data=scanner.strip_quote_padding(data, start))
            elif self.separator == "\t" and not self._has_quoted_cell(quote_offset):
                self._scanner = CsvScanner("\t", is_quoted=False)
            else:
                raise self.text.make_error(quote_offset, UNCLOSED_QUOTE_MESSAGE)

    def _has_quoted_cell(self, stop: int) -> bool:
        """Return whether a TSV cell in the first two rows, before `stop`, starts with a quote."""
        stop = min(stop, self._row_offsets[min(2, len(self.sample_rows))])
        lines = self.text.data[self._row_offsets[0] : stop].splitlines()
        return any(cell.startswith(b'"') for line in lines for cell in line.split(b"\t"))

    def _parse_columns(
        self, start: int, stop: int, selection: ColumnSelection, block_bytes: int
    ) -> dict[str, pa.ChunkedArray]:
        names = {role: str(index) for role, index in selection.column_indices.items()}
        if start == stop:
            return {role: cells.make_string_column([]) for role in names}
        numeric_types = selection.numeric_types
        types = {name: numeric_types.get(role) for role, name in names.items()}
        types |= {name: pa.string() for role, name in names.items() if role not in numeric_types}
        table = csv.read_csv(
            pa.py_buffer(self.text.data).slice(start, stop - start),
            csv.ReadOptions(
                column_names=list(map(str, range(selection.width))),
                block_size=block_bytes,
                use_threads=stop - start > block_bytes and parallel.get_thread_count() > 1,
            ),
            self._make_parse_options(),
            csv.ConvertOptions(
                check_utf8=False, column_types=types, include_columns=list(types), null_values=[""]
            ),
        )
        return {
            role: cells.normalize_ids(table[name]) if types[name] == pa.string() else table[name]
            for role, name in names.items()
        }

    def _make_parse_options(self) -> csv.ParseOptions:
        blank_characters = f" \t{self.separator}"
        return csv.ParseOptions(
            delimiter=self.separator,
            quote_char='"' if self._scanner.is_quoted else False,
            newlines_in_values=self._scanner.is_quoted,
            invalid_row_handler=lambda row: "error" if row.text.strip(blank_characters) else "skip",
        )

    def _locate_row(self, start: int, width: int, row: int) -> tuple[str, int]:
        offset = self._scanner.find_row_offset(self.text.data, start, width, row)
        return self.name, self._compute_line_number(offset)

    def _compute_line_number(self, offset: int) -> int:
        """Return the line at `offset`, or the row of a sheet, whose cells may span lines."""
        if self.text.is_sheet:
            return CsvScanner(",").count_rows(self.text.data[:offset]) + 1
        return compute_line_number(self.text.data, offset)

    def _make_row_error(self, start: int, width: int) -> InputError:
        """Return the error for the first row that is ragged or too long."""
        data = self.text.data
        offset = self._scanner.find_ragged_row(data, start, width)
        if offset is None:
            message = f"the row is longer than {MAX_LINE_BYTES >> 20} MiB. Check its quotes."
            return self.text.make_error(self._scanner.find_long_row(data, start), message)
        _, row = next(self._scanner.iterate_rows(data, offset))
        return self.text.make_error(offset, format_width_error(len(row), width, row[0]))
