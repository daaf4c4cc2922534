"""Applying a changeset by writing a new generation, which is cheaper for a large one."""

from collections.abc import Iterator, Sequence

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.building.generation import complete_generation
from rrw_cli.building.graph_tables import (
    EdgeSource,
    WrittenGraph,
    write_basket_graph,
    write_edge_graph,
)
from rrw_cli.building.primary_data import iterate_edges, read_all_baskets
from rrw_cli.graph.adjacency import ABSENT_WEIGHT
from rrw_cli.graph.edges import Edges, encode_edges
from rrw_cli.store.metadata import Counts, GraphSettings
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import ITEM_IDS, WALKS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.transaction import WriteTransaction
from rrw_cli.updates.changeset import Changeset
from rrw_cli.updates.kept_commit import open_updated_sums
from rrw_cli.updates.numbering import ItemIndexAllocator
from rrw_cli.walks.comparison import mark_changed_walks


def rewrite_tables(
    transaction: WriteTransaction,
    snapshot: Snapshot,
    settings: GraphSettings,
    allocator: ItemIndexAllocator,
    changeset: Changeset,
    patches: Sequence[Patch],
) -> tuple[Counts, Int64Array]:
    """Fill a new generation with the database as an update leaves it.

    Args:
        transaction: The new generation.
        snapshot: The database before the update.
        settings: The settings after it.
        allocator: Holds the ids of new items.
        changeset: What the update changes in the graph.
        patches: What it changes in other tables. They take precedence over `changeset`.

    Returns:
        The new counts, and for each changed walk its start item as an index of `snapshot`.
    """
    stored_ids = snapshot.read_rows(ITEM_IDS, np.arange(allocator.stored_count))
    item_ids = concatenate_rows([stored_ids, allocator.new_ids])
    if changeset.baskets is None:
        graph = write_edge_graph(transaction, item_ids, _merge_edges(snapshot, changeset))
    else:
        patches = [*patches, *changeset.baskets.list_patches()]
        graph = _write_patched_baskets(
            transaction, snapshot, settings, item_ids, changeset, patches
        )
    surviving_items = np.flatnonzero(graph.item_indices[: allocator.stored_count] >= 0)
    old_indices = np.full(graph.counts.item_count, -1, np.int32)
    old_indices[graph.item_indices[surviving_items]] = surviving_items
    changed_walk_starts = [np.empty(0, np.int64)]

    def compare_walks(first_walk: int, walks: RaggedArray) -> None:
        changed_walk_starts.append(
            _find_changed_walk_starts(snapshot, first_walk, walks, old_indices, graph.item_indices)
        )

    counts = complete_generation(
        transaction, graph.counts, snapshot, snapshot.list_carried_tables(), patches, compare_walks
    )
    return counts, np.concatenate(changed_walk_starts)


def _write_patched_baskets(
    transaction: WriteTransaction,
    snapshot: Snapshot,
    settings: GraphSettings,
    item_ids: StringArray,
    changeset: Changeset,
    patches: Sequence[Patch],
) -> WrittenGraph:
    keys, baskets = read_all_baskets(snapshot, settings, patches)
    kept = None
    if settings.anonymisation_time is not None:
        kept = open_updated_sums(snapshot, len(item_ids), changeset, patches)
    return write_basket_graph(transaction, settings, item_ids, keys, baskets, kept)


def _merge_edges(snapshot: Snapshot, changeset: Changeset) -> EdgeSource:
    """Return all edges after `changeset`."""
    delta = concatenate_rows(list(changeset.weight_delta))
    sources = changeset.items[delta.compute_row_indices()]
    targets = delta["neighbour"]
    changed = Edges(encode_edges(sources, targets), delta["weight"]).select_edges(sources < targets)
    changed_codes = np.sort(changed.codes)

    def iterate_merged_edges() -> Iterator[Edges]:
        for stored in iterate_edges(snapshot):
            yield stored.select_edges(find_sorted_indices(changed_codes, stored.codes) < 0)
        yield from changed.select_edges(changed.weights != ABSENT_WEIGHT).split_chunks()

    return iterate_merged_edges


def _find_changed_walk_starts(
    snapshot: Snapshot,
    first_walk: int,
    new_walks: RaggedArray,
    old_indices: Int32Array,
    new_indices: Int32Array,
) -> Int64Array:
    """Return the start of each stored walk that differs from its counterpart in `new_walks`.

    Args:
        snapshot: Holds the stored walks.
        first_walk: The new walk index of the first of `new_walks`.
        new_walks: Consecutive walks of the new generation.
        old_indices: By new item index, the stored one, or -1 for a new item.
        new_indices: By stored item index, the new one.
    """
    walks_per_item = snapshot.metadata.walks.walks_per_item
    new_items, walk_numbers = np.divmod(first_walk + np.arange(len(new_walks)), walks_per_item)
    rows = np.flatnonzero(old_indices[new_items] >= 0)
    items = old_indices[new_items[rows]].astype(np.int64)
    old_walks = snapshot.read_rows(WALKS, items * walks_per_item + walk_numbers[rows])
    return items[mark_changed_walks(old_walks, new_walks, rows, new_indices)]
