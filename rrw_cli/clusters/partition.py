"""Disjoint named clusters, and operations on arrays of cluster labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray, group_by_row
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array


@dataclass(frozen=True)
class Partition:
    """Disjoint clusters that cover all items.

    Attributes:
        labels: For each item, the index of its cluster in `names`.
        names: The cluster names, ascending.
    """

    labels: Int32Array
    names: StringArray

    @cached_property
    def members(self) -> RaggedArray:
        """A row of ascending `item` indices for each cluster."""
        offsets, items = group_by_row(self.labels, len(self.names))
        return RaggedArray(offsets, item=items)


def name_clusters(labels: Int32Array, ids: StringArray, hashes: Int64Array) -> Partition:
    """Name each cluster after its member of lowest hash, which few membership changes affect.

    Args:
        labels: The cluster of each item. The labels need not be consecutive.
        ids: The id of each item, ascending.
        hashes: The hash of each id.
    """
    representatives = find_representatives(labels, hashes)
    names = ids.take_rows(np.sort(representatives[representatives >= 0]))
    return Partition(compact_labels(representatives[labels]), names)


def compact_labels(labels: Int32Array | Int64Array) -> Int32Array:
    """Renumber `labels` consecutively from 0, preserving their order."""
    is_used = np.bincount(labels) > 0
    return (np.cumsum(is_used, dtype=np.int32) - 1)[labels]


def find_representatives(labels: Array, ranks: Int64Array) -> Int64Array:
    """Return for each label the index of its element of lowest rank, or -1 if it is unused.

    Args:
        labels: The label of each element.
        ranks: The rank of each element. Elements with the same label have distinct ranks.
    """
    min_ranks = np.full(labels.max(initial=-1) + 1, np.iinfo(np.int64).max)
    np.minimum.at(min_ranks, labels, ranks)
    indices = np.flatnonzero(ranks == min_ranks[labels])
    representatives = np.full(len(min_ranks), -1)
    representatives[labels[indices]] = indices
    return representatives


def mark_intra_cluster_edges(rows: RaggedArray, labels: Int32Array) -> BoolArray:
    """Mark the entries of `rows` whose `neighbour` has the same label as their row."""
    is_intra_cluster: BoolArray = (
        np.repeat(labels, rows.compute_sizes()) == labels[rows["neighbour"]]
    )
    return is_intra_cluster


def count_label_pairs(labels: Array, other_labels: Array) -> tuple[Array, Array, Array]:
    """Return the sparse contingency table of `labels` and `other_labels`.

    Returns:
        The first label, the second label and the count of each distinct pair, in ascending order.
    """
    codes, counts = np.unique(encode_pairs(labels, other_labels), return_counts=True)
    return codes >> 32, codes & 0xFFFFFFFF, counts


def count_intra_cluster_pairs(labels: Array) -> int:
    """Return the number of item pairs that have equal `labels`."""
    _, sizes = np.unique(labels, return_counts=True)
    return int((sizes * (sizes - 1) // 2).sum())


def count_common_pairs(labels: Array, other_labels: Array) -> int:
    """Return the number of item pairs that share a cluster in both `labels` and `other_labels`."""
    return count_intra_cluster_pairs(encode_pairs(labels, other_labels))
