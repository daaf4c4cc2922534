"""The kernel that counts the adjacency rows of consecutive items. See `graph.counting`."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.hash_table import clear_slots, find_slot
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.graph.adjacency import Adjacency
from rrw_cli.jit.decorators import kernel, prefetch

# The columns of `PairingSets.layout`.
START = 0
SIZE = 1
BASKET = 2
SIGNED_VALUE = 3


class ItemChunk(NamedTuple):
    """Consecutive items whose adjacency rows one kernel call computes.

    Attributes:
        first_item: The item of row 0.
        set_offsets: Shape (row_count + 1,). The range of each row in `set_indices`.
        set_indices: The whole column of `PairingSets.sets_by_item`.
        degree_bounds: Shape (row_count,).
    """

    first_item: int
    set_offsets: Int64Array
    set_indices: Int32Array
    degree_bounds: Int64Array


class PairCountWorkspace(NamedTuple):
    """Buffers for counting one adjacency row.

    Attributes:
        slots: Shape (8 * max_degree_bound + 1,). The hash table of the row's neighbours.
        last_baskets: Shape (max_degree_bound + 1,). The basket last counted for each entry.
    """

    slots: Int32Array
    last_baskets: Int64Array


@kernel
def count_rows(
    chunk: ItemChunk,
    layout: Int64Array,
    members: Int32Array,
    workspace: PairCountWorkspace,
    output: Adjacency,
) -> None:
    """Write the unsorted adjacency row of each item of `chunk`.

    A basket counts once per edge, with the size of its smallest set that contains both items.

    Args:
        chunk: The items and their sets.
        layout: `PairingSets.layout`.
        members: `PairingSets.members`.
        workspace: Uninitialised buffers.
        output: Zeroed offsets, and columns 1 longer than the sum of the degree bounds.
    """
    first_item, set_offsets, set_indices, degree_bounds = chunk
    slots, last_baskets = workspace
    offsets, neighbours, weights, inverse_size_sums = output
    last_index = len(set_indices) - 1
    output_count = 0
    for row in range(len(set_offsets) - 1):
        row_start = output_count
        mask = clear_slots(slots, 2 * degree_bounds[row])
        for index in range(set_offsets[row], set_offsets[row + 1]):
            prefetch(layout, 4 * set_indices[min(index + 32, last_index)])
            later_set = np.uint32(set_indices[min(index + 12, last_index)])
            prefetch(members, layout[later_set, START])
            prefetch(members, layout[later_set, START] + layout[later_set, SIZE] - 1)
            set_index = np.uint32(set_indices[index])
            start = layout[set_index, START]
            size = layout[set_index, SIZE]
            basket = layout[set_index, BASKET]
            sign = 1 if layout[set_index, SIGNED_VALUE] > 0 else -1
            inverse_size = layout[set_index, SIGNED_VALUE] - sign
            for entry in range(np.uint64(start), np.uint64(start + size)):
                neighbour = members[entry]
                slot = find_slot(neighbour, slots, mask, neighbours, row_start)
                if slots[slot] >= 0:
                    index_in_row = np.uint32(slots[slot])
                    if last_baskets[index_in_row] != basket:
                        last_baskets[index_in_row] = basket
                        weights[np.uint64(row_start) + index_in_row] += sign
                        inverse_size_sums[np.uint64(row_start) + index_in_row] += inverse_size
                else:
                    # The row's own item is also written, and then overwritten, to avoid a branch.
                    is_neighbour = neighbour != first_item + row
                    slots[slot] = output_count - row_start if is_neighbour else -1
                    last_baskets[np.uint64(output_count - row_start)] = basket
                    target = np.uint64(output_count)
                    neighbours[target] = neighbour
                    weights[target] = sign
                    inverse_size_sums[target] = inverse_size
                    output_count += is_neighbour
        offsets[row + 1] = output_count
