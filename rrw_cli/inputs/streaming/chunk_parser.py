"""Parsing the rows of a stream, and collecting an error for each that the reader refuses."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import repeat

from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.inputs.streaming.layout import StreamLayout
from rrw_cli.inputs.streaming.splitter import RowChunk

_MAX_UNSPLIT_ROW_COUNT = 256
"""After a bad row, more rows than this are halved, so that few are parsed again and again."""


@dataclass
class ParsedChunk:
    """The rows of a chunk.

    Attributes:
        inputs: The good rows, in order.
        row_count: Their number, including those that the reader skipped.
        errors: One for each bad row, with its line in the stream.
    """

    inputs: list[BasketRows | EdgeRows] = field(default_factory=list)
    row_count: int = 0
    errors: list[InputError] = field(default_factory=list)


def parse_chunk(
    chunk: RowChunk, layout: StreamLayout, read_rows: Callable[[bytes], BasketRows | EdgeRows]
) -> ParsedChunk:
    """Parse a chunk. Where that fails, parse the rows before and after the bad one.

    Args:
        chunk: The rows.
        layout: The layout of their stream.
        read_rows: Parses some rows under `layout`, or raises an `InputError`.
    """
    parsed_chunk = ParsedChunk()
    blank_characters = f" \t\r\n{layout.separator or ''}".encode()
    preamble_line_count = len(layout.preamble.splitlines())
    ranges = [(0, len(chunk.rows))]
    while ranges:
        start, stop = ranges.pop()
        rows = chunk.rows[start:stop]
        row_count = sum(map(bool, map(bytes.strip, rows, repeat(blank_characters))))
        if not row_count:
            continue
        try:
            parsed = read_rows(b"".join(rows))
        except InputError as error:
            bad_row = start if len(rows) == 1 else None
            if error.line and error.line > preamble_line_count:
                line = chunk.line_numbers[start] + error.line - preamble_line_count - 1
                bad_row = bisect_right(chunk.line_numbers, line, start, stop) - 1
            if bad_row is not None:
                line = chunk.line_numbers[bad_row]
                parsed_chunk.errors.append(InputError(error.fault, layout.name, line))
            ranges += reversed(_split_range(start, stop, bad_row))
        else:
            parsed_chunk.inputs.append(parsed)
            parsed_chunk.row_count += row_count - parsed.skipped.pop("repeated header", 0)
    parsed_chunk.errors.sort(key=lambda error: error.line or 0)
    return parsed_chunk


def _split_range(start: int, stop: int, bad_row: int | None) -> list[tuple[int, int]]:
    """Return the ranges to parse instead of one that failed: at `bad_row`, if that is known."""
    ranges = []
    if bad_row is not None:
        ranges.append((start, bad_row))
        start = bad_row + 1
        if stop - start <= _MAX_UNSPLIT_ROW_COUNT:
            return [*ranges, (start, stop)]
    middle = (start + stop) // 2
    return [*ranges, (start, middle), (middle, stop)]
