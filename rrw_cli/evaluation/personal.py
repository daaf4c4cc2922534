"""Recall and NDCG of the lists for histories and for new items, beside baselines."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, make_singleton_rows
from rrw_cli.arrays.sparse_product import TopSelection, multiply_top_k
from rrw_cli.arrays.top_k import compute_ranks, select_top_k, truncate_rows
from rrw_cli.arrays.types import BoolArray, Float64Array, Int64Array
from rrw_cli.building.transition_tables import require_times
from rrw_cli.errors import InputError, UsageError
from rrw_cli.evaluation.estimates import Sample
from rrw_cli.evaluation.history_split import split_histories
from rrw_cli.evaluation.holdout import HoldoutOptions, sample_mask
from rrw_cli.evaluation.loading import warn_anonymised_rows
from rrw_cli.evaluation.rankings import tabulate_samples
from rrw_cli.graph.counting import build_basket_graph
from rrw_cli.graph.lookup import find_entry_indices
from rrw_cli.graph.transitions import build_sequences, compute_order_statistics
from rrw_cli.messages import Operation, Parameter
from rrw_cli.output.columns import Column
from rrw_cli.recommendations.content import ContentIndex
from rrw_cli.recommendations.list_builder import ListBuilder, rank_popular_items
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.chunks import collect_rows, map_history_batches
from rrw_cli.views.memory import GraphView
from rrw_cli.views.neighbour_index import NeighbourIndex
from rrw_cli.views.new_items import CONTENT_COLUMNS, has_content
from rrw_cli.views.stored import StoredGraphView

type Ranking = Callable[[RaggedArray], RaggedArray]
"""Returns a list for each of some histories."""

_KNN_NEIGHBOUR_COUNT = 100
_DEFAULT_NEW_ITEM_FRACTION = 0.1
_METRIC_UNIT = 1 << 24
"""The fixed-point scale of a history's recall and NDCG, which makes them a `Sample`."""


def compare_history_rankings(
    snapshot: Snapshot, options: RecommendationOptions, holdout: HoldoutOptions, *, next_items: bool
) -> dict[str, Column]:
    """Return the recall and NDCG of each ranking of histories.

    Args:
        snapshot: A database of baskets, with times if `next_items`.
        options: The list length, the novelty, and whether repeats count.
        holdout: How to split the baskets.
        next_items: Whether to measure what comes next.
    """
    settings = snapshot.metadata.graph
    stored_view = _load_basket_view(snapshot)
    if next_items:
        require_times(settings, Parameter("next"))
    with progress.track_stage("holding out items"):
        baskets, histories, targets = split_histories(
            stored_view, holdout, next_items=next_items, repeats=options.repeats
        )
    progress.log_info(f"Evaluating lists of {options.n} for {len(histories):,} histories.")
    recommender = Recommender(_build_training_view(stored_view, baskets))
    allowed = recommender.visible_mask
    make_builder = partial(
        ListBuilder, recommender, options, allowed, use_content=has_content(snapshot)
    )
    rankings: dict[str, Ranking] = {}
    if next_items:
        sequences = build_sequences(baskets, settings.pairing_period, settings.max_basket_size)
        statistics = compute_order_statistics(sequences, stored_view.hashes)
        rankings["next"] = make_builder(statistics=statistics).rank_baskets
    rankings["personal"] = make_builder().rank_baskets
    neighbours = _find_nearest_neighbours(
        recommender, np.arange(len(allowed)), _KNN_NEIGHBOUR_COUNT, allowed
    )
    rankings["knn"] = partial(_rank_by_neighbours, neighbours, options)
    rankings["popularity"] = partial(_rank_by_popularity, recommender, options, allowed)
    return _compare_rankings(rankings, histories, targets, options.n)


def compare_new_item_rankings(
    snapshot: Snapshot, options: RecommendationOptions, holdout: HoldoutOptions
) -> dict[str, Column]:
    """Remove some annotated items from all baskets, and measure the lists that they get.

    An item's targets are its `options.n` nearest remaining items, by the cosine of their baskets.

    Args:
        snapshot: A database of baskets with keywords or titles.
        options: The list length.
        holdout: The fraction of the annotated items to remove, and the seed that selects them.
    """
    stored_view = _load_basket_view(snapshot)
    sizes = [stored_view.get_annotation(column).compute_sizes() for column in CONTENT_COLUMNS]
    is_new = np.any(sizes, axis=0)
    if not is_new.any():
        raise InputError(t"no item has a keyword or a title. Run {Operation('annotate')} first.")
    fraction = holdout.fraction or _DEFAULT_NEW_ITEM_FRACTION
    is_new[is_new] = sample_mask(int(np.count_nonzero(is_new)), fraction, holdout.seed)
    allowed = ~(is_new | stored_view.hidden_mask)
    if not is_new.any():
        raise InputError(t"no item is held out; increase {Parameter('holdout')}")
    items = np.flatnonzero(is_new)
    targets = _find_nearest_neighbours(NeighbourIndex(stored_view), items, options.n, allowed)
    evaluated_indices, targets = targets.drop_empty_rows()
    progress.log_info(f"Evaluating lists of {options.n} for {len(targets):,} items as if new.")

    warn_anonymised_rows(stored_view)
    baskets = stored_view.baskets.filter_entries(~is_new[stored_view.baskets["item"]])
    recommender = Recommender(_build_training_view(stored_view, baskets))
    content = ContentIndex(recommender.view)
    rankings: dict[str, Ranking] = {
        "annotations": lambda rows: content.rank_histories(rows, rows, options.n, allowed),
        "popularity": partial(_rank_by_popularity, recommender, options, allowed),
    }
    histories = make_singleton_rows(item=items[evaluated_indices])
    return _compare_rankings(rankings, histories, targets, options.n)


