"""Queries on the public view. Results contain ids, titles and URLs, never a count or a score."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, make_singleton_rows
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.clusters.methods import compute_partition
from rrw_cli.errors import UnknownItemError
from rrw_cli.items.search import load_search_index
from rrw_cli.keywords.options import KeywordOptions
from rrw_cli.keywords.proposer import KeywordProposer
from rrw_cli.publishing.item_summaries import (
    ItemSummary,
    build_item_summaries,
)
from rrw_cli.publishing.public_lists import PublicRecommender, mark_annotation_entries
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.publishing.withdrawals import Withdrawals
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.views.lookups import split_unknown_ids

_MIN_RELATIVE_KEYWORD_SCORE = 0.25
"""The fraction of the top score that a keyword needs. Clients see no scores to filter by."""


class PublicQueryService:
    """Answers queries on `catalogue`, from any thread.

    A result relates two items only if that pair is public, or by their annotations. A merged id
    stands for its survivor. An id that names no public item raises `UnknownItemError`.

    Args:
        catalogue: The public items. The constructor prepares only the lists from their pairs.
        fallback: A complete service of an earlier commit. It answers the queries whose indexes
            `build_indexes` has not built yet. Without one, call that before any query.
    """

    def __init__(
        self, catalogue: PublicCatalogue, fallback: PublicQueryService | None = None
    ) -> None:
        self._catalogue = catalogue
        self._pairs = catalogue.pairs
        self._merge_targets = catalogue.merge_targets
        self._recommender = PublicRecommender(catalogue)
        self._walk_fallback = fallback
        self._text_fallback = fallback
        for count in 1, 2:  # Loads the tables and kernels for one query item, and for several.
            self._recommender.rank_combined(catalogue.paired_items[:count], 1, None)

    def build_indexes(self, on_walks_built: Callable[[], object] = lambda: None) -> None:
        """Build the other indexes: first those from the walks, and then those from the text."""
        if len(self._pairs):
            _ = self._pairs.walks
            parallel.run_concurrently(self._build_partition, self._build_context_indexes)
        self._walk_fallback = None
        on_walks_built()
        self._catalogue.get_annotation("title")
        parallel.run_concurrently(self._build_content_index, self._build_search_index)
        self._text_fallback = None

    def apply_withdrawals(self, withdrawals: Withdrawals) -> Self:
        """Return a copy that omits the `withdrawals` of a later commit, and follows its merges."""
        indices = self._catalogue.find_hash_indices(withdrawals.hashes)
        visible_mask = np.ones(len(self._catalogue), np.bool_)
        visible_mask[indices[indices >= 0]] = False
        service = copy.copy(self)
        service._merge_targets = withdrawals.merge_targets
        service._recommender = self._recommender.restrict_items(visible_mask)
        if self._text_fallback:
            service._text_fallback = self._text_fallback.apply_withdrawals(withdrawals)
            service._walk_fallback = self._walk_fallback and service._text_fallback
        return service

    def get_item_summary(self, item_id: str) -> ItemSummary:
        """Return the summary of the item `item_id`."""
        return build_item_summaries(self._catalogue, self._resolve_ids([item_id]))[0]

    def recommend_items(
        self,
        item_ids: Sequence[str],
        limit: int = 10,
        level: float | None = None,
        *,
        skip_unknown: bool = False,
    ) -> list[ItemSummary]:
        """Return the recommendations for one item, or one combined list for several.

        Args:
            item_ids: The ids of the query items.
            limit: The maximum length of the list.
            level: The cutoff of the context cluster that the entries must belong to, if any.
            skip_unknown: Whether to ignore ids that name no public item, instead of raising.
        """
        query_items = self._resolve_ids(item_ids, skip_unknown=skip_unknown)
        fallback = None if level is None else self._walk_fallback
        if (self._catalogue.pair_indices[query_items] < 0).all():
            fallback = self._text_fallback
        if fallback:
            return fallback.recommend_items(item_ids, limit, level, skip_unknown=True)
        entries = self._recommender.rank_combined(query_items, limit, level)
        summaries = build_item_summaries(self._catalogue, entries["item"])
        for index in np.flatnonzero(mark_annotation_entries(entries)):
            summaries[index]["evidence"] = "annotations"
        return summaries

    def compute_levels(self, item_id: str, limit: int) -> list[float]:
        """Return the highest cutoffs at which the list of `item_id` has 1 to `limit` entries."""
        query_items = self._find_pair_index(item_id)
        if query_items is None:
            return []
        if fallback := self._walk_fallback:
            return fallback.compute_levels(item_id, limit) if fallback._has_item(item_id) else []
        options = RecommendationOptions(limit, "level", min_shared=self._pairs.min_shared)
        allowed_mask = self._recommender.allowed_pair_mask
        entries = self._recommender.pair_recommender.rank_per_item(
            query_items, options, allowed_mask
        )
        return list(entries["level"].tolist())

    def find_cluster_members(self, item_id: str) -> list[ItemSummary]:
        """Return the other members of the cluster of `item_id`.

        The cluster's name is omitted: it is the id of a member, whose pair may not be public.
        """
        query_items = self._find_pair_index(item_id)
        if query_items is None:
            return []
        if fallback := self._walk_fallback:
            return fallback.find_cluster_members(item_id) if fallback._has_item(item_id) else []
        members = self._partition.members.take_rows(self._partition.labels[query_items])
        if self._pairs.min_shared:
            weights = self._recommender.pair_recommender.get_edge_weights(query_items, members)
            members = members.filter_entries(weights > 0)
        items = members["item"]
        items = items[self._recommender.allowed_pair_mask[items] & (items != query_items)]
        items = self._catalogue.paired_items[items]
        history = make_singleton_rows(item=self._catalogue.paired_items[query_items])
        entries = RaggedArray(
            np.array([0, len(items)]), item=items, source=history["item"].repeat(len(items))
        )
        entries = self._catalogue.rule_set.pairs.filter_lists(entries, history)
        return build_item_summaries(self._catalogue, entries["item"])

    def propose_keywords(self, item_id: str, limit: int = 5) -> list[str]:
        """Return up to `limit` high-scoring keywords for `item_id`, best first."""
        query_items = self._find_pair_index(item_id)
        if query_items is None:
            return []
        if fallback := self._walk_fallback:
            return fallback.propose_keywords(item_id, limit) if fallback._has_item(item_id) else []
        proposer = self._keyword_proposer
        proposals = proposer.propose_keywords(query_items, KeywordOptions(limit))
        neighbours = proposer.get_neighbours(query_items)["item"]
        is_visible = self._recommender.visible_pair_mask[neighbours]
        if not is_visible.all():  # A withdrawn item has voted.
            keywords = proposer.keywords.take_rows(neighbours[is_visible])
            proposals = proposals.filter_entries(np.isin(proposals["item"], keywords["keyword"]))
        scores = proposals["score"]
        retained_mask = scores >= _MIN_RELATIVE_KEYWORD_SCORE * scores.max(initial=0)
        return decode_strings(proposer.words.take_rows(proposals["item"][retained_mask]))

    def search_items(self, text: str, limit: int = 20) -> list[ItemSummary]:
        """Return up to `limit` items whose id or title matches `text`, exact matches first."""
        if self._text_fallback:
            return self._text_fallback.search_items(text, limit)
        matches = self._search_index.find_matches(text, limit, self._recommender.visible_mask)
        return build_item_summaries(self._catalogue, matches)

    def _resolve_ids(self, item_ids: Sequence[str], *, skip_unknown: bool = False) -> Int64Array:
        """Return the catalogue index of each of `item_ids` that names a public item."""
        indices = self._catalogue.find_survivors(item_ids, self._merge_targets)
        known = np.flatnonzero(indices >= 0)
        indices[known[~self._recommender.visible_mask[indices[known]]]] = -1
        items, unknown_ids = split_unknown_ids(item_ids, indices)
        if unknown_ids and not skip_unknown:
            raise UnknownItemError(unknown_ids)
        return items

    def _has_item(self, item_id: str) -> bool:
        return len(self._resolve_ids([item_id], skip_unknown=True)) > 0

    def _find_pair_index(self, item_id: str) -> Int64Array | None:
        """Return an array of the item's index among those with a public pair, if it has one."""
        pair_indices = self._catalogue.pair_indices[self._resolve_ids([item_id])]
        return pair_indices if pair_indices[0] >= 0 else None

    def _build_partition(self) -> None:
        self._partition = compute_partition(self._pairs)

    def _build_context_indexes(self) -> None:
        """Run each kind of query once, so that no request waits for a table or a kernel."""
        self._keyword_proposer = KeywordProposer(self._pairs)
        self._keyword_proposer.propose_keywords(np.zeros(1, np.int64), KeywordOptions(1))
        for count in 1, 2:
            self._recommender.rank_combined(self._catalogue.paired_items[:count], 1, 0.5)

    def _build_content_index(self) -> None:
        unpaired_items = np.flatnonzero(self._catalogue.pair_indices < 0)
        self._recommender.rank_combined(unpaired_items[:1], 1, None)

    def _build_search_index(self) -> None:
        catalogue = self._catalogue
        self._search_index = load_search_index(catalogue.ids, catalogue.get_annotation("title"))
        self._search_index.find_matches("zqxjzqxj", 1)  # Only a typo loads the spellings.
