"""The graph that the Louvain method works on, and the aggregation of its nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import (
    RaggedArray,
    compute_offsets,
    concatenate_rows,
    group_by_row,
    split_row_ranges,
)
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.clusters.scored_edges import ScoredEdges
from rrw_cli.jit.decorators import kernel, prefetch

_CHUNK_SIZE = 1 << 20


@dataclass(frozen=True)
class LouvainGraph:
    """A graph whose nodes are items or groups of items.

    Attributes:
        edges: A row of `neighbour` and `score` for each node. The rows are symmetric.
        strengths: The sum of the scores of each node's items, internal edges included.
        sizes: The number of items in each node.
    """

    edges: RaggedArray
    strengths: Float64Array
    sizes: Int64Array

    def __len__(self) -> int:
        return len(self.sizes)


class _Grouping(NamedTuple):
    """Each node's label, and each group `g`'s nodes as `members[offsets[g]:offsets[g + 1]]`."""

    labels: Int32Array
    offsets: Int64Array
    members: Int64Array


def aggregate_nodes(graph: LouvainGraph, labels: Int32Array) -> LouvainGraph:
    """Return `graph` with one node for each group. `labels` must be consecutive from 0."""
    group_count = int(labels.max(initial=-1)) + 1
    grouping = _Grouping(labels, *group_by_row(labels, group_count))
    edges = ScoredEdges.from_rows(graph.edges)
    degree_bounds = np.bincount(labels, graph.edges.compute_sizes(), group_count)
    capacity_offsets = compute_offsets(degree_bounds.astype(np.int64))

    def aggregate_chunk(group_range: tuple[int, int]) -> RaggedArray:
        start, stop = group_range
        capacity = capacity_offsets[stop] - capacity_offsets[start]
        output = ScoredEdges.allocate_rows(stop - start, capacity + 1)
        _sum_group_edges(edges, grouping, start, np.full(group_count, -1, np.int32), output)
        return output.to_rows()

    group_ranges = split_row_ranges(capacity_offsets, _CHUNK_SIZE)
    return LouvainGraph(
        concatenate_rows(list(parallel.map_ordered(aggregate_chunk, group_ranges))),
        np.bincount(labels, graph.strengths, group_count).astype(np.float64),
        np.bincount(labels, graph.sizes, group_count).astype(np.int64),
    )


@kernel
def _sum_group_edges(
    edges: ScoredEdges,
    grouping: _Grouping,
    first_group: int,
    slots: Int32Array,
    output: ScoredEdges,
) -> None:
    """Sum the scores from each group in a range to every other group.

    Args:
        edges: The edges of each node.
        grouping: The groups of the nodes.
        first_group: The group of the first output row.
        slots: For each group, the output entry of the latest edge to it; initially -1. An entry
            before the start of the current row is stale.
        output: Receives one row for each group in the range. Its last entry is a spare one.
    """
    offsets, neighbours, scores = edges
    labels, member_offsets, members = grouping
    last_member = len(members) - 1
    output_count = 0
    for row in range(len(output.offsets) - 1):
        group = first_group + row
        row_start = output_count
        slots[group] = len(output.scores) - 1  # The spare entry absorbs the internal edges.
        for index in range(member_offsets[group], member_offsets[group + 1]):
            prefetch(offsets, members[min(index + 8, last_member)])
            prefetch(neighbours, offsets[members[min(index + 4, last_member)]])
            prefetch(neighbours, offsets[members[min(index + 4, last_member)]] + 16)
            for line in range(3):
                prefetch(scores, offsets[members[min(index + 4, last_member)]] + 8 * line)
            upcoming_node = members[min(index + 1, last_member)]
            for neighbour in neighbours[offsets[upcoming_node] : offsets[upcoming_node + 1]]:
                prefetch(labels, neighbour)
            node = members[index]
            for entry in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
                # A branchless append: the count advances only at the first edge to a group.
                adjacent_group = np.uint32(labels[np.uint32(neighbours[entry])])
                is_new = slots[adjacent_group] < row_start
                slot = np.uint32(max(slots[adjacent_group], output_count * is_new))
                output.neighbours[np.uint32(output_count)] = adjacent_group
                output.scores[np.uint32(output_count)] = 0.0
                output.scores[slot] += scores[entry]
                slots[adjacent_group] = slot
                output_count += is_new
        slots[group] = -1
        output.offsets[row + 1] = output_count
