"""The public lists: from an item's public pairs, or else from annotations alone."""

import copy
from functools import cached_property, partial
from typing import Self

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, make_singleton_rows
from rrw_cli.arrays.reuse import IndexRegistry
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.recommendations.content import ContentIndex
from rrw_cli.recommendations.filling import Evidence, make_lists
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.recommendations.rule_set import ListRequest, Ranker
from rrw_cli.views.chunks import collect_rows

_live_content_indexes = IndexRegistry[ContentIndex]()


class PublicRecommender:
    """Ranks the items of `catalogue`. Its lists are those that `filling` describes.

    Attributes:
        visible_mask: For each item of the catalogue, whether it is still public.
        visible_pair_mask: The same for each item of `catalogue.pairs`.
        allowed_mask: For each item of the catalogue, whether it is visible and passes the filters.
        allowed_pair_mask: The same for each item of `catalogue.pairs`.
    """

    def __init__(self, catalogue: PublicCatalogue) -> None:
        self._catalogue = catalogue
        self._set_masks(np.ones(len(catalogue), np.bool_))

    @cached_property
    def pair_recommender(self) -> Recommender:
        """The recommender of `catalogue.pairs`, which must not be empty."""
        test = self._catalogue.rule_set.pairs.get_test()
        indices = self._catalogue.paired_items
        return Recommender(
            self._catalogue.pairs,
            test and (lambda sources, items: test(indices[sources], indices[items])),
        )

    @cached_property
    def _content_index(self) -> ContentIndex:
        build_index = partial(ContentIndex, self._catalogue, use_popularity=False)
        annotations = map(self._catalogue.get_annotation, ("title", "keyword"))
        return _live_content_indexes.get_or_build(build_index, *annotations)

    def restrict_items(self, visible_mask: BoolArray) -> Self:
        """Return a copy that lists only the items in `visible_mask`, and shares the tables."""
        recommender = copy.copy(self)
        recommender._set_masks(visible_mask)
        return recommender

    def rank_per_item(self, items: Int64Array, n: int, level: float | None) -> RaggedArray:
        """Return a list for each of `items`, computed in parallel. See `rank_combined`."""
        rank = partial(self._rank_items, level=level)
        return self._rank_with_rules(rank, make_singleton_rows(item=items), n, level)

    def rank_combined(self, items: Int64Array, n: int, level: float | None) -> RaggedArray:
        """Return one list for all `items`. It comes from annotations if none has a public pair.

        Args:
            items: The query items, which are not listed.
            n: The maximum length of the list.
            level: The cutoff of the context cluster that the entries must belong to, if any.
        """
        items = sort_unique_values(items)
        history = RaggedArray(np.array([0, len(items)]), item=items)
        return self._rank_with_rules(partial(self._rank_history, level=level), history, n, level)

    def _set_masks(self, visible_mask: BoolArray) -> None:
        self.visible_mask = visible_mask
        self.visible_pair_mask = visible_mask[self._catalogue.paired_items]
        self.allowed_mask = visible_mask & self._catalogue.rule_set.matching_mask
        self.allowed_pair_mask = self.allowed_mask[self._catalogue.paired_items]

    def _rank_with_rules(
        self, rank: Ranker, histories: RaggedArray, n: int, level: float | None
    ) -> RaggedArray:
        request = ListRequest(rank, n, self.allowed_mask, allows_filling=level is None)
        return self._catalogue.rule_set.apply_rules(rank(histories, n), histories, request)

    def _rank_items(self, histories: RaggedArray, n: int, level: float | None) -> RaggedArray:
        items = histories["item"]
        pair_indices = self._catalogue.pair_indices[items]
        paired_rows = np.flatnonzero(pair_indices >= 0)
        unpaired_rows = np.flatnonzero(pair_indices < 0)
        parts = [_make_empty_lists(0)]
        if len(paired_rows):
            options = self._make_options(n, level)
            self.pair_recommender.prepare_tables(options)
            rank_pairs = partial(self._rank_pairs, options=options)
            parts.append(collect_rows("recommending", rank_pairs, pair_indices[paired_rows]))
        if level is not None:
            parts.append(_make_empty_lists(len(unpaired_rows)))
        elif len(unpaired_rows):
            rank = partial(
                self._content_index.rank_per_item,
                n=n,
                allowed=self.allowed_mask,
                signatures=self._catalogue.rule_set.pairs.signatures,
            )
            parts.append(collect_rows("comparing annotations", rank, items[unpaired_rows]))
        return concatenate_rows(parts).take_rows(np.argsort(np.append(paired_rows, unpaired_rows)))

    def _rank_history(self, history: RaggedArray, n: int, level: float | None) -> RaggedArray:
        options = self._make_options(n, level)
        pair_indices = self._catalogue.pair_indices[history["item"]]
        pair_indices = pair_indices[pair_indices >= 0]
        if len(pair_indices) == 1:
            return self._rank_pairs(pair_indices, options)
        if len(pair_indices):
            rows = self.pair_recommender.rank_combined(
                pair_indices, options, self.allowed_pair_mask
            )
            return self._convert_pair_lists(rows, rows["source"])
        if level is not None or not history.entry_count:
            return _make_empty_lists(1)
        return self._content_index.rank_histories(history, history, n, self.allowed_mask)

    def _make_options(self, n: int, level: float | None) -> RecommendationOptions:
        pairs = self._catalogue.pairs
        return RecommendationOptions(
            n,
            level=level,
            novelty=pairs.novelty,
            min_shared=pairs.min_shared,
            is_filtered=self._catalogue.is_filtered,
        )

    def _rank_pairs(self, pair_indices: Int64Array, options: RecommendationOptions) -> RaggedArray:
        rows = self.pair_recommender.rank_per_item(pair_indices, options, self.allowed_pair_mask)
        return self._convert_pair_lists(rows, np.repeat(pair_indices, rows.compute_sizes()))

    def _convert_pair_lists(self, rows: RaggedArray, sources: Array) -> RaggedArray:
        """Return `rows` and `sources`, which index `catalogue.pairs`, as catalogue indices."""
        indices = self._catalogue.paired_items
        rows = RaggedArray(rows.offsets, item=indices[rows["item"]], score=rows["score"])
        return make_lists(rows, indices[sources], Evidence.BASKETS)


def mark_annotation_entries(lists: RaggedArray) -> BoolArray:
    """Mark the entries of `lists` that are listed for their annotations, not for a public pair."""
    mask: BoolArray = lists["evidence"] != Evidence.BASKETS
    return mask


def _make_empty_lists(count: int) -> RaggedArray:
    no_items = np.empty(0, np.int32)
    rows = RaggedArray(np.zeros(count + 1, np.int64), item=no_items, score=np.empty(0))
    return make_lists(rows, no_items, Evidence.BASKETS)