def measure_relevance(lists: RaggedArray, targets: RaggedArray, n: int) -> dict[str, Sample]:
    """Return the recall and the NDCG of `lists` of up to `n` items, given non-empty `targets`."""
    target_counts = targets.compute_sizes()
    is_hit = find_entry_indices(targets, lists) >= 0
    row_indices = lists.compute_row_indices()[is_hit]
    ranks = compute_ranks(lists)[is_hit]
    ideal_lengths = np.minimum(target_counts, n)
    max_rank = max(ranks.max(initial=0), ideal_lengths.max(initial=0))
    discounts = np.array([1 / math.log2(rank + 2) for rank in range(max_rank)])
    gains = np.bincount(row_indices, discounts[ranks - 1], len(lists))
    return {
        "recall": _make_sample(np.bincount(row_indices, minlength=len(lists)) / target_counts),
        "ndcg": _make_sample(gains / np.cumsum(discounts)[ideal_lengths - 1]),
    }


def _make_sample(values: Float64Array) -> Sample:
    return Sample(
        np.rint(values * _METRIC_UNIT).astype(np.int64), np.full(len(values), _METRIC_UNIT)
    )


def _compare_rankings(
    rankings: Mapping[str, Ranking], histories: RaggedArray, targets: RaggedArray, n: int
) -> dict[str, Column]:
    samples_by_ranking = {}
    for name, rank in rankings.items():
        lists = concatenate_rows(list(map_history_batches(f"ranking by {name}", rank, histories)))
        samples_by_ranking[name] = measure_relevance(lists, targets, n)
    return tabulate_samples(samples_by_ranking)


def _load_basket_view(snapshot: Snapshot) -> StoredGraphView:
    if snapshot.metadata.graph.source_kind != "baskets":
        raise UsageError("this database holds edges, so there are no baskets to hold out")
    return StoredGraphView(snapshot)


def _build_training_view(view: StoredGraphView, baskets: RaggedArray) -> GraphView:
    """Return a view of the graph of `baskets`, with the items and annotations of `view`."""
    settings = view.snapshot.metadata.graph
    with progress.track_stage("counting pairs"):
        graph = build_basket_graph(
            baskets, view.hashes, settings.pairing_period, settings.max_basket_size
        )
    annotations = {name: view.get_annotation(name) for name in ("hidden", *CONTENT_COLUMNS)}
    return GraphView(view.ids, graph, view.walks_per_item, view.seed, annotations)


def _find_nearest_neighbours(
    index: NeighbourIndex, items: Int64Array, n: int, allowed: BoolArray
) -> RaggedArray:
    """Return the `n` nearest `allowed` neighbours of `items`, with the cosine as `score`."""
    popularity = index.graph.popularity

    def rank_chunk(chunk: Int64Array) -> RaggedArray:
        edges = index.get_neighbours(chunk)
        products = popularity[chunk[edges.compute_row_indices()]] * popularity[edges["item"]]
        scores = (edges["weight"] / np.sqrt(products)).astype(np.float32)
        return select_top_k(
            RaggedArray(edges.offsets, item=edges["item"], score=scores), n, allowed
        )

    return collect_rows("finding nearest neighbours", rank_chunk, items)


def _rank_by_neighbours(
    neighbours: RaggedArray, options: RecommendationOptions, histories: RaggedArray
) -> RaggedArray:
    """Rank by item kNN: the sum of the cosines with the history's items."""
    queries = RaggedArray(
        histories.offsets, row=histories["item"], weight=np.ones(histories.entry_count)
    )
    excluded = _select_excluded(histories, options)
    selection = TopSelection(options.n, np.ones(len(neighbours)), excluded)
    return multiply_top_k(queries, neighbours, selection)


def _rank_by_popularity(
    recommender: Recommender,
    options: RecommendationOptions,
    allowed: BoolArray,
    histories: RaggedArray,
) -> RaggedArray:
    popularity = recommender.graph.popularity * allowed
    return rank_popular_items(_select_excluded(histories, options), options.n, popularity)


def _select_excluded(histories: RaggedArray, options: RecommendationOptions) -> RaggedArray:
    return truncate_rows(histories, 0) if options.repeats else histories
