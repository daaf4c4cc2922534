"""Recommendation lists from the baskets or edges of a view, in the view's item indices."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import merge_candidate_rows, select_top_k, sort_rows, truncate_rows
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.graph.lookup import find_entry_indices, look_up_values, replace_rows
from rrw_cli.graph.strength import compute_popularity_discounts
from rrw_cli.recommendations.blend import Blend
from rrw_cli.recommendations.filling import Evidence, fill_lists, make_lists
from rrw_cli.recommendations.options import ALL_NEIGHBOURS, DEFAULT_NOVELTY, RecommendationOptions
from rrw_cli.recommendations.selection import select_top_items
from rrw_cli.views.memory import GraphView
from rrw_cli.views.neighbour_index import NeighbourIndex
lazy from rrw_cli.arrays.sparse_product import TopSelection, multiply_top_k
lazy from rrw_cli.recommendations.association import compute_lift
lazy from rrw_cli.recommendations.histories import limit_histories, make_history, rank_repeats
lazy from rrw_cli.recommendations.next_items import NextItemScorer
lazy from rrw_cli.recommendations.personal import PersonalScorer

type PairTest = Callable[[Array, Array], BoolArray]
"""Returns, given a query item and a candidate for each pair, whether the pair may be listed."""


class Recommender(NeighbourIndex):
    """Ranks the items of one view, for any number of queries.

    A list is a row of `item` and `score`, and also of `level` if the options use levels. The list
    of a history also has the columns that `filling` describes.

    Args:
        view: The items and their graph.
        pair_test: If given, only the candidates that it accepts for their query item count.
    """

    def __init__(self, view: GraphView, pair_test: PairTest | None = None) -> None:
        super().__init__(view)
        self._pair_test = pair_test
        self._personal_scorers: dict[int, PersonalScorer] = {}
        self._table_lock = threading.Lock()

    @cached_property
    def blend(self) -> Blend:
        """The default ranking."""
        return Blend(self.view)

    @cached_property
    def visible_mask(self) -> BoolArray:
        """For each item, whether it is not hidden."""
        return ~self.view.hidden_mask

    def prepare_tables(self, options: RecommendationOptions) -> None:
        """Load all that `options` need. Call it before closing the snapshot or using threads."""
        _ = self.visible_mask
        if options.rank == "blend":
            _ = self.blend
        if options.uses_levels:
            self.load_walks()

    def get_personal_scorer(self, min_shared: int) -> PersonalScorer:
        """Return the scorer of histories on the edges with at least the weight `min_shared`."""
        with self._table_lock:
            if min_shared not in self._personal_scorers:
                self._personal_scorers[min_shared] = PersonalScorer(self.view, min_shared)
        return self._personal_scorers[min_shared]

    def rank_per_item(
        self, items: Int64Array, options: RecommendationOptions, allowed: BoolArray | None = None
    ) -> RaggedArray:
        """Return one list for each query item.

        Args:
            items: The indices of the query items.
            options: How to select and rank the entries.
            allowed: For each item, whether it may be listed. The default is `visible_mask`.
        """
        allowed = self.visible_mask if allowed is None else allowed
        lists = _select_best(self._find_candidates(items, options), options, allowed)
        if not options.is_filtered:
            return lists
        offsets = self.graph.adjacency.offsets
        has_unscored = offsets[items + 1] - offsets[items] > options.max_neighbour_count
        rows = np.flatnonzero(has_unscored & (lists.compute_sizes() < options.n))
        if not len(rows):
            return lists
        wide_options = replace(options, max_neighbour_count=ALL_NEIGHBOURS, is_filtered=False)
        return replace_rows(lists, rows, self.rank_per_item(items[rows], wide_options, allowed))

    def rank_combined(
        self, items: Int64Array, options: RecommendationOptions, allowed: BoolArray | None = None
    ) -> RaggedArray:
        """Return a single list for the history `items`. See `rank_per_item` for the parameters."""
        allowed = self.visible_mask if allowed is None else allowed
        return self.rank_histories(make_history(items), options, allowed)

    def rank_histories(
        self,
        histories: RaggedArray,
        options: RecommendationOptions,
        allowed: BoolArray,
        next_scorer: NextItemScorer | None = None,
    ) -> RaggedArray:
        """Return one list for each history.

        Args:
            histories: See `histories`.
            options: How to select and rank the entries.
            allowed: For each item, whether it may be listed.
            next_scorer: If given, it replaces the scorer without order.
        """
        if options.rank != "blend" or options.uses_levels:
            return self._rank_merged_candidates(histories, options, allowed, next_scorer)

        def score_histories(rows: RaggedArray, _excluded: RaggedArray) -> RaggedArray:
            if next_scorer:
                filter_pairs = partial(self._filter_pairs, options=options)
                return next_scorer.rank_histories(rows, options.n, allowed, filter_pairs)
            scorer = self.get_personal_scorer(options.min_shared)
            return scorer.rank_histories(rows, options, allowed)

        if options.repeats:
            repeats = rank_repeats(histories, self.graph.popularity, options, allowed)
            lists = fill_lists(repeats, histories, options.n, score_histories)
        else:
            lists = score_histories(histories, histories)
        sum_blend = partial(self._sum_blend_scores, options=options, allowed=allowed)
        return fill_lists(lists, histories, options.n, sum_blend)

    def get_edge_weights(self, items: Int64Array, lists: RaggedArray) -> Array:
        """Return the edge weight from each of `items` to each entry of its row in `lists`, or 0."""
        return look_up_values(self.get_neighbours(items), "weight", lists)

    def _find_candidates(self, items: Int64Array, options: RecommendationOptions) -> RaggedArray:
        """Return the scored candidates that satisfy `options.level` and `options.min_shared`."""
        if options.rank == "level":
            candidates = self.compute_context_members(items, options.measure, options.level)
            candidates.columns["score"] = candidates["level"]
            return self._filter_pairs(items, candidates, options)
        if options.rank == "lift":
            edges = self.get_neighbours(items)
            lifts = compute_lift(self.view, items, edges, edges["weight"])
            candidates = RaggedArray(edges.offsets, item=edges["item"], score=lifts)
        else:
            with self._table_lock:
                blend = self.blend
            min_weight = options.min_weight if self._can_filter_in_blend(items, options) else 0
            candidates = blend.compute_candidates(
                items, options.novelty, options.max_neighbour_count, min_weight
            )
            if min_weight:
                return self._apply_pair_test(items, candidates)
        if options.level is not None:
            members = self.compute_context_members(items, options.measure, options.level)
            members.columns["score"] = look_up_values(candidates, "score", members)
            candidates = members
        return self._filter_pairs(items, candidates, options)

    def _can_filter_in_blend(self, items: Int64Array, options: RecommendationOptions) -> bool:
        """Return whether only neighbours that the blend scores directly reach `min_weight`."""
        if not options.min_weight or options.level is not None:
            return False
        edges = self.graph.adjacency
        first_unscored = edges.offsets[items] + options.max_neighbour_count
        first_unscored = first_unscored[first_unscored < edges.offsets[items + 1]]
        return not (edges["weight"][first_unscored] >= options.min_weight).any()

    def _apply_pair_test(self, items: Int64Array, candidates: RaggedArray) -> RaggedArray:
        if not self._pair_test:
            return candidates
        sources = np.repeat(items, candidates.compute_sizes())
        return candidates.filter_entries(self._pair_test(sources, candidates["item"]))

    def _filter_pairs(
        self, items: Int64Array, candidates: RaggedArray, options: RecommendationOptions
    ) -> RaggedArray:
        """Return the `candidates` that pass `pair_test` and `options.min_weight` for their item."""
        candidates = self._apply_pair_test(items, candidates)
        if not options.min_weight:
            return candidates
        weights = self.get_edge_weights(items, candidates)
        return candidates.filter_entries(weights >= options.min_weight)

    def _sum_blend_scores(
        self,
        histories: RaggedArray,
        excluded: RaggedArray,
        options: RecommendationOptions,
        allowed: BoolArray,
    ) -> RaggedArray:
        """Rank by the sum of the items' blend scores, which reach further than the scorers."""
        histories = limit_histories(histories, self.graph.popularity)
        items, row_indices = np.unique(histories["item"].astype(np.int64), return_inverse=True)
        # Without the discount, a popular item would dominate the sums.
        popularity = np.maximum(self.graph.popularity[histories["item"]], 1)
        weights = 1 / compute_popularity_discounts(self.graph.weight_kind, popularity)
        rows = multiply_top_k(
            RaggedArray(histories.offsets, row=row_indices, weight=weights),
            self._find_candidates(items, options),
            TopSelection(options.n, allowed.astype(np.float64), excluded),
        )
        return make_lists(rows, histories["item"][rows["entry"]], Evidence.BASKETS)

    def _rank_merged_candidates(
        self,
        histories: RaggedArray,
        options: RecommendationOptions,
        allowed: BoolArray,
        next_scorer: NextItemScorer | None,
    ) -> RaggedArray:
        """Rank the union of the candidates of each history's items, each at its highest score."""
        item_options = replace(options, rank="level", novelty=DEFAULT_NOVELTY)
        candidates = self._find_candidates(
            histories["item"].astype(np.int64), item_options if options.rank == "blend" else options
        )
        merged = merge_candidate_rows(candidates, histories.offsets)
        if not options.repeats:
            merged = merged.filter_entries(find_entry_indices(histories, merged) < 0)
        if options.rank == "blend":
            unrestricted = replace(options, level=None, n=len(allowed))
            scored = self.rank_histories(histories, unrestricted, allowed, next_scorer)
            merged.columns["score"] = look_up_values(scored, "score", merged)
        best = _select_best(merged, options, allowed)
        return make_lists(best, histories["item"][best["source"]], Evidence.BASKETS)


def _select_best(
    candidates: RaggedArray, options: RecommendationOptions, allowed: BoolArray
) -> RaggedArray:
    """Return the `options.n` best allowed entries of each row. Levels break ties, if used."""
    if not options.uses_levels:
        if options.rank == "blend":
            return select_top_items(candidates, options.n, allowed)
        return select_top_k(candidates, options.n, allowed)
    candidates = candidates.filter_entries(allowed[candidates["item"]])
    is_sorted = options.rank == "level" and "source" not in candidates.columns
    if not is_sorted:
        candidates = sort_rows(candidates, -candidates["score"], -candidates["level"])
    return truncate_rows(candidates, options.n)
