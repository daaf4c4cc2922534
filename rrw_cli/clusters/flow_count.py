"""Choosing how many merges of a flow linkage to undo, from the gaps between their levels.

The constants were chosen on the point sets of `benchmarks/point_sets.py` and on LFR graphs.
"""

import numpy as np

from rrw_cli.arrays.types import Array, Float64Array, Int64Array
from rrw_cli.clusters.hierarchy import MergeTree

_BACKGROUND_FLOW = 0.001
"""The flow, as a fraction of an average item's, that is added to that of every merge.

Without it, the chance difference between two very weak links would count as a large gap.
"""
_MIN_MEAN_SIZE = 3
_MIN_GAP = 2.0
"""The logarithmic gap at which a split is as likely to be real as to be chance."""
_LOWER_SIDE_WEIGHT = 0.625
_RELIABLE_SIZE = 100
_SIZE_PENALTY = 1.5
"""The gap that a split needs rises by this times the log of `_RELIABLE_SIZE` over its size."""


def count_bottlenecks(tree: MergeTree, component_sizes: Int64Array) -> int:
    """Return the number of last merges that together have the most evidence of a bottleneck.

    A merge is a bottleneck if its level is far below those at which its two sides were formed.
    This suits distances and similarities, whose clusters may differ widely in separation.

    Args:
        tree: The flow linkage.
        component_sizes: The sizes of the components that count as clusters.
    """
    split_count = _get_max_split_count(tree, component_sizes)
    if split_count < 1:
        return 0
    item_count = len(tree.labels)
    left_sizes, right_sizes = _get_side_sizes(tree)
    levels = _approximate_log(
        tree.levels + _BACKGROUND_FLOW * item_count / left_sizes / right_sizes
    )
    merges = len(levels) - 1 - np.arange(split_count)
    sides = np.stack((tree.left[merges], tree.right[merges])) - item_count
    side_gaps = levels[np.where(sides < 0, merges, sides)] - levels[merges]  # A leaf has no gap.
    lower_gaps, higher_gaps = np.sort(side_gaps, axis=0)
    gaps = _LOWER_SIDE_WEIGHT * lower_gaps + (1 - _LOWER_SIDE_WEIGHT) * higher_gaps
    sizes = np.minimum(np.minimum(left_sizes[merges], right_sizes[merges]), _RELIABLE_SIZE)
    evidence = gaps - _MIN_GAP - _SIZE_PENALTY * _approximate_log(_RELIABLE_SIZE / sizes)
    totals = np.cumsum(np.append(0, evidence))
    if len(component_sizes) == 1:
        totals[0] = -np.inf
    return int(np.argmax(totals))


def find_largest_gap(tree: MergeTree, component_sizes: Int64Array) -> int:
    """Return the number of merges after the largest gap between successive logarithmic levels.

    This suits counts, whose clusters all touch each other. A few weakly attached items often have
    the largest gap, so each is scaled by the fraction of item pairs that its cut separates.

    Args:
        tree: The flow linkage.
        component_sizes: The ascending sizes of the components that count as clusters.
    """
    split_count = _get_max_split_count(tree, component_sizes)
    if split_count < 1:
        return 0
    size_products = np.multiply(*_get_side_sizes(tree))[::-1][: split_count + 1]
    background = _BACKGROUND_FLOW * len(tree.labels)
    levels = tree.levels[::-1][: split_count + 1] + background / size_products
    levels = _approximate_log(np.append(background / component_sizes[:2].prod(), levels))
    counts = len(component_sizes) + np.arange(split_count + 1)
    # Even without clusters, levels rise with the count.
    gaps = np.diff(levels) - _approximate_log((counts + 1) / counts)
    initial_count = (component_sizes.sum() ** 2 - np.square(component_sizes).sum()) // 2
    separated_counts = np.cumsum(np.append(initial_count, size_products[:-1]))
    return int(np.argmax(gaps * separated_counts))


def _get_max_split_count(tree: MergeTree, component_sizes: Int64Array) -> int:
    max_cluster_count = int(component_sizes.sum()) // _MIN_MEAN_SIZE
    return min(max_cluster_count - len(component_sizes), len(tree.levels) - 1)


def _get_side_sizes(tree: MergeTree) -> tuple[Int64Array, Int64Array]:
    node_sizes: Int64Array = np.append(np.ones(len(tree.labels), np.int64), tree.sizes)
    return node_sizes[tree.left], node_sizes[tree.right]


def _approximate_log(values: Array) -> Float64Array:
    """Return the natural logarithm by square roots, which are the same on every processor."""
    root_count = 12
    for _ in range(root_count):
        values = np.sqrt(values)
    logarithms: Float64Array = (values - 1) * (1 << root_count)
    return logarithms
