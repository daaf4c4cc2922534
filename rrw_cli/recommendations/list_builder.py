"""Complete lists: those of a `Recommender`, filled from annotations and from popularity."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges, make_singleton_rows
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import BoolArray, Float64Array, Int64Array
from rrw_cli.graph.lookup import find_entry_indices
from rrw_cli.recommendations.filling import Evidence, fill_lists, make_lists
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.views.chunks import map_item_batches
lazy from rrw_cli.graph.transitions import OrderStatistics
lazy from rrw_cli.recommendations.content import ContentIndex, ContentRanker
lazy from rrw_cli.recommendations.content_features import FeatureTable
lazy from rrw_cli.recommendations.next_items import NextItemScorer
lazy from rrw_cli.recommendations.rule_set import ListRequest, Ranker, RuleSet


class ListBuilder:
    """Computes the lists of one query, with the columns that `filling` describes.

    Args:
        recommender: The source of the evidence from baskets.
        options: How to select and rank the entries.
        allowed: For each item, whether it may be listed.
        rule_set: The rules, if the query or the database has any.
        use_content: Whether to fill short lists from annotations. The view must have every item
            that they can list.
        features: The stored features, which `statistics` use even without `use_content`. By
            default they are computed from the view.
        statistics: If given, the list of a history holds what comes next.
    """

    def __init__(
        self,
        recommender: Recommender,
        options: RecommendationOptions,
        allowed: BoolArray,
        rule_set: RuleSet | None = None,
        *,
        use_content: bool,
        features: FeatureTable | None = None,
        statistics: OrderStatistics | None = None,
    ) -> None:
        self.recommender = recommender
        self._options = options
        self._allowed = allowed
        self._rule_set = rule_set
        self._use_content = use_content
        self._features = features
        self._content: ContentRanker | None = None
        self._content_lock = threading.Lock()
        self._next_scorer = None
        if statistics is not None:
            content = self._get_content_index() if use_content or features else None
            self._next_scorer = NextItemScorer(
                recommender.view, statistics, content, options.novelty
            )

    def generate_item_lists(self, items: Int64Array) -> Iterator[RaggedArray]:
        """Yield a list for each of `items`, in consecutive batches.

        Whole batches are filled, because each fill has a fixed cost for every item of the view.
        """
        self.recommender.prepare_tables(self._options)
        rank = partial(self.recommender.rank_per_item, options=self._options, allowed=self._allowed)
        for batch, rows in map_item_batches("recommending", rank, items):
            histories = make_singleton_rows(item=batch)
            lists = self._complete_item_lists(rows, histories, self._options.n)
            yield self._apply_rules(lists, histories, self._rank_items)

    def rank_histories(self, histories: RaggedArray) -> RaggedArray:
        """Return a list for each of `histories`."""
        lists = self._rank_histories(histories, self._options.n)
        return self._apply_rules(lists, histories, self._rank_histories)

    def rank_baskets(self, histories: RaggedArray) -> RaggedArray:
        """Return what `rank_histories` does, with the most popular items for an empty list."""
        lists = self._rank_baskets(histories, self._options.n)
        return self._apply_rules(lists, histories, self._rank_baskets)

    def _apply_rules(self, lists: RaggedArray, histories: RaggedArray, rank: Ranker) -> RaggedArray:
        if self._rule_set is None:
            return lists
        request = ListRequest(rank, self._options.n, self._allowed, self._options.allows_filling)
        return self._rule_set.apply_rules(lists, histories, request)

    def _rank_items(self, histories: RaggedArray, n: int) -> RaggedArray:
        options = replace(self._options, n=n)
        rows = self.recommender.rank_per_item(histories["item"], options, self._allowed)
        return self._complete_item_lists(rows, histories, n)

    def _complete_item_lists(
        self, rows: RaggedArray, histories: RaggedArray, n: int
    ) -> RaggedArray:
        sources = np.repeat(histories["item"], rows.compute_sizes())
        return self._fill_from_content(make_lists(rows, sources, Evidence.BASKETS), histories, n)

    def _rank_histories(self, histories: RaggedArray, n: int) -> RaggedArray:
        lists = self.recommender.rank_histories(
            histories, replace(self._options, n=n), self._allowed, self._next_scorer
        )
        return self._fill_from_content(lists, histories, n)

    def _rank_baskets(self, histories: RaggedArray, n: int) -> RaggedArray:
        lists = self._rank_histories(histories, n)
        if not self._options.allows_filling:
            return lists
        lengths = np.where(lists.compute_sizes(), 0, min(n, len(self._allowed)))
        popularity = self.recommender.graph.popularity * self._allowed
        rank = partial(rank_popular_items, n=n, popularity=popularity)
        return fill_lists(lists, histories, lengths, lambda _, excluded: rank(excluded))

    def _fill_from_content(self, lists: RaggedArray, histories: RaggedArray, n: int) -> RaggedArray:
        if not (self._use_content and self._options.allows_filling):
            return lists

        def rank_similar(rows: RaggedArray, excluded: RaggedArray) -> RaggedArray:
            signatures = self._rule_set.pairs.signatures if self._rule_set else None
            content = self._get_content_index()
            return content.rank_histories(rows, excluded, n, self._allowed, signatures)

        return fill_lists(lists, histories, n, rank_similar)

    def _get_content_index(self) -> ContentRanker:
        """Return the index, which is built on first use because most lists are full without it."""
        with self._content_lock:
            if self._content is None:
                view = self.recommender.view
                self._content = (
                    ContentRanker(self._features, view.hashes, view.graph.popularity)
                    if self._features
                    else ContentIndex(view)
                )
        return self._content


def rank_popular_items(excluded: RaggedArray, n: int, popularity: Float64Array) -> RaggedArray:
    """Return lists of the `n` most popular items, with the popularity as `score`.

    Args:
        excluded: For each list, a row of distinct `item`s that it omits.
        n: The maximum length of a list.
        popularity: Each item's popularity, or 0 if it must not be listed.
    """
    ranking = np.argsort(-popularity, kind="stable")[: np.count_nonzero(popularity)]
    sizes = np.minimum(excluded.compute_sizes() + min(n, len(ranking)), len(ranking))
    items = ranking[expand_ranges(np.zeros_like(sizes), sizes)].astype(np.int32)
    rows = RaggedArray(compute_offsets(sizes), item=items, score=popularity[items])
    rows = truncate_rows(rows.filter_entries(find_entry_indices(excluded, rows) < 0), n)
    return make_lists(rows, np.full(rows.entry_count, -1), Evidence.POPULARITY)
