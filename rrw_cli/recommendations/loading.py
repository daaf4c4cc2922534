"""Loading the data that a recommendation query needs from a snapshot."""

from collections.abc import Iterator, Sequence

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.types import BoolArray
from rrw_cli.graph.strength import TOP_NEIGHBOUR_COUNT
from rrw_cli.items.ids import normalize_id
from rrw_cli.recommendations.content_loading import NeighbourhoodLoader
from rrw_cli.recommendations.filling import Evidence
from rrw_cli.recommendations.filters import mark_matching_items, warn_ineffective_filters
from rrw_cli.recommendations.list_builder import ListBuilder
from rrw_cli.recommendations.options import ALL_NEIGHBOURS
from rrw_cli.recommendations.query import RecommendationQuery
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.recommendations.scoring import MAX_INTERMEDIATE_ITEMS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.chunks import map_history_batches
from rrw_cli.views.memory import GraphView
from rrw_cli.views.neighbourhood import NeighbourhoodExtent, NeighbourhoodView
from rrw_cli.views.new_items import has_content
from rrw_cli.views.selection import ViewSelection, is_small_query, select_view
from rrw_cli.views.stored import StoredGraphView
lazy from rrw_cli.recommendations.content_cache import FeatureCache
lazy from rrw_cli.recommendations.content_features import FeatureTable
lazy from rrw_cli.recommendations.histories import group_histories, make_history
lazy from rrw_cli.recommendations.next_items import SUCCESSOR_COUNT
lazy from rrw_cli.recommendations.promotions import read_promotable_ids
lazy from rrw_cli.recommendations.rule_set import RuleSet
lazy from rrw_cli.views.order import read_order_statistics


class LoadedQuery:
    """A query with its data. Only the constructor reads the snapshot.

    Args:
        query: The query.
        selection: The view, and the query items in it.
        features: The features of the query items, if the lists use annotations.
        fill_from_content: Whether to fill short lists from `features`.

    Attributes:
        selection: The view, and the query items in it.
        recommender: The recommender of that view.
        has_match: Whether any item of the view passes the filters.
    """

    def __init__(
        self,
        query: RecommendationQuery,
        selection: ViewSelection,
        features: FeatureTable | None,
        *,
        fill_from_content: bool,
    ) -> None:
        self._query = query
        self.selection = selection
        columns = query.rules.list_active_columns(selection.view.snapshot)
        view = self.selection.view
        self._rule_set = None
        if columns or query.rules.filtered_columns:
            self._rule_set = RuleSet(view, query.rules, columns)
        self.has_match = self._rule_set is None or bool(self._rule_set.matching_mask.any())
        pair_test = self._rule_set.pairs.get_test() if self._rule_set else None
        self.recommender = Recommender(view, pair_test)
        if query.options.uses_levels:
            self.recommender.load_walks()
        self._histories = _build_histories(query, selection) if query.uses_histories else None
        self._builder = self._create_builder(features, use_content=fill_from_content)
        self._batches = None
        if isinstance(view, NeighbourhoodView):  # It reads further rows while it is queried.
            self._batches = list(self.generate_lists())

    def generate_lists(self) -> Iterator[RaggedArray]:
        """Yield the lists of the items or histories, in consecutive batches."""
        if self._batches is not None:
            return iter(self._batches)
        view = self.selection.view
        builder = self._builder
        if self._histories is None:
            return builder.generate_item_lists(self.selection.query_items)
        rank = builder.rank_histories if self._query.baskets is None else builder.rank_baskets
        if isinstance(view, NeighbourhoodView):
            return iter([rank(self._histories)])
        if not self._query.next_items and self._query.options.rank == "blend":
            self.recommender.get_personal_scorer(self._query.options.min_shared)
        return map_history_batches("recommending", rank, self._histories)

    def _create_builder(self, features: FeatureTable | None, *, use_content: bool) -> ListBuilder:
        query = self._query
        view = self.selection.view
        allowed = self.recommender.visible_mask & ~_mark_items(view, query.excluded_ids)
        if query.allowed_ids is not None:
            allowed &= _mark_items(view, query.allowed_ids)
        if self._rule_set:
            allowed &= self._rule_set.matching_mask
        statistics = None
        if query.next_items:
            items = self.selection.query_items
            statistics = read_order_statistics(view, items, SUCCESSOR_COUNT)
        return ListBuilder(
            self.recommender,
            query.options,
            allowed,
            self._rule_set,
            use_content=use_content,
            features=features,
            statistics=statistics,
        )


def load_query(snapshot: Snapshot, query: RecommendationQuery) -> LoadedQuery:
    """Load the data of `query`, and warn if one of its filters can have no effect."""
    query.validate_database(snapshot.metadata)
    loaded = _load_sufficient_view(snapshot, query)
    has_match = loaded.has_match
    if not has_match:
        view = StoredGraphView(snapshot, include_new_items=True)
        has_match = bool(mark_matching_items(view, query.rules.conditions).any())
    warn_ineffective_filters(snapshot, query.rules, has_match=has_match)
    return loaded


