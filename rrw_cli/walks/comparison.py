"""Comparing two sets of walks whose items have different indices."""

from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.types import BoolArray, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel

_COMPARISON_CHUNK_SIZE = 1 << 20


class _WalkRows(NamedTuple):
    """Walks as a kernel argument. Walk `w` is `items[offsets[w]:offsets[w + 1]]`."""

    offsets: Int64Array
    items: Int32Array


def mark_changed_walks(
    old: RaggedArray, new: RaggedArray, new_walk_indices: Int64Array, new_item_indices: Int32Array
) -> BoolArray:
    """Return a mask of the `old` walks that differ from their counterparts in `new`.

    Args:
        old: Walks before a full pass.
        new: Walks after it, in which the items may have other indices.
        new_walk_indices: Shape (len(old),). The row in `new` of each old walk.
        new_item_indices: The new index of each item, by its old index.
    """
    new_rows = _WalkRows(new.offsets, new["item"])

    def compare_chunk(walk_range: tuple[int, int]) -> BoolArray:
        start, stop = walk_range
        chunk = old.slice_rows(start, stop)
        old_rows = _WalkRows(chunk.offsets, chunk["item"])
        mask = np.empty(len(chunk), np.bool_)
        _compare_walks(old_rows, new_rows, new_walk_indices[start:stop], new_item_indices, mask)
        return mask

    walk_ranges = split_row_ranges(old.offsets, _COMPARISON_CHUNK_SIZE)
    return np.concatenate(list(parallel.map_ordered(compare_chunk, walk_ranges)))


@kernel
def _compare_walks(
    old: _WalkRows,
    new: _WalkRows,
    new_walk_indices: Int64Array,
    new_item_indices: Int32Array,
    is_changed: BoolArray,
) -> None:
    """Write the result of `mark_changed_walks` to `is_changed`, one element per `old` walk."""
    old_offsets, old_items = old
    new_offsets, new_items = new
    for walk in range(len(new_walk_indices)):
        new_start = new_offsets[new_walk_indices[walk]]
        size = old_offsets[walk + 1] - old_offsets[walk]
        is_equal = size == new_offsets[new_walk_indices[walk] + 1] - new_start
        for step in range(size if is_equal else 0):
            old_item = old_items[old_offsets[walk] + step]
            is_equal &= new_item_indices[old_item] == new_items[new_start + step]
        is_changed[walk] = not is_equal
