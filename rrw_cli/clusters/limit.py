"""The levels that infinitely many walks would give (Franke 2007, 3.2.2).

In the limit every possible walk occurs. Under each measure, a step has its highest level in the
walk with the longest prefix before it and the shortest suffix after it. Weights increase along a
walk, so one pass over the edges by ascending weight finds the prefixes, and one pass by descending
weight finds the suffixes. Edges of equal weight cannot follow each other, so each pass reads all
edges of one weight before it records any of them.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.clusters.pairs import Pairs, extract_edge_pairs
from rrw_cli.jit.decorators import inline_function, kernel
from rrw_cli.walks.levels import FORMULAS, Formula, Measure, compute_level

_FORWARD = 0
"""The column for traversing an edge from `a` to `b`."""
_BACKWARD = 1


class _SortedEdges(NamedTuple):
    """Edges by ascending weight. Consecutive `tie_offsets` delimit the edges of one weight."""

    a: Int32Array
    b: Int32Array
    tie_offsets: Int64Array


def compute_limit_pairs(adjacency: RaggedArray, measure: Measure) -> Pairs:
    """Return each edge of `adjacency` with its highest level under `measure` in any walk."""
    pairs = extract_edge_pairs(adjacency)
    a, b, weights = pairs.take_pairs(np.argsort(pairs.levels))
    edges = _SortedEdges(a, b, np.append(np.flatnonzero(mark_group_starts(weights)), len(a)))
    step_numbers, suffix_lengths = np.empty((2, len(a), 2), np.int32)
    _compute_longest_prefixes(edges, np.zeros(len(adjacency), np.int32), step_numbers)
    _compute_shortest_suffixes(edges, np.zeros(len(adjacency), np.int32), suffix_lengths)
    levels = np.empty(len(a))
    _compute_max_levels(step_numbers, suffix_lengths, FORMULAS[measure], levels)
    return Pairs(a, b, levels)


@kernel
def _compute_longest_prefixes(
    edges: _SortedEdges, max_lengths: Int32Array, step_numbers: Int32Array
) -> None:
    """Compute the highest step number at which a walk can traverse each edge.

    Args:
        edges: The edges.
        max_lengths: For each item, the longest walk to it over lighter edges; initially 0.
        step_numbers: The output, of shape (edge_count, 2), with a column for each direction.
    """
    a, b, tie_offsets = edges
    for tie in range(len(tie_offsets) - 1):
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            step_numbers[edge, _FORWARD] = max_lengths[a[edge]] + 1
            step_numbers[edge, _BACKWARD] = max_lengths[b[edge]] + 1
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            max_lengths[b[edge]] = max(max_lengths[b[edge]], step_numbers[edge, _FORWARD])
            max_lengths[a[edge]] = max(max_lengths[a[edge]], step_numbers[edge, _BACKWARD])


@kernel
def _compute_shortest_suffixes(
    edges: _SortedEdges, min_lengths: Int32Array, suffix_lengths: Int32Array
) -> None:
    """Compute the minimum number of steps that must follow each edge.

    Args:
        edges: The edges.
        min_lengths: For each item, the shortest complete walk from it over heavier edges, or 0 if
            it has no heavier edge; initially 0.
        suffix_lengths: The output, of shape (edge_count, 2), with a column for each direction.
    """
    a, b, tie_offsets = edges
    for tie in range(len(tie_offsets) - 2, -1, -1):
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            suffix_lengths[edge, _FORWARD] = min_lengths[b[edge]]
            suffix_lengths[edge, _BACKWARD] = min_lengths[a[edge]]
        for edge in range(tie_offsets[tie], tie_offsets[tie + 1]):
            _update_min_length(min_lengths, a[edge], suffix_lengths[edge, _FORWARD] + 1)
            _update_min_length(min_lengths, b[edge], suffix_lengths[edge, _BACKWARD] + 1)


@inline_function
def _update_min_length(min_lengths: Int32Array, item: int, length: int) -> None:
    """Lower `min_lengths[item]` to `length`, treating 0 as unset."""
    min_length = min_lengths[item]
    min_lengths[item] = length if min_length == 0 else min(min_length, length)


@kernel
def _compute_max_levels(
    step_numbers: Int32Array, suffix_lengths: Int32Array, formula: Formula, levels: Float64Array
) -> None:
    """Compute each edge's level in the direction where it is higher.

    Args:
        step_numbers: The output of `_compute_longest_prefixes`.
        suffix_lengths: The output of `_compute_shortest_suffixes`.
        formula: The coefficients of the measure.
        levels: The output, with one level for each edge.
    """
    for edge in range(len(levels)):
        forward_step = step_numbers[edge, _FORWARD]
        backward_step = step_numbers[edge, _BACKWARD]
        levels[edge] = max(
            compute_level(forward_step, forward_step + suffix_lengths[edge, _FORWARD], formula),
            compute_level(backward_step, backward_step + suffix_lengths[edge, _BACKWARD], formula),
        )
