"""Agglomerative clustering by the flow between two clusters over the product of their total flows.

This is the linkage of Bonald et al. (2018). A merge never raises a cluster's best level, so all
pairs of mutually best neighbours can merge in one round, with the result of merging them one by
one. That can take as many rounds as there are clusters, as around a hub. While there are many
clusters, one therefore also joins its best neighbour if their level is among the higher ones.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import split_row_ranges
from rrw_cli.arrays.types import Float64Array, Int32Array
from rrw_cli.clusters.louvain_graph import LouvainGraph, aggregate_nodes
from rrw_cli.clusters.pairs import Pairs
from rrw_cli.clusters.partition import compact_labels
from rrw_cli.clusters.scored_edges import ScoredEdges
from rrw_cli.jit.decorators import inline_function, kernel, prefetch

_MAX_EXACT_CLUSTER_COUNT = 2048
"""With at most this many clusters that have neighbours, only mutually best neighbours merge."""
_MIN_RELATIVE_LEVEL = 0.5
"""With more clusters, any other merge needs this fraction of the median best level."""
_CHUNK_SIZE = 1 << 20


class _Proposals(NamedTuple):
    """Each node's best neighbour, or -1, and its level to that neighbour."""

    neighbours: Int32Array
    levels: Float64Array


class _Groups(NamedTuple):
    """The groups that one round forms, each as a root node and the nodes that joined it.

    Attributes:
        roots: The root of each node's group.
        strengths: The total flow of each root's group.
        min_levels: For a root, the lowest level of a merge within its group. For any other node,
            the level at which it joined.
    """

    roots: Int32Array
    strengths: Float64Array
    min_levels: Float64Array


def compute_flow_merges(graph: LouvainGraph) -> Pairs:
    """Return one item from each side of each merge, by descending level.

    A level is the flow between the two clusters, divided by the flow that they would have if all
    flow were distributed in proportion to the clusters' totals.

    Args:
        graph: Symmetric flows between items, which must be positive integers.
    """
    total_flow = graph.strengths.sum()
    items = np.arange(len(graph), dtype=np.int32)
    min_levels = np.full(len(graph), np.inf)
    merges = [Pairs(items[:0], items[:0], min_levels[:0])]
    while graph.edges.entry_count:
        proposals = _propose_merges(graph)
        nodes = np.arange(len(graph), dtype=np.int32)
        groups = _Groups(nodes.copy(), graph.strengths.copy(), min_levels)
        _form_groups(proposals, graph.strengths, _compute_min_level(proposals), groups)
        is_root = groups.roots == nodes
        merges.append(Pairs(items[groups.roots[~is_root]], items[~is_root], min_levels[~is_root]))
        items = items[is_root]
        min_levels = min_levels[is_root]
        graph = aggregate_nodes(graph, compact_labels(groups.roots))
    a, b, levels = map(np.concatenate, zip(*merges, strict=True))
    pairs = Pairs(np.minimum(a, b), np.maximum(a, b), levels * total_flow)
    return pairs.take_pairs(np.argsort(-levels, kind="stable"))


def _propose_merges(graph: LouvainGraph) -> _Proposals:
    proposals = _Proposals(np.full(len(graph), -1, np.int32), np.zeros(len(graph)))
    edges = ScoredEdges.from_rows(graph.edges)

    def propose_chunk(node_range: tuple[int, int]) -> None:
        _find_best_neighbours(edges, graph.strengths, node_range, proposals)

    list(parallel.map_ordered(propose_chunk, split_row_ranges(edges.offsets, _CHUNK_SIZE)))
    return proposals


def _compute_min_level(proposals: _Proposals) -> float:
    """Return the level that a merge needs unless it is between mutually best neighbours."""
    levels = proposals.levels[proposals.neighbours >= 0]
    if len(levels) <= _MAX_EXACT_CLUSTER_COUNT:
        return np.inf
    return _MIN_RELATIVE_LEVEL * float(np.median(levels))


@kernel
def _find_best_neighbours(
    edges: ScoredEdges, strengths: Float64Array, node_range: tuple[int, int], output: _Proposals
) -> None:
    """Write the neighbour of highest level, and then of lowest index, for a range of nodes."""
    offsets, neighbours, flows = edges
    last_entry = len(neighbours) - 1
    for node in range(node_range[0], node_range[1]):
        best_neighbour = -1
        best_level = 0.0
        for entry in range(offsets[node], offsets[node + 1]):
            prefetch(strengths, neighbours[min(entry + 32, last_entry)])
            neighbour = neighbours[entry]
            level = flows[entry] / (strengths[node] * strengths[neighbour])
            if level > best_level or (level == best_level and neighbour < best_neighbour):
                best_neighbour = neighbour
                best_level = level
        output.neighbours[node] = best_neighbour
        output.levels[node] = best_level


@kernel
def _form_groups(
    proposals: _Proposals, strengths: Float64Array, min_level: float, groups: _Groups
) -> None:
    """Merge the mutually best neighbours, then add single nodes to their best neighbour's group.

    Args:
        proposals: The best neighbour of each node.
        strengths: The total flow of each node.
        min_level: The level that an added node needs to the group, counting only its best edge.
        groups: One group for each node on entry; updated in place.
    """
    neighbours, levels = proposals
    for node in range(len(neighbours)):
        neighbour = neighbours[node]
        if 0 <= neighbour < node and neighbours[neighbour] == node:
            _join_group(groups, node, neighbour, levels[node])
    for node in range(len(neighbours)):
        neighbour = neighbours[node]
        is_single = groups.roots[node] == node and groups.strengths[node] == strengths[node]
        if neighbour >= 0 and is_single:
            root = groups.roots[neighbour]
            level = levels[node] * strengths[neighbour] / groups.strengths[root]
            if level >= min_level:
                _join_group(groups, node, root, level)


@inline_function
def _join_group(groups: _Groups, node: int, root: int, level: float) -> None:
    """Add `node` to the group of `root`, at a level no higher than any merge within either."""
    roots, strengths, min_levels = groups
    roots[node] = root
    strengths[root] += strengths[node]
    min_levels[root] = min(level, min_levels[root], min_levels[node])
    min_levels[node] = min_levels[root]
