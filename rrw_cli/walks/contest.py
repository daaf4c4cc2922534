"""Ruling out that a step changes, without reading the walk or scanning the whole row.

A step takes the candidate with the lowest priority. So it stays the same if some other candidate
has a lower priority than every edge that becomes a candidate or ceases to be one. Priorities are
random, so the search for one ends after a few edges, even beside a hub.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.types import BoolArray, Float64Array, Int32Array, Int64Array, UInt32Array
from rrw_cli.graph.revision import AdjacencyDiff
from rrw_cli.jit.decorators import kernel
from rrw_cli.walks.priority import (
    STATE_INCREMENT,
    compute_priority,
    derive_priority_coefficients,
    gather_priority_keys,
    mix_bits,
)
from rrw_cli.walks.simulation import WalkAdjacency, WalkStates

_NO_PRIORITY = 1 << 32


class _ChangedEdges(NamedTuple):
    """The changed edges of each row, with their old and new weights and their priority keys."""

    offsets: Int64Array
    neighbours: Int32Array
    old_weights: Float64Array
    new_weights: Float64Array
    keys: UInt32Array


class _Positions(NamedTuple):
    """The positions to test, grouped by row."""

    offsets: Int64Array
    previous_items: Int32Array
    states: WalkStates


def mark_contested_steps(
    diff: AdjacencyDiff,
    new_adjacency: WalkAdjacency,
    offsets: Int64Array,
    previous_items: Int32Array,
    states: WalkStates,
) -> BoolArray:
    """Return a mask that includes every position whose next step differs in the new graph.

    Args:
        diff: The adjacency rows of the changed items.
        new_adjacency: The rows `diff.new`. Its hashes must include those of the old neighbours.
        offsets: Shape (len(diff.items) + 1,). The range of positions on each of those items.
        previous_items: The item before each position.
        states: The state at each position, with the new incoming weight.
    """
    changes = diff.changes
    neighbours = changes["neighbour"]
    keys = gather_priority_keys(neighbours, new_adjacency.edges.hashes)
    edges = _ChangedEdges(
        changes.offsets, neighbours, changes["old_weight"], changes["new_weight"], keys
    )
    is_contested = np.empty(len(previous_items), np.bool_)
    _test_steps(edges, new_adjacency, _Positions(offsets, previous_items, states), is_contested)
    return is_contested


@kernel
def _test_steps(
    changes: _ChangedEdges, adjacency: WalkAdjacency, positions: _Positions, is_contested: BoolArray
) -> None:
    """Set `is_contested` for each of `positions`, from the `changes` of its row in `adjacency`."""
    change_offsets, neighbours, old_weights, new_weights, change_keys = changes
    _, weights, keys, _ = adjacency.edges
    _, incoming_weights, random_states = positions.states
    for row in range(len(change_offsets) - 1):
        for index in range(positions.offsets[row], positions.offsets[row + 1]):
            previous_item = positions.previous_items[index]
            threshold = incoming_weights[index]
            random_bits = mix_bits(random_states[index] + STATE_INCREMENT)
            multiplier, addend = derive_priority_coefficients(random_bits)
            min_priority = np.int64(_NO_PRIORITY)
            has_new_threshold = False
            for entry in range(np.uint64(change_offsets[row]), np.uint64(change_offsets[row + 1])):
                has_new_threshold |= neighbours[entry] == previous_item
                has_crossed = (old_weights[entry] > threshold) != (new_weights[entry] > threshold)
                priority = np.int64(compute_priority(change_keys[entry], multiplier, addend))
                min_priority = min(min_priority, priority if has_crossed else min_priority)
            is_dominated = min_priority == _NO_PRIORITY
            for entry in range(adjacency.offsets[row], adjacency.offsets[row + 1]):
                if is_dominated or weights[entry] <= threshold:
                    break
                is_dominated = compute_priority(keys[entry], multiplier, addend) < min_priority
            is_contested[index] = has_new_threshold or not is_dominated
