"""The Louvain method, with a limit on the size of a group."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.types import BoolArray, Float64Array, Int32Array, Int64Array
from rrw_cli.clusters.louvain_graph import LouvainGraph, aggregate_nodes
from rrw_cli.clusters.partition import compact_labels
from rrw_cli.clusters.scored_edges import ScoredEdges
from rrw_cli.jit.decorators import inline_function, kernel, prefetch

_MAX_SWEEPS_PER_PASS = 3

# The columns of `_SweepState.group_totals`, which are adjacent so that one prefetch loads them.
_SCORE = 0
_STRENGTH = 1
_SIZE = 2
_COLUMN_COUNT = 3

_PENALTIES = np.array([-np.inf, 0.0])
"""Added to the gain of a forbidden and of an allowed move, which avoids a branch."""


class MoveParameters(NamedTuple):
    """The objective and the constraints of a move.

    A node's gain in a group is its score to the group, minus `resolution` times the product of
    their strengths.

    Attributes:
        resolution: The weight of the penalty. A higher one gives smaller groups.
        max_size: The maximum number of items in a group.
        min_relative_gain: The fraction of its strength by which a move must improve a node's gain.
        merge_singletons: Whether a singleton joins the best adjacent group even at a loss.
    """

    resolution: float
    max_size: int
    min_relative_gain: float = 0.0
    merge_singletons: bool = False


class _SweepState(NamedTuple):
    """The arrays that sweeps update.

    Attributes:
        labels: The group of each node.
        group_totals: Shape (node_count, 3): each group's score to the current node, its strength
            and its size. The scores are zero between nodes.
        is_active: Whether each node must be visited.
        adjacent_groups: A buffer for the groups of the current node's neighbours.
    """

    labels: Int32Array
    group_totals: Float64Array
    is_active: BoolArray
    adjacent_groups: Int32Array


def run_louvain(graph: LouvainGraph, parameters: MoveParameters) -> Int32Array:
    """Return consecutive group labels for the nodes of `graph`, optimised under `parameters`.

    Each pass starts from singletons, moves nodes and aggregates the groups, until none merge.
    """
    labels = np.arange(len(graph), dtype=np.int32)
    while True:
        singletons = np.arange(len(graph), dtype=np.int32)
        groups = compact_labels(move_nodes(graph, singletons, parameters, _MAX_SWEEPS_PER_PASS))
        if groups.max(initial=-1) + 1 == len(graph):
            return labels
        labels = groups[labels]
        graph = aggregate_nodes(graph, groups)


def move_nodes(
    graph: LouvainGraph, labels: Int32Array, parameters: MoveParameters, max_sweeps: int
) -> Int32Array:
    """Return the labels after moving each node in turn to the group of highest gain.

    Args:
        graph: The nodes and their edges.
        labels: The initial group of each node, below `len(graph)`. It is not modified.
        parameters: The objective and the constraints.
        max_sweeps: The maximum number of iterations over the nodes.
    """
    node_count = len(graph)
    state = _SweepState(
        labels=labels.astype(np.int32),
        group_totals=np.zeros((node_count, _COLUMN_COUNT)),
        is_active=np.ones(node_count, np.bool_),
        adjacent_groups=np.empty(node_count + 1, np.int32),
    )
    state.group_totals[:, _STRENGTH] = np.bincount(labels, graph.strengths, node_count)
    state.group_totals[:, _SIZE] = np.bincount(labels, graph.sizes, node_count)
    edges = ScoredEdges.from_rows(graph.edges)
    for _ in range(max_sweeps):
        if not _sweep_nodes(edges, graph.strengths, graph.sizes, parameters, state):
            break
    return state.labels


@kernel
def _sweep_nodes(
    edges: ScoredEdges,
    strengths: Float64Array,
    sizes: Int64Array,
    parameters: MoveParameters,
    state: _SweepState,
) -> int:
    """Move each active node to its best group, and return the number of moves.

    A move activates the node's neighbours outside its new group.

    Args:
        edges: The edges of each node.
        strengths: The strength of each node.
        sizes: The number of items in each node.
        parameters: The objective and the constraints.
        state: Updated in place.
    """
    labels, totals, is_active, _ = state
    move_count = 0
    for node in range(len(labels)):
        if not is_active[node]:
            continue
        is_active[node] = False
        current_group = labels[node]
        group_count = _score_adjacent_groups(edges, node, state)
        best_group = _select_group(
            current_group, strengths[node], sizes[node], group_count, parameters, state
        )
        if best_group == current_group:
            continue
        totals[current_group, _STRENGTH] -= strengths[node]
        totals[current_group, _SIZE] -= sizes[node]
        totals[best_group, _STRENGTH] += strengths[node]
        totals[best_group, _SIZE] += sizes[node]
        labels[node] = best_group
        move_count += 1
        for entry in range(np.uint64(edges.offsets[node]), np.uint64(edges.offsets[node + 1])):
            neighbour = np.uint32(edges.neighbours[entry])
            is_active[neighbour] |= labels[neighbour] != best_group
    return move_count


@inline_function
def _score_adjacent_groups(edges: ScoredEdges, node: int, state: _SweepState) -> int:
    """Sum the scores of `node` by group, list those groups in `state`, and return their count."""
    offsets, neighbours, scores = edges
    labels, totals, _, adjacent_groups = state
    last_entry = len(neighbours) - 1
    group_count = 0
    for entry in range(offsets[node], offsets[node + 1]):
        prefetch(labels, neighbours[np.uint64(min(entry + 48, last_entry))])
        upcoming_node = np.uint32(neighbours[np.uint64(min(entry + 24, last_entry))])
        prefetch(totals, _COLUMN_COUNT * labels[upcoming_node])
        group = np.uint32(labels[np.uint32(neighbours[np.uint64(entry)])])
        score = scores[np.uint64(entry)]
        # A branchless append: the count advances only at a group's first positive score.
        adjacent_groups[np.uint64(group_count)] = group
        group_count += (totals[group, _SCORE] == 0) & (score > 0)
        totals[group, _SCORE] += score
    return group_count


@inline_function
def _select_group(
    current_group: int,
    strength: float,
    size: int,
    group_count: int,
    parameters: MoveParameters,
    state: _SweepState,
) -> int:
    """Return the best group for a node of this `strength` and `size`, and reset the scores."""
    resolution, max_size, min_relative_gain, merge_singletons = parameters
    totals = state.group_totals
    penalty = resolution * (totals[current_group, _STRENGTH] - strength)
    best_group = current_group
    best_gain = totals[current_group, _SCORE] + strength * (min_relative_gain - penalty)
    if merge_singletons and totals[current_group, _SIZE] == size:
        best_gain = -np.inf
    for index in range(group_count):
        group = np.uint32(state.adjacent_groups[index])
        gain = totals[group, _SCORE] - resolution * strength * totals[group, _STRENGTH]
        is_allowed = (group != current_group) & (totals[group, _SIZE] + size <= max_size)
        gain += _PENALTIES[is_allowed + 0]
        best_group += (group - best_group) * (gain > best_gain)
        best_gain = gain if gain > best_gain else best_gain
        totals[group, _SCORE] = 0
    return best_group
