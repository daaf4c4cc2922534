"""Lists from annotations alone: the cosine of IDF-weighted keywords and title words."""

import numpy as np

from rrw_cli.arrays.powers import compute_powers
from rrw_cli.arrays.primitives import factorize_integers, find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, make_singleton_rows
from rrw_cli.arrays.sparse_product import TopSelection, multiply_top_k
from rrw_cli.arrays.types import Array, BoolArray, Float64Array, Int32Array, Int64Array
from rrw_cli.recommendations.content_features import (
    FeatureTable,
    build_feature_table,
    truncate_postings,
)
from rrw_cli.recommendations.filling import Evidence, make_lists
from rrw_cli.views.memory import GraphView

_POPULARITY_EXPONENT = 1 / 16


class ContentRanker:
    """Ranks items by their shared features, for queries from any thread.

    Args:
        table: The features. Those of its items that are not in `hashes` are ignored.
        hashes: The id hashes of the items to rank, in the order of the ids.
        popularity: A score is the cosine times `(popularity + 1) ** (1 / 16)`.
    """

    def __init__(self, table: FeatureTable, hashes: Int64Array, popularity: Float64Array) -> None:
        self._table = table
        self._items = _match_hashes(table.hashes, hashes)
        is_present = self._items >= 0
        self._table_rows = np.full(len(hashes), -1)
        self._table_rows[self._items[is_present]] = np.flatnonzero(is_present)
        postings = table.postings
        if not is_present.all():
            postings = postings.filter_entries(is_present[postings["item"]])
        self._postings = truncate_postings(postings, np.append(popularity, 0)[self._items])
        self._factors = compute_powers(popularity + 1, _POPULARITY_EXPONENT)

    def rank_per_item(
        self, items: Array, n: int, allowed: BoolArray, signatures: Int64Array | None = None
    ) -> RaggedArray:
        """Return a list of the `n` most similar other `allowed` items for each of `items`."""
        histories = make_singleton_rows(item=items)
        return self.rank_histories(histories, histories, n, allowed, signatures)

    def rank_histories(
        self,
        histories: RaggedArray,
        excluded: RaggedArray,
        n: int,
        allowed: BoolArray,
        signatures: Int64Array | None = None,
    ) -> RaggedArray:
        """Return a list for each history, by the sum of the similarities to its items.

        Args:
            histories: Rows of `item`, each ascending.
            excluded: For each history, a row of `item`s that must not be listed.
            n: The maximum length of a list.
            allowed: For each item, whether it may be listed.
            signatures: If given, a bit mask for each item. An entry has a bit in common with an
                item of its history.
        """
        table = self._table
        histories = histories.filter_entries(self._table_rows[histories["item"]] >= 0)
        table_rows = self._table_rows[histories["item"]]
        vectors = table.features.take_rows(table_rows)
        history_entries = vectors.compute_row_indices()
        features, feature_indices = factorize_integers(vectors["feature"], len(table.weights))
        queries = RaggedArray(
            vectors.offsets[histories.offsets],
            row=feature_indices,
            weight=table.weights[vectors["feature"]] / table.norms[table_rows][history_entries],
        )
        selection = TopSelection(n, self._factors * allowed, excluded)
        if signatures is not None:
            unions = np.zeros(len(histories), np.int64)
            np.bitwise_or.at(unions, histories.compute_row_indices(), signatures[histories["item"]])
            selection = selection._replace(signatures=(unions, signatures))
        rows = multiply_top_k(queries, self._score_postings(features), selection)
        sources = histories["item"][history_entries[rows["entry"]]]
        return make_lists(rows, sources, Evidence.ANNOTATIONS)

    def _score_postings(self, features: Int64Array) -> RaggedArray:
        """Return for each of `features` its `item`s, with its share of their unit vectors."""
        rows = self._postings.take_rows(features)
        weights = np.repeat(self._table.weights[features], rows.compute_sizes())
        scores = (weights / self._table.norms[rows["item"]]).astype(np.float32)
        return RaggedArray(rows.offsets, item=self._items[rows["item"]], score=scores)


class ContentIndex(ContentRanker):
    """The ranker of a view's items, with features that it computes from their annotations.

    Args:
        view: Only the constructor reads its annotations. Its edges are not used.
        use_popularity: Whether popularity counts. Otherwise a score is the cosine, and depends on
            no basket.
    """

    def __init__(self, view: GraphView, *, use_popularity: bool = True) -> None:
        keywords = view.get_annotation("keyword")
        table = build_feature_table(view.hashes, keywords, view.get_annotation("title"))
        popularity = view.graph.popularity if use_popularity else np.zeros(len(view))
        super().__init__(table, view.hashes, popularity)


def _match_hashes(queries: Int64Array, hashes: Int64Array) -> Int32Array:
    """Return the index of each of `queries` in `hashes`, or -1."""
    if np.array_equal(queries, hashes):
        return np.arange(len(hashes), dtype=np.int32)
    order = np.argsort(hashes)
    query_order = np.argsort(queries)  # Sorted queries search with few cache misses.
    indices = np.empty(len(queries), np.int32)
    ranks = find_sorted_indices(hashes[order], queries[query_order])
    indices[query_order] = np.append(order, -1)[ranks]
    return indices
