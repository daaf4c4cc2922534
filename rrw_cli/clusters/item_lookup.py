"""The clusters of a few items, from the cache or a local search, without loading the graph."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.clusters.cache import StoredClusters, read_cached_clusters
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.output.columns import Column, DictionaryColumn
from rrw_cli.store.schema import ITEM_HASHES
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import (
    find_items,
    has_annotations,
    read_annotations,
    read_item_ids,
    read_visiting_walks,
)
from rrw_cli.walks.levels import FORMULAS, compute_level

_MAX_SEARCH_SIZE = 500
"""Beyond this many items, a search yields to clustering all items, whose result is cached."""


def look_up_clusters(
    snapshot: Snapshot, item_ids: Sequence[str], options: ClusteringOptions
) -> tuple[dict[str, Column], list[str]] | None:
    """Return the `members` table of the clusters of `item_ids`, and the ids that name no item.

    Returns:
        None if the table requires clustering all items under `options`.
    """
    items, unknown_ids = find_items(snapshot, item_ids)
    if not len(items):
        return None
    clusters = read_cached_clusters(snapshot, options)
    if clusters is not None:
        clusters = _select_clusters(clusters, items)
    elif options.method == "component" and options.uses_stored_walks and not options.max_size:
        clusters = _search_components(snapshot, items, options)
    return None if clusters is None else (_build_columns(snapshot, clusters), unknown_ids)


def _select_clusters(clusters: StoredClusters, items: Int64Array) -> StoredClusters:
    """Return the clusters that contain `items`, in the order of their first item there."""
    members, representatives = clusters
    entries = np.flatnonzero(np.isin(members["item"], items))
    labels = np.searchsorted(members.offsets, entries, "right") - 1
    label_by_item = dict(zip(members["item"][entries].tolist(), labels.tolist(), strict=True))
    rows = np.array(list(dict.fromkeys(map(label_by_item.get, items.tolist()))))
    return StoredClusters(members.take_rows(rows), representatives[rows])


def _search_components(
    snapshot: Snapshot, items: Int64Array, options: ClusteringOptions
) -> StoredClusters | None:
    """Return the components of `items`, or None if they exceed `_MAX_SEARCH_SIZE` in total."""
    snapshot.require_walks()
    rows = []
    representatives = []
    visited: set[int] = set()
    for item in items.tolist():
        if item in visited:
            continue
        members = _search_component(snapshot, item, options, _MAX_SEARCH_SIZE - len(visited))
        if members is None:
            return None
        visited.update(members.tolist())
        ids = decode_strings(read_item_ids(snapshot, members))
        members = members[sorted(range(len(ids)), key=ids.__getitem__)]
        rows.append(RaggedArray(np.array([0, len(members)]), item=members))
        representatives.append(members[snapshot.read_rows(ITEM_HASHES, members)["hash"].argmin()])
    return StoredClusters(concatenate_rows(rows), np.array(representatives))


def _search_component(
    snapshot: Snapshot, item: int, options: ClusteringOptions, max_size: int
) -> Array | None:
    """Search breadth first through the walks that visit each member (Franke 2007, 4.3.3).

    Returns:
        The stored indices of the component of `item`, or None if it has more than `max_size`.
    """
    members = frontier = np.array([item])
    while len(frontier):
        if len(members) > max_size:
            return None
        _, walks = read_visiting_walks(snapshot, frontier)
        rows = walks.compute_row_indices()
        steps = np.arange(walks.entry_count) - walks.offsets[rows]
        entries = np.flatnonzero(steps)
        lengths = walks.compute_sizes()[rows[entries]] - 1
        levels = compute_level(steps[entries], lengths, FORMULAS[options.measure])
        entries = entries[levels >= (options.level or 0)]
        endpoints = walks["item"][np.stack((entries - 1, entries))]
        reached = sort_unique_values(endpoints[:, np.isin(endpoints, frontier).any(axis=0)].ravel())
        frontier = reached[~np.isin(reached, members)]
        members = np.append(members, frontier)
    return members


def _build_columns(snapshot: Snapshot, clusters: StoredClusters) -> dict[str, Column]:
    members, representatives = clusters
    items = members["item"]
    entries = np.arange(len(items))
    names = read_item_ids(snapshot, representatives)
    columns: dict[str, Column] = {
        "cluster": DictionaryColumn(names, members.compute_row_indices()),
        "item": DictionaryColumn(read_item_ids(snapshot, items), entries),
    }
    if has_annotations(snapshot, "title"):
        hashes = snapshot.read_rows(ITEM_HASHES, items)["hash"]
        columns["title"] = DictionaryColumn(read_annotations(snapshot, "title", hashes), entries)
    return columns
