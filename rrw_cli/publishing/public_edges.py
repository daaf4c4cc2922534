"""Selecting the edges that reach the threshold and have no withdrawn endpoint."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.graph.adjacency import WeightKind
from rrw_cli.graph.lookup import find_entry_indices, scatter_rows
from rrw_cli.publishing.withdrawals import read_hidden_hashes
from rrw_cli.store.schema import ADJACENCY, ITEM_HASHES
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import read_item_ids
from rrw_cli.views.stored import StoredGraphView
lazy from rrw_cli.publishing.kept_counts import count_kept_pairs
lazy from rrw_cli.publishing.recount import count_visible_pairs
lazy from rrw_cli.publishing.repeats import count_repeats

_PREFIX_GROWTH = 8


class PublicEdges(NamedTuple):
    """All that the public may learn from the baskets or edges of one commit.

    Attributes:
        ids: The ids of the items that have a public edge, ascending.
        hashes: The hashes of those ids.
        rows: For each of them, a row of `neighbour` and `weight` in any order.
        min_shared: The minimum weight of a public edge; 0 if the weights are not counts.
        weight_kind: The meaning of the weights in the database.
    """

    ids: StringArray
    hashes: Int64Array
    rows: RaggedArray
    min_shared: int
    weight_kind: WeightKind

    def exclude_items(self, sorted_hashes: Int64Array) -> PublicEdges:
        """Return the edges that have no endpoint whose hash is in `sorted_hashes`."""
        is_retained = find_sorted_indices(sorted_hashes, self.hashes) < 0
        if is_retained.all():
            return self
        is_source_retained = np.repeat(is_retained, self.rows.compute_sizes())
        return self._filter_edges(is_source_retained & is_retained[self.rows["neighbour"]])

    def limit_weights(self, later: PublicEdges) -> PublicEdges:
        """Return the edges that `later` has too, each with the lower of its two weights."""
        order = np.argsort(self.hashes)
        ranks = find_sorted_indices(self.hashes[order], later.hashes)
        later = later.exclude_items(np.sort(later.hashes[ranks < 0]))
        items = order[np.searchsorted(self.hashes[order], later.hashes)].astype(np.int32)
        later_rows = RaggedArray(later.rows.offsets, item=items[later.rows["neighbour"]])
        queries = RaggedArray(self.rows.offsets, item=self.rows["neighbour"])
        entries = find_entry_indices(scatter_rows(later_rows, items, len(order)), queries)
        edges = self._filter_edges(entries >= 0)
        weights = edges.rows["weight"]
        np.minimum(weights, later.rows["weight"][entries[entries >= 0]], out=weights)
        return edges

    def _filter_edges(self, entry_mask: BoolArray) -> PublicEdges:
        items, rows = self.rows.filter_entries(entry_mask).drop_empty_rows()
        return self._replace(
            ids=self.ids.take_rows(items),
            hashes=self.hashes[items],
            rows=_renumber_neighbours(rows, items, len(self.hashes)),
        )


def read_public_edges(snapshot: Snapshot, min_shared: int) -> PublicEdges:
    """Return the edges of `snapshot` with at least the weight `min_shared`, or all if that is 0."""
    metadata = snapshot.metadata
    hidden_hashes = read_hidden_hashes(snapshot)
    # Stored weights omit a basket that hidden items made too large.
    depends_on_hidden_items = metadata.counts.oversized_basket_count and len(hidden_hashes)
    has_kept_sums = metadata.counts.anonymised_pair_count
    if has_kept_sums or depends_on_hidden_items:
        view = StoredGraphView(snapshot)
        count_rows = count_kept_pairs if has_kept_sums else count_visible_pairs
        items, rows = concatenate_rows(list(count_rows(view, min_shared))).drop_empty_rows()
        rows = _renumber_neighbours(rows, items, len(view))
        ids = view.ids.take_rows(items)
        return PublicEdges(ids, view.hashes[items], rows, min_shared, metadata.weight_kind)

    item_count = metadata.counts.allocated_item_count
    items, rows = _read_heavy_edges(snapshot, np.arange(item_count), min_shared)
    if metadata.graph.has_persons:
        rows = scatter_rows(rows, items, item_count)
        rows.columns["weight"] -= count_repeats(snapshot, rows)
        items, rows = rows.filter_entries(rows["weight"] >= min_shared).drop_empty_rows()
    ids = read_item_ids(snapshot, items)
    order = argsort_strings(ids)
    hashes = snapshot.read_rows(ITEM_HASHES, items)["hash"][order]
    rows = _renumber_neighbours(rows.take_rows(order), items[order], item_count)
    edges = PublicEdges(ids.take_rows(order), hashes, rows, min_shared, metadata.weight_kind)
    return edges.exclude_items(hidden_hashes)


def _read_heavy_edges(
    snapshot: Snapshot, items: Int64Array, min_weight: int
) -> tuple[Int64Array, RaggedArray]:
    """Return those of the stored `items` that have edges of `min_weight` or more, and those edges.

    They are a prefix of each row, whose length is found by reading ever longer prefixes.
    """
    sizes = None
    if min_weight:
        sizes = np.zeros(len(items), np.int64)
        open_rows = np.arange(len(items))
        limit = 1
        while len(open_rows):
            rows = snapshot.read_rows(ADJACENCY, items[open_rows], ["weight"], limit=limit)
            heavy_entries = np.flatnonzero(rows["weight"] >= min_weight)
            sizes[open_rows] = np.diff(np.searchsorted(heavy_entries, rows.offsets))
            open_rows = open_rows[sizes[open_rows] == limit]
            limit *= _PREFIX_GROWTH
        items = items[sizes > 0]
        sizes = sizes[sizes > 0]
    rows = snapshot.read_rows(ADJACENCY, items, ["neighbour", "weight"], limit=sizes)
    row_indices, rows = rows.drop_empty_rows()
    return items[row_indices], rows


def _renumber_neighbours(rows: RaggedArray, items: Array, item_count: int) -> RaggedArray:
    """Return `rows` with each `neighbour`, which is below `item_count`, as its index in `items`."""
    indices = np.zeros(item_count, np.int32)
    indices[items] = np.arange(len(items))
    return RaggedArray(rows.offsets, neighbour=indices[rows["neighbour"]], weight=rows["weight"])
