"""Kept sums: what anonymised rows contribute to the graph, without the rows.

They are the statistics of all rows minus those of the remaining rows, at the time of anonymising.
A basket retains its full size, so the difference is never negative. Besides the columns of the
adjacency and the transitions, a kept edge has those of `graph.persons`:

- `person_sum`: the sum over all anonymisations of the persons whose rows were erased.
- `max_person_count`: the highest number of persons that shared the edge at one anonymisation.
- `group_mask`: one bit for each group of persons that has shared it.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array
from rrw_cli.graph.adjacency import INVERSE_SIZE_UNIT, sort_adjacency_rows
from rrw_cli.graph.sparse_sums import (
    add_rows,
    drop_zero_entries,
    find_matching_entries,
    gather_column,
)


class KeptSums(NamedTuple):
    """The rows of `KEPT_EDGES` and `KEPT_ITEMS` for the same items."""

    edges: RaggedArray
    items: RaggedArray

    def get_item_column(self, name: str) -> Int64Array:
        """Return the column `name` of `items` with one value for each row."""
        return expand_item_column(self.items, name)

    def renumber_items(self, new_indices: Array, item_count: int) -> KeptSums:
        """Return `item_count` rows, given the new index of each row, or -1 for an empty one."""
        old_indices = np.full(item_count, len(self.items))
        is_retained = new_indices >= 0
        old_indices[new_indices[is_retained]] = np.flatnonzero(is_retained)
        tables = []
        for rows in self:
            padded = RaggedArray(np.append(rows.offsets, rows.entry_count), **rows.columns)
            renumbered = padded.take_rows(old_indices)
            renumbered.columns["neighbour"] = new_indices[renumbered["neighbour"]].astype(np.int32)
            tables.append(renumbered)
        return KeptSums(*tables)


class KeptEntries(NamedTuple):
    """Entries of the kept `sums`, whose rows and neighbours are indices in `item_ids`."""

    item_ids: StringArray
    sums: KeptSums


class SplitBaskets(NamedTuple):
    """All baskets, with their anonymised counts attached, and the settings that count them.

    Attributes:
        before: Their rows before anonymising.
        after: Their rows after it.
        person_keys: The keyed hash of each basket's person.
        hidden_mask: Whether each item is hidden.
        limits: The pairing period and the maximum basket size.
        is_ordered: Whether order statistics are kept.
    """

    before: RaggedArray
    after: RaggedArray
    person_keys: Int64Array
    hidden_mask: BoolArray
    limits: tuple[str | None, int]
    is_ordered: bool

    def renumber_items(self, new_indices: Int32Array, old_indices: Int64Array) -> SplitBaskets:
        """Return a copy whose items are `new_indices[item]`. `old_indices` is the inverse."""
        before, after = (
            RaggedArray(rows.offsets, **rows.columns | {"item": new_indices[rows["item"]]})
            for rows in (self.before, self.after)
        )
        return self._replace(before=before, after=after, hidden_mask=self.hidden_mask[old_indices])

    def select_changed_baskets(self) -> tuple[RaggedArray, int]:
        """Return the baskets that lose rows, as `after` and then as `before`, and the first count.

        Baskets that `after` has no row of occur only once.
        """
        remaining_sizes = self.after.compute_sizes()
        is_changed = self.before.compute_sizes() != remaining_sizes
        after = self.after.filter_rows(is_changed & (remaining_sizes > 0))
        return concatenate_rows([after, self.before.filter_rows(is_changed)]), len(after)


def expand_item_column(kept_items: RaggedArray, name: str) -> Int64Array:
    """Return the column `name` of `kept_items` with one value for each row, 0 in an empty one."""
    values = np.zeros(len(kept_items), np.int64)
    values[kept_items.compute_sizes() > 0] = kept_items[name]
    return values


def extract_adjacency(kept_edges: RaggedArray) -> RaggedArray:
    """Return the part of `kept_edges` that adds to adjacency rows."""
    return _make_adjacency(kept_edges, kept_edges["weight"], kept_edges["inverse_size_sum"])


def extract_transitions(kept_edges: RaggedArray) -> RaggedArray:
    """Return the part of `kept_edges` that adds to transition rows."""
    no_sums = np.zeros(kept_edges.entry_count, np.int64)
    return _make_adjacency(kept_edges, kept_edges["transition_weight"], no_sums)


def mark_incident_edges(rows: RaggedArray, items: Array, endpoints: Array) -> BoolArray:
    """Mark the entries of `rows`, which belong to `items`, that start or end at `endpoints`."""
    is_incident = np.repeat(np.isin(items, endpoints), rows.compute_sizes())
    is_incident |= np.isin(rows["neighbour"], endpoints)
    return is_incident


def drop_uncounted_edges(
    kept_edges: RaggedArray, items: Array, uncounted_items: Array, absent_items: Array
) -> RaggedArray:
    """Drop the kept edges that paired an anonymised row with a row that no longer counts.

    Only an item that has lost all its counted rows reveals them, and it must have no edge.

    Args:
        kept_edges: The kept edges of `items`.
        items: The item of each row.
        uncounted_items: Items whose popularity is 0. They lose the entries that have a weight.
        absent_items: Items that no longer exist. They lose all entries.
    """
    if not len(uncounted_items):
        return kept_edges
    is_uncounted, is_absent = (
        mark_incident_edges(kept_edges, items, selected)
        for selected in (uncounted_items, absent_items)
    )
    return kept_edges.filter_entries(~(is_absent | is_uncounted & (kept_edges["weight"] > 0)))


def add_kept_edges(
    adjacency: RaggedArray, kept_edges: RaggedArray
) -> tuple[RaggedArray, RaggedArray]:
    """Return the unsorted sum of the `adjacency` of the stored rows and their `kept_edges`.

    A basket with an edge in both an anonymised and a stored period can leave an inverse size
    without a weight. Later changes must not raise an edge's mean inverse size above 1/2, on which
    the order of a row relies, so the second result is `kept_edges` without any such excess.
    """
    totals = add_rows(extract_adjacency(kept_edges), adjacency)
    limits = totals["weight"].astype(np.int64) * (INVERSE_SIZE_UNIT // 2)
    excesses = RaggedArray(
        totals.offsets, excess=np.maximum(totals["inverse_size_sum"] - limits, 0)
    )
    if not excesses["excess"].any():
        return totals, kept_edges
    reductions = gather_column(excesses, "excess", find_matching_entries(totals, kept_edges))
    columns = kept_edges.columns | {"inverse_size_sum": kept_edges["inverse_size_sum"] - reductions}
    totals.columns["inverse_size_sum"] -= excesses["excess"]
    return drop_zero_entries(totals), drop_zero_entries(RaggedArray(kept_edges.offsets, **columns))


def add_kept_transitions(
    transitions: RaggedArray, kept_edges: RaggedArray, hashes: Int64Array
) -> RaggedArray:
    """Return the sum of `transitions` and their `kept_edges`, with ties sorted by `hashes`."""
    return sort_adjacency_rows(add_rows(extract_transitions(kept_edges), transitions), hashes)


def _make_adjacency(rows: RaggedArray, weights: Array, inverse_size_sums: Array) -> RaggedArray:
    return drop_zero_entries(
        RaggedArray(
            rows.offsets,
            neighbour=rows["neighbour"],
            weight=weights.astype(float),
            inverse_size_sum=inverse_size_sums,
        )
    )
