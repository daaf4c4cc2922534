"""The `groups` method: modularity maximisation on the score graph, under a size limit.

Modularity joins two sets when the score between them exceeds the resolution times the product of
their strengths. The resolution follows from the size limit and not from the size of the graph, so
a large graph gets groups as small as those of a small graph.
"""

import math
from dataclasses import replace

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.clusters.louvain import MoveParameters, move_nodes, run_louvain
from rrw_cli.clusters.louvain_graph import LouvainGraph, aggregate_nodes
from rrw_cli.clusters.partition import compact_labels, mark_intra_cluster_edges
from rrw_cli.clusters.reductions import compute_positive_median, sum_rows

_RESOLUTION_SCALE = 1.8
"""The resolution is that of plain modularity on this times `max_size^1.5` median items."""
_MAX_REFINEMENT_SWEEPS = 12
_MAX_REFINEMENT_ROUNDS = 12
_MIN_RELATIVE_GAIN = 0.05
"""The gain, as a fraction of its strength, that an item needs to leave its previous group."""
_HYSTERESIS = 2.0
"""Previous groups split at the resolution divided by this, and merge at the resolution times it."""


def compute_groups(score_graph: RaggedArray, max_size: int) -> Int32Array:
    """Return a group label for each row of `score_graph`, with at most `max_size` in a group."""
    return _compute_labels(*_prepare_louvain(score_graph, max_size))


def refine_previous_groups(
    score_graph: RaggedArray, max_size: int, previous_labels: Int64Array
) -> Int32Array:
    """Return group labels that differ from the previous groups only where the gain is large.

    New items start in the groups that `compute_groups` gives them. A partition equal to that of
    `compute_groups` is returned as it is, and any other is refined until it stops changing, so
    that a second call on the same data returns the same groups.

    Args:
        score_graph: The result of `build_score_graph`.
        max_size: The maximum number of items in a group.
        previous_labels: The previous group of each item, or -1 for a new item.
    """
    graph, parameters = _prepare_louvain(score_graph, max_size)
    baseline_labels = _compute_labels(graph, parameters)
    new_item_labels = previous_labels.max(initial=0) + 1 + baseline_labels
    labels = compact_labels(np.where(previous_labels < 0, new_item_labels, previous_labels))
    if _is_same_partition(labels, baseline_labels):
        return labels
    for _ in range(_MAX_REFINEMENT_ROUNDS):
        initial_labels = labels
        labels = _refine_groups(graph, initial_labels, parameters)
        if _is_same_partition(labels, initial_labels):
            break
    return labels


def _prepare_louvain(
    score_graph: RaggedArray, max_size: int
) -> tuple[LouvainGraph, MoveParameters]:
    """Return the graph and its resolution, which is plain modularity's if the graph is small."""
    strengths = sum_rows(score_graph, score_graph["score"])
    median_strength = compute_positive_median(strengths)
    reference_strength = _RESOLUTION_SCALE * max_size * math.sqrt(max_size) * median_strength
    total_strength = min(reference_strength, math.fsum(strengths))
    graph = LouvainGraph(score_graph, strengths, np.ones(len(score_graph), np.int64))
    return graph, MoveParameters(1 / (total_strength or 1), max_size)


def _compute_labels(graph: LouvainGraph, parameters: MoveParameters) -> Int32Array:
    """Run the Louvain method, then move single items and merge the singletons."""
    labels = run_louvain(graph, parameters)
    final_parameters = parameters._replace(merge_singletons=True)
    return move_nodes(graph, labels, final_parameters, _MAX_REFINEMENT_SWEEPS)


def _refine_groups(
    graph: LouvainGraph, labels: Int32Array, parameters: MoveParameters
) -> Int32Array:
    """Split groups, move items, merge groups and move items again, all with hysteresis."""
    split_parameters = parameters._replace(resolution=parameters.resolution / _HYSTERESIS)
    merge_parameters = parameters._replace(resolution=parameters.resolution * _HYSTERESIS)
    move_parameters = parameters._replace(min_relative_gain=_MIN_RELATIVE_GAIN)
    final_parameters = move_parameters._replace(merge_singletons=True)
    labels = _split_groups(graph, labels, split_parameters)
    labels = compact_labels(move_nodes(graph, labels, move_parameters, _MAX_REFINEMENT_SWEEPS))
    labels = run_louvain(aggregate_nodes(graph, labels), merge_parameters)[labels]
    return move_nodes(graph, labels, final_parameters, _MAX_REFINEMENT_SWEEPS)


def _split_groups(
    graph: LouvainGraph, labels: Int32Array, parameters: MoveParameters
) -> Int32Array:
    """Cluster each group on its internal edges. It stays whole if all its subgroups merge."""
    internal_edges = graph.edges.filter_entries(mark_intra_cluster_edges(graph.edges, labels))
    return run_louvain(replace(graph, edges=internal_edges), parameters)


def _is_same_partition(labels: Int32Array, other_labels: Int32Array) -> bool:
    """Return whether two labellings are equal up to renumbering."""
    pair_count = len(sort_unique_values(encode_pairs(labels, other_labels)))
    return pair_count == len(sort_unique_values(labels)) == len(sort_unique_values(other_labels))
