"""The scores of an item's candidate keywords, from the keywords of its voters.

Voters are related items, given as rows of `item` and `score`. Proposals have the same columns, with
a keyword's index as `item`, so that `arrays.top_k` applies to them.
"""

from collections.abc import Callable

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Float64Array, Int64Array
from rrw_cli.graph.adjacency import Graph
from rrw_cli.graph.strength import compute_popularity_discounts, compute_strengths

MAX_VOTER_COUNT = 100
"""The maximum number of neighbours that take part in the default vote."""

SIGNIFICANCE_FORMULAS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "abs": lambda count, size, level_sum: count * 1.0,
    "rel": lambda count, size, level_sum: count / size,
    "adj": lambda count, size, level_sum: (count - 1) / size,
    "A": lambda count, size, level_sum: level_sum / size,
    "A+": lambda count, size, level_sum: level_sum / (size + 1),
    "B": lambda count, size, level_sum: level_sum / count,
    "B+": lambda count, size, level_sum: level_sum / (count + 1),
    "C": lambda count, size, level_sum: count * level_sum / size,
    "C+": lambda count, size, level_sum: count * level_sum / (size + 1),
    "D": lambda count, size, level_sum: level_sum,
    "E": lambda count, size, level_sum: count * level_sum,
    "E-": lambda count, size, level_sum: (count - 1) * level_sum,
}
"""Franke (2007), eqs. 3.14 to 3.25.

Of the `size` members of a context, `count` have the keyword, and their levels sum to `level_sum`.
"""


def count_keywords(voters: RaggedArray, keywords: RaggedArray) -> RaggedArray:
    """Return the distinct keywords among each row of voters.

    Args:
        voters: Rows of `item` and `score`.
        keywords: A row of `keyword` indices for every item of the view.

    Returns:
        Rows of the keyword's index as `item`, its voters' `count`, and their summed `score`.
    """
    votes = keywords.take_rows(voters["item"])
    votes_per_voter = votes.compute_sizes()
    keys = encode_pairs(np.repeat(voters.compute_row_indices(), votes_per_voter), votes["keyword"])
    distinct_keys, key_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = np.bincount(key_indices, np.repeat(voters["score"], votes_per_voter), len(distinct_keys))
    offsets = np.searchsorted(distinct_keys >> 32, np.arange(len(voters) + 1))
    return RaggedArray(offsets, item=distinct_keys.astype(np.int32), count=counts, score=sums)


def compute_significance(
    keyword_counts: RaggedArray, context_sizes: Int64Array, significance: str
) -> RaggedArray:
    """Return unsorted proposals, scored by a formula of the thesis.

    Args:
        keyword_counts: `count_keywords` of the contexts, with the members' levels as scores.
        context_sizes: The number of members of each context.
        significance: A key of `SIGNIFICANCE_FORMULAS`.
    """
    formula = SIGNIFICANCE_FORMULAS[significance]
    sizes = context_sizes[keyword_counts.compute_row_indices()]
    scores = formula(keyword_counts["count"], sizes, keyword_counts["score"])
    return RaggedArray(keyword_counts.offsets, item=keyword_counts["item"], score=scores)


def compute_vote_weights(graph: Graph, edges: RaggedArray) -> Float64Array:
    """Return the vote weight of each neighbour in `edges`, the adjacency rows of some items.

    Many small shared baskets raise the weight, and the neighbour's popularity in `graph` lowers it.
    """
    evidence: Float64Array
    if graph.weight_kind == "baskets":
        evidence = edges["weight"] * edges["inverse_size_sum"]
    else:
        evidence = np.square(compute_strengths(graph.weight_kind, edges))
    popularity = graph.popularity[edges["item"]]
    return evidence / compute_popularity_discounts(graph.weight_kind, popularity)


def compute_vote_shares(voters: RaggedArray, keywords: RaggedArray) -> RaggedArray:
    """Return unsorted proposals, scored by each keyword's share of the total vote weight.

    The total includes the heaviest voter twice, so that few voters give low shares.

    Args:
        voters: Rows of `item` and `score`, by descending score.
        keywords: A row of `keyword` indices for every item of the view.
    """
    keyword_counts = count_keywords(voters, keywords)
    row_indices = keyword_counts.compute_row_indices()
    total_weights = np.bincount(voters.compute_row_indices(), voters["score"])[row_indices]
    max_weights = voters["score"][voters.offsets[row_indices]]
    shares = keyword_counts["score"] / (total_weights + max_weights)
    return RaggedArray(keyword_counts.offsets, item=keyword_counts["item"], score=shares)
