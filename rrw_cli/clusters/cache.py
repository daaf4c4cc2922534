"""Partitions stored beside a commit, so that only the first query after a change computes them.

Items are stored indices, which are stable within a generation. Nothing else is stored, and a new
generation deletes the files.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array
from rrw_cli.clusters.options import DEFAULT_MAX_SIZE, ClusteringOptions
from rrw_cli.store.cache_files import CacheMissError, CacheReader, get_cache_path, write_cache_file
from rrw_cli.store.generations import CACHE_PREFIX
from rrw_cli.store.snapshot import Snapshot

MAX_FILE_COUNT = 8
_KIND = "partition"
_PREFIX = f"{CACHE_PREFIX}{_KIND}-"
_VERSION = 1
"""Raise it when the layout changes, or the result of any clustering method."""


class StoredClusters(NamedTuple):
    """Clusters in terms of stored item indices.

    Attributes:
        members: A row of `item` for each cluster, in the order of the ids.
        representatives: The item whose id names each cluster.
    """

    members: RaggedArray
    representatives: Array


def read_cached_clusters(snapshot: Snapshot, options: ClusteringOptions) -> StoredClusters | None:
    """Return all clusters of `snapshot` under `options` by name, or None without an intact file."""
    with suppress(CacheMissError):
        read = CacheReader(_get_cache_path(snapshot, options)).read_array
        members = RaggedArray(read("offsets").astype(np.int64), item=read("items"))
        return StoredClusters(members, read("representatives"))
    return None


def write_cached_clusters(
    snapshot: Snapshot, options: ClusteringOptions, clusters: StoredClusters
) -> None:
    """Store the `clusters` of `snapshot` under `options`, unless the directory is not writable."""
    members, representatives = clusters
    arrays = {
        "offsets": members.offsets,
        "items": members["item"],
        "representatives": representatives,
    }
    path = _get_cache_path(snapshot, options)
    write_cache_file(path, {name: values.astype(np.int32) for name, values in arrays.items()})
    with suppress(OSError):
        _evict_files(snapshot)


def _get_cache_path(snapshot: Snapshot, options: ClusteringOptions) -> Path:
    """Return the file for this commit and `options`, with their defaults spelled out."""
    if options.method == "groups":
        options = replace(options, max_size=options.max_size or DEFAULT_MAX_SIZE)
    if options.method == "flow":
        options = replace(options, count=options.count or "auto")
    storage = snapshot.metadata.storage
    key = (_VERSION, storage.graph_stamp, storage.walks_stamp, options)
    return get_cache_path(snapshot, f"{_KIND}-{storage.commit_number}", key)


def _evict_files(snapshot: Snapshot) -> None:
    """Delete the files of earlier commits, and the oldest beyond `MAX_FILE_COUNT`."""
    paths = snapshot.generation_directory.glob(f"{_PREFIX}[0-9]*")
    newest_first = sorted(paths, key=lambda path: path.lstat().st_mtime_ns, reverse=True)
    for rank, path in enumerate(newest_first):
        commit_text = path.name.removeprefix(_PREFIX).partition("-")[0]
        is_outdated = commit_text.isdecimal() and (
            int(commit_text) < snapshot.metadata.storage.commit_number
        )
        if is_outdated or rank >= MAX_FILE_COUNT:
            path.unlink(missing_ok=True)
