"""Applying weight changes to adjacency rows."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.adjacency import (
    ABSENT_WEIGHT,
    find_edge_indices,
    gather_weights,
    sort_adjacency_rows,
)


class AdjacencyDiff(NamedTuple):
    """The adjacency rows of some items before and after a change.

    Attributes:
        items: The item of each row in the other fields.
        old: The sorted rows before the change.
        new: The sorted rows after the change.
        changes: The edges whose weight changed, with the columns `neighbour`, `old_weight`,
            `new_weight` and `old_index`. The last is the entry index in `old`, or -1 for an added
            edge.
    """

    items: Int64Array
    old: RaggedArray
    new: RaggedArray
    changes: RaggedArray


def apply_weight_delta(
    items: Int64Array,
    old: RaggedArray,
    delta: RaggedArray,
    hashes: Int64Array,
    *,
    is_relative: bool,
) -> AdjacencyDiff:
    """Apply `delta` to a copy of the rows `old`, and return both versions with their differences.

    Args:
        items: The item of each row of `old` and `delta`.
        old: The current adjacency rows.
        delta: Adjacency rows, sorted or not, with the edges to change. Their inverse size sums
            are added to the current ones.
        hashes: The hash of each item's id. Only those of the rows' neighbours are read.
        is_relative: If true, the weights of `delta` are added, and a sum of 0 removes the edge.
            Otherwise they replace the current weights, and `ABSENT_WEIGHT` removes the edge.
    """
    old_indices = find_edge_indices(old, delta.offsets, delta["neighbour"], len(hashes))
    is_existing = old_indices >= 0
    old_weights = gather_weights(old, old_indices)
    new_weights = delta["weight"]
    if is_relative:
        new_weights = new_weights + np.where(is_existing, old_weights, 0)
        new_weights[new_weights == 0] = ABSENT_WEIGHT

    new = RaggedArray(
        old.offsets,
        neighbour=old["neighbour"],
        weight=old["weight"].copy(),
        inverse_size_sum=old["inverse_size_sum"].copy(),
    )
    new["weight"][old_indices[is_existing]] = new_weights[is_existing]
    new["inverse_size_sum"][old_indices[is_existing]] += delta["inverse_size_sum"][is_existing]
    new = new.extend_rows(delta.filter_entries(~is_existing))
    if (new_weights == ABSENT_WEIGHT).any():
        new = new.filter_entries(new["weight"] != ABSENT_WEIGHT)
    sort_adjacency_rows(new, hashes)

    changes = RaggedArray(
        delta.offsets,
        neighbour=delta["neighbour"],
        old_weight=old_weights,
        new_weight=new_weights,
        old_index=old_indices,
    )
    return AdjacencyDiff(items, old, new, changes.filter_entries(old_weights != new_weights))
