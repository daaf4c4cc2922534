"""A hierarchy of clusters as a sequence of merges, and its statistics by level."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array


class MergeTree(NamedTuple):
    """Merges in order. As in SciPy, leaves are item indices and merge `m` is node `item_count + m`.

    Attributes:
        left: The lower child node of each merge.
        right: The higher child node of each merge.
        sizes: The number of items under each merge.
        levels: The level of each merge.
        labels: For each item, the representative item of its cluster after the last merge.
    """

    left: Int32Array
    right: Int32Array
    sizes: Int32Array
    levels: Float64Array
    labels: Int32Array


class LevelSummary(NamedTuple):
    """Statistics of the clusters at each level that has a merge.

    Attributes:
        levels: The levels, descending.
        cluster_counts: The number of clusters, singletons included.
        largest_sizes: The size of the largest cluster.
        singleton_counts: The number of clusters with one item.
    """

    levels: Float64Array
    cluster_counts: Int64Array
    largest_sizes: Int32Array
    singleton_counts: Int64Array


def summarize_levels(tree: MergeTree) -> LevelSummary:
    """Return the statistics of `tree`, whose levels must be descending."""
    item_count = len(tree.labels)
    is_last_of_level = mark_group_starts(tree.levels[::-1])[::-1]
    last_merges = np.flatnonzero(is_last_of_level)
    leaf_counts = (tree.left < item_count).astype(np.int64) + (tree.right < item_count)
    return LevelSummary(
        levels=tree.levels[last_merges],
        cluster_counts=item_count - 1 - last_merges,
        largest_sizes=np.maximum.accumulate(tree.sizes)[last_merges],
        singleton_counts=item_count - np.cumsum(leaf_counts)[last_merges],
    )


def cut_tree(tree: MergeTree, cluster_count: int) -> Int64Array:
    """Return each item's highest node after the merges that leave `cluster_count` clusters."""
    item_count = len(tree.labels)
    merge_count = item_count - cluster_count
    ancestors = np.arange(item_count + merge_count)
    for children in tree.left, tree.right:
        ancestors[children[:merge_count]] = item_count + np.arange(merge_count)
    while not np.array_equal(higher_ancestors := ancestors[ancestors], ancestors):
        ancestors = higher_ancestors
    return ancestors[:item_count]


def join_tree_roots(tree: MergeTree) -> MergeTree:
    """Return `tree` with merges appended that join its roots one by one, at a level of NaN."""
    node_sizes = np.concatenate((np.ones_like(tree.labels), tree.sizes))
    is_root = np.ones(len(node_sizes), np.bool_)
    is_root[tree.left] = False
    is_root[tree.right] = False
    roots = np.flatnonzero(is_root)
    later_roots = roots[1:]
    # Each later root merges with the node that contains all the roots before it.
    new_nodes = len(node_sizes) + np.arange(len(later_roots))
    prefix_nodes = np.append(roots[:1], new_nodes)[: len(later_roots)]
    return MergeTree(
        left=np.append(tree.left, np.minimum(prefix_nodes, later_roots)),
        right=np.append(tree.right, np.maximum(prefix_nodes, later_roots)),
        sizes=np.append(tree.sizes, np.cumsum(node_sizes[roots])[1:]),
        levels=np.append(tree.levels, np.full(len(later_roots), np.nan)),
        labels=np.zeros_like(tree.labels),
    )
