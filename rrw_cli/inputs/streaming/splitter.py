"""Dividing the bytes of a stream into whole rows."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from rrw_cli.inputs.formats.quoting import CsvScanner
from rrw_cli.inputs.parsing.source import MAX_LINE_BYTES, compute_line_number
from rrw_cli.inputs.streaming.layout import StreamLayout

MAX_QUOTED_LINE_COUNT = 100
"""A quote that is still open after this many lines makes its row a bad one."""


class RowChunk:
    """Consecutive `rows` of a stream with their line ends, from the line `first_line` on."""

    def __init__(self, rows: Sequence[bytes], first_line: int) -> None:
        self.rows = rows
        self.first_line = first_line

    @cached_property
    def line_numbers(self) -> list[int]:
        """The first line of each row, and the line after the last."""
        line_counts = map(len, map(bytes.splitlines, self.rows))
        return list(accumulate(line_counts, initial=self.first_line))


class RowSplitter:
    """Holds the bytes that do not form a whole row yet."""

    def __init__(self) -> None:
        self._lines = b""
        self._partial_line = b""
        self._next_line = 1

    @property
    def complete_lines(self) -> bytes:
        """The lines that have ended and were not taken."""
        return self._lines

    @property
    def has_partial_line(self) -> bool:
        """Whether the last line lacks its end."""
        return bool(self._partial_line)

    def append_bytes(self, data: bytes) -> None:
        """Append `data`. Of a line that is too long, only enough to refuse it is retained."""
        data = self._partial_line + data
        # A final carriage return may be the first half of a line end.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        self._lines += data[:end]
        self._partial_line = data[end : end + MAX_LINE_BYTES + 1]

    def skip_preamble(self, layout: StreamLayout) -> None:
        """Remove the preamble of `layout`, with which the lines start."""
        self._remove_lines(len(layout.preamble))

    def take_rows(self, layout: StreamLayout, *, is_final: bool) -> RowChunk:
        """Remove and return the whole rows; if `is_final`, also those after an open quote."""
        if layout.separator is None or len(layout.separator) > 1 or b'"' not in self._lines:
            rows = self._lines.splitlines(keepends=True)
        else:
            rows = CsvScanner(layout.separator).split_rows(self._lines)
            if not is_final:
                del rows[_find_open_row(rows, layout.separator, layout.width) :]
        chunk = RowChunk(rows, self._next_line)
        self._remove_lines(sum(map(len, rows)))
        return chunk

    def _remove_lines(self, byte_count: int) -> None:
        self._next_line += compute_line_number(self._lines, byte_count) - 1
        self._lines = self._lines[byte_count:]


def _find_open_row(rows: Sequence[bytes], separator: str, width: int) -> int:
    """Return the index of the row whose quoted cell may go on in later lines, or `len(rows)`.

    If the lines after it all have `width` cells, they are rows, and the quote is a stray one.
    """
    scanner = CsvScanner(separator)
    for index in range(max(len(rows) - MAX_QUOTED_LINE_COUNT, 0), len(rows)):
        if b'"' in rows[index] and scanner.ends_in_open_quote(b"".join(rows[index:])):
            later_widths = {row.count(separator.encode()) + 1 for row in rows[index + 1 :]}
            if later_widths != {width}:
                return index
    return len(rows)
