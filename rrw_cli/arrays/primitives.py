"""Allocation, gathering, grouping and searching on one-dimensional arrays."""

import mmap
import threading

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array

_GATHER_CHUNK_SIZE = 1 << 18
_CACHE_LINE_BYTES = 64
_thread_state = threading.local()


def allocate_zeros(length: int, dtype: str, access_count: int) -> Array:
    """Return an array of zeros whose cost depends on `access_count` rather than on `length`.

    Args:
        length: The number of elements.
        dtype: The element type.
        access_count: An estimate of how many elements the caller will read or write.
    """
    if access_count * 256 >= length:
        return np.zeros(length, dtype)
    # NumPy requests huge pages, and each scattered access would make the OS zero a whole one.
    buffer = mmap.mmap(-1, length * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE)
    return np.frombuffer(buffer, dtype)


def allocate_aligned_rows(row_count: int, column_count: int, dtype: type) -> Array:
    """Return a two-dimensional array of zeros that starts at a cache line."""
    size = row_count * column_count
    buffer: Array = np.zeros(size + _CACHE_LINE_BYTES, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size].reshape(row_count, column_count)


def borrow_zeros(length: int) -> Int32Array:
    """Return this thread's array of at least `length` zeros. The caller must leave it zeroed."""
    if len(getattr(_thread_state, "zeros", ())) <= length:
        _thread_state.zeros = np.zeros(length + length // 8 + 1, np.int32)
    zeros: Int32Array = _thread_state.zeros
    return zeros


def gather_values(values: Array, indices: Array) -> Array:
    """Return `values[indices]`, computed in parallel and without a 64-bit copy of `indices`.

    The indices must be valid: one that is out of range wraps around instead of raising an error.
    """
    output = np.empty(len(indices), values.dtype)

    def gather_chunk(start: int) -> None:
        chunk = slice(start, start + _GATHER_CHUNK_SIZE)
        values.take(indices[chunk], out=output[chunk], mode="wrap")

    if len(values):
        list(parallel.map_ordered(gather_chunk, range(0, len(indices), _GATHER_CHUNK_SIZE)))
    return output


def count_values(values: Array, upper_bound: int) -> Int64Array:
    """Return `np.bincount` of `values` below `upper_bound`, without a 64-bit copy of them."""
    counts = np.zeros(upper_bound, np.int64)
    for start in range(0, len(values), _GATHER_CHUNK_SIZE):
        np.add.at(counts, values[start : start + _GATHER_CHUNK_SIZE], 1)
    return counts


def mark_group_starts(*sorted_columns: Array) -> BoolArray:
    """Return a mask of the entries that differ from their predecessor in any of the columns."""
    is_start = np.zeros(len(sorted_columns[0]), np.bool_)
    is_start[:1] = True
    for column in sorted_columns:
        is_start[1:] |= column[1:] != column[:-1]
    return is_start


def sort_unique_values(values: Array) -> Array:
    """Return the unique `values`, ascending. On integers this is much faster than `np.unique`."""
    sorted_values = np.sort(values)
    return sorted_values[mark_group_starts(sorted_values)]


def factorize_integers(values: Array, upper_bound: int) -> tuple[Int64Array, Int32Array]:
    """Return the unique `values`, ascending, and the index of each value among them.

    Args:
        values: Non-negative integers.
        upper_bound: The exclusive upper bound of `values`.
    """
    if len(values) * 16 < upper_bound:  # Sorting few values is cheaper than scanning the range.
        unique_values, codes = np.unique(values, return_inverse=True)
        return unique_values.astype(np.int64), codes.astype(np.int32)
    is_present = np.zeros(upper_bound, np.bool_)
    is_present[values] = True
    code_by_value = np.cumsum(is_present, dtype=np.int32) - np.int32(1)
    return np.flatnonzero(is_present), gather_values(code_by_value, values)


def find_sorted_indices(sorted_values: Array, queries: Array) -> Int64Array:
    """Return the index of each of `queries` in the ascending `sorted_values`, or -1 if absent."""
    if not len(sorted_values):
        return np.full(len(queries), -1)
    indices = np.minimum(np.searchsorted(sorted_values, queries), len(sorted_values) - 1)
    return np.where(sorted_values[indices] == queries, indices, -1)


def encode_pairs(high: Array, low: Array) -> Int64Array:
    """Return `high << 32 | low` for 31-bit integers. The codes sort in the order of the pairs."""
    codes = high.astype(np.int64)
    codes <<= 32
    codes |= low
    return codes
