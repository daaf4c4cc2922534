"""Matching clusters to previous clusters, to inherit their names and to classify changes."""

from itertools import count

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import concatenate_rows
from rrw_cli.arrays.strings import (
    StringArray,
    argsort_strings,
    decode_strings,
    encode_strings,
    hash_strings,
)
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.clusters.partition import Partition, count_label_pairs, find_representatives
lazy from rrw_cli.clusters.previous import AlignedPartition

CHANGE_NAMES = ("born", "split", "merged", "moved", "added", "removed")
BORN, SPLIT, MERGED, MOVED, ADDED, REMOVED = range(len(CHANGE_NAMES))
UNCHANGED = -1


class ClusterLineage:
    """The relation between current and previous clusters.

    The successor of a previous cluster is the current cluster with most of its members. A current
    cluster inherits its name from the previous cluster that contributes most members, among those
    whose successor it is.

    Args:
        current: The current clusters.
        previous: The previous clusters of the same items.
    """

    def __init__(self, current: Partition, previous: AlignedPartition) -> None:
        self.previous = previous
        self._labels = current.labels
        existed = previous.labels >= 0
        sources, targets, overlaps = count_label_pairs(
            previous.labels[existed], current.labels[existed]
        )
        cluster_count = len(current.names)
        self._successors = _find_max_overlap(sources, targets, overlaps, len(previous.names))
        self._main_sources = _find_max_overlap(targets, sources, overlaps, cluster_count)
        is_successor = self._successors[sources] == targets
        self._name_sources = _find_max_overlap(
            targets[is_successor], sources[is_successor], overlaps[is_successor], cluster_count
        )[:cluster_count]

    def inherit_names(self, ids: StringArray, hashes: Int64Array) -> Partition:
        """Return the current clusters under their inherited names.

        A cluster that inherits no name is named after its member of lowest hash whose id is not a
        previous name. If it has no such member, its name gets a numeric suffix.

        Args:
            ids: The id of each item.
            hashes: The hash of each id.
        """
        previous_names = self.previous.names
        name_hashes = hash_strings(previous_names)
        is_reserved = np.isin(hashes, name_hashes)
        ranks = np.argsort(np.argsort(hashes)) + is_reserved * len(hashes)
        representatives = find_representatives(self._labels, ranks)
        needs_name = self._name_sources < 0
        conflicts = np.flatnonzero(needs_name & is_reserved[representatives])
        conflicting_ids = ids.take_rows(representatives[conflicts])
        suffixed_names = _append_unique_suffixes(conflicting_ids, np.append(name_hashes, hashes))

        candidates = concatenate_rows([ids, previous_names, suffixed_names])
        name_indices = np.where(needs_name, representatives, len(ids) + self._name_sources)
        name_indices[conflicts] = len(ids) + len(previous_names) + np.arange(len(conflicts))
        names = candidates.take_rows(name_indices)
        order = argsort_strings(names)
        return Partition(np.argsort(order).astype(np.int32)[self._labels], names.take_rows(order))

    def classify_changes(self) -> Int64Array:
        """Return each current item's change, as an index into `CHANGE_NAMES` or `UNCHANGED`."""
        labels = self._labels
        previous_labels = self.previous.labels
        is_new = previous_labels < 0
        has_new_name = self._name_sources[labels] < 0
        is_mostly_new = (2 * np.bincount(labels, is_new) > np.bincount(labels))[labels]
        is_from_main_source = self._main_sources[labels] == previous_labels
        conditions = {  # The first true condition applies.
            BORN: is_new & has_new_name & is_mostly_new,
            ADDED: is_new,
            UNCHANGED: self._name_sources[labels] == previous_labels,
            MERGED: self._successors[previous_labels] == labels,
            SPLIT: has_new_name & ~is_mostly_new & is_from_main_source,
        }
        return np.select(list(conditions.values()), list(conditions), MOVED)


def _find_max_overlap(keys: Array, values: Array, overlaps: Array, key_count: int) -> Int64Array:
    """Return for each key the value of maximum overlap, the lowest on a tie, or -1 if it has none.

    The result has an extra last element of -1, so that the key -1 maps to -1.
    """
    best_values = np.full(key_count + 1, -1)
    indices = find_representatives(keys, encode_pairs(-overlaps, values))
    indices = indices[indices >= 0]
    best_values[keys[indices]] = values[indices]
    return best_values


def _append_unique_suffixes(names: StringArray, reserved_hashes: Int64Array) -> StringArray:
    """Append to each name the first of `~2`, `~3`, ... that gives a hash that is not reserved."""
    reserved = set(reserved_hashes.tolist()) if len(names) else set()

    def append_suffix(name: str) -> str:
        candidates = (f"{name}~{number}" for number in count(2))
        return next(text for text in candidates if _hash_string(text) not in reserved)

    return encode_strings(map(append_suffix, decode_strings(names)))


def _hash_string(text: str) -> int:
    return int(hash_strings(encode_strings([text]))[0])
