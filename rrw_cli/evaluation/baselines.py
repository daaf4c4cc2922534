"""The baseline rankings that the blend is compared with."""

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import BoolArray, Float64Array, Int64Array

_DAMPING_EXPONENT = 0.1


def score_baseline(ranking: str, edges: RaggedArray, popularity: Float64Array) -> RaggedArray:
    """Return the neighbours in `edges` as candidates, with the columns `item` and `score`.

    Args:
        ranking: `count`, `damped` or `cosine`.
        edges: A row of `item` and `weight` for each query item, sorted by descending weight.
        popularity: The number of baskets of each item.
    """
    weights = edges["weight"]
    basket_counts = popularity.take(edges["item"])
    if ranking == "count":
        # Popularity breaks ties. Dense ranks replace the weights, so that scores fit in float32.
        weight_ranks = np.cumsum(mark_group_starts(weights))
        _, rows = edges.drop_empty_rows()
        weight_ranks -= np.repeat(weight_ranks[rows.offsets[:-1]], rows.compute_sizes())
        scores = basket_counts - weight_ranks * basket_counts.max(initial=0)
    elif ranking == "cosine":
        scores = weights / np.sqrt(basket_counts)
    else:
        scores = weights / basket_counts**_DAMPING_EXPONENT
    return RaggedArray(edges.offsets, item=edges["item"], score=scores)


def rank_by_popularity(
    query_items: Int64Array, popularity: Float64Array, allowed_mask: BoolArray, list_length: int
) -> RaggedArray:
    """Return for each query item a row of the most popular other `item`s.

    Args:
        query_items: The items that get a list.
        popularity: The number of baskets of each item.
        allowed_mask: Whether each item may be listed.
        list_length: The maximum length of a list.
    """
    candidates = np.flatnonzero(allowed_mask & (popularity > 0))
    order = np.argsort(-popularity[candidates], kind="stable")
    top_items = candidates[order[: list_length + 1]].astype(np.int32)
    offsets = np.arange(len(query_items) + 1) * len(top_items)
    lists = RaggedArray(offsets, item=np.tile(top_items, len(query_items)))
    is_other_item = lists["item"] != np.repeat(query_items, len(top_items))
    return truncate_rows(lists.filter_entries(is_other_item), list_length)
