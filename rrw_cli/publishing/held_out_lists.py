"""The lists with which an evaluation compares the public ranking and the staff's."""

from functools import partial

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.publishing.public_view import BASKET_NOVELTY, build_public_graph
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.views.chunks import collect_rows
from rrw_cli.views.memory import GraphView


def compute_threshold_lists(
    recommender: Recommender, n: int, min_shared: int
) -> dict[str, RaggedArray]:
    """Return each item's `staff` and `public` list. Both hold only pairs that reach the threshold.

    Args:
        recommender: The staff's recommender, on a graph of baskets.
        n: The maximum length of a list.
        min_shared: The minimum number of baskets that must contain both items of a pair.
    """
    view = recommender.view
    edges = view.graph.adjacency
    is_visible = ~view.hidden_mask
    is_public = is_visible[edges["neighbour"]] & np.repeat(is_visible, edges.compute_sizes())
    edges = edges.filter_entries(is_public & (edges["weight"] >= min_shared))
    graph = build_public_graph("counts", edges, view.hashes)
    public_recommender = Recommender(GraphView(view.ids, graph, view.walks_per_item, view.seed))
    public_options = RecommendationOptions(n, novelty=BASKET_NOVELTY, min_shared=min_shared)
    return {
        "staff": _rank_all_items(recommender, RecommendationOptions(n, min_shared=min_shared)),
        "public": _rank_all_items(public_recommender, public_options),
    }


def _rank_all_items(recommender: Recommender, options: RecommendationOptions) -> RaggedArray:
    recommender.prepare_tables(options)
    rank_items = partial(recommender.rank_per_item, options=options)
    edges = recommender.graph.adjacency
    items = np.flatnonzero(edges.compute_row_mask(edges["weight"] >= options.min_shared))
    if not len(items):
        items = np.arange(len(edges))
    return scatter_rows(
        collect_rows("ranking with the threshold", rank_items, items), items, len(edges)
    )
