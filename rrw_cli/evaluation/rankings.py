"""Comparison of the blend with the other rankings."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import UsageError
from rrw_cli.evaluation.baselines import rank_by_popularity, score_baseline
from rrw_cli.evaluation.estimates import Sample, estimate_difference, estimate_ratio, round_estimate
from rrw_cli.evaluation.holdout import HoldoutOptions, split_baskets
from rrw_cli.evaluation.level_lists import rank_context_members
from rrw_cli.evaluation.loading import (
    load_nonempty_view,
    load_specific_keywords,
    warn_anonymised_rows,
)
from rrw_cli.evaluation.metrics import count_covered_items, count_hits, count_topical_entries
from rrw_cli.messages import Operation, Parameter
from rrw_cli.output.columns import Cell, Column, transpose_rows
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.recommendations.selection import select_top_items
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.chunks import collect_rows
from rrw_cli.walks.simulation import run_walk_chunks

BASKET_RANKINGS = ("blend", "level", "count", "damped", "cosine", "popularity")
EDGE_RANKINGS = ("blend", "level", "weight")

_COLUMNS = ("measure", "ranking", "value", "low", "high", "gap", "gap_low", "gap_high")
_MAX_CONCURRENT_RANKINGS = 2
_MAX_RARE_POPULARITY = 5
"""An item in at most this many training baskets is rare."""


class RankingData(NamedTuple):
    """What rankings are computed from and measured against.

    Attributes:
        recommender: A recommender on the training baskets, or on all edges.
        held_out_baskets: A row of `item`s for each held-out basket; None for a database of edges.
        keywords: A row of `keyword` indices for each item.
    """

    recommender: Recommender
    held_out_baskets: RaggedArray | None
    keywords: RaggedArray


def load_ranking_data(
    snapshot: Snapshot,
    options: RecommendationOptions,
    holdout: HoldoutOptions,
    max_keyword_frequency: float,
) -> RankingData:
    """Return the data for `compare_rankings`, which remains usable after the snapshot has closed.

    Args:
        snapshot: A database with walks.
        options: The options of the blend.
        holdout: Which baskets to hold out.
        max_keyword_frequency: Keywords on more than this fraction of the items are ignored.
    """
    view = load_nonempty_view(snapshot)
    keywords = load_specific_keywords(view, max_keyword_frequency).keywords_by_item
    if snapshot.metadata.graph.source_kind == "baskets":
        with progress.track_stage("holding out baskets"):
            warn_anonymised_rows(view)
            _, training_view, baskets = split_baskets(view, holdout)
        progress.log_info(f"Evaluating lists of {options.n} on {len(baskets):,} held-out baskets.")
        data = RankingData(Recommender(training_view), baskets, keywords)
    elif holdout.fraction is None and holdout.split_at is None:
        data = RankingData(Recommender(view), None, keywords)
    else:
        raise UsageError("this database holds edges, so there are no baskets to hold out")
    data.recommender.prepare_tables(options)
    return data


def compare_rankings(
    data: RankingData, options: RecommendationOptions, other_lists: Mapping[str, RaggedArray]
) -> dict[str, Column]:
    """Return each metric of each ranking on `data`, and its difference from the blend's.

    `options` sets the list length and the novelty of the blend. `other_lists` has the lists of
    further rankings, by name.
    """
    if not data.keywords.entry_count:
        progress.log_info(
            t"Topical precision needs keywords: see {Operation('annotate')} "
            t"and {Parameter('common')}."
        )
    rankings = [
        *(EDGE_RANKINGS if data.held_out_baskets is None else BASKET_RANKINGS),
        *other_lists,
    ]

    def measure_ranking(ranking: str) -> dict[str, Sample]:
        if ranking in other_lists:
            return measure_lists(other_lists[ranking], data, options.n)
        return measure_lists(compute_lists(data.recommender, ranking, options), data, options.n)

    # Whole rankings run in parallel, because much of each one's work is sequential.
    with parallel.open_pool(min(parallel.get_thread_count(), _MAX_CONCURRENT_RANKINGS)) as pool:
        samples_by_ranking = dict(zip(rankings, pool.map(measure_ranking, rankings), strict=True))
    return tabulate_samples(samples_by_ranking)


def tabulate_samples(samples_by_ranking: Mapping[str, Mapping[str, Sample]]) -> dict[str, Column]:
    """Return each metric of each ranking, and its difference from that of the first ranking."""
    first_samples = next(iter(samples_by_ranking.values()))

    def compute_row(metric: str, ranking: str) -> list[Cell]:
        sample = samples_by_ranking[ranking][metric]
        value = round_estimate(estimate_ratio(sample))
        gap = round_estimate(estimate_difference(sample, first_samples[metric]))
        return [metric, ranking, *value, *gap]

    keys = list(product(first_samples, samples_by_ranking))
    return transpose_rows(_COLUMNS, parallel.map_ordered(lambda key: compute_row(*key), keys))


def compute_lists(
    recommender: Recommender, ranking: str, options: RecommendationOptions
) -> RaggedArray:
    """Return a row of recommended `item`s for each item.

    Args:
        recommender: The recommender, with its tables prepared.
        ranking: One of `BASKET_RANKINGS` or `EDGE_RANKINGS`.
        options: The list length, and the options of the blend.
    """
    popularity = recommender.graph.popularity
    items = np.arange(len(popularity))
    if ranking == "popularity":
        return rank_by_popularity(items, popularity, recommender.visible_mask, options.n)
    if ranking == "level":
        return _rank_context_members(recommender, options.n)
    if ranking == "blend":
        rank_items = partial(recommender.rank_per_item, options=options)
    else:
        rank_items = partial(_rank_neighbours, recommender, ranking, options.n)

    def rank_chunk(chunk: Int64Array) -> RaggedArray:
        rows = rank_items(chunk)
        return RaggedArray(rows.offsets, item=rows["item"])

    return collect_rows(f"ranking by {ranking}", rank_chunk, items)


def measure_lists(lists: RaggedArray, data: RankingData, list_length: int) -> dict[str, Sample]:
    """Return each metric that the data supports by name, for all items and for the rare ones.

    Args:
        lists: A row of recommended `item`s for each item.
        data: The ground truth.
        list_length: The number of slots of a list.
    """
    popularity = data.recommender.graph.popularity
    masks = [np.ones(len(popularity), np.bool_)]
    samples_by_metric = {}
    if data.held_out_baskets is not None:
        masks.append(popularity <= _MAX_RARE_POPULARITY)
        samples_by_metric["hits"] = count_hits(lists, data.held_out_baskets, masks, list_length)
    if data.keywords.entry_count:
        samples_by_metric["topical"] = count_topical_entries(lists, data.keywords, masks)
    is_recommendable = data.recommender.visible_mask & (popularity > 0)
    samples_by_metric["coverage"] = count_covered_items(lists, masks, is_recommendable)
    return {
        prefix + metric: sample
        for metric, samples in samples_by_metric.items()
        for prefix, sample in zip(("", "rare "), samples, strict=False)
    }


def _rank_context_members(recommender: Recommender, list_length: int) -> RaggedArray:
    view = recommender.view
    with progress.track_stage("ranking by level"):
        chunks = run_walk_chunks(view.graph.adjacency, view.hashes, view.walks_per_item, view.seed)
        return rank_context_members(chunks, list_length, recommender.visible_mask)


def _rank_neighbours(
    recommender: Recommender, ranking: str, list_length: int, query_items: Int64Array
) -> RaggedArray:
    """Return the top visible neighbours of the consecutive `query_items`, under `ranking`."""
    rows = recommender.graph.adjacency.slice_rows(query_items[0], query_items[-1] + 1)
    edges = RaggedArray(rows.offsets, item=rows["neighbour"], weight=rows["weight"])
    visible_mask = recommender.visible_mask
    if ranking == "weight":
        return truncate_rows(edges.filter_entries(visible_mask[edges["item"]]), list_length)
    candidates = score_baseline(ranking, edges, recommender.graph.popularity)
    return select_top_items(candidates, list_length, visible_mask)
