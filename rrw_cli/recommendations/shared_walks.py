"""The walks that visit both a query item and a recommended item."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, mark_group_starts, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Array, BoolArray, Float64Array, Int64Array
from rrw_cli.graph.lookup import find_entry_indices
from rrw_cli.walks.levels import FORMULAS, Measure, compute_level


class SharedWalkStatistics(NamedTuple):
    """One value or row for each pair of items.

    Attributes:
        counts: The number of walks that visit both items.
        levels: The highest level that the items share in a walk, or NaN.
        examples: The `item`s of the first shortest walk with that level, or an empty row.
    """

    counts: Int64Array
    levels: Float64Array
    examples: RaggedArray


class SharedWalkIndex:
    """Walks indexed by the items that they visit.

    Args:
        walks: Rows of `item`, ordered by start item and then by walk number.
        item_count: The exclusive upper bound of the item indices.
    """

    def __init__(self, walks: RaggedArray, item_count: int) -> None:
        self._walks = walks
        visit_keys = sort_unique_values(encode_pairs(walks["item"], walks.compute_row_indices()))
        offsets = compute_offsets(np.bincount(visit_keys >> 32, minlength=item_count))
        self._visits = RaggedArray(offsets, walk=visit_keys.astype(np.int32))

    def compute_statistics(
        self, items: Array, lists: RaggedArray, measure: Measure
    ) -> SharedWalkStatistics:
        """Return the statistics of each list entry and its query item.

        Args:
            items: The indices of the query items.
            lists: A row of `item` for each query item.
            measure: The level measure.
        """
        visits = self._visits.take_rows(items)
        walks = self._walks.take_rows(visits["walk"])
        visited_items = RaggedArray(walks.offsets[visits.offsets], item=walks["item"])
        is_query_item = walks["item"] == items[visited_items.compute_row_indices()]

        # Each array below has one element per occurrence of a listed item in a walk.
        list_entries = find_entry_indices(lists, visited_items)
        walk_entries = np.flatnonzero(list_entries >= 0)
        list_entries = list_entries[walk_entries]
        walk_indices = walks.compute_row_indices()[walk_entries]
        lengths = walks.compute_sizes()[walk_indices] - 1
        steps = walk_entries - walks.offsets[walk_indices] + 1
        query_steps = _find_last_steps(walks, is_query_item)[walk_indices]
        shared_steps = np.minimum(np.minimum(steps, query_steps), lengths)
        shared_levels = compute_level(shared_steps, lengths, FORMULAS[measure])
        order = np.lexsort((walk_indices, lengths, -shared_levels, list_entries))
        best = order[mark_group_starts(list_entries[order])]

        distinct_keys = sort_unique_values(encode_pairs(list_entries, walk_indices))
        counts = np.bincount(distinct_keys >> 32, minlength=lists.entry_count)
        levels = np.full(lists.entry_count, np.nan)
        levels[list_entries[best]] = shared_levels[best]
        example_sizes = np.zeros(lists.entry_count, np.int64)
        example_sizes[list_entries[best]] = lengths[best] + 1
        example_items = walks.take_rows(walk_indices[best])["item"]
        examples = RaggedArray(compute_offsets(example_sizes), item=example_items)
        return SharedWalkStatistics(counts, levels, examples)


def _find_last_steps(walks: RaggedArray, mask: BoolArray) -> Int64Array:
    """Return the number of the step that leaves each walk's last entry in `mask`."""
    entries = np.flatnonzero(mask)
    last_entries: Int64Array = entries[np.searchsorted(entries, walks.offsets[1:]) - 1]
    return last_entries - walks.offsets[:-1] + 1
