"""The scorer of what comes next after a history.

    score(j) = (T(j) + 8) / (N(j) + 16) / (N(j) + 1)^0.125 * the sum over the recent items i of
               (W(i, j) / (N(i) + 20)^0.75 + 0.05 S(i, j)^2) / recency(i)^0.625

`W` and `T` are the transition and end weights of `graph.transitions`, `N` is popularity, and `S` is
the score of `content`.
"""

from collections.abc import Callable

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.graph.transitions import ORDER_UNIT, OrderStatistics
from rrw_cli.recommendations.filling import Evidence, make_lists
from rrw_cli.recommendations.options import DEFAULT_NOVELTY
from rrw_cli.views.memory import GraphView
lazy from rrw_cli.arrays.powers import compute_powers
lazy from rrw_cli.arrays.sparse_product import TopSelection, multiply_top_k
lazy from rrw_cli.recommendations.content import ContentRanker
lazy from rrw_cli.recommendations.histories import limit_histories

type PairFilter = Callable[[Int64Array, RaggedArray], RaggedArray]
"""Returns the entries to keep, given some items and a row of `item`s for each."""

SUCCESSOR_COUNT = 400
"""The number of entries of a transition row that a query reads."""

_MAX_RECENCY = 8
_RECENCY_EXPONENT = -0.625
_POPULARITY_OFFSET = 20
_POPULARITY_EXPONENT = -0.75
_END_WEIGHT_OFFSET = 8
_END_POPULARITY_OFFSET = 16
_CANDIDATE_EXPONENT = -0.125
_SIMILAR_ITEM_COUNT = 100
_CONTENT_WEIGHT = 0.05


class NextItemScorer:
    """Ranks the successors of histories, from any thread.

    Args:
        view: Supplies the popularity of the items.
        statistics: The order statistics, with at least the rows of the items of the histories.
        content: The index of the annotations, if there are any.
        novelty: How much to damp popular items, from 0 to 1.
    """

    def __init__(
        self,
        view: GraphView,
        statistics: OrderStatistics,
        content: ContentRanker | None,
        novelty: float,
    ) -> None:
        self._popularity = view.graph.popularity
        self._transitions = statistics.transitions
        self._content = content
        end_weights = statistics.end_weights / ORDER_UNIT
        exponent = _CANDIDATE_EXPONENT + DEFAULT_NOVELTY - novelty
        self._factors = compute_powers(self._popularity + 1, exponent)
        self._factors *= end_weights + _END_WEIGHT_OFFSET
        self._factors /= self._popularity + _END_POPULARITY_OFFSET

    def rank_histories(
        self,
        histories: RaggedArray,
        n: int,
        allowed: BoolArray,
        filter_pairs: PairFilter,
    ) -> RaggedArray:
        """Return a list for each of `histories`, without its own items.

        Args:
            histories: See `histories`.
            n: The maximum length of a list.
            allowed: For each item, whether it may be listed.
            filter_pairs: Removes the pairs that must not count.
        """
        recent = select_recent_items(histories, self._popularity)
        items, row_indices = np.unique(recent["item"].astype(np.int64), return_inverse=True)
        tables = [self._score_successors(items)]
        if self._content:
            tables.append(score_similar_items(self._content, items, len(allowed)))
        # Each item of a history becomes one query entry for each table.
        queries = RaggedArray(
            recent.offsets * len(tables),
            row=(row_indices[:, None] + len(items) * np.arange(len(tables))).ravel(),
            weight=np.repeat(compute_powers(recent["recency"], _RECENCY_EXPONENT), len(tables)),
        )
        rows = multiply_top_k(
            queries,
            concatenate_rows([filter_pairs(items, table) for table in tables]),
            TopSelection(n, self._factors * allowed, histories),
        )
        entries, table_indices = np.divmod(rows["entry"], len(tables))
        evidence = np.where(table_indices, Evidence.ANNOTATIONS, Evidence.ORDER)
        return make_lists(rows, recent["item"][entries], evidence)

    def _score_successors(self, items: Int64Array) -> RaggedArray:
        rows = truncate_rows(self._transitions.take_rows(items), SUCCESSOR_COUNT)
        factors = compute_powers(self._popularity[items] + _POPULARITY_OFFSET, _POPULARITY_EXPONENT)
        scores = rows["weight"] / ORDER_UNIT * np.repeat(factors, rows.compute_sizes())
        return RaggedArray(rows.offsets, item=rows["neighbour"], score=scores.astype(np.float32))


def select_recent_items(histories: RaggedArray, popularity: Array) -> RaggedArray:
    """Return the entries of `histories` that count as evidence for what comes next."""
    recent = histories.filter_entries(histories["recency"] <= _MAX_RECENCY)
    return limit_histories(recent, popularity)


def score_similar_items(content: ContentRanker, items: Int64Array, item_count: int) -> RaggedArray:
    """Return the terms that annotations add for each of `items`, as rows of `item` and `score`."""
    rows = content.rank_per_item(items, _SIMILAR_ITEM_COUNT, np.ones(item_count, np.bool_))
    scores = _CONTENT_WEIGHT * rows["score"] * rows["score"]
    return RaggedArray(rows.offsets, item=rows["item"], score=scores.astype(np.float32))
