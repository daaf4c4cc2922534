"""The table of context clusters, from the walks of a few items or from an index of all walks."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.strings import argsort_strings
from rrw_cli.arrays.types import Float64Array, Int32Array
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
from rrw_cli.views.stored import StoredGraphView
from rrw_cli.walks.contexts import ContextIndex, compute_context, truncate_contexts

# Up to the greater of these limits, reading each item's walks is faster than loading all walks.
_MAX_LOOKUP_COUNT = 20
_MAX_LOOKUP_FRACTION = 1 / 500


class ContextTable(NamedTuple):
    """Rows of `item`, `member`, `level` and, if the database has titles, the member's `title`.

    Attributes:
        column_names: The names of the columns of each chunk.
        generate_chunks: Yields the chunks on every call, also after the snapshot is closed.
        unknown_ids: The requested ids that name no item.
    """

    column_names: list[str]
    generate_chunks: Callable[[], Iterator[list[Column]]]
    unknown_ids: list[str]


def build_context_table(
    snapshot: Snapshot, item_ids: Sequence[str] | None, options: ClusteringOptions
) -> ContextTable:
    """Return the contexts of some or all items.

    Args:
        snapshot: A snapshot of a database with walks.
        item_ids: The items whose contexts are listed, or None for all items.
        options: The measure, the cutoff and the maximum number of members.
    """
    snapshot.require_walks()
    column_names = ["item", "member", "level"]
    if has_annotations(snapshot, "title"):
        column_names.append("title")
    item_count = snapshot.metadata.counts.item_count
    max_lookup_count = max(_MAX_LOOKUP_COUNT, _MAX_LOOKUP_FRACTION * item_count)
    if item_ids is None or len(item_ids) > max_lookup_count:
        return _stream_contexts(StoredGraphView(snapshot), item_ids, options, column_names)
    stored_indices, unknown_ids = find_items(snapshot, item_ids)
    chunks = [
        _read_context_columns(snapshot, stored_index, options)[: len(column_names)]
        for stored_index in stored_indices.tolist()
    ]
    return ContextTable(column_names, lambda: iter(chunks), unknown_ids)


def _stream_contexts(
    graph_view: StoredGraphView,
    item_ids: Sequence[str] | None,
    options: ClusteringOptions,
    column_names: list[str],
) -> ContextTable:
    """Load and index all walks now, and compute the contexts while the table is read."""
    items = np.arange(len(graph_view))
    unknown_ids: list[str] = []
    if item_ids is not None:
        items, unknown_ids = graph_view.find_items(item_ids)
    with progress.track_stage("indexing walks"):
        index = ContextIndex(graph_view.walks, len(graph_view))
    ids = graph_view.ids
    titles = graph_view.get_annotation("title")
    cutoff = options.level or 0.0

    def generate_chunks() -> Iterator[list[Column]]:
        with progress.track_stage("gathering contexts"):
            for chunk_items, contexts in index.iterate_chunks(items, options.measure, cutoff):
                contexts = truncate_contexts(contexts, options.max_size)
                columns: list[Column] = [
                    DictionaryColumn(ids, np.repeat(chunk_items, contexts.compute_sizes())),
                    DictionaryColumn(ids, contexts["member"]),
                    contexts["level"],
                    DictionaryColumn(titles, contexts["member"]),
                ]
                yield columns[: len(column_names)]

    return ContextTable(column_names, generate_chunks, unknown_ids)


def _read_context_columns(
    snapshot: Snapshot, stored_index: int, options: ClusteringOptions
) -> list[Column]:
    """Return the columns `item`, `member`, `level` and `title` of one item's context."""
    members, levels = _read_context(snapshot, stored_index, options)
    members = members[: options.max_size]
    item_id = read_item_ids(snapshot, np.array([stored_index]))
    titles = read_annotations(snapshot, "title", snapshot.read_rows(ITEM_HASHES, members)["hash"])
    row_indices = np.arange(len(members))
    return [
        DictionaryColumn(item_id, np.zeros_like(row_indices)),
        DictionaryColumn(read_item_ids(snapshot, members), row_indices),
        levels[: options.max_size],
        DictionaryColumn(titles, row_indices),
    ]


def _read_context(
    snapshot: Snapshot, stored_index: int, options: ClusteringOptions
) -> tuple[Int32Array, Float64Array]:
    """Return the members' stored indices and levels, by descending level and then by id."""
    _, walks = read_visiting_walks(snapshot, np.array([stored_index]))
    members, levels = compute_context(stored_index, walks, options.measure, options.level or 0.0)
    if members.max(initial=0) < snapshot.metadata.counts.sorted_item_count:
        return members, levels  # These stored indices are in id order.
    order = argsort_strings(read_item_ids(snapshot, members))
    order = order[np.argsort(-levels[order], kind="stable")]
    return members[order], levels[order]
