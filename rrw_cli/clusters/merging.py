"""Merging clusters along pairs with union-find: components, single and complete linkage."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.types import BoolArray, Int32Array
from rrw_cli.clusters.hierarchy import MergeTree
from rrw_cli.clusters.pairs import Pairs
from rrw_cli.jit.decorators import inline_function, kernel, prefetch

MAX_COMPLETE_LINKAGE_ITEMS = 10_000
"""Complete linkage needs 4 bytes for each ordered pair of items."""


class _DisjointSets(NamedTuple):
    """A union-find forest: each item's parent, each root's set size, and the size limit."""

    parents: Int32Array
    sizes: Int32Array
    max_size: int


def build_merge_tree(pairs: Pairs, item_count: int, max_size: int | None = None) -> MergeTree:
    """Merge the clusters of each pair in turn, starting from singletons.

    Args:
        pairs: The pairs, in merge order.
        item_count: The exclusive upper bound of the item indices.
        max_size: A merge that would give a larger cluster is skipped.
    """
    sets = _create_singletons(item_count, max_size)
    left, right, sizes = np.empty((3, item_count), np.int32)
    levels = np.empty(item_count)
    tree = MergeTree(left, right, sizes, levels, labels=sets.parents)
    count = _merge_pairs(pairs, sets, np.arange(item_count, dtype=np.int32), tree)
    return MergeTree(left[:count], right[:count], sizes[:count], levels[:count], tree.labels)


def select_complete_linkage_edges(
    edges: Pairs, item_count: int, max_size: int | None = None
) -> Pairs:
    """Return the edges at which complete linkage merges.

    Two clusters merge at the last edge between them, and never if an edge is missing.

    Args:
        edges: Distinct edges, by descending level.
        item_count: The exclusive upper bound of the item indices.
        max_size: A merge that would give a larger cluster is skipped.
    """
    edge_counts = np.zeros((item_count, item_count), np.int32)
    is_merge = np.zeros(len(edges.a), np.bool_)
    _mark_complete_merges(edges, _create_singletons(item_count, max_size), edge_counts, is_merge)
    return edges.take_pairs(is_merge)


def _create_singletons(item_count: int, max_size: int | None) -> _DisjointSets:
    return _DisjointSets(
        parents=np.arange(item_count, dtype=np.int32),
        sizes=np.ones(item_count, np.int32),
        max_size=min(max_size or item_count, item_count),
    )


@inline_function
def _find_root(parents: Int32Array, item: int) -> int:
    """Return the root of `item`, with path halving."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _merge_pairs(pairs: Pairs, sets: _DisjointSets, nodes: Int32Array, output: MergeTree) -> int:
    """Unite the sets of each pair, and return the number of merges.

    Args:
        pairs: The pairs, in merge order.
        sets: Singletons on entry. On return, each item's parent is its root.
        nodes: The tree node of each root; initially the item's index.
        output: Receives the children, size and level of each merge.
    """
    parents, sizes, max_size = sets
    last_pair = len(pairs.a) - 1
    merge_count = 0
    for pair in range(len(pairs.a)):
        prefetch(parents, pairs.a[min(pair + 16, last_pair)])
        prefetch(parents, pairs.b[min(pair + 16, last_pair)])
        root = _find_root(parents, pairs.a[pair])
        other_root = _find_root(parents, pairs.b[pair])
        if root == other_root or sizes[root] + sizes[other_root] > max_size:
            continue
        if sizes[root] < sizes[other_root]:
            root, other_root = other_root, root
        parents[other_root] = root
        sizes[root] += sizes[other_root]
        output.left[merge_count] = min(nodes[root], nodes[other_root])
        output.right[merge_count] = max(nodes[root], nodes[other_root])
        output.sizes[merge_count] = sizes[root]
        output.levels[merge_count] = pairs.levels[pair]
        nodes[root] = len(parents) + merge_count
        merge_count += 1
    for item in range(len(parents)):
        parents[item] = _find_root(parents, parents[item])
    return merge_count


@kernel
def _mark_complete_merges(
    edges: Pairs, sets: _DisjointSets, edge_counts: Int32Array, is_merge: BoolArray
) -> None:
    """Unite two sets at the edge that connects their last unconnected pair of items.

    Args:
        edges: Distinct edges, by descending level.
        sets: Singletons on entry.
        edge_counts: Zeros of shape (item_count, item_count). The number of edges so far between
            roots `r` and `s` is the sum of the elements `[r, s]` and `[s, r]`.
        is_merge: Set to True for each edge that unites two sets.
    """
    parents, sizes, max_size = sets
    for edge in range(len(edges.a)):
        root = _find_root(parents, edges.a[edge])
        other_root = _find_root(parents, edges.b[edge])
        edge_counts[root, other_root] += 1
        edge_count = edge_counts[root, other_root] + edge_counts[other_root, root]
        is_complete = edge_count == sizes[root] * sizes[other_root]
        if is_complete and sizes[root] + sizes[other_root] <= max_size:
            is_merge[edge] = True
            parents[other_root] = root
            sizes[root] += sizes[other_root]
            for item in range(len(parents)):
                transferred_count = edge_counts[other_root, item] + edge_counts[item, other_root]
                edge_counts[root, item] += transferred_count
