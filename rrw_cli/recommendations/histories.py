"""Histories: the sets of items for which one list is computed.

Histories are a `RaggedArray` whose rows are sorted by `item`. `count` is the number of times that
the item was taken, and `recency` is 1 plus the number of the history's items with a later time.
"""

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.top_k import select_top_k, sort_rows, truncate_rows
from rrw_cli.arrays.types import Array, BoolArray
from rrw_cli.recommendations.filling import Evidence, make_lists
from rrw_cli.recommendations.options import RecommendationOptions
lazy from rrw_cli.arrays.powers import compute_powers

_MAX_SCORED_LENGTH = 256
"""The number of a history's items that are used as evidence, which bounds a query's cost."""
_REPEAT_POPULARITY_EXPONENT = 0.125
_REPEAT_RECENCY_EXPONENT = -0.125


def group_histories(
    history_indices: Array, history_count: int, items: Array, times: Array
) -> RaggedArray:
    """Group records into histories.

    Args:
        history_indices: The history of each record.
        history_count: The number of rows in the result.
        items: The item of each record.
        times: The time of each record, in any unit. An item counts at its latest time.
    """
    codes = encode_pairs(history_indices, items)
    order = np.argsort(codes)
    starts = np.flatnonzero(mark_group_starts(codes[order]))
    codes = codes[order[starts]]
    row_indices = codes >> 32
    offsets = compute_offsets(np.bincount(row_indices, minlength=history_count))
    latest_times = np.maximum.reduceat(times[order], starts)
    time_order = np.lexsort((-latest_times, row_indices))
    is_group_start = mark_group_starts(row_indices, latest_times[time_order])
    group_starts = np.maximum.accumulate(np.where(is_group_start, np.arange(len(codes)), 0))
    recency = np.empty(len(codes), np.int64)
    recency[time_order] = group_starts - offsets[row_indices] + 1
    counts = np.diff(starts, append=len(order))
    return RaggedArray(offsets, item=codes.astype(np.int32), count=counts, recency=recency)


def make_history(items: Array, *, is_ordered: bool = False) -> RaggedArray:
    """Return a single history of `items`, which are oldest first if `is_ordered`."""
    zeros = np.zeros(len(items), np.int64)
    return group_histories(zeros, 1, items, np.arange(len(items)) if is_ordered else zeros)


def limit_histories(histories: RaggedArray, popularity: Array) -> RaggedArray:
    """Shorten long `histories` to their most recent items, preferring rare ones among ties."""
    if histories.compute_sizes().max(initial=0) <= _MAX_SCORED_LENGTH:
        return histories
    rows = sort_rows(histories, histories["recency"], popularity[histories["item"]])
    return sort_rows(truncate_rows(rows, _MAX_SCORED_LENGTH))


def rank_repeats(
    histories: RaggedArray, popularity: Array, options: RecommendationOptions, allowed: BoolArray
) -> RaggedArray:
    """Return each history's own items as a list, by count, recency and popularity.

    Args:
        histories: The histories.
        popularity: The popularity of each item. An item shares that many baskets with itself.
        options: Supplies `n` and `min_shared`.
        allowed: For each item, whether it may be listed.
    """
    basket_counts = popularity[histories["item"]]
    scores = histories["count"] * compute_powers(histories["recency"], _REPEAT_RECENCY_EXPONENT)
    scores *= compute_powers(basket_counts + 1, _REPEAT_POPULARITY_EXPONENT)
    rows = RaggedArray(histories.offsets, item=histories["item"], score=scores)
    best = select_top_k(
        rows.filter_entries(basket_counts >= options.min_shared), options.n, allowed
    )
    return make_lists(best, best["item"], Evidence.REPEAT)
