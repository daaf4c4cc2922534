"""The view of the part of a snapshot that a query for a few items needs.

It has the interface of a complete view, so the same code answers a query for one item and for all
items, with the same result.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings, encode_strings, hash_strings
from rrw_cli.arrays.types import Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import Graph
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.store.schema import ADJACENCY
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import (
    count_baskets,
    find_existing_indices,
    read_annotations,
    read_item_ids,
    read_popularity,
    read_visiting_walks,
)
from rrw_cli.views.memory import GraphView
from rrw_cli.views.new_items import select_new_items
from rrw_cli.views.stored import StoredGraphView


class NeighbourhoodExtent(NamedTuple):
    """How much to load for each query item.

    Attributes:
        neighbour_count: The number of its first neighbours to load.
        include_walks: Whether to load the walks that visit it.
        intermediate_count: The number of its first neighbours whose rows are loaded too.
        intermediate_neighbour_count: The number of entries to load from each of those rows.
        extra_ids: Further ids that the view has if they name items, new ones included.
    """

    neighbour_count: int
    include_walks: bool
    intermediate_count: int = 0
    intermediate_neighbour_count: int = 0
    extra_ids: StringArray | None = None


class ItemSet(NamedTuple):
    """Items in the order of their ids. The stored index of a new item is an unallocated one."""

    stored_indices: Int64Array
    ids: StringArray
    popularity: Array
    hashes: Int64Array


class NeighbourhoodView(GraphView):
    """The neighbourhood of some query items. Adjacency rows outside `extent` are empty.

    Args:
        snapshot: The snapshot to read. It must be open when an annotation is first used.
        stored_query_items: The stored indices of the query items.
        extent: How much to load for each query item.
        all_items: If given, the view has these items, with the same indices. They must include
            the neighbourhood.

    Attributes:
        stored_indices: Each item's index in the store.
        query_items: The view's indices of the distinct query items.
        walks: Only the walks that visit a query item, in the order of a complete view.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        stored_query_items: Int64Array,
        extent: NeighbourhoodExtent,
        all_items: StoredGraphView | ItemSet | None = None,
    ) -> None:
        self.snapshot = snapshot
        stored_query_items = sort_unique_values(stored_query_items)
        row_keys, rows = _read_adjacency(snapshot, stored_query_items, extent)
        visited_items = stored_query_items if extent.include_walks else stored_query_items[:0]
        _, walks = read_visiting_walks(snapshot, visited_items)
        if all_items is None:
            extra_items, new_ids = _find_extra_items(snapshot, extent.extra_ids)
            items = np.concatenate((row_keys, rows["neighbour"], walks["item"], extra_items))
            ids, popularity = self._index_items(items, new_ids)
            hashes = hash_strings(ids)
        else:
            self._set_stored_indices(all_items.stored_indices)
            ids = all_items.ids
            popularity = all_items.popularity
            hashes = all_items.hashes
        adjacency = self._convert_adjacency(row_keys, rows)
        graph = Graph(snapshot.metadata.weight_kind, adjacency, popularity, hashes)
        self.basket_count = count_baskets(snapshot)
        walk_settings = snapshot.metadata.walks
        super().__init__(ids, graph, walk_settings.walks_per_item, walk_settings.seed)
        self.query_items = self.convert_stored_indices(stored_query_items)
        walks.columns["item"] = self.convert_stored_indices(walks["item"])
        start_items = walks["item"][walks.offsets[:-1]]
        self.walks = walks.take_rows(np.argsort(start_items, kind="stable"))

    @property
    def query_item_count(self) -> int:
        """The number of items whose neighbourhood is loaded."""
        return len(self.query_items)

    def convert_stored_indices(self, stored_indices: Array) -> Int32Array:
        """Return the view's index for each of `stored_indices`, or -1 outside the view."""
        return self._view_indices[find_sorted_indices(self._sorted_stored_indices, stored_indices)]

    def read_merge_targets(self) -> Mapping[str, str]:
        """Return the target of each merged id."""
        return self.snapshot.read_rules().merge_targets

    def _index_items(
        self, stored_indices: Array, new_ids: StringArray
    ) -> tuple[StringArray, Array]:
        """Index the distinct `stored_indices` and `new_ids`; return sorted ids and popularity."""
        counts = self.snapshot.metadata.counts
        stored_indices = sort_unique_values(stored_indices)
        ids = concatenate_rows([read_item_ids(self.snapshot, stored_indices), new_ids])
        popularity = np.append(read_popularity(self.snapshot, stored_indices), [0.0] * len(new_ids))
        new_indices = counts.allocated_item_count + np.arange(len(new_ids))
        stored_indices = np.append(stored_indices, new_indices)
        is_sorted = stored_indices.max(initial=-1) < counts.sorted_item_count
        order = np.arange(len(ids)) if is_sorted else argsort_strings(ids)
        self._set_stored_indices(stored_indices[order])
        return ids.take_rows(order), popularity[order]

    def _set_stored_indices(self, stored_indices: Array) -> None:
        """Record the stored index of each item of the view, and the inverse mapping."""
        order = np.argsort(stored_indices, kind="stable")
        self.stored_indices = stored_indices
        self._sorted_stored_indices = stored_indices[order]
        self._view_indices = np.append(order, -1).astype(np.int32)

    def _convert_adjacency(self, row_keys: Int64Array, rows: RaggedArray) -> RaggedArray:
        """Return a row for every item of the view, from the stored `rows` of `row_keys`."""
        row_indices = self.convert_stored_indices(row_keys)
        rows.columns["neighbour"] = self.convert_stored_indices(rows["neighbour"])
        order = np.argsort(row_indices)
        return scatter_rows(rows.take_rows(order), row_indices[order], len(self.stored_indices))

    def _load_annotation(self, column: str) -> StringArray:
        return read_annotations(self.snapshot, column, self.hashes)


def _find_extra_items(
    snapshot: Snapshot, ids: StringArray | None
) -> tuple[Int64Array, StringArray]:
    """Return the stored indices of the items among `ids`, and the ids of the new items."""
    if ids is None:
        return np.empty(0, np.int64), encode_strings([])
    hashes = sort_unique_values(hash_strings(ids))
    indices = find_existing_indices(snapshot, hashes)
    return indices[indices >= 0], select_new_items(snapshot, hashes[indices < 0])[0]


def _read_adjacency(
    snapshot: Snapshot, query_items: Int64Array, extent: NeighbourhoodExtent
) -> tuple[Int64Array, RaggedArray]:
    """Return the keys and truncated rows of the sorted `query_items` and their intermediates."""
    row_keys = query_items
    if extent.intermediate_count:
        intermediates = snapshot.read_rows(
            ADJACENCY, query_items, ["neighbour"], limit=extent.intermediate_count
        )
        row_keys = sort_unique_values(np.append(query_items, intermediates["neighbour"]))
    is_query_item = find_sorted_indices(query_items, row_keys) >= 0
    limits = np.where(is_query_item, extent.neighbour_count, extent.intermediate_neighbour_count)
    return row_keys, snapshot.read_rows(ADJACENCY, row_keys, limit=limits)
