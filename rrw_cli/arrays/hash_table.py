"""A linear-probing hash table for kernels that accumulate items one output row at a time.

The table is resized for each row, so it is small enough to stay in the CPU cache. A slot holds
the index of an item relative to the start of the output row, or -1 if it is empty.
"""

import numpy as np

from rrw_cli.arrays.types import Int32Array
from rrw_cli.jit.decorators import inline_function


@inline_function
def clear_slots(slots: Int32Array, capacity: int) -> int:
    """Initialise an empty table in a prefix of `slots`, and return its size minus 1 as a bit mask.

    Args:
        slots: The buffer, with at least `4 * capacity + 1` elements.
        capacity: The maximum number of items that the caller will insert.
    """
    slot_count = 1
    while slot_count < 2 * capacity:
        slot_count *= 2
    for slot in range(slot_count):
        slots[slot] = -1
    return slot_count - 1


@inline_function
def find_slot(
    item: int, slots: Int32Array, mask: int, items: Int32Array, row_start: int
) -> np.uint64:
    """Return the slot that refers to `item`, or else the empty slot in which to insert it.

    Args:
        item: The item to look up.
        slots: The table.
        mask: The bit mask that `clear_slots` returned.
        items: The output column that the slots refer to.
        row_start: The index in `items` of the first entry of the current row.
    """
    # Unsigned indices need no check for negative values.
    slot = np.uint64((item * 0x9E3779B1 >> 12) & mask)
    while slots[slot] >= 0 and items[np.uint64(row_start + slots[slot])] != item:
        slot = (slot + np.uint64(1)) & np.uint64(mask)
    return slot
