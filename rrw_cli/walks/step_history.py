"""Turning walks that were simulated step by step into one row per walk."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel


def assemble_walks(history: Sequence[tuple[Int32Array, Int32Array]]) -> RaggedArray:
    """Return a row of `item` for each walk.

    Args:
        history: For the start and for each step, the indices of the walks that got that far and
            their items. The first element lists all walks.
    """
    sizes = np.zeros(len(history[0][0]), np.int64)
    for size, (walk_indices, _) in enumerate(history, 1):
        _set_sizes(walk_indices, size, sizes)
    offsets = compute_offsets(sizes)
    items = np.empty(offsets[-1], np.int32)
    for step, (walk_indices, step_items) in enumerate(history):
        _scatter_step_items(walk_indices, step_items, offsets, items[step:])
    return RaggedArray(offsets, item=items)


@kernel
def _set_sizes(walk_indices: Int32Array, size: int, sizes: Int64Array) -> None:
    """Set `sizes[walk_indices]` to `size`, without a 64-bit copy of the indices."""
    for walk in walk_indices:
        sizes[np.uint32(walk)] = size


@kernel
def _scatter_step_items(
    walk_indices: Int32Array, step_items: Int32Array, offsets: Int64Array, output: Int32Array
) -> None:
    """Set `output[offsets[walk_indices]]` to `step_items`, without temporary arrays."""
    for index in range(len(walk_indices)):
        output[np.uint64(offsets[np.uint32(walk_indices[index])])] = step_items[index]
