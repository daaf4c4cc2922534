"""Mapping item indices through a table. `ndarray.take` would first widen the indices."""

import numpy as np

from rrw_cli.arrays.types import Int32Array
from rrw_cli.jit.decorators import kernel, prefetch


def look_up_items(table: Int32Array, items: Int32Array) -> Int32Array:
    """Return `table[items]`. The `items` must be valid, non-negative indices."""
    values = np.empty(len(items), np.int32)
    _gather_values(table, items, values)
    return values


@kernel
def _gather_values(table: Int32Array, items: Int32Array, values: Int32Array) -> None:
    for index in range(len(items)):
        prefetch(table, items[np.uint64(min(index + 64, len(items) - 1))])
        values[index] = table[np.uint32(items[index])]
