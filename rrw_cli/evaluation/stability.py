"""Agreement of clusters between seeds, as a function of the number of walks per item."""

import math
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array
from rrw_cli.clusters.methods import compute_partition
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.partition import count_common_pairs, count_intra_cluster_pairs
from rrw_cli.errors import UsageError
from rrw_cli.evaluation.group_sampler import GroupSampler
from rrw_cli.evaluation.walk_sampler import WalkSampler
from rrw_cli.graph.adjacency import Graph
from rrw_cli.messages import Operation, Parameter
from rrw_cli.output.columns import Cell, Column, transpose_rows
from rrw_cli.walks.contexts import ContextIndex, truncate_contexts

_COLUMNS = ("walks", "agreement", "lowest", "highest", "enough")
_MAX_CONTEXT_SAMPLE_SIZE = 2000
"""Contexts are compared for at most this many items."""
_DEFAULT_WALK_BUDGET = 4_000_000
"""By default, one clustering uses at most about this many walks in total."""


@dataclass(frozen=True)
class StabilityOptions:
    """The parameters of the search for a sufficient number of walks.

    Attributes:
        min_agreement: The mean agreement to reach.
        seed_count: The number of seeds to compare.
        max_walks_per_item: The upper bound of the search, or None for the default.
    """

    min_agreement: float
    seed_count: int
    max_walks_per_item: int | None

    def __post_init__(self) -> None:
        if not 0 < self.min_agreement <= 1:
            raise UsageError(
                t"{Parameter('agreement')} must be above 0 and at most 1, not {self.min_agreement}"
            )
        if self.seed_count < 2:
            raise UsageError(t"{Parameter('seeds')} must be at least 2, not {self.seed_count}")
        if self.max_walks_per_item is not None and self.max_walks_per_item < 1:
            raise UsageError(
                t"{Parameter('max_walks')} must be at least 1, not {self.max_walks_per_item}"
            )


def measure_stability(
    ids: StringArray, graph: Graph, clustering_options: ClusteringOptions, options: StabilityOptions
) -> dict[str, Column]:
    """Search for the smallest sufficient number of walks, and return a row for each one tried.

    Args:
        ids: The id of each item.
        graph: The graph to walk.
        clustering_options: A clustering method that uses walks.
        options: The parameters of the search.
    """
    agreements_by_walk_count: dict[int, list[float]] = {}
    max_walk_count = options.max_walks_per_item or _compute_default_max_walks(len(ids))
    samplers = _create_samplers(ids, graph, clustering_options, options.seed_count)
    worker_count = min(parallel.get_thread_count(), options.seed_count)
    futures: dict[tuple[int, int], Future[Array]] = {}

    def submit_seeds(walk_count: int, seed_count: int) -> None:
        for seed, sampler in enumerate(samplers[:seed_count]):
            if (walk_count, seed) not in futures:
                futures[walk_count, seed] = pool.submit(sampler, walk_count)

    def is_sufficient(walk_count: int) -> bool:
        with progress.track_stage(f"comparing {options.seed_count} seeds at {walk_count} walks"):
            idle_count = (
                sum(key[0] == walk_count for key in futures) - len(samplers)
            ) % worker_count
            submit_seeds(walk_count, options.seed_count)
            if max(agreements_by_walk_count, default=0) < walk_count < max_walk_count:
                # Workers that would be idle start on the next count of the doubling phase.
                submit_seeds(min(2 * walk_count, max_walk_count), idle_count)
            clusterings = [
                futures.pop((walk_count, seed)).result() for seed in range(len(samplers))
            ]
            agreements_by_walk_count[walk_count] = [
                _compute_agreement(first, second, clustering_options)
                for first, second in combinations(clusterings, 2)
            ]
        return _compute_mean(agreements_by_walk_count[walk_count]) >= options.min_agreement

    with parallel.open_pool(worker_count) as pool:
        sufficient_count = _find_smallest_count(is_sufficient, max_walk_count)
    _log_outcome(sufficient_count, max_walk_count, options.min_agreement)
    rows: list[list[Cell]] = []
    for walk_count, agreements in sorted(agreements_by_walk_count.items()):
        statistics = (_compute_mean(agreements), min(agreements), max(agreements))
        rounded_statistics = [round(value, 4) for value in statistics]
        rows.append([walk_count, *rounded_statistics, walk_count == sufficient_count])
    return transpose_rows(_COLUMNS, rows)


def _create_samplers(
    ids: StringArray, graph: Graph, options: ClusteringOptions, seed_count: int
) -> list[Callable[[int], Array]]:
    """Return for each seed a function from a number of walks per item to a clustering."""
    if options.method == "groups":
        sampler = GroupSampler(graph, options)
        return [partial(sampler.compute_labels, seed) for seed in range(seed_count)]
    return [
        partial(_compute_clustering, WalkSampler(ids, graph, seed), options)
        for seed in range(seed_count)
    ]


def _compute_default_max_walks(item_count: int) -> int:
    walks_per_item = _DEFAULT_WALK_BUDGET // max(item_count, 1)
    return min(max(walks_per_item, 16), 256)


def _find_smallest_count(is_sufficient: Callable[[int], bool], max_count: int) -> int | None:
    """Double the count until it is sufficient, then bisect. Return None if `max_count` is not."""
    lower_bound = 1
    count = 1
    while not is_sufficient(count):
        if count == max_count:
            return None
        lower_bound = count + 1
        count = min(2 * count, max_count)
    return lower_bound + bisect_left(range(lower_bound, count), True, key=is_sufficient)


def _log_outcome(sufficient_count: int | None, max_walk_count: int, agreement: float) -> None:
    if sufficient_count:
        operation = Operation("walk", Parameter("walks", sufficient_count))
        progress.log_info(t"An agreement of {agreement:g} takes {operation}.")
    else:
        progress.log_info(
            f"Even {max_walk_count} walks per item do not reach an agreement of {agreement:g}."
        )


def _compute_clustering(sampler: WalkSampler, options: ClusteringOptions, walk_count: int) -> Array:
    """Return a partition's labels or, for contexts, the codes of sampled (item, member) pairs."""
    view = sampler.create_view(walk_count)
    if options.method != "context":
        return compute_partition(view, options).labels
    sample_items = np.argsort(view.hashes)[:_MAX_CONTEXT_SAMPLE_SIZE]
    index = ContextIndex(view.walks, len(view))
    contexts = index.compute_contexts(sample_items, options.measure, options.level or 0.0)
    contexts = truncate_contexts(contexts, options.max_size)
    return encode_pairs(contexts.compute_row_indices(), contexts["member"])


def _compute_agreement(first: Array, second: Array, options: ClusteringOptions) -> float:
    """Return the Dice coefficient of the pairs of two clusterings, or NaN if there are none."""
    if options.method == "context":
        common_count = len(np.intersect1d(first, second, assume_unique=True))
        total_count = len(first) + len(second)
    else:
        common_count = count_common_pairs(first, second)
        total_count = count_intra_cluster_pairs(first) + count_intra_cluster_pairs(second)
    return 2 * common_count / total_count if total_count else math.nan


def _compute_mean(values: list[float]) -> float:
    return math.fsum(values) / len(values)
