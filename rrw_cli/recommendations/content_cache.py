"""The feature table of all annotated ids as a cache file, which a query reads in part.

The file depends on the keywords, the titles and the merged and removed ids. Popularity is read at
query time, so an update that only adds baskets leaves the file valid. A new generation renumbers
the items, so its first query copies the inherited file with new stored indices.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from rrw_cli import progress
from rrw_cli.arrays.primitives import factorize_integers, find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.strings import argsort_strings
from rrw_cli.arrays.types import Array, Float64Array, Int64Array
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.recommendations.content_features import (
    FeatureTable,
    build_feature_table,
    truncate_postings,
)
from rrw_cli.store.cache_files import CacheMissError, CacheReader, get_cache_path, write_cache_file
from rrw_cli.store.generations import FEATURE_CACHE_PREFIX
from rrw_cli.store.schema import ANNOTATIONS, ITEM_HASHES, ITEMS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import find_allocated_indices, read_annotations
from rrw_cli.views.new_items import CONTENT_COLUMNS, list_retired_ids, select_content_hashes

_KIND = "features"
_VERSION = 1
"""Raise it when the arrays change, or the result of `build_feature_table`."""
_MIN_SCAN_FRACTION = 1 / 16
"""For more than this fraction of the items, reading all is faster than reading each."""


class FeatureSubset(NamedTuple):
    """Some query items, and the items that their features match.

    Attributes:
        table: The features. Only the rows of the query items have entries.
        stored_indices: The stored index of each item of `table`, or -1 for a new item.
        popularity: The popularity of each item of `table`.
    """

    table: FeatureTable
    stored_indices: Int64Array
    popularity: Float64Array


class _MemoryReader(NamedTuple):
    """The interface of a `CacheReader` on arrays that were just computed."""

    arrays: Mapping[str, Array]

    def read_array(self, name: str) -> Array:
        return self.arrays[name]

    def gather_values(self, name: str, indices: Array) -> Array:
        values: Array = self.arrays[name][indices]
        return values


type _Reader = CacheReader | _MemoryReader


class FeatureCache:
    """The features of the open `snapshot`. A missing or damaged file is computed and written."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._computed: _MemoryReader | None = None

    def prepare_file(self) -> None:
        """Write the file unless it exists."""
        self._run_reader(lambda _: None)

    def read_table(self) -> FeatureTable:
        """Return the features of all items."""
        return self._run_reader(_read_table)

    def read_subset(self, hashes: Int64Array) -> FeatureSubset:
        """Return what queries need whose items have these id `hashes`."""
        return self._run_reader(lambda reader: _read_subset(reader, self._snapshot, hashes))

    def _run_reader[T](self, read: Callable[[_Reader], T]) -> T:
        if self._computed is None:
            path = _get_path(self._snapshot)
            with suppress(CacheMissError):
                return read(CacheReader(path))
            with progress.track_stage("indexing annotations"):
                self._computed = _MemoryReader(_compute_arrays(self._snapshot))
                _replace_file(path, self._computed.arrays)
        return read(self._computed)


def _get_path(snapshot: Snapshot) -> Path:
    """Return the file's path. Runs are immutable, so their descriptors identify the content."""
    runs = [snapshot.runs.get(ANNOTATIONS[column].name) for column in CONTENT_COLUMNS]
    sorted_count = snapshot.metadata.counts.sorted_item_count
    key = (_VERSION, runs, list_retired_ids(snapshot), sorted_count)
    return get_cache_path(snapshot, _KIND, key)


def _replace_file(path: Path, arrays: Mapping[str, Array]) -> None:
    """Write `arrays` to `path`, and delete the files of other keys."""
    with suppress(OSError):
        for old_path in path.parent.glob(f"{FEATURE_CACHE_PREFIX}*"):
            if not old_path.name.startswith(path.name):
                old_path.unlink(missing_ok=True)
    write_cache_file(path, arrays)


def _compute_arrays(snapshot: Snapshot) -> dict[str, Array]:
    """Return the content of the file.

    `stored_indices` is -1 from `sorted_item_count` on, because an undo may free those indices.
    """
    sorted_hashes = select_content_hashes(snapshot, snapshot.read_keys(ANNOTATIONS["item"]))
    digest = _compute_digest(snapshot, sorted_hashes)
    arrays = _read_inherited_arrays(snapshot, digest) or _build_arrays(snapshot, sorted_hashes)
    stored_indices = np.empty(len(sorted_hashes), np.int32)
    stored_indices[arrays["hash_order"]] = find_allocated_indices(snapshot, sorted_hashes)
    stored_indices[stored_indices >= snapshot.metadata.counts.sorted_item_count] = -1
    return arrays | {"digest": digest, "stored_indices": stored_indices}


def _compute_digest(snapshot: Snapshot, sorted_hashes: Int64Array) -> Array:
    """Return a hash of the content of the ids with `sorted_hashes`, in any generation."""
    hasher = xxhash.xxh3_128(sorted_hashes.data, seed=_VERSION)
    for column in CONTENT_COLUMNS:
        strings = read_annotations(snapshot, column, sorted_hashes)
        hasher.update(strings.offsets.data)
        hasher.update(strings["byte"].data)
    return np.frombuffer(hasher.digest(), np.uint8)


