"""Applying an update's merges and removals to the kept sums, or restoring earlier sums."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, split_row_ranges
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.graph.baskets import compute_periods
from rrw_cli.graph.kept_sums import (
    KeptEntries,
    KeptSums,
    add_kept_edges,
    drop_uncounted_edges,
    extract_adjacency,
    extract_transitions,
    mark_incident_edges,
)
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.graph.sparse_sums import (
    add_rows,
    find_matching_entries,
    group_entries,
    replace_entries,
    subtract_rows,
)
from rrw_cli.ingestion.change_request import BasketEdits
from rrw_cli.ingestion.expiry import format_expiry_time
from rrw_cli.messages import Parameter
from rrw_cli.store.schema import ADJACENCY, ITEMS, KEPT_EDGES, KEPT_ITEMS, Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import Changeset, KeptChanges
from rrw_cli.updates.numbering import ItemIndexAllocator, ItemRemapping
from rrw_cli.views.anonymised import read_anonymised_rows_by_month
from rrw_cli.views.kept_source import get_chunk_size


def diff_kept_sums(
    snapshot: Snapshot,
    allocator: ItemIndexAllocator,
    remapping: ItemRemapping,
    restored: KeptEntries | None,
    changeset: Changeset,
) -> Changeset:
    """Extend the changeset of the stored baskets by the changes to the kept sums.

    Args:
        snapshot: The database before the update.
        allocator: Resolves item ids, and allocates indices for new ones.
        remapping: The merges and removals.
        restored: The entries that an undo sets to their earlier values.
        changeset: What the update changes through the stored baskets.
    """
    restored_items = np.empty(0, np.int64)
    if restored:
        restored_items = allocator.resolve_ids(restored.item_ids, allocate=True)
    emptied_items = changeset.items[_count_after(snapshot, changeset, "popularity") == 0]
    sources = np.concatenate((remapping.items, emptied_items, restored_items))
    has_periods = snapshot.metadata.graph.pairing_period is not None
    if not (len(sources) or has_periods):
        return changeset
    targets = remapping.targets[remapping.targets >= 0]
    # An undo lists both items of each entry that it restores.
    whole_rows = np.concatenate((remapping.items, emptied_items, targets))
    neighbours = snapshot.read_rows(KEPT_EDGES, whole_rows, ["neighbour"])["neighbour"]
    changeset = _add_items(changeset, sources, targets, neighbours)
    items = changeset.items
    (basket_delta,) = changeset.weight_delta
    changed_entries = [basket_delta]
    if restored:
        replacements = _align_entries(restored.sums, restored_items, items)
        changed_entries.append(replacements.edges)
    old_edges, stored_rows = (
        _read_entries(snapshot, table, items, whole_rows, changed_entries)
        for table in (KEPT_EDGES, ADJACENCY)
    )
    old = KeptSums(old_edges, snapshot.read_rows(KEPT_ITEMS, items))
    new = _remap_sums(old, items, remapping) if len(remapping.items) else old
    if restored:
        new = KeptSums(*map(replace_entries, new, replacements, strict=True))
    changeset = _add_item_sums(changeset, old, new)
    new_edges = drop_uncounted_edges(
        new.edges,
        items,
        items[_count_after(snapshot, changeset, "popularity") == 0],
        items[_count_after(snapshot, changeset, "reference_count") == 0],
    )
    basket_rows = add_rows(subtract_rows(stored_rows, extract_adjacency(old.edges)), basket_delta)
    new_rows, new_edges = add_kept_edges(basket_rows, new_edges)
    delta = subtract_rows(new_rows, stored_rows)
    removals = changeset.removals
    return replace(
        changeset,
        weight_delta=[delta],
        max_delta_size=delta.entry_count,
        removals=removals._replace(items=np.concatenate((removals.items, remapping.items))),
        kept=KeptChanges(items, old, KeptSums(new_edges, new.items)),
    )


def report_retained_sums(snapshot: Snapshot, edits: BasketEdits) -> None:
    """Say so if `edits` would have expired or forgotten rows that only the kept sums hold."""
    cutoff = format_expiry_time(snapshot.metadata.graph.anonymisation_time or 0)
    if len(edits.erased_keys):
        progress.log_info(f"Pairs from before {cutoff} are anonymised, and remain in the sums.")
    if edits.expiry_time is not None:
        months, _ = read_anonymised_rows_by_month(snapshot)
        if months[0] <= compute_periods(np.array([edits.expiry_time - 1]), "month")[0]:
            progress.log_warning(
                t"{Parameter('expire_before')} cannot remove the pairs from before {cutoff}: they "
                t"are anonymised, and remain in the sums."
            )


def add_kept_order_delta(
    kept: KeptChanges, items: Int64Array, transitions: RaggedArray, end_weights: Int64Array
) -> tuple[Int64Array, RaggedArray, Int64Array]:
    """Return the last three arguments, extended by the changes of the `kept` order statistics.

    Args:
        kept: The changes to the kept sums.
        items: The items of the changed baskets, ascending.
        transitions: The change of the transition row of each of them.
        end_weights: The change of each one's end weight.
    """
    all_items = sort_unique_values(np.concatenate((items, kept.items)))
    indices, kept_indices = (np.searchsorted(all_items, part) for part in (items, kept.items))
    kept_delta = subtract_rows(*(extract_transitions(sums.edges) for sums in (kept.new, kept.old)))
    transitions = add_rows(
        scatter_rows(transitions, indices, len(all_items)),
        scatter_rows(kept_delta, kept_indices, len(all_items)),
    )
    all_end_weights = np.zeros(len(all_items), np.int64)
    all_end_weights[indices] = end_weights
    all_end_weights[kept_indices] += kept.new.get_item_column("end_weight")
    all_end_weights[kept_indices] -= kept.old.get_item_column("end_weight")
    return all_items, transitions, all_end_weights


def _count_after(snapshot: Snapshot, changeset: Changeset, column: str) -> Array:
    """Return the `column` of `ITEMS` for the items of `changeset`, after it is applied."""
    stored = snapshot.read_rows(ITEMS, changeset.items, [column])[column]
    delta: Array = getattr(changeset, f"{column}_delta")
    counts: Array = np.pad(stored, (0, len(delta) - len(stored))) + delta  # New indices come last.
    return counts


def _add_items(changeset: Changeset, *item_arrays: Array) -> Changeset:
    """Return `changeset` with a row of no changes for each further item of `item_arrays`."""
    items = sort_unique_values(np.concatenate((changeset.items, *item_arrays)))
    indices = np.searchsorted(items, changeset.items)
    reference_count_delta = np.zeros(len(items), np.int64)
    reference_count_delta[indices] = changeset.reference_count_delta
    popularity_delta = np.zeros(len(items))
    popularity_delta[indices] = changeset.popularity_delta
    rows = concatenate_rows(list(changeset.weight_delta))
    return replace(
        changeset,
        items=items,
        weight_delta=[scatter_rows(rows, indices, len(items))],
        reference_count_delta=reference_count_delta,
        popularity_delta=popularity_delta,
    )


def _add_item_sums(changeset: Changeset, old: KeptSums, new: KeptSums) -> Changeset:
    reference_count_delta, popularity_delta = (
        new.get_item_column(name) - old.get_item_column(name)
        for name in ("reference_count", "popularity")
    )
    return replace(
        changeset,
        reference_count_delta=changeset.reference_count_delta + reference_count_delta,
        popularity_delta=changeset.popularity_delta + popularity_delta,
    )


def _remap_sums(sums: KeptSums, items: Int64Array, remapping: ItemRemapping) -> KeptSums:
    """Merge and remove items in `sums`, whose rows belong to the ascending `items`."""
    tables = []
    for table, rows in zip((KEPT_EDGES, KEPT_ITEMS), sums, strict=True):
        is_moved = mark_incident_edges(rows, items, remapping.items)
        moved = rows.filter_entries(is_moved)
        row_items = remapping.map_items(items)[moved.compute_row_indices()]
        moved.columns["neighbour"] = remapping.map_items(moved["neighbour"]).astype(np.int32)
        is_retained = (row_items >= 0) & (moved["neighbour"] >= 0)
        if table is KEPT_EDGES:
            is_retained &= row_items != moved["neighbour"]
        moved = group_entries(
            np.searchsorted(items, row_items[is_retained]),
            len(items),
            moved.filter_entries(is_retained).columns,
        )
        tables.append(add_rows(rows.filter_entries(~is_moved), moved))
    return KeptSums(*tables)


def _align_entries(sums: KeptSums, sum_items: Int64Array, items: Int64Array) -> KeptSums:
    """Return `sums`, which index `sum_items`, as rows of `items` with stored neighbours."""
    aligned = sums.renumber_items(np.searchsorted(items, sum_items), len(items))
    for rows in aligned:
        rows.columns["neighbour"] = items[rows["neighbour"]].astype(np.int32)
    return aligned


def _read_entries(
    snapshot: Snapshot,
    table: Table,
    items: Int64Array,
    endpoints: Int64Array,
    selections: Sequence[RaggedArray],
) -> RaggedArray:
    """Return some entries of the rows of `items`, without holding those rows whole.

    Args:
        snapshot: The database.
        table: A table of edges.
        items: The keys of the rows.
        endpoints: The edges of these items are returned, in both directions.
        selections: Each has a row for each of `items`, whose entries are also returned.
    """
    chunks = []
    offsets = snapshot.read_rows(table, items, []).offsets
    for start, stop in split_row_ranges(offsets, get_chunk_size()):
        rows = snapshot.read_rows(table, items[start:stop])
        if stop - start < len(items):
            snapshot.release_pages(table.name)
        is_selected = mark_incident_edges(rows, items[start:stop], endpoints)
        for selection in selections:
            indices = find_matching_entries(rows, selection.slice_rows(start, stop))
            is_selected[indices[indices >= 0]] = True
        chunks.append(rows.filter_entries(is_selected))
    return concatenate_rows(chunks)
