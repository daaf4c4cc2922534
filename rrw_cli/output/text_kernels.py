"""Kernels that build text. They copy eight bytes at a time, so they read and write past its end."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array, Float64Array, Int64Array
from rrw_cli.jit.decorators import inline_function, kernel, prefetch

_MAX_DECIMAL_PLACES = 8
"""With at most 8 decimal places and 15 digits, a number's digits are its shortest `repr`."""
_MAX_DECIMAL_BYTES = 16
_WORD_BYTES = 8
_PADDING_BYTES = 2 * _WORD_BYTES
_PREFETCH_DISTANCE = 16
_POWERS_OF_TEN = tuple(10**exponent for exponent in range(_WORD_BYTES))
_ASCII_ZEROS = 0x3030303030303030
_ASCII_POINT = ord(".")


class PaddedStrings(NamedTuple):
    """Strings in a buffer with spare bytes at its end.

    Attributes:
        offsets: String `i` is the range `offsets[i]:offsets[i + 1]` of `data`.
        data: The bytes.
        words: A view of `data` whose element `i` is the eight bytes from `i` on.
    """

    offsets: Int64Array
    data: Array
    words: Int64Array

    @classmethod
    def allocate(cls, offsets: Int64Array, capacity: int) -> PaddedStrings:
        """Return uninitialised strings with these `offsets` and room for `capacity` bytes."""
        data = np.empty(capacity + _PADDING_BYTES, np.uint8)
        words = np.ndarray(capacity + _WORD_BYTES, "<i8", data, strides=(1,))
        return cls(offsets, data, words)

    @classmethod
    def concatenate(cls, *parts: StringArray) -> PaddedStrings:
        """Return a copy of the strings of all `parts`."""
        starts = compute_offsets(np.array([part.entry_count for part in parts]))
        offsets = [part.offsets[:-1] + start for part, start in zip(parts, starts, strict=False)]
        strings = cls.allocate(np.concatenate([*offsets, starts[-1:]]), starts[-1])
        np.concatenate([part["byte"] for part in parts], out=strings.data[: starts[-1]])
        return strings

    def to_strings(self) -> StringArray:
        """Return a view without the padding."""
        return RaggedArray(self.offsets, byte=self.data[: self.offsets[-1]])


def gather_strings(strings: PaddedStrings, indices: Array) -> StringArray:
    """Return the `strings` at `indices`."""
    starts = indices.astype(np.int64)
    offsets = np.zeros(len(indices) + 1, np.int64)
    _locate_strings(strings.offsets, starts, offsets)
    output = PaddedStrings.allocate(offsets, offsets[-1])
    _gather_strings(strings, starts, output)
    return output.to_strings()


def join_cells(separators: PaddedStrings, columns: list[StringArray]) -> memoryview:
    """Return the rows of `columns`, with one of `separators` before each cell and at the end."""
    cells = PaddedStrings.concatenate(*columns)
    row_count = len(columns[0])
    size = row_count * separators.offsets[-1] + cells.offsets[-1]
    output = PaddedStrings.allocate(np.array([0, size]), size)
    _join_cells(separators, cells, row_count, output.words)
    return output.data[:size].data


def format_decimals(values: Array) -> StringArray:
    """Format each non-negative short decimal that Python would print without an exponent.

    Any other value gives an empty string.
    """
    offsets = np.zeros(len(values) + 1, np.int64)
    output = PaddedStrings.allocate(offsets, _MAX_DECIMAL_BYTES * len(values))
    if values.dtype.kind != "b":
        _format_decimals(values.astype(np.float64), output)
    return output.to_strings()


@inline_function
def _copy_bytes(source: Int64Array, start: int, size: int, target: Int64Array, cursor: int) -> int:
    """Copy `size` bytes between the `words` of two buffers, and return the advanced `cursor`."""
    target[np.uint64(cursor)] = source[np.uint64(start)]
    offset = _WORD_BYTES
    while offset < size:
        target[np.uint64(cursor + offset)] = source[np.uint64(start + offset)]
        offset += _WORD_BYTES
    return cursor + size


@kernel
def _locate_strings(offsets: Int64Array, indices: Int64Array, output_offsets: Int64Array) -> None:
    """Replace each of `indices` by its string's offset, and accumulate the strings' sizes."""
    size = 0
    for row in range(len(indices)):
        prefetch(offsets, indices[min(row + _PREFETCH_DISTANCE, len(indices) - 1)])
        index = indices[row]
        indices[row] = offsets[index]
        size += offsets[index + 1] - offsets[index]
        output_offsets[row + 1] = size


@kernel
def _gather_strings(strings: PaddedStrings, starts: Int64Array, output: PaddedStrings) -> None:
    """Fill `output`, whose offsets are set, with the bytes of `strings` from each of `starts`."""
    cursor = 0
    for row in range(len(starts)):
        prefetch(strings.data, starts[min(row + _PREFETCH_DISTANCE, len(starts) - 1)])
        size = output.offsets[row + 1] - cursor
        cursor = _copy_bytes(strings.words, starts[row], size, output.words, cursor)


@kernel
def _join_cells(
    separators: PaddedStrings, cells: PaddedStrings, row_count: int, output: Int64Array
) -> None:
    """Write `cells`, which are in column-major order, row by row to the words `output`."""
    cursor = 0
    column_count = len(separators.offsets) - 2
    for row in range(row_count):
        for column in range(column_count + 1):
            start = separators.offsets[column]
            size = separators.offsets[column + 1] - start
            cursor = _copy_bytes(separators.words, start, size, output, cursor)
            if column < column_count:
                start = cells.offsets[np.uint64(column * row_count + row)]
                size = cells.offsets[np.uint64(column * row_count + row + 1)] - start
                cursor = _copy_bytes(cells.words, start, size, output, cursor)


@kernel
def _format_decimals(values: Float64Array, output: PaddedStrings) -> None:
    """Write the strings of `format_decimals`, and their offsets, to `output`."""
    size = 0
    scale = 10**_MAX_DECIMAL_PLACES
    for row in range(len(values)):
        value = values[row]
        fixed_point = int(value * scale + 0.5) if 0.0001 <= value < 10**7 else 0
        if fixed_point / scale == value:
            integer = int(value)
            digit_count = 1
            for exponent in range(1, _WORD_BYTES):
                digit_count += integer >= _POWERS_OF_TEN[exponent]
            digits = _split_digits(integer) | _ASCII_ZEROS
            output.words[size] = digits >> 8 * (_WORD_BYTES - digit_count)
            size += digit_count
            if fixed_point != integer * scale:
                digits = _split_digits(fixed_point - integer * scale)
                output.data[size] = _ASCII_POINT
                output.words[size + 1] = digits | _ASCII_ZEROS
                size += 1
                for shift in range(0, 64, 8):  # Trailing zeros do not count.
                    size += digits >> shift != 0
        output.offsets[row + 1] = size


@inline_function
def _split_digits(value: int) -> int:
    """Return the eight decimal digits of `value` as bytes, the first in the lowest.

    Each step divides all parts at once, by a multiplication that is exact in their range.
    """
    upper = value * 109951163 >> 40
    parts = upper | (value - upper * 10_000) << 32
    upper = parts * 10486 >> 20 & 0x0000007F0000007F
    parts = upper | (parts - upper * 100) << 16
    upper = parts * 103 >> 10 & 0x000F000F000F000F
    return upper | (parts - upper * 10) << 8
