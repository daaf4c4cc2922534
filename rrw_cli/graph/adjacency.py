"""Adjacency rows: for each item the `neighbour`, `weight` and `inverse_size_sum` of its edges.

A row is sorted by descending weight, so every successor set is a prefix of it. Ties are broken by
descending inverse size sum and then by the hash of the neighbour's id, so the order depends only
on the data. A distance is stored negated, so that heavier always means closer.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rrw_cli.arrays.merge_sort import (
    BLOCK_SIZE,
    INPUT_INDEX,
    PADDING,
    TIE_BREAKER,
    merge_runs,
    sort_blocks,
)
from rrw_cli.arrays.primitives import borrow_zeros
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel, prefetch

INVERSE_SIZE_UNIT = 1 << 16
"""The fixed-point scale of `inverse_size_sum`, the sum of 1/size over an edge's baskets."""

ABSENT_WEIGHT = -np.inf
"""The weight of an edge that does not exist, and the incoming weight at the start of a walk."""

_SCRATCH = 2
"""An additional field of the sort buffers, which holds the unsorted integer columns."""

type WeightKind = Literal["baskets", "counts", "similarities", "distances"]


class Adjacency(NamedTuple):
    """Adjacency rows as a kernel argument.

    Attributes:
        offsets: Shape (row_count + 1,). Row `r` is the range `offsets[r]:offsets[r + 1]`.
        neighbours: Shape (entry_count,). The item at the other end of each edge.
        weights: Shape (entry_count,).
        inverse_size_sums: Shape (entry_count,), scaled by `INVERSE_SIZE_UNIT`.
    """

    offsets: Int64Array
    neighbours: Int32Array
    weights: Float64Array
    inverse_size_sums: Int64Array

    @classmethod
    def from_rows(cls, rows: RaggedArray) -> Adjacency:
        """Return a record that shares the arrays of `rows`."""
        return cls(rows.offsets, rows["neighbour"], rows["weight"], rows["inverse_size_sum"])


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph whose items are indexed in id order, so that a tie broken by index is broken by id.

    Attributes:
        weight_kind: The source of the weights. "counts" are integer weights from an edge list.
            Inverse size sums are 0 unless the kind is "baskets".
        adjacency: One sorted row per item.
        popularity: For each item the number of counted baskets that contain it, or its degree if
            the graph was built from edges.
        hashes: The hash of each item's id.
    """

    weight_kind: WeightKind
    adjacency: RaggedArray
    popularity: Float64Array
    hashes: Int64Array

    def __len__(self) -> int:
        return len(self.hashes)


class _RowSortWorkspace(NamedTuple):
    """Buffers for sorting one row, as `arrays.merge_sort` describes them.

    Attributes:
        ranks: Shape (2, capacity).
        fields: Shape (2, 3, capacity). The third field is `_SCRATCH`.
        unsorted_weights: Shape (capacity,).
    """

    ranks: Float64Array
    fields: Int64Array
    unsorted_weights: Float64Array


def sort_adjacency_rows(rows: RaggedArray, hashes: Int64Array) -> RaggedArray:
    """Sort the entries of each row in place, and return `rows`.

    Args:
        rows: Adjacency rows, in which no neighbour occurs twice.
        hashes: The final tie-breaker of each item, indexed by neighbour.
    """
    capacity = int(rows.compute_sizes().max(initial=0)) + PADDING
    workspace = _RowSortWorkspace(
        ranks=np.empty((2, capacity)),
        fields=np.empty((2, 3, capacity), np.int64),
        unsorted_weights=np.empty(capacity),
    )
    _sort_rows(Adjacency.from_rows(rows), hashes, workspace)
    return rows


def find_edge_indices(
    rows: RaggedArray, query_offsets: Int64Array, query_neighbours: Int32Array, item_count: int
) -> Int64Array:
    """Return the entry index in `rows` of each queried edge, or -1 if it is absent.

    Args:
        rows: Rows with a `neighbour` column.
        query_offsets: Shape (len(rows) + 1,). The range of `query_neighbours` for each row.
        query_neighbours: The neighbours to look up.
        item_count: The exclusive upper bound of the item indices.
    """
    entry_indices = np.empty(len(query_neighbours), np.int64)
    slots = borrow_zeros(item_count)
    _find_neighbours(
        rows.offsets, rows["neighbour"], query_offsets, query_neighbours, slots, entry_indices
    )
    return entry_indices


def gather_weights(rows: RaggedArray, entry_indices: Int64Array) -> Float64Array:
    """Return the weights of `rows` at `entry_indices`, with `ABSENT_WEIGHT` for the index -1."""
    if not rows.entry_count:
        return np.full(len(entry_indices), ABSENT_WEIGHT)
    return np.where(entry_indices < 0, ABSENT_WEIGHT, rows["weight"][entry_indices])


@kernel
def _sort_rows(adjacency: Adjacency, hashes: Int64Array, workspace: _RowSortWorkspace) -> None:
    """Merge-sort each row of `adjacency` in place, with `hashes[neighbour]` as the tie-breaker."""
    offsets, neighbours, weights, inverse_size_sums = adjacency
    ranks, fields, unsorted_weights = workspace
    for row in range(len(offsets) - 1):
        start = offsets[row]
        size = offsets[row + 1] - start
        for entry in range(np.uint64(start), np.uint64(start + size)):
            prefetch(hashes, neighbours[min(int(np.int64(entry)) + 32, len(neighbours) - 1)])
            index = entry - np.uint64(start)
            weight = weights[entry]
            inverse_size_sum = inverse_size_sums[entry]
            fields[0, _SCRATCH, index] = neighbours[entry]
            fields[1, _SCRATCH, index] = inverse_size_sum
            unsorted_weights[index] = weight
            # The mean inverse size is at most 1/2, so adding it only reorders equal counts.
            ranks[1, index] = (
                weight + inverse_size_sum / (weight * INVERSE_SIZE_UNIT)
                if inverse_size_sum
                else weight
            )
            fields[1, TIE_BREAKER, index] = hashes[np.uint32(neighbours[entry])]

        sort_blocks(ranks, fields, size)
        buffer = 0
        run_length = BLOCK_SIZE
        while run_length < size:
            for run_start in range(0, size, 2 * run_length):
                middle = min(run_start + run_length, size)
                run_stop = min(run_start + 2 * run_length, size)
                merge_runs(ranks, fields, buffer, run_start, middle, run_stop)
            buffer = 1 - buffer
            run_length *= 2

        for entry in range(np.uint64(start), np.uint64(start + size)):
            source = np.uint64(fields[buffer, INPUT_INDEX, entry - np.uint64(start)])
            neighbours[entry] = fields[0, _SCRATCH, source]
            inverse_size_sums[entry] = fields[1, _SCRATCH, source]
            weights[entry] = unsorted_weights[source]


@kernel
def _find_neighbours(
    offsets: Int64Array,
    neighbours: Int32Array,
    query_offsets: Int64Array,
    query_neighbours: Int32Array,
    slots: Int32Array,
    entry_indices: Int64Array,
) -> None:
    """Look up the queried neighbours of each row in a direct-address table.

    Args:
        offsets: Shape (row_count + 1,). The range of each row in `neighbours`.
        neighbours: Shape (entry_count,).
        query_offsets: Shape (row_count + 1,). The range of each row in `query_neighbours`.
        query_neighbours: Shape (query_count,).
        slots: Shape (item_count,), zero on entry and on return. Holds 1 plus the index of each
            neighbour within the current row.
        entry_indices: Shape (query_count,). Receives the indices into `neighbours`, or -1.
    """
    for row in range(len(offsets) - 1):
        if query_offsets[row] == query_offsets[row + 1]:
            continue
        start = offsets[row]
        for entry in range(start, offsets[row + 1]):
            slots[neighbours[entry]] = entry - start + 1
        for query in range(query_offsets[row], query_offsets[row + 1]):
            position = slots[query_neighbours[query]]
            entry_indices[query] = start + position - 1 if position else -1
        for entry in range(start, offsets[row + 1]):
            slots[neighbours[entry]] = 0
