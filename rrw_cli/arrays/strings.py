"""Arrays of strings as UTF-8 bytes: conversion, hashing and sorting."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import xxhash
lazy import pyarrow as pa

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Array, Int64Array

type StringArray = RaggedArray
"""One row per string, with its UTF-8 encoding in the `byte` column."""

_HASH_CHUNK_SIZE = 1 << 12
_BYTES_PER_KEY = 7
"""The number of string bytes in a 64-bit sort key. The eighth byte says how many are valid."""
_MIN_ARROW_TAKE_COUNT = 100_000


def encode_strings(strings: Iterable[str]) -> StringArray:
    """Return Python `strings` as a string array."""
    encoded = [string.encode(errors="surrogatepass") for string in strings]
    sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
    data = np.frombuffer(bytearray().join(encoded), np.uint8)
    return RaggedArray(compute_offsets(sizes), byte=data)


def decode_strings(strings: StringArray) -> list[str]:
    """Return `strings` as Python strings."""
    data = strings["byte"].tobytes()
    return [data[start:stop].decode() for start, stop in pairwise(strings.offsets.tolist())]


def decode_rows(strings: StringArray, indices: Array) -> list[str]:
    """Return the `strings` at `indices` as Python strings, without copying the others."""
    data = strings["byte"].data
    starts = strings.offsets[indices].tolist()
    stops = strings.offsets[indices + 1].tolist()
    return [str(data[start:stop], "utf-8") for start, stop in zip(starts, stops, strict=True)]


def hash_strings(strings: StringArray) -> Int64Array:
    """Return the XXH3-64 hash of each of `strings`.

    The walks depend on the hashes of the item ids, so the function is part of the storage format.
    """
    hashes = np.empty(len(strings), np.uint64)
    for start in range(0, len(strings), _HASH_CHUNK_SIZE):
        chunk = strings.slice_rows(start, start + _HASH_CHUNK_SIZE)
        data = chunk["byte"].tobytes()
        values = [data[begin:end] for begin, end in pairwise(chunk.offsets.tolist())]
        digests = map(xxhash.xxh3_64_intdigest, values)
        hashes[start : start + len(chunk)] = np.fromiter(digests, np.uint64, len(chunk))
    return hashes.view(np.int64)


def argsort_strings(strings: StringArray) -> Int64Array:
    """Return the indices that sort `strings` by their bytes, which is the order of item ids.

    Each pass sorts by the next seven bytes, within the groups of strings that are still tied.
    """
    padded_data = np.append(strings["byte"], np.zeros(8, np.uint8))
    # Element `i` is the big-endian word that starts at byte `i`.
    words = np.ndarray(len(padded_data) - 7, ">u8", padded_data, strides=(1,))
    sizes = strings.compute_sizes()
    order = np.arange(len(strings))
    tied_ranks = np.arange(len(strings))  # Indices into `order`.
    groups = np.zeros(len(strings), np.int64)
    prefix_length = 0
    while len(tied_ranks):
        rows = order[tied_ranks]
        byte_counts = np.minimum(sizes[rows] - prefix_length, _BYTES_PER_KEY).astype(np.uint64)
        unused_bits = np.uint64(64) - np.uint64(8) * byte_counts
        keys = words[strings.offsets[rows] + prefix_length] >> unused_bits << unused_bits
        keys |= byte_counts
        key_order = np.lexsort((keys, groups)) if groups[-1] != groups[0] else np.argsort(keys)
        order[tied_ranks] = rows[key_order]
        keys = keys[key_order]

        is_group_start = mark_group_starts(keys, groups)
        is_singleton = is_group_start & np.append(is_group_start[1:], True)
        is_tied = ~is_singleton & (byte_counts[key_order] == _BYTES_PER_KEY)
        tied_ranks = tied_ranks[is_tied]
        groups = np.cumsum(is_group_start)[is_tied]
        prefix_length += _BYTES_PER_KEY
    return order


def take_strings(strings: StringArray, indices: Array) -> StringArray:
    """Return `strings.take_rows(indices)`. Arrow copies many rows without an index per byte."""
    if len(indices) < _MIN_ARROW_TAKE_COUNT:
        return strings.take_rows(indices)
    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    arrow_indices = pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer])
    return convert_from_arrow(convert_to_arrow(strings).take(arrow_indices))


def convert_to_arrow(strings: StringArray) -> pa.Array:
    """Return an Arrow array of large strings that shares the memory of `strings`."""
    offsets = pa.py_buffer(strings.offsets)
    data = pa.py_buffer(strings["byte"])
    return pa.LargeStringArray.from_buffers(len(strings), offsets, data)


def convert_from_arrow(strings: pa.Array) -> StringArray:
    """Return a copy of `strings`, an unchunked Arrow string array without nulls."""
    if not len(strings):
        return encode_strings([])
    _, offset_buffer, data_buffer = strings.buffers()
    offset_type = np.int64 if pa.types.is_large_string(strings.type) else np.int32
    offsets = np.frombuffer(offset_buffer, offset_type, strings.offset + len(strings) + 1)
    offsets = offsets[strings.offset :]
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return RaggedArray(offsets.astype(np.int64) - offsets[0], byte=data.copy())


def view_as_numpy(array: pa.Array) -> Array:
    """Return a read-only view of a numeric Arrow `array` without nulls.

    Unlike `to_numpy`, this does not import pandas.
    """
    return np.from_dlpack(array)