def _load_sufficient_view(snapshot: Snapshot, query: RecommendationQuery) -> LoadedQuery:
    """Load the neighbourhood of a small query if that decides its lists, and else all items."""
    ids = _get_ids(query)
    extent = _derive_extent(snapshot, query)
    query_size = _measure_query(query)
    if ids is not None and is_small_query(snapshot, query_size):
        if query.rules.list_active_columns(snapshot):
            extent = extent._replace(extra_ids=read_promotable_ids(snapshot, ids, query.rules))
        loaded = _load_neighbourhood(snapshot, query, extent)
        if query.baskets is None or not any(map(_needs_popular_items, loaded.generate_lists())):
            return loaded
    if query.options.is_filtered:
        extent = extent._replace(neighbour_count=ALL_NEIGHBOURS)
    selection = select_view(snapshot, ids, extent, all_items=True, query_size=query_size)
    uses_content = has_content(snapshot) and (query.next_items or query.options.allows_filling)
    features = FeatureCache(snapshot).read_table() if uses_content else None
    return LoadedQuery(query, selection, features, fill_from_content=uses_content)


def _load_neighbourhood(
    snapshot: Snapshot, query: RecommendationQuery, extent: NeighbourhoodExtent
) -> LoadedQuery:
    """Load the items that the lists of a small query can hold, except for the most popular ones."""
    loader = NeighbourhoodLoader(snapshot, _get_ids(query) or (), extent)
    if query.next_items:
        loader.add_next_candidates(_build_histories(query, loader.selection))
    loaded = LoadedQuery(query, loader.selection, loader.features, fill_from_content=False)
    needs_content = (
        query.options.allows_filling
        and has_content(snapshot)
        and any(_may_be_short(lists, query.options.n) for lists in loaded.generate_lists())
    )
    if (
        query.options.is_filtered
        and extent.neighbour_count != ALL_NEIGHBOURS
        and (needs_content or (not query.uses_histories and _may_lack_neighbours(loaded, query)))
    ):
        return _load_neighbourhood(snapshot, query, extent._replace(neighbour_count=ALL_NEIGHBOURS))
    if not needs_content:
        return loaded
    loader.add_matching_items()
    return LoadedQuery(query, loader.selection, loader.features, fill_from_content=True)


def _may_lack_neighbours(loaded: LoadedQuery, query: RecommendationQuery) -> bool:
    """Return whether a query item has a truncated row, and fewer than `n` entries from it."""
    degrees = loaded.selection.view.graph.adjacency.compute_sizes()[loaded.selection.query_items]
    is_truncated = degrees == query.options.max_neighbour_count
    if not is_truncated.any():
        return False
    lists = concatenate_rows(list(loaded.generate_lists()))
    sizes = lists.filter_entries(lists["evidence"] == Evidence.BASKETS).compute_sizes()
    return bool((sizes[is_truncated] < query.options.n).any())


def _get_ids(query: RecommendationQuery) -> Sequence[str] | None:
    return query.item_ids if query.baskets is None else query.baskets.item_ids


def _build_histories(query: RecommendationQuery, selection: ViewSelection) -> RaggedArray:
    """Return the histories in the view's indices, without the unknown items."""
    records = query.baskets
    if records is None:
        return make_history(selection.query_items, is_ordered=query.next_items)
    indices = selection.view.resolve_ids(list(map(normalize_id, records.item_ids)))
    items = indices[records.item_indices]
    times = records.times
    if times is None:
        times = np.arange(len(items)) if query.next_items else np.zeros_like(items)
    is_known = items >= 0
    return group_histories(
        records.basket_indices[is_known],
        len(records.basket_ids),
        items[is_known],
        times[is_known],
    )


def _may_be_short(lists: RaggedArray, n: int) -> bool:
    """Return whether any of `lists` has fewer than `n` entries that were ranked for its query."""
    is_unranked = np.isin(
        lists["evidence"], (Evidence.POPULARITY, Evidence.PINNED, Evidence.SERIES)
    )
    return bool(is_unranked.any() or (lists.compute_sizes() < n).any())


def _needs_popular_items(lists: RaggedArray) -> bool:
    """Return whether any of `lists` is empty, or has the most popular items of a partial view."""
    return not lists.compute_sizes().all() or Evidence.POPULARITY in lists["evidence"]


def _measure_query(query: RecommendationQuery) -> int | None:
    """Return the number of query items including repeated ones, or None for all items."""
    if query.baskets is not None:
        return len(query.baskets.item_indices)
    return None if query.item_ids is None else len(query.item_ids)


def _derive_extent(snapshot: Snapshot, query: RecommendationQuery) -> NeighbourhoodExtent:
    """Return the data that `query` needs for each query item."""
    options = query.options
    has_walks = bool(snapshot.metadata.walks.walks_per_item)
    needs_all_weights = (
        options.min_weight or query.explain or (query.next_items and options.is_filtered)
    )
    return NeighbourhoodExtent(
        neighbour_count=ALL_NEIGHBOURS if needs_all_weights else options.max_neighbour_count,
        include_walks=options.uses_levels or (query.explain and has_walks),
        intermediate_count=MAX_INTERMEDIATE_ITEMS,
        intermediate_neighbour_count=TOP_NEIGHBOUR_COUNT,
    )


def _mark_items(view: GraphView, ids: Sequence[str]) -> BoolArray:
    """Return, for each item of `view`, whether its id is in `ids`."""
    mask = np.zeros(len(view), np.bool_)
    if ids:
        indices, _ = view.find_items(ids)
        mask[indices] = True
    return mask
