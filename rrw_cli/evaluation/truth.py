"""Agreement of each clustering method, and each level of its hierarchy, with reference labels."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.clusters.flow import FlowHierarchy
from rrw_cli.clusters.hierarchy import MergeTree, cut_tree, summarize_levels
from rrw_cli.clusters.merging import MAX_COMPLETE_LINKAGE_ITEMS
from rrw_cli.clusters.methods import compute_hierarchy, compute_partition, get_level_sign
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.partition import count_label_pairs
from rrw_cli.output.columns import Cell, Column, transpose_rows
from rrw_cli.views.memory import GraphView
from rrw_cli.walks.levels import Measure

_COLUMNS = ("method", "cut", "level", "clusters", "ari", "nmi")
_SWEEP_LENGTH = 40
"""The number of cuts, on a logarithmic scale of counts, for hierarchies with a level per merge."""


class _Clustering(NamedTuple):
    """The `labels` of all items under a `method`, with the kind of `cut` and its `level`."""

    method: str
    cut: str
    level: float | None
    labels: Array


def compare_with_truth(
    graph_view: GraphView, true_labels: Int64Array, measure: Measure
) -> dict[str, Column]:
    """Return one row for each method, followed by one for each cut of each hierarchy.

    Args:
        graph_view: The items to cluster.
        true_labels: The reference label of each item, or -1 for an item that is not scored.
        measure: The formula that gives a step its level.
    """
    is_labelled = true_labels >= 0
    reference_labels = true_labels[is_labelled]
    true_count = len(np.unique(reference_labels))
    rows: list[list[Cell]] = []
    with progress.track_stage("comparing with the labels"):
        for method, cut, level, labels in _generate_clusterings(graph_view, true_count, measure):
            scores = compute_agreement_scores(reference_labels, labels[is_labelled])
            cluster_count = int(np.count_nonzero(np.bincount(labels)))
            rows.append([method, cut, level, cluster_count, *(round(x, 4) + 0.0 for x in scores)])
    rows.sort(key=lambda row: row[1] == "sweep")
    return transpose_rows(_COLUMNS, rows)


def compute_agreement_scores(labels: Array, other_labels: Array) -> tuple[float, float]:
    """Return the adjusted Rand index, and the mutual information over the mean of the entropies."""
    _, _, joint_sizes = count_label_pairs(labels, other_labels)
    size_arrays = joint_sizes, np.bincount(labels), np.bincount(other_labels)
    joint_pairs, pairs, other_pairs = (int((sizes * (sizes - 1)).sum()) for sizes in size_arrays)
    if joint_pairs == pairs == other_pairs:
        return 1.0, 1.0
    all_pairs = len(labels) * (len(labels) - 1)
    expected_pairs = pairs * other_pairs / all_pairs
    rand_index = (joint_pairs - expected_pairs) / ((pairs + other_pairs) / 2 - expected_pairs)
    joint_entropy, entropy, other_entropy = map(_compute_entropy, size_arrays)
    return rand_index, 2 - 2 * joint_entropy / (entropy + other_entropy)


def _compute_entropy(sizes: Array) -> float:
    distinct_sizes, counts = np.unique(sizes[sizes > 0], return_counts=True)
    shares = distinct_sizes / sizes.sum()
    return -math.fsum(counts * shares * np.log(shares))


def _generate_clusterings(
    graph_view: GraphView, true_count: int, measure: Measure
) -> Iterator[_Clustering]:
    hierarchy = FlowHierarchy(graph_view.graph, measure)
    yield _Clustering("flow", "default", None, hierarchy.compute_labels("auto"))
    yield _Clustering("flow", "true count", None, hierarchy.compute_labels(true_count))
    sweep_counts = _list_sweep_counts(len(graph_view), true_count)
    for count in sweep_counts:
        yield _Clustering("flow", "sweep", None, hierarchy.compute_labels(count))
    groups = compute_partition(graph_view, ClusteringOptions("groups", measure))
    yield _Clustering("groups", "default", None, groups.labels)
    for options in _list_hierarchies(len(graph_view), measure):
        tree = compute_hierarchy(graph_view, options)
        sign = get_level_sign(graph_view, options)
        cuts = _select_cuts(tree, true_count, sweep_counts if options.uses_edge_weights else None)
        for cut, level, count in cuts:
            yield _Clustering(options.method, cut, level * sign, cut_tree(tree, count))


def _list_hierarchies(item_count: int, measure: Measure) -> list[ClusteringOptions]:
    hierarchies = [ClusteringOptions("component", measure), ClusteringOptions("single")]
    if item_count > MAX_COMPLETE_LINKAGE_ITEMS:
        progress.log_info(f"Complete linkage takes at most {MAX_COMPLETE_LINKAGE_ITEMS:,} items.")
        return hierarchies
    return [*hierarchies, ClusteringOptions("complete")]


def _list_sweep_counts(item_count: int, true_count: int) -> list[int]:
    """Return ascending cluster counts from 1 to `item_count`, which include `true_count`."""
    counts = {round(item_count ** (step / _SWEEP_LENGTH)) for step in range(_SWEEP_LENGTH + 1)}
    return sorted(counts | {true_count})


def _select_cuts(
    tree: MergeTree, true_count: int, sweep_counts: list[int] | None
) -> Iterator[tuple[str, float, int]]:
    """Yield the kind, level and cluster count of each cut, by ascending count.

    Args:
        tree: The hierarchy. It is cut only between levels, so that `level` reproduces each cut.
        true_count: The first cut is the one closest to this many clusters.
        sweep_counts: The other cuts are the closest to these, or with None are all levels.
    """
    summary = summarize_levels(tree)
    levels = summary.levels[::-1]
    counts = summary.cluster_counts[::-1]
    if not len(counts):
        return
    true_index, *indices = (
        int(np.abs(counts - count).argmin()) for count in (true_count, *(sweep_counts or ()))
    )
    yield "true count", float(levels[true_index]), int(counts[true_index])
    for index in sorted(set(indices)) or range(len(counts)):
        yield "sweep", float(levels[index]), int(counts[index])
