"""Operations on Arrow columns that work directly on their buffers.

A clean file passes through them without `pyarrow.compute`, `pa.array` or `to_numpy`. The first
takes longer to import than a weekly file takes to read; the others import pandas if installed.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from rrw_cli import parallel
from rrw_cli.arrays.types import BoolArray, Int32Array
from rrw_cli.items.ids import normalize_id

BLOCK_ROWS = 1 << 17
_SEARCH_BLOCK_ROWS = 1 << 14
"""Few enough rows for their bytes to stay in the CPU cache between searches."""
_MIN_COMBINING_BYTE = 0xCC
"""Text with only smaller bytes is below U+0300, and therefore in NFC."""


def make_string_column(chunks: Iterable[pa.Array]) -> pa.ChunkedArray:
    """Return a string column of `chunks`, which may be empty."""
    return pa.chunked_array(list(chunks), pa.string())


def make_string_array(offsets: NDArray[Any], data: Any) -> pa.Array:
    """Return the strings that `offsets` delimits in the buffer `data`, without copying it."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def format_integers(values: NDArray[Any]) -> pa.Array:
    """Return the decimal strings of `values`."""
    return pa.array(values).cast(pa.string())


def format_integer_column(values: NDArray[Any]) -> pa.ChunkedArray:
    """Return the decimal strings of `values`, in chunks of `BLOCK_ROWS`."""
    return make_string_column(parallel.map_ordered(format_integers, _split_blocks(values)))


def get_string_buffers(chunk: pa.Array) -> tuple[Int32Array, NDArray[np.uint8]]:
    """Return the offsets, starting at 0, and the bytes of the string array `chunk`."""
    if not len(chunk):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    _, offset_buffer, data_buffer = chunk.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(chunk) + 1, 4 * chunk.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return (offsets - offsets[0] if offsets[0] else offsets), data


def convert_to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Return a copy of an int64 or float64 `column`. With nulls it is float, and they are NaN."""
    if column.null_count:
        return np.array(column.to_numpy())
    dtype = np.float64 if column.type == pa.float64() else np.int64
    arrays = [
        np.frombuffer(chunk.buffers()[1], dtype, len(chunk), 8 * chunk.offset)
        for chunk in column.chunks
        if len(chunk)
    ]
    return np.concatenate([np.zeros(0, dtype), *arrays])


def convert_to_mask(booleans: pa.ChunkedArray | pa.Array) -> BoolArray:
    """Return the Arrow `booleans` as a NumPy array."""
    return np.asarray(booleans.to_numpy(zero_copy_only=False), np.bool_)


def take_strings(values: pa.Array, indices: NDArray[Any]) -> pa.ChunkedArray:
    """Return `values[indices]` in chunks, each far below the 2 GB limit of a string array."""
    return make_string_column(parallel.map_ordered(values.take, _split_blocks(indices)))


def compute_lengths(column: pa.ChunkedArray) -> Int32Array:
    """Return the length in bytes of each cell of `column`."""
    lengths = (np.diff(get_string_buffers(chunk)[0]) for chunk in column.chunks)
    return np.concatenate([np.zeros(0, np.int32), *lengths])


def compute_length_range(column: pa.ChunkedArray) -> tuple[int, int]:
    """Return the minimum and maximum cell length of `column` in bytes; (1, 0) without cells."""
    minima = []
    maxima = []
    for offsets, _ in map(get_string_buffers, column.chunks):
        if len(offsets) > 1:
            lengths = offsets[1:] - offsets[:-1]
            minima.append(int(lengths.min()))
            maxima.append(int(lengths.max()))
    return min(minima, default=1), max(maxima, default=0)


def has_empty_cell(column: pa.ChunkedArray) -> bool:
    """Return whether `column` is a string column that contains the empty string."""
    return bool(column.type == pa.string()) and compute_length_range(column)[0] == 0


def replace_empty_with_null(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column` with null for each empty string."""
    return pc.if_else(pc.equal(column, ""), None, column) if has_empty_cell(column) else column


def may_contain(column: pa.ChunkedArray, substrings: Iterable[str]) -> bool:
    """Return False only if no cell of `column` contains any of `substrings`."""
    byte_sets = [set(substring.encode(errors="replace")) for substring in substrings]
    for offsets, data in map(get_string_buffers, column.chunks):
        byte_range = range(int(data.min(initial=255)), int(data.max(initial=0)) + 1)
        candidates = [
            byte_set for byte_set in byte_sets if all(byte in byte_range for byte in byte_set)
        ]
        if not candidates:
            continue
        for start, stop in pairwise([*offsets[::_SEARCH_BLOCK_ROWS].tolist(), len(data)]):
            block = data[start:stop].tobytes()
            if any(all(byte in block for byte in byte_set) for byte_set in candidates):
                return True
    return False


def match_values(column: pa.ChunkedArray, values: Sequence[str]) -> BoolArray:
    """Return the mask of the cells of `column` that equal one of `values`."""
    if not may_contain(column, values):
        return np.zeros(len(column), np.bool_)
    encoded_values = [value.encode(errors="replace") for value in values]
    if not any(_may_equal(chunk, encoded_values) for chunk in column.chunks):
        return np.zeros(len(column), np.bool_)
    return convert_to_mask(pc.is_in(column, pa.array(encoded_values, pa.string())))


def map_distinct(chunk: pa.Array, format_value: Callable[[Any], str]) -> pa.Array:
    """Map `chunk` by one call of `format_value` per distinct value. Null becomes ""."""
    encoded = chunk.dictionary_encode()
    strings = pa.array(map(format_value, encoded.dictionary.to_pylist()), pa.string())
    return strings.take(encoded.indices).fill_null("")


def normalize_ids(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Apply `normalize_id` to every cell of `column`."""
    return make_string_column(map(normalize_chunk, column.chunks))


def normalize_chunk(chunk: pa.Array) -> pa.Array:
    """Apply `normalize_id` to every string of `chunk`."""
    offsets, data = get_string_buffers(chunk)
    max_byte = data.max(initial=0)
    if not len(data) or (max_byte < 128 and data.min() > ord(" ")):
        return chunk
    may_combine = max_byte >= _MIN_COMBINING_BYTE
    if may_combine and not unicodedata.is_normalized("NFC", data.tobytes().decode()):
        return map_distinct(chunk, normalize_id)
    signed = data.view(np.int8)  # Non-ASCII bytes, which may be white space, become negative.
    min_first_byte = signed.take(offsets[:-1], mode="clip").min()
    min_last_byte = signed.take(offsets[1:] - 1, mode="clip").min()
    is_trimmed = min(min_first_byte, min_last_byte) > ord(" ")
    return chunk if is_trimmed else pc.utf8_trim_whitespace(chunk)


def _may_equal(chunk: pa.Array, values: Sequence[bytes]) -> bool:
    """Return False only if no string of `chunk` has the length and first byte of a value."""
    if not all(values):
        return True
    offsets, data = get_string_buffers(chunk)
    lengths = np.diff(offsets)
    for length in set(map(len, values)):
        first_bytes = data[offsets[:-1][lengths == length]].tobytes()
        if any(value[0] in first_bytes for value in values if len(value) == length):
            return True
    return False


def _split_blocks(values: NDArray[Any]) -> list[NDArray[Any]]:
    return [values[start : start + BLOCK_ROWS] for start in range(0, len(values), BLOCK_ROWS)]
