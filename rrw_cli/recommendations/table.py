"""The output table of a recommendation query."""

from collections.abc import Iterator

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, split_row_ranges
from rrw_cli.arrays.strings import encode_strings
from rrw_cli.arrays.top_k import compute_ranks
from rrw_cli.output.columns import Column, DictionaryColumn, round_scores
from rrw_cli.recommendations.loading import load_query
from rrw_cli.recommendations.query import RecommendationQuery
from rrw_cli.store.snapshot import Snapshot
lazy from rrw_cli.recommendations.explanation import Explainer

_MAX_EXPLAINED_ENTRY_COUNT = 1 << 14
"""The number of list entries to explain at once, which bounds memory."""


class RecommendationTable:
    """The rows that answer `query`. Only the constructor reads `snapshot`.

    Attributes:
        column_names: The names of the columns of each part.
        unknown_ids: The query ids that name no item.
    """

    def __init__(self, snapshot: Snapshot, query: RecommendationQuery) -> None:
        self._query = query
        self._loaded = load_query(snapshot, query)
        self._selection = self._loaded.selection
        self._ids = self._selection.view.ids
        if query.baskets is not None:  # An entry without a source has an empty `item` cell.
            self._ids = concatenate_rows([self._ids, encode_strings([""])])
        self._explainer = None
        if query.explain:
            self._explainer = Explainer(self._loaded.recommender, query.options.measure)
        self.column_names = self._list_column_names()
        self.unknown_ids = self._selection.unknown_ids

    def generate_parts(self) -> Iterator[list[Column]]:
        """Compute the lists, and yield their columns in consecutive parts."""
        first_row = 0
        for lists in self._loaded.generate_lists():
            row_ranges = [(0, len(lists))]
            if self._explainer:
                row_ranges = split_row_ranges(lists.offsets, _MAX_EXPLAINED_ENTRY_COUNT)
            for start, stop in row_ranges:
                yield self._build_part(lists.slice_rows(start, stop), first_row + start)
            first_row += len(lists)

    def _build_part(self, lists: RaggedArray, first_row: int) -> list[Column]:
        """Return the columns for `lists`, which follow `first_row` earlier lists."""
        scores = lists["score"]
        sources = lists["source"]
        columns: dict[str, Column] = {
            **lists.columns,
            "rank": compute_ranks(lists),
            "related": DictionaryColumn(self._ids, lists["item"]),
            "score": scores if self._query.options.rank == "level" else round_scores(scores),
        }
        if self._query.baskets is not None:
            basket_indices = first_row + lists.compute_row_indices()
            columns["basket"] = DictionaryColumn(self._query.baskets.basket_ids, basket_indices)
            sources = np.where(sources < 0, len(self._ids) - 1, sources)
        columns["item"] = DictionaryColumn(self._ids, sources)
        if self._selection.titles is not None:
            columns["title"] = DictionaryColumn(self._selection.titles, lists["item"])
        if self._explainer:
            columns |= self._explainer.build_columns(lists)
        return [columns[name] for name in self.column_names]

    def _list_column_names(self) -> list[str]:
        names = ["item", "rank", "related", "score"]
        if self._query.baskets is not None:
            names = ["basket", "rank", "related", "score", "item"]
        if self._query.options.uses_levels or (self._explainer and self._explainer.has_walks):
            names.append("level")
        if self._selection.titles is not None:
            names.append("title")
        if self._explainer:
            names += self._explainer.column_names
        return names
