"""A scanner for delimited text, for what pyarrow does not validate or cannot locate.

`pyarrow.csv` silently drops the rows after an unclosed quote and reports no row numbers when it
uses threads, and `csv.reader` gives no byte offsets.
"""

import re
from collections.abc import Iterator

import numpy as np

from rrw_cli.inputs.parsing.source import MAX_LINE_BYTES, ByteBuffer

UNCLOSED_QUOTE_MESSAGE = (
    "a cell opens a quote and does not end by closing it. Close the quote, and double any "
    "quote inside the cell."
)
_LINE_END = rb"(?:\r\n?|\n|\Z)"
_QUOTED_CONTENT = rb'(?:[^"]++|"")*+'
_LINE = re.compile(rb"([^\r\n]*+)" + _LINE_END)
_BLOCK_BYTES = 1 << 20


class CsvScanner:
    """Regular expressions for the rows of one dialect. `start` is always the offset of a row.

    Args:
        separator: The character between cells.
        is_quoted: Whether a cell that starts with a quote must end with one.
    """

    def __init__(self, separator: str, *, is_quoted: bool = True) -> None:
        self.separator = separator
        self.is_quoted = is_quoted
        self._separator = re.escape(separator.encode())
        self._padding = b"" if separator == " " else b" *+"
        self._plain_cell = rb"[^%b\r\n]*+" % self._separator
        self._quoted_cell = self._make_quoted_pattern(_QUOTED_CONTENT)
        self._cell = self._plain_cell
        if is_quoted:
            self._cell = rb"(?>%b|%b)" % (self._quoted_cell, self._plain_cell)

    def iterate_rows(self, data: ByteBuffer, start: int) -> Iterator[tuple[int, list[str]]]:
        """Yield the offset and the trimmed cells of each row of `data` from `start`.

        This is slow. A cell with an invalid quote is returned verbatim.
        """
        while start < len(data) and (line := _LINE.match(data, start)):
            if self.is_quoted and b'"' in line[1]:
                row, end = self._parse_quoted_row(data, start)
            else:
                row = line[1].decode().split(self.separator)
                end = line.end()
            yield start, list(map(str.strip, row))
            start = end

    def find_row_offset(self, data: ByteBuffer, start: int, width: int, row: int) -> int:
        """Return the offset of a row, counting only the rows that pyarrow returns.

        Args:
            data: The text.
            start: The offset of row 0.
            width: The number of cells in a row.
            row: The index of the row.
        """
        skipped_rows = self._make_skipped_rows_pattern(width)
        pattern = rb"(?:%b%b){%d}+%b" % (skipped_rows, self._make_row_pattern(), row, skipped_rows)
        return _find_match_end(pattern, data, start)

    def count_rows(self, data: ByteBuffer) -> int:
        """Return the number of rows in `data`, including blank ones."""
        return len(self.split_rows(data))

    def split_rows(self, data: ByteBuffer) -> list[bytes]:
        """Return the rows of `data` with their line ends. An invalid quote ends with its line."""
        return re.findall(rb"(?!\Z)" + self._make_row_pattern(), data)

    def ends_in_open_quote(self, data: ByteBuffer) -> bool:
        """Return whether the first row of `data` opens a quote that lasts until its end."""
        pattern = rb'(?:%b%b)*?%b"%b\Z'
        parts = (self._cell, self._separator, self._padding, _QUOTED_CONTENT)
        return re.match(pattern % parts, data) is not None

    def find_ragged_row(self, data: ByteBuffer, start: int, width: int) -> int | None:
        """Return the offset of the first row of `data` from `start` without `width` cells."""
        skipped_rows = self._make_skipped_rows_pattern(width)
        pattern = rb"(?:%b%b)*+%b" % (skipped_rows, self._make_row_pattern(width), skipped_rows)
        end = _find_match_end(pattern, data, start)
        return end if end < len(data) else None

    def find_long_row(self, data: ByteBuffer, start: int) -> int:
        """Return the offset of the first row of `data` above `MAX_LINE_BYTES`, or `start`."""
        rows = re.compile(self._make_row_pattern()).finditer(data, start)
        return next((row.start() for row in rows if len(row[0]) > MAX_LINE_BYTES), start)

    def find_unclosed_quote(self, data: ByteBuffer, start: int) -> int | None:
        """Return the offset of the first cell of `data` from `start` with an unclosed quote."""
        cell = rb'(?>%b|(?!%b")%b)' % (self._quoted_cell, self._padding, self._plain_cell)
        end = _find_match_end(rb"(?:%b(?:[%b\r\n]|\Z))*+" % (cell, self._separator), data, start)
        return end if end < len(data) else None

    def strip_quote_padding(self, data: ByteBuffer, start: int) -> ByteBuffer:
        """Remove the spaces before opening quotes in `data` from `start`: pyarrow keeps them."""
        if not self._padding or data.find(b' "', start) < 0:
            return data
        padded_cell = rb'(?<![^%b\r\n]) *+("%b")' % (self._separator, _QUOTED_CONTENT)
        return data[:start] + re.sub(padded_cell, rb"\1", data[start:])

    def has_balanced_quotes(self, data: ByteBuffer, start: int) -> bool:
        """Return whether all quotes in `data` from `start` follow RFC 4180, in one fast pass."""
        content = np.frombuffer(data, np.uint8)[start:]
        is_boundary = np.zeros(256, np.bool_)
        is_boundary[list(b'"\r\n' + self.separator.encode())] = True
        parity = 0
        for offset in range(0, len(content), _BLOCK_BYTES):
            quotes = np.flatnonzero(content[offset : offset + _BLOCK_BYTES] == ord('"')) + offset
            before_opening = quotes[parity::2] - 1
            after_closing = quotes[1 - parity :: 2] + 1
            for indices in (before_opening, after_closing):
                if not is_boundary.take(content.take(indices, mode="clip")).all():
                    return False
            parity ^= len(quotes) & 1
        return parity == 0

    def find_block_end(self, data: ByteBuffer, start: int, min_size: int) -> int:
        """Return the first row offset beyond `start + min_size`, given balanced quotes."""
        quote_count = 0
        stop = start + min_size
        while 0 < (stop := data.find(b"\n", stop) + 1) < len(data):
            if self.is_quoted:
                content = np.frombuffer(data, np.uint8, stop - start, start)
                quote_count += int(np.count_nonzero(content == ord('"')))
            if quote_count % 2 == 0:
                return stop
            start = stop
        return len(data)

    def _parse_quoted_row(self, data: ByteBuffer, start: int) -> tuple[list[str], int]:
        """Return the cells of the row at `start`, and the offset of the next row."""
        quoted_cell = self._make_quoted_pattern(b"(%b)" % _QUOTED_CONTENT)
        cell = rb"(?:%b|(%b))(?:(%b)|%b)" % (
            quoted_cell,
            self._plain_cell,
            self._separator,
            _LINE_END,
        )
        row = []
        for match in re.compile(cell).finditer(data, start):
            quoted, plain, separator = match.groups()
            row.append((plain if quoted is None else quoted.replace(b'""', b'"')).decode())
            if not separator:
                break
        return row, match.end()

    def _make_quoted_pattern(self, content: bytes) -> bytes:
        return rb'%b"%b"%b(?![^%b\r\n])' % (self._padding, content, self._padding, self._separator)

    def _make_row_pattern(self, width: int | None = None) -> bytes:
        repeats = b"*" if width is None else b"{%d}" % (width - 1)
        return rb"%b(?:%b%b)%b+%b" % (self._cell, self._separator, self._cell, repeats, _LINE_END)

    def _make_skipped_rows_pattern(self, width: int) -> bytes:
        """Match empty lines, and blank rows that do not have `width` cells."""
        full_row = self._make_row_pattern(width)
        return rb"(?:[\r\n]|(?!%b)[ \t%b]++%b)*+" % (full_row, self._separator, _LINE_END)


def _find_match_end(pattern: bytes, data: ByteBuffer, start: int) -> int:
    match = re.compile(pattern).match(data, start)
    return match.end() if match else start
