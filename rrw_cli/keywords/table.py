"""The output table of a keyword query."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rrw_cli.arrays.top_k import compute_ranks
from rrw_cli.graph.strength import MAX_NEIGHBOUR_COUNT
from rrw_cli.keywords.options import KeywordOptions
from rrw_cli.keywords.proposer import KeywordProposer, require_keywords
from rrw_cli.output.columns import Column, DictionaryColumn, round_scores
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.chunks import map_item_batches
from rrw_cli.views.neighbourhood import NeighbourhoodExtent
from rrw_cli.views.selection import select_view


class KeywordTable:
    """The keyword proposals for some items.

    Args:
        snapshot: The snapshot to query. Only the constructor reads it.
        item_ids: The ids of the query items, or None for all items.
        options: How to score and select keywords.
        only_missing: Whether to skip the query items that have keywords.

    Attributes:
        column_names: The names of the columns of each part.
        unknown_ids: The ids in `item_ids` that name no item.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        item_ids: Sequence[str] | None,
        options: KeywordOptions,
        *,
        only_missing: bool,
    ) -> None:
        extent = NeighbourhoodExtent(MAX_NEIGHBOUR_COUNT, include_walks=options.uses_levels)
        selection = select_view(snapshot, item_ids, extent)
        require_keywords(snapshot)
        self._options = options
        self._titles = selection.titles
        self._proposer = KeywordProposer(selection.view)
        if options.uses_levels:
            self._proposer.load_walks()
        self._query_items = selection.query_items
        if only_missing:
            self._query_items = self._query_items[~self._proposer.has_keywords[self._query_items]]
        self.column_names = ["item", "rank", "keyword", "score"]
        if self._titles is not None:
            self.column_names.append("title")
        self.unknown_ids = selection.unknown_ids

    def generate_parts(self) -> Iterator[list[Column]]:
        """Compute the proposals, and yield their columns in consecutive parts."""
        propose = partial(self._proposer.propose_keywords, options=self._options)
        for items, proposals in map_item_batches("proposing keywords", propose, self._query_items):
            row_items = np.repeat(items, proposals.compute_sizes())
            columns: list[Column] = [
                DictionaryColumn(self._proposer.view.ids, row_items),
                compute_ranks(proposals),
                DictionaryColumn(self._proposer.words, proposals["item"]),
                round_scores(proposals["score"]),
            ]
            if self._titles is not None:
                columns.append(DictionaryColumn(self._titles, row_items))
            yield columns
