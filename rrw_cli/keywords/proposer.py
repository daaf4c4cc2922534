"""Keyword proposals from a view, in the view's item indices."""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import select_top_k, truncate_rows
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.graph.lookup import find_entry_indices
from rrw_cli.graph.strength import MAX_NEIGHBOUR_COUNT
from rrw_cli.items.vocabulary import Vocabulary, build_vocabulary
from rrw_cli.keywords.options import KeywordOptions
from rrw_cli.keywords.significance import (
    MAX_VOTER_COUNT,
    compute_significance,
    compute_vote_shares,
    compute_vote_weights,
    count_keywords,
)
from rrw_cli.messages import Operation
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import has_annotations
from rrw_cli.views.memory import GraphView
from rrw_cli.views.neighbour_index import NeighbourIndex

_THRESHOLD_TOLERANCE = 1e-9
"""A relative tolerance, because a sum of levels that equals the threshold may be rounded down."""


class KeywordProposer(NeighbourIndex):
    """Proposes keywords for the items of one view, for any number of queries.

    Args:
        view: The view to query.
        vocabulary: The keywords to use instead of the view's `keyword` annotation.

    Attributes:
        words: The distinct keywords, in ascending order.
        keywords: For each item, a row of `keyword` indices into `words`.
        has_keywords: For each item, whether that row has entries.
    """

    def __init__(self, view: GraphView, vocabulary: Vocabulary | None = None) -> None:
        super().__init__(view)
        if vocabulary is None:
            vocabulary = build_vocabulary(view.get_annotation("keyword"))
        self.words = vocabulary.words
        self.keywords = vocabulary.keywords_by_item
        self.has_keywords = self.keywords.compute_sizes() > 0
        self._all_words_mask = np.ones(len(self.words), np.bool_)

    def propose_keywords(self, items: Int64Array, options: KeywordOptions) -> RaggedArray:
        """Return the best proposals for each of `items`, as `score` and `item` (into `words`)."""
        if options.significance == "vote":
            proposals = compute_vote_shares(self._select_voters(items, options), self.keywords)
        else:
            keyword_counts, context_sizes = self.count_context_keywords(items, options)
            proposals = compute_significance(keyword_counts, context_sizes, options.significance)
        proposals = self.select_top_proposals(proposals, options.n)
        min_score = options.threshold * (1 - _THRESHOLD_TOLERANCE)
        return proposals.filter_entries(proposals["score"] >= min_score)

    def count_context_keywords(
        self, items: Int64Array, options: KeywordOptions
    ) -> tuple[RaggedArray, Int64Array]:
        """Return `count_keywords` of the contexts of `items`, and the sizes of those contexts."""
        members = self.compute_context_members(items, options.measure, options.level)
        members.columns["score"] = members["level"]
        return count_keywords(members, self.keywords), members.compute_sizes()

    def select_top_proposals(self, proposals: RaggedArray, n: int) -> RaggedArray:
        """Return the `n` best entries of each row of `proposals`."""
        return select_top_k(proposals, n, self._all_words_mask)

    def mask_keywords(self, item_mask: BoolArray) -> None:
        """Remove the keywords of the items in `item_mask` from this proposer."""
        is_masked = item_mask[self.keywords.compute_row_indices()]
        self.keywords = self.keywords.filter_entries(~is_masked)
        self.has_keywords = self.has_keywords & ~item_mask

    def _select_voters(self, items: Int64Array, options: KeywordOptions) -> RaggedArray:
        """Return each item's heaviest neighbours that have keywords, by descending vote weight."""
        edges = truncate_rows(self.get_neighbours(items), MAX_NEIGHBOUR_COUNT)
        weights = compute_vote_weights(self.graph, edges)
        voters = RaggedArray(edges.offsets, item=edges["item"], score=weights)
        if options.level is not None:
            members = self.compute_context_members(items, options.measure, options.level)
            voters = voters.filter_entries(find_entry_indices(members, voters) >= 0)
        voters = select_top_k(voters, MAX_VOTER_COUNT, self.has_keywords)
        return voters.filter_entries(voters["score"] > 0)


def require_keywords(snapshot: Snapshot) -> None:
    """Raise `InputError` if no item of `snapshot` has a keyword."""
    if not has_annotations(snapshot, "keyword"):
        raise InputError(
            t"no item has a keyword yet. "
            t"Run {Operation('annotate')} on a table with the columns item and keyword."
        )
