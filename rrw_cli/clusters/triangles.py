"""Counting the triangles on each edge."""

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel

_CHUNK_SIZE = 1 << 20


def count_triangles(adjacency: RaggedArray) -> Int32Array:
    """Return the number of triangles for one entry of each edge, and -1 for its other entry."""
    counts = np.full(adjacency.entry_count, -1, np.int32)

    def count_chunk(item_range: tuple[int, int]) -> None:
        marks = np.full(len(adjacency), -1, np.int32)
        _count_common_neighbours(
            adjacency.offsets, adjacency["neighbour"], item_range, marks, counts
        )

    list(parallel.map_ordered(count_chunk, split_row_ranges(adjacency.offsets, _CHUNK_SIZE)))
    return counts


@kernel
def _count_common_neighbours(
    offsets: Int64Array,
    neighbours: Int32Array,
    item_range: tuple[int, int],
    marks: Int32Array,
    counts: Int32Array,
) -> None:
    """Count at the endpoint of higher degree, so that only the shorter row is scanned.

    Args:
        offsets: The range of each item in `neighbours`.
        neighbours: The entries of all rows.
        item_range: The start and stop of the rows to process.
        marks: For each item, the last processed row that contains it; initially -1.
        counts: Receives the number of common neighbours at the entry where an edge is counted.
    """
    for item in range(item_range[0], item_range[1]):
        degree = offsets[item + 1] - offsets[item]
        for entry in range(offsets[item], offsets[item + 1]):
            marks[neighbours[entry]] = item
        for entry in range(offsets[item], offsets[item + 1]):
            neighbour = neighbours[entry]
            neighbour_degree = offsets[neighbour + 1] - offsets[neighbour]
            if neighbour_degree < degree or (neighbour_degree == degree and neighbour > item):
                count = 0
                for other_entry in range(offsets[neighbour], offsets[neighbour + 1]):
                    count += marks[neighbours[other_entry]] == item
                counts[entry] = count