def _read_inherited_arrays(snapshot: Snapshot, digest: Array) -> dict[str, Array] | None:
    """Return the arrays of an intact file whose content has this `digest`, if there is one."""
    for path in snapshot.generation_directory.glob(f"{FEATURE_CACHE_PREFIX}*"):
        with suppress(CacheMissError):
            reader = CacheReader(path)
            if "digest" in reader.names and np.array_equal(reader.read_array("digest"), digest):
                return {name: reader.read_array(name) for name in reader.names}
    return None


def _build_arrays(snapshot: Snapshot, sorted_hashes: Int64Array) -> dict[str, Array]:
    """Return the feature table of the ids with `sorted_hashes`, and its index by hash."""
    order = argsort_strings(read_annotations(snapshot, "item", sorted_hashes))
    hashes = sorted_hashes[order]
    table = build_feature_table(
        hashes, *(read_annotations(snapshot, column, hashes) for column in CONTENT_COLUMNS)
    )
    hash_order = np.empty(len(order), np.int32)
    hash_order[order] = np.arange(len(order))
    return {
        "hashes": hashes,
        "sorted_hashes": sorted_hashes,
        "hash_order": hash_order,
        "norms": table.norms,
        "weights": table.weights,
        "feature_offsets": table.features.offsets,
        "feature": table.features["feature"],
        "item_offsets": table.postings.offsets,
        "item": table.postings["item"],
    }


def _read_table(reader: _Reader) -> FeatureTable:
    read = reader.read_array
    features = RaggedArray(read("feature_offsets"), feature=read("feature"))
    postings = RaggedArray(read("item_offsets"), item=read("item"))
    return FeatureTable(read("hashes"), read("norms"), features, read("weights"), postings)


def _read_subset(reader: _Reader, snapshot: Snapshot, hashes: Int64Array) -> FeatureSubset:
    """Return the subset for `hashes`, with items and features renumbered in their old order."""
    sorted_hashes = reader.read_array("sorted_hashes")
    ranks = find_sorted_indices(sorted_hashes, np.unique(hashes))
    query_items = np.sort(reader.gather_values("hash_order", ranks[ranks >= 0]))
    vectors = _read_rows(reader, "feature", query_items)
    features, vectors.columns["feature"] = np.unique(vectors["feature"], return_inverse=True)
    postings = _read_rows(reader, "item", features)
    items, indices = factorize_integers(
        np.append(query_items, postings["item"]), len(sorted_hashes)
    )
    query_indices, postings.columns["item"] = np.split(indices, [len(query_items)])
    stored_indices, popularity = _read_popularity(reader, snapshot, items)

    postings = truncate_postings(postings, popularity)
    kept, indices = factorize_integers(np.append(query_indices, postings["item"]), len(items))
    query_indices, postings.columns["item"] = np.split(indices, [len(query_items)])
    table = FeatureTable(
        hashes=reader.gather_values("hashes", items[kept]),
        norms=reader.gather_values("norms", items[kept]),
        features=scatter_rows(vectors, query_indices, len(kept)),
        weights=reader.gather_values("weights", features),
        postings=postings,
    )
    return FeatureSubset(table, stored_indices[kept], popularity[kept])


def _read_rows(reader: _Reader, column: str, rows: Array) -> RaggedArray:
    """Return the `rows` of the ragged array whose only column is `column`."""
    starts, stops = np.split(
        reader.gather_values(f"{column}_offsets", np.append(rows, rows + 1)), 2
    )
    values = reader.gather_values(column, expand_ranges(starts, stops - starts))
    return RaggedArray(compute_offsets(stops - starts), **{column: values})


def _read_popularity(
    reader: _Reader, snapshot: Snapshot, items: Int64Array
) -> tuple[Int64Array, Float64Array]:
    """Return the stored index and the popularity of the file's `items`: -1 and 0 for new ones."""
    stored_indices = _find_stored_indices(reader, snapshot, items)
    allocated = np.flatnonzero(stored_indices >= 0)
    keys = stored_indices[allocated]
    allocated_count = snapshot.metadata.counts.allocated_item_count
    is_scan = len(keys) > _MIN_SCAN_FRACTION * allocated_count
    rows = snapshot.read_rows(ITEMS, np.arange(allocated_count) if is_scan else keys)
    selection = keys if is_scan else slice(None)
    exists = rows["reference_count"][selection] > 0
    popularity = np.zeros(len(items))
    popularity[allocated] = rows["popularity"][selection] * exists
    stored_indices[allocated[~exists]] = -1
    return stored_indices, popularity


def _find_stored_indices(reader: _Reader, snapshot: Snapshot, items: Int64Array) -> Int64Array:
    """Return the allocated index of each of the file's `items`, or -1."""
    stored_indices = reader.gather_values("stored_indices", items).astype(np.int64)
    counts = snapshot.metadata.counts
    appended = np.arange(counts.sorted_item_count, counts.allocated_item_count)
    unresolved = np.flatnonzero(stored_indices < 0)
    if len(appended) and len(unresolved):
        appended_hashes = snapshot.read_rows(ITEM_HASHES, appended)["hash"]
        order = np.argsort(appended_hashes)
        hashes = reader.gather_values("hashes", items[unresolved])
        ranks = find_sorted_indices(appended_hashes[order], hashes)
        stored_indices[unresolved] = np.append(appended[order], -1)[ranks]
    return stored_indices
