"""Extending the neighbourhood of a small query by the items that annotations or order can list."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.store.schema import TRANSITIONS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.extension import extend_selection
from rrw_cli.views.neighbourhood import NeighbourhoodExtent
from rrw_cli.views.new_items import find_new_item_hashes, has_content
from rrw_cli.views.selection import select_view
lazy from rrw_cli.recommendations.content import ContentRanker
lazy from rrw_cli.recommendations.content_cache import FeatureCache, FeatureSubset
lazy from rrw_cli.recommendations.content_features import FeatureTable
lazy from rrw_cli.recommendations.next_items import (
    SUCCESSOR_COUNT,
    score_similar_items,
    select_recent_items,
)

_EMPTY_INDICES = np.empty(0, np.int64)


class NeighbourhoodLoader:
    """Loads a neighbourhood, and adds items to it while `snapshot` is open.

    Args:
        snapshot: The snapshot to read.
        ids: The query ids, which must be few. Those of new items are added at once.
        extent: The data that the query needs for each query item.

    Attributes:
        selection: The neighbourhood with all items added so far.
        features: The features that the last addition read, if any.
    """

    def __init__(self, snapshot: Snapshot, ids: Sequence[str], extent: NeighbourhoodExtent) -> None:
        self.selection = select_view(snapshot, ids, extent)
        self.features: FeatureTable | None = None
        self._snapshot = snapshot
        self._ids = ids
        self._extent = extent
        self._cache: FeatureCache | None = None
        new_hashes = find_new_item_hashes(snapshot, self.selection.unknown_ids)
        if len(new_hashes):
            self._add_items(_EMPTY_INDICES, new_hashes)

    def add_matching_items(self) -> None:
        """Add all items that a feature of a query item matches, for filling short lists."""
        subset = self._read_subset(self.selection.view.hashes[self.selection.query_items])
        is_new = subset.stored_indices < 0
        self._add_items(subset.stored_indices[~is_new], subset.table.hashes[is_new])

    def add_next_candidates(self, histories: RaggedArray) -> None:
        """Add the successors and the most similar items of the recent items of `histories`."""
        view = self.selection.view
        recent = select_recent_items(histories, view.graph.popularity)
        items = sort_unique_values(recent["item"])
        successors = self._snapshot.read_rows(
            TRANSITIONS, view.stored_indices[items], ["neighbour"], limit=SUCCESSOR_COUNT
        )["neighbour"]
        if not has_content(self._snapshot):
            self._add_items(successors, _EMPTY_INDICES)
            return
        table, stored_indices, popularity = self._read_subset(view.hashes[items])
        ranker = ContentRanker(table, table.hashes, popularity)
        rows = np.flatnonzero(table.features.compute_sizes())
        similar = score_similar_items(ranker, rows, len(popularity))["item"]
        is_new = stored_indices[similar] < 0
        stored_items = np.append(successors, stored_indices[similar[~is_new]])
        self._add_items(stored_items, table.hashes[similar[is_new]])

    def _read_subset(self, hashes: Int64Array) -> FeatureSubset:
        self._cache = self._cache or FeatureCache(self._snapshot)
        subset = self._cache.read_subset(hashes)
        self.features = subset.table
        return subset

    def _add_items(self, stored_items: Array, new_hashes: Int64Array) -> None:
        self.selection = extend_selection(
            self.selection, self._ids, self._extent, stored_items, new_hashes
        )
