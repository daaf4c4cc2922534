"""Finding the walks that a weight change invalidates, and the step at which each diverges.

A walk has a *position* at each of its items, including the first and the last. Its next step
depends on that item's adjacency row and on the incoming weight, so it can only diverge at a
position on a changed item.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, group_by_row
from rrw_cli.arrays.types import BoolArray, Float64Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import ABSENT_WEIGHT, find_edge_indices, gather_weights
from rrw_cli.graph.revision import AdjacencyDiff
from rrw_cli.jit.decorators import kernel
from rrw_cli.walks.contest import mark_contested_steps
from rrw_cli.walks.priority import count_successors, derive_random_states
from rrw_cli.walks.simulation import WalkAdjacency, WalkStates, advance_walks


class WalkPositions(NamedTuple):
    """Positions of walks on changed items. Each array has one element per position.

    Attributes:
        row: The row of the current item in the `AdjacencyDiff`.
        walk: The walk index.
        step: The number of steps taken.
        previous: The previous item, or the start item if `step` is 0.
    """

    row: Int64Array
    walk: Int64Array
    step: Int64Array
    previous: Int32Array

    def select_positions(self, selection: Int64Array | BoolArray) -> WalkPositions:
        """Return the positions in `selection`, an array of indices or a mask."""
        return WalkPositions(
            row=self.row[selection],
            walk=self.walk[selection],
            step=self.step[selection],
            previous=self.previous[selection],
        )


class Divergences(NamedTuple):
    """The walks that change. Each field has one element or row per walk.

    Attributes:
        walk_indices: The walk indices, ascending.
        old_walks: The walks before the change.
        step_indices: The number of steps that the old and the new walk have in common.
        states: The state after those steps, in the new graph.
    """

    walk_indices: Int64Array
    old_walks: RaggedArray
    step_indices: Int64Array
    states: WalkStates


def find_candidate_positions(
    diff: AdjacencyDiff, visits: RaggedArray, walks_per_item: int, allocated_item_count: int
) -> WalkPositions:
    """Return the walk positions whose successor set or incoming weight changed.

    The result can include stale visits; `find_divergences` discards them.

    Args:
        diff: The adjacency rows of the changed items, before and after the update.
        visits: The visit index, with one row for each of `diff.items`.
        walks_per_item: The number of walks that start at each item.
        allocated_item_count: The exclusive upper bound of the item indices.
    """
    changes = diff.changes
    min_weights = np.minimum(changes["old_weight"], changes["new_weight"])
    is_affected = _mark_affected_edges(diff, min_weights)
    edge_indices = find_edge_indices(
        diff.old, visits.offsets, visits["previous"], allocated_item_count
    )
    affected_visits = visits.filter_entries(is_affected[edge_indices])

    # A first step can use any edge, so it changes only if the item gains or loses a neighbour.
    # An item without old edges may be new, and then its walks do not exist yet.
    has_new_neighbour_set = changes.compute_row_mask(min_weights == ABSENT_WEIGHT)
    has_new_neighbour_set |= diff.old.compute_sizes() == 0
    start_rows = np.repeat(np.flatnonzero(has_new_neighbour_set), walks_per_item)
    start_items = diff.items[start_rows]
    start_walks = start_items * walks_per_item + np.arange(len(start_rows)) % walks_per_item
    return WalkPositions(
        row=np.concatenate((affected_visits.compute_row_indices(), start_rows)),
        walk=np.concatenate((affected_visits["walk"], start_walks)),
        step=np.concatenate((affected_visits["step"], np.zeros_like(start_rows))),
        previous=np.concatenate((affected_visits["previous"], start_items), dtype=np.int32),
    )


def find_divergences(
    diff: AdjacencyDiff,
    new_adjacency: WalkAdjacency,
    positions: WalkPositions,
    read_walks: Callable[[Int64Array], RaggedArray],
    walks_per_item: int,
    seed: int,
) -> Divergences:
    """Take one step from each position in the new graph, and return each walk's first difference.

    Args:
        diff: The adjacency rows of the changed items, before and after the update.
        new_adjacency: The rows `diff.new`. Its hashes must include those of the walks' start items.
        positions: The result of `find_candidate_positions`.
        read_walks: Returns the stored walks with the given ascending indices, and an empty row
            for a walk that does not exist yet.
        walks_per_item: The number of walks that start at each item.
        seed: The seed of all walks.
    """
    hashes = new_adjacency.edges.hashes
    offsets, order = group_by_row(positions.row, len(diff.items))
    positions = positions.select_positions(order)
    edge_indices = find_edge_indices(diff.new, offsets, positions.previous, len(hashes))
    start_items, walk_numbers = np.divmod(positions.walk, walks_per_item)
    states = WalkStates(
        items=diff.items[positions.row].astype(np.int32),
        incoming_weights=gather_weights(diff.new, edge_indices),
        random_states=derive_random_states(seed, hashes[start_items], walk_numbers, positions.step),
    )

    is_candidate = mark_contested_steps(diff, new_adjacency, offsets, positions.previous, states)
    is_candidate |= (diff.old.compute_sizes() == 0)[positions.row]  # The walk may not exist yet.
    # A walk whose incoming edge was removed diverges one position earlier.
    candidates = np.flatnonzero(is_candidate & ((positions.step == 0) | (edge_indices >= 0)))
    positions = positions.select_positions(candidates)
    states = states.select_states(candidates)

    walk_indices, walk_rows = np.unique(positions.walk, return_inverse=True)
    old_walks = read_walks(walk_indices)
    old_previous, old_items, old_successors = (
        _gather_walk_items(old_walks, walk_rows, positions.step + shift) for shift in (-1, 0, 1)
    )
    # The index retains stale visits, which no longer match the stored walk.
    is_current = (old_previous == positions.previous) & (old_items == states.items)
    candidates = np.flatnonzero((positions.step == 0) | is_current)
    new_successors = _compute_next_items(
        new_adjacency, positions.row[candidates], states.select_states(candidates)
    )
    is_new_walk = old_items[candidates] < 0
    diverging = candidates[(new_successors != old_successors[candidates]) | is_new_walk]
    diverging = diverging[np.argsort(positions.walk[diverging] << 32 | positions.step[diverging])]
    earliest = diverging[mark_group_starts(positions.walk[diverging])]
    return Divergences(
        walk_indices=positions.walk[earliest],
        old_walks=old_walks.take_rows(walk_rows[earliest]),
        step_indices=positions.step[earliest],
        states=states.select_states(earliest),
    )


def replace_walk_suffixes(divergences: Divergences, suffixes: RaggedArray) -> RaggedArray:
    """Return the new walks: each old walk up to its divergence, followed by its suffix.

    Args:
        divergences: The walks that change.
        suffixes: The result of `complete_walks` for `divergences.states`.
    """
    old_walks = divergences.old_walks
    row_indices = old_walks.compute_row_indices()
    steps = np.arange(old_walks.entry_count) - old_walks.offsets[row_indices]
    prefixes = old_walks.filter_entries(steps < divergences.step_indices[row_indices])
    del steps
    return prefixes.extend_rows(suffixes)


def _mark_affected_edges(diff: AdjacencyDiff, min_weights: Float64Array) -> BoolArray:
    """Return a mask of the entries of `diff.old` after which a walk's next step can change.

    `min_weights` is the lower weight of each change. The mask ends with an additional false
    element, which the index -1 selects.
    """
    changes = diff.changes
    max_weights = np.maximum(changes["old_weight"], changes["new_weight"])
    differences = np.zeros(diff.old.entry_count + 2, np.int32)
    # The next lower numbers make the comparisons with the bounds inclusive.
    lower, upper = np.nextafter((min_weights, max_weights), -np.inf)
    _add_weight_ranges(
        diff.old.offsets, diff.old["weight"], changes.offsets, lower, upper, differences
    )
    is_affected = np.cumsum(differences, dtype=np.int32) > 0
    is_affected[changes["old_index"][changes["old_index"] >= 0]] = True
    return is_affected


def _compute_next_items(
    adjacency: WalkAdjacency, row_indices: Int64Array, states: WalkStates
) -> Int64Array:
    """Return the item that each walk reaches from its row of `adjacency`, or -1 if it ends."""
    advanced_indices, new_states = advance_walks(adjacency, row_indices.astype(np.int32), states)
    next_items = np.full(len(row_indices), -1)
    next_items[advanced_indices] = new_states.items
    return next_items


def _gather_walk_items(walks: RaggedArray, rows: Int64Array, steps: Int64Array) -> Int64Array:
    """Return the item of each of `rows` after `steps` steps, or -1 if that is out of range."""
    entries = walks.offsets[rows] + steps
    is_in_range = (steps >= 0) & (entries < walks.offsets[rows + 1])
    return np.append(walks["item"], -1)[np.where(is_in_range, entries, -1)]


@kernel
def _add_weight_ranges(
    offsets: Int64Array,
    weights: Float64Array,
    change_offsets: Int64Array,
    min_weights: Float64Array,
    max_weights: Float64Array,
    differences: Int32Array,
) -> None:
    """Record, for each change, the range of its row's entries with a weight in (min, max].

    Args:
        offsets: Shape (row_count + 1,). The range of each adjacency row in `weights`.
        weights: Shape (entry_count,), descending within each row.
        change_offsets: Shape (row_count + 1,). The range of each row's changes.
        min_weights: Shape (change_count,). The exclusive lower bound of each range.
        max_weights: Shape (change_count,). Its inclusive upper bound.
        differences: A difference array of more than `entry_count` elements. Each range adds 1 at
            its start and -1 at its stop.
    """
    for row in range(len(offsets) - 1):
        start = offsets[row]
        stop = offsets[row + 1]
        for change in range(change_offsets[row], change_offsets[row + 1]):
            for threshold, difference in ((max_weights[change], 1), (min_weights[change], -1)):
                differences[start + count_successors(weights, start, stop, threshold)] += difference
