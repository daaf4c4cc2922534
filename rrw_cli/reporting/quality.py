"""How often the public lists are right on held-out baskets, beside a list of popular items."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import compute_ranks
from rrw_cli.evaluation.baselines import rank_by_popularity
from rrw_cli.evaluation.holdout import HoldoutOptions, split_baskets
from rrw_cli.evaluation.metrics import count_overlaps
from rrw_cli.publishing.held_out_lists import compute_threshold_lists
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.views.stored import StoredGraphView

_LIST_LENGTH = 10
_POPULARITY_BOUNDS = (1, 10, 30, 100, 300, None)
_MIN_BASKET_COUNT = 10
"""A rate from fewer held-out baskets than this, or than the threshold, is not reported."""


class HitRates(NamedTuple):
    """The share of list entries that are in the same held-out basket as the list's item.

    Attributes:
        min_popularity: The lowest number of training baskets of the items that were measured.
        max_popularity: The highest, or None for no limit.
        basket_count: The number of held-out baskets with such an item that has a list.
        list_rate: The share for the public lists.
        popular_rate: The share for lists of the same length that hold the most popular items.
    """

    min_popularity: int
    max_popularity: int | None
    basket_count: int
    list_rate: float
    popular_rate: float


def measure_hit_rates(view: StoredGraphView, min_shared: int) -> list[HitRates]:
    """Return the rates of all items of `view`, and then by popularity; none on too little data."""
    if view.snapshot.metadata.counts.basket_count < _MIN_BASKET_COUNT:
        return []
    _, training_view, baskets = split_baskets(view, HoldoutOptions())
    lists = compute_threshold_lists(Recommender(training_view), _LIST_LENGTH, min_shared)["public"]
    popularity = training_view.graph.popularity
    list_sizes = lists.compute_sizes()
    popular_lists = rank_by_popularity(
        np.arange(len(view)), popularity, ~view.hidden_mask, _LIST_LENGTH
    )
    max_ranks = np.repeat(list_sizes, popular_lists.compute_sizes())
    popular_lists = popular_lists.filter_entries(compute_ranks(popular_lists) <= max_ranks)
    bands = [(low, high and high - 1) for low, high in pairwise(_POPULARITY_BOUNDS)]
    rates = []
    for low, high in [(0, None), *bands]:
        is_measured = (
            (list_sizes > 0) & (popularity >= (low or 0)) & (popularity <= (high or np.inf))
        )
        queries = baskets.filter_entries(is_measured[baskets["item"]])
        basket_count = int(np.count_nonzero(queries.compute_sizes()))
        if basket_count >= max(_MIN_BASKET_COUNT, min_shared):
            list_rate = _compute_hit_rate(lists, baskets, queries)
            popular_rate = _compute_hit_rate(popular_lists, baskets, queries)
            rates.append(HitRates(low or 0, high, basket_count, list_rate, popular_rate))
    return rates


def _compute_hit_rate(lists: RaggedArray, baskets: RaggedArray, queries: RaggedArray) -> float:
    hit_count = int(count_overlaps(baskets, lists, queries, "item").sum())
    return hit_count / int(lists.compute_sizes()[queries["item"]].sum())
