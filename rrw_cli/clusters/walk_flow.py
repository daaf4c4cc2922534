"""The flow of the walks over each edge, computed from expectations instead of sampled walks.

Weights increase along a walk. One pass over the edges by ascending weight therefore gives the
expected number of walks that traverse each edge and their mean step number, and one pass by
descending weight gives the mean number of steps that follow. The flow in one direction is that
number of walks times the fourth power of the level of the mean step. An edge's flow is the
geometric mean of both directions, so it is low if walks leave a region over it but rarely enter.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import allocate_aligned_rows, gather_values, mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Float32Array, Float64Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import inline_function, kernel, prefetch
from rrw_cli.walks.levels import FORMULAS, Formula, Measure, compute_level

# The columns of the item states, which are adjacent so that one prefetch loads them.
_SUCCESSOR_COUNT = 0  # The item's edges that are heavier than the current weight.
_WALK_COUNT = 1  # The expected number of walks that leave over each of those edges.
_STEP_SUM = 2  # The sum of the step numbers with which they leave.
_SUFFIX_SUM = 3  # The sum, over those edges, of the mean number of steps from there to the end.
_COLUMN_COUNT = 4


class _SortedEdges(NamedTuple):
    """Edges by ascending weight. Consecutive `tie_offsets` delimit the edges of one weight."""

    a: Int32Array
    b: Int32Array
    tie_offsets: Int64Array


def compute_walk_flows(edges: RaggedArray, measure: Measure) -> Float64Array:
    """Return the flow of each edge, for one walk per item.

    Args:
        edges: A row of `neighbour` and `score` for each item, with each edge at one endpoint only.
            The walks use the scores as weights.
        measure: The formula that gives a step its level.
    """
    order, tie_offsets = _argsort_weights(edges["score"])
    row_items = np.repeat(np.arange(len(edges), dtype=np.int32), edges.compute_sizes())
    sorted_edges = _SortedEdges(
        gather_values(row_items, order), gather_values(edges["neighbour"], order), tie_offsets
    )
    degrees = edges.compute_sizes() + np.bincount(edges["neighbour"], minlength=len(edges))
    states = allocate_aligned_rows(len(edges), _COLUMN_COUNT, np.float64)
    states[:, _SUCCESSOR_COUNT] = degrees
    states[:, _WALK_COUNT] = states[:, _STEP_SUM] = 1 / np.maximum(degrees, 1)
    traversals = np.empty((len(order), 4), np.float32)
    _propagate_walks(sorted_edges, states, traversals)
    flows = np.empty(len(order))
    _compute_flows(sorted_edges, states, traversals, FORMULAS[measure], order, flows)
    return flows


def _argsort_weights(weights: Float64Array) -> tuple[Array, Int64Array]:
    """Return the stable ascending order of `weights`, and the offsets of their ties in it.

    Sorting integers that hold a weight's leading bits and its index is several times as fast as
    `argsort`. It leaves so few inversions that the stable sort which removes them is nearly free.
    """
    index_mask = (1 << len(weights).bit_length()) - 1
    order = (weights + 0.0).view(np.int64)  # The addition turns -0.0 into 0.0.
    np.bitwise_xor(order, np.iinfo(np.int64).max, out=order, where=order < 0)
    order &= ~index_mask
    order |= np.arange(len(weights), dtype=np.uint32)
    order.sort()
    order &= index_mask
    weights = gather_values(weights, order)
    order = gather_values(order, np.argsort(weights, kind="stable"))
    weights.sort(kind="stable")
    return order, np.flatnonzero(np.append(mark_group_starts(weights), True))


@kernel
def _propagate_walks(edges: _SortedEdges, states: Float64Array, traversals: Float32Array) -> None:
    """Distribute the walks that traverse each edge over its successors.

    Args:
        edges: The edges.
        states: Shape (item_count, 4). The state before the lightest edge; updated in place.
        traversals: Shape (edge_count, 4). Receives the number of walks from `a` to `b` and the
            sum of their step numbers, then the same from `b` to `a`.
    """
    a, b, tie_offsets = edges
    last_edge = len(a) - 1
    for tie in range(len(tie_offsets) - 1):
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            prefetch(states, _COLUMN_COUNT * a[min(edge + 16, last_edge)])
            prefetch(states, _COLUMN_COUNT * b[min(edge + 16, last_edge)])
            for column, item in (0, a[edge]), (2, b[edge]):
                traversals[edge, column] = states[item, _WALK_COUNT]
                traversals[edge, column + 1] = states[item, _STEP_SUM]
                states[item, _SUCCESSOR_COUNT] -= 1
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            for column, item in (0, b[edge]), (2, a[edge]):
                share = 1 / max(states[item, _SUCCESSOR_COUNT], 1.0)
                walk_count = share * traversals[edge, column]
                states[item, _WALK_COUNT] += walk_count
                states[item, _STEP_SUM] += walk_count + share * traversals[edge, column + 1]


@kernel
def _compute_flows(
    edges: _SortedEdges,
    states: Float64Array,
    traversals: Float32Array,
    formula: Formula,
    output_indices: Int64Array,
    flows: Float64Array,
) -> None:
    """Combine the traversals of each edge with the mean number of steps that follow them.

    Args:
        edges: The edges.
        states: As `_propagate_walks` left them; updated in place.
        traversals: The output of `_propagate_walks`. Columns 1 and 3 are overwritten.
        formula: The coefficients of the level measure.
        output_indices: The index in `flows` of each edge.
        flows: Receives the flow of each edge.
    """
    a, b, tie_offsets = edges
    for tie in range(len(tie_offsets) - 2, -1, -1):
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            prefetch(states, _COLUMN_COUNT * a[max(edge - 16, 0)])
            prefetch(states, _COLUMN_COUNT * b[max(edge - 16, 0)])
            prefetch(flows, output_indices[max(edge - 16, 0)])
            flow = 1.0
            for column, item in (0, b[edge]), (2, a[edge]):
                walk_count = np.float64(traversals[edge, column])
                step = traversals[edge, column + 1] / walk_count
                suffix_length = _compute_suffix_length(states, item)
                level = compute_level(step, step + suffix_length, formula)
                flow *= np.sqrt(walk_count) * level * level
                traversals[edge, column + 1] = suffix_length
            flows[output_indices[edge]] = flow
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            for column, item in (0, a[edge]), (2, b[edge]):
                states[item, _SUCCESSOR_COUNT] += 1
                states[item, _SUFFIX_SUM] += 1.0 + traversals[edge, column + 1]


@inline_function
def _compute_suffix_length(states: Float64Array, item: int) -> float:
    """Return the mean number of further steps of a walk that reaches `item` at this weight."""
    suffix_length: float = states[item, _SUFFIX_SUM] / max(states[item, _SUCCESSOR_COUNT], 1.0)
    return suffix_length
