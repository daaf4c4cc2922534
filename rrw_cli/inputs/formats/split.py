"""Unquoted text whose lines differ in width: FIMI baskets, MCL edges and raw baskets."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli import parallel
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.encoding import Utf8Buffer
from rrw_cli.inputs.parsing.source import ByteBuffer, compute_line_number
from rrw_cli.inputs.parsing.table import SAMPLE_ROW_COUNT, ColumnSelection, TableSource

_COMMENT_PATTERN = r"^[#%](?:\s|$)"
"""It requires white space, so that `#1001` remains an id."""
_BLOCK_BYTES = 1 << 19


class LineBlock(NamedTuple):
    """Consecutive whole lines, and the 1-based number of the first."""

    first_line: int
    data: memoryview


def format_width_error(actual_width: int, expected_width: int, first_cell: str) -> str:
    """Return the message for a row with `first_cell`, whose `actual_width` is wrong."""
    hint = "Complete or remove it"
    if actual_width > expected_width:
        hint = "Quote any cell that holds the separator"
    count = "1 cell" if actual_width == 1 else f"{actual_width} cells"
    cell = format_cell(first_cell)
    return f"the row that starts with {cell} has {count}, not {expected_width}. {hint}."


def count_lines(data: ByteBuffer | memoryview) -> int:
    """Return the number of line feeds in `data`, several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def split_into_blocks(data: ByteBuffer, first_line: int = 1) -> list[LineBlock]:
    """Split `data`, which starts at `first_line`, into blocks that fit the CPU cache."""
    blocks = []
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        block = LineBlock(first_line, memoryview(data)[start:stop])
        blocks.append(block)
        first_line += count_lines(block.data)
        start = stop
    return blocks


def split_cells(block: LineBlock, separator: str) -> tuple[pa.Array, Int64Array]:
    """Split the lines of a block into normalized cells.

    Args:
        block: The lines.
        separator: The character between cells. A space stands for any run of spaces and tabs,
            and a blank line then has no cells.

    Returns:
        All cells, and the offsets of the lines in them, of shape (line_count + 1,).
    """
    is_terminated = block.data[-1] == ord("\n")
    data = np.frombuffer(block.data if is_terminated else bytes(block.data) + b"\n", np.uint8)
    delimiters = b"\n" + (b" \t" if separator == " " else separator.encode())
    is_delimiter = data == delimiters[0]
    for delimiter in delimiters[1:]:
        is_delimiter |= data == delimiter
    cell_ends = np.flatnonzero(is_delimiter)
    cell_offsets = np.append(0, cell_ends - np.arange(len(cell_ends)))
    line_offsets = np.append(0, np.flatnonzero(data[cell_ends] == ord("\n")) + 1)
    if separator == " " and not (is_nonempty := cell_offsets[1:] > cell_offsets[:-1]).all():
        line_offsets = np.append(0, np.cumsum(is_nonempty))[line_offsets]
        cell_offsets = np.append(0, cell_offsets[1:][is_nonempty])
    content = data.tobytes().translate(None, delimiters)
    return cells.normalize_chunk(cells.make_string_array(cell_offsets, content)), line_offsets


class UnquotedTable(TableSource):
    """A table with comment lines, from the offset `start` of `text`.

    Its `separator` is a tab, or a space that stands for any run of spaces and tabs.
    """

    separator: str

    def __init__(self, text: Utf8Buffer, separator: str, start: int = 0) -> None:
        self.name = text.name
        self.text = text
        self.separator = separator
        lines = list(islice(_iterate_data_lines(text.data, start), SAMPLE_ROW_COUNT))
        self.sample_rows = [re.split("[ \t]+", line) for _, line in lines]
        self._row_offsets = [offset for offset, _ in lines] + [len(text.data)]

    def get_line_number(self, row: int) -> int:
        return compute_line_number(self.text.data, self._row_offsets[row])

    def read_columns(self, selection: ColumnSelection) -> ColumnBatch:
        return self.read_from(self._row_offsets[selection.first_row], selection)

    def read_from(self, start: int, selection: ColumnSelection) -> ColumnBatch:
        """Read the columns in `selection`, beginning with the line at the offset `start`."""
        data = Utf8Buffer(self.name, self.text.data[start:]).normalize_newlines()
        blocks = split_into_blocks(data, compute_line_number(self.text.data, start))
        results = list(parallel.map_ordered(partial(self._read_block, selection), blocks))
        columns = {
            role: cells.make_string_column(chunks[role] for chunks, _ in results)
            for role in selection.column_indices
        }
        line_numbers = [numbers for _, numbers in results]
        return ColumnBatch(columns, lambda row: (self.name, int(np.concatenate(line_numbers)[row])))

    def _read_block(
        self, selection: ColumnSelection, block: LineBlock
    ) -> tuple[dict[str, pa.Array], Int64Array]:
        """Return the selected cells of each data line, and the numbers of those lines."""
        values, line_offsets = split_cells(block, self.separator)
        lines = np.flatnonzero(_mark_data_lines(values, line_offsets))
        starts = line_offsets[lines]
        widths = np.diff(line_offsets)[lines]
        min_width = selection.width - selection.is_last_optional
        is_ragged = (widths > selection.width) | (widths < min_width)
        if is_ragged.any():
            row = is_ragged.argmax()
            message = format_width_error(widths[row], selection.width, values[starts[row]].as_py())
            raise InputError(message, self.name, int(block.first_line + lines[row]))
        chunks = {
            role: _take_column(values, starts, widths, index)
            for role, index in selection.column_indices.items()
        }
        return chunks, block.first_line + lines


def _iterate_data_lines(data: ByteBuffer, start: int) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each line from `start` that is not blank or a comment."""
    for match in re.compile(rb"[^\r\n]+").finditer(data, start):
        line = match[0].decode().strip()
        if line and not re.match(_COMMENT_PATTERN, line):
            yield match.start(), line


def _take_column(values: pa.Array, starts: Int64Array, widths: Int64Array, index: int) -> pa.Array:
    """Return the cell `index` of each line. An omitted cell is a weight, and defaults to 1."""
    if widths.min(initial=index + 1) > index:
        return values.take(starts + index)
    return values.take(pa.array(starts + index, mask=widths <= index)).fill_null("1")


def _mark_data_lines(values: pa.Array, line_offsets: Int64Array) -> BoolArray:
    """Return the mask of the lines that are neither blank nor comments."""
    is_data: BoolArray = np.diff(cells.get_string_buffers(values)[0][line_offsets]) > 0
    if cells.may_contain(cells.make_string_column([values]), "#%"):
        first_cells = values.take(line_offsets[:-1][is_data])
        is_comment = pc.match_substring_regex(first_cells, _COMMENT_PATTERN)
        is_data[is_data] = ~cells.convert_to_mask(is_comment)
    return is_data
