"""Keeping the table of undo records: adding to it, and erasing from it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from rrw_cli.arrays.primitives import factorize_integers, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, make_singleton_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.edges import factorize_edges
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import ADJACENCY, BASKET_PERSONS, BASKETS, UNDO_RECORDS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.undo_record import (
    KeyedRows,
    UndoRecord,
    decode_undo_record,
    encode_undo_record,
)
lazy from rrw_cli.graph.kept_sums import KeptEntries, KeptSums
lazy from rrw_cli.graph.sparse_sums import select_differences
lazy from rrw_cli.ingestion.change_request import BasketEdits, ChangeRequest
lazy from rrw_cli.updates.changeset import BasketChanges, Changeset, KeptChanges
lazy from rrw_cli.updates.numbering import ItemIndexAllocator

MAX_UNDO_COUNT = 10


def list_undo_numbers(snapshot: Snapshot) -> list[int]:
    """Return the sequence numbers of the undo records of `snapshot`, oldest first."""
    numbers = snapshot.read_keys(UNDO_RECORDS)
    sizes = snapshot.read_rows(UNDO_RECORDS, numbers, []).compute_sizes()
    return list(map(int, numbers[sizes > 0]))


def read_undo_record(snapshot: Snapshot, number: int) -> UndoRecord:
    """Return the undo record of `snapshot` with the sequence `number`."""
    return decode_undo_record(
        snapshot.read_rows(UNDO_RECORDS, np.array([number]))["byte"].tobytes()
    )


def make_undo_patch(records: Mapping[int, UndoRecord | None]) -> Patch:
    """Return the patch that stores `records` by sequence number. None deletes a record."""
    numbers = sorted(records)
    contents = [
        encode_undo_record(record) if (record := records[number]) else b"" for number in numbers
    ]
    offsets = compute_offsets(np.array([len(content) for content in contents], np.int64))
    rows = RaggedArray(offsets, byte=np.frombuffer(b"".join(contents), np.uint8))
    return Patch(UNDO_RECORDS, np.array(numbers, np.int64), rows)


def plan_annotation_undo(snapshot: Snapshot, annotation_patches: Iterable[Patch]) -> Patch:
    """Return the patch that records what `annotation_patches` replace in `snapshot`."""
    return make_undo_patch(_append_record(snapshot, _start_record(snapshot, annotation_patches)))


def plan_update_undo(
    snapshot: Snapshot,
    allocator: ItemIndexAllocator,
    request: ChangeRequest,
    changeset: Changeset,
    annotation_patches: Iterable[Patch],
) -> Patch:
    """Return the patch that records an update, and erases from all records what it erases.

    Args:
        snapshot: The database before the update.
        allocator: Supplies the ids of the items.
        request: The update.
        changeset: What it changes in the graph.
        annotation_patches: What it changes in the annotations and the item map.
    """
    if request.is_final:
        return make_undo_patch(dict.fromkeys(list_undo_numbers(snapshot)))
    record = _start_record(snapshot, annotation_patches)
    if changeset.kept:
        record = replace(record, kept_entries=_select_replaced_entries(allocator, changeset.kept))
    record = _add_rules(record, snapshot, request)
    record = _add_graph_rows(record, allocator, changeset)
    records = _append_record(snapshot, record)
    edits = request.edits
    if isinstance(edits, BasketEdits) and edits.is_erasure and changeset.baskets:
        for number in set(list_undo_numbers(snapshot)) - records.keys():
            records[number] = read_undo_record(snapshot, number)
        live_records = {number: record for number, record in records.items() if record}
        records |= _erase_from_records(live_records, snapshot, edits, changeset.baskets)
    return make_undo_patch(records)


def _start_record(snapshot: Snapshot, annotation_patches: Iterable[Patch]) -> UndoRecord:
    return UndoRecord(
        ledger_length=len(snapshot.read_ledger()),
        input_options=snapshot.metadata.graph.input_options,
        has_persons=snapshot.metadata.graph.has_persons,
        has_item_map=snapshot.metadata.graph.has_item_map,
        previous_rows={
            table.name: KeyedRows(keys, snapshot.read_rows(table, keys))
            for table, keys, _ in annotation_patches
        },
    )


def _add_rules(record: UndoRecord, snapshot: Snapshot, request: ChangeRequest) -> UndoRecord:
    old = snapshot.read_rules()
    new = request.rules
    has_same_removals = list(old.removed_item_ids) == list(new.removed_item_ids)
    return replace(
        record,
        merge_targets=old.merge_targets if request.merged_ids else None,
        removed_item_ids=None if has_same_removals else old.removed_item_ids,
        readmitted_keys=sorted(set(old.erased_basket_keys).difference(new.erased_basket_keys)),
    )


def _add_graph_rows(
    record: UndoRecord, allocator: ItemIndexAllocator, changeset: Changeset
) -> UndoRecord:
    if baskets := changeset.baskets:
        items, local_items = factorize_integers(baskets.old_rows["item"], len(allocator))
        rows = RaggedArray(
            baskets.old_rows.offsets, item=local_items, time=baskets.old_rows["time"]
        )
        graph_rows = {
            BASKETS.name: KeyedRows(baskets.keys, rows),
            BASKET_PERSONS.name: KeyedRows(baskets.keys, baskets.old_persons),
        }
    else:
        items, codes = factorize_edges(changeset.old_edges.codes, len(allocator))
        weights = make_singleton_rows(weight=changeset.old_edges.weights)
        graph_rows = {ADJACENCY.name: KeyedRows(codes, weights)}
    previous_rows = {**record.previous_rows, **graph_rows}
    return replace(record, item_ids=allocator.read_ids(items), previous_rows=previous_rows)


def _select_replaced_entries(allocator: ItemIndexAllocator, changes: KeptChanges) -> KeptEntries:
    """Return the old value of each changed entry of the kept sums, which is 0 for a new entry."""
    tables = []
    for old_rows, new_rows in zip(changes.old, changes.new, strict=True):
        rows = select_differences(old_rows, new_rows)
        rows.columns["neighbour"] = np.searchsorted(changes.items, rows["neighbour"])
        tables.append(rows)
    is_used = (tables[0].compute_sizes() > 0) | (tables[1].compute_sizes() > 0)
    is_used[tables[0]["neighbour"]] = True
    new_indices = np.where(is_used, np.cumsum(is_used) - 1, -1)
    sums = KeptSums(*tables).renumber_items(new_indices, int(is_used.sum()))
    return KeptEntries(allocator.read_ids(changes.items[is_used]), sums)


def _append_record(snapshot: Snapshot, record: UndoRecord) -> dict[int, UndoRecord | None]:
    """Return `record` under the next sequence number, and None for each record that it evicts."""
    numbers = list_undo_numbers(snapshot)
    evicted_numbers = numbers[: max(len(numbers) + 1 - MAX_UNDO_COUNT, 0)]
    return dict.fromkeys(evicted_numbers) | {max(numbers, default=0) + 1: record}


def _erase_from_records(
    records: Mapping[int, UndoRecord],
    snapshot: Snapshot,
    edits: BasketEdits,
    changes: BasketChanges,
) -> dict[int, UndoRecord]:
    """Remove forgotten baskets and expired rows, and the keys of baskets that have no row left."""
    records = {
        number: record for number, record in records.items() if BASKETS.name in record.previous_rows
    }
    erased_keys = [edits.erased_keys]
    for record in records.values():
        keys, persons = record.previous_rows[BASKET_PERSONS.name]
        erased_keys.append(
            keys[persons.compute_row_mask(np.isin(persons["person"], edits.erased_keys))]
        )
    records = {
        number: _remove_rows(record, np.concatenate(erased_keys), edits.expiry_time)
        for number, record in records.items()
    }
    tables = [record.previous_rows[BASKETS.name] for record in records.values()]
    keys = sort_unique_values(np.concatenate([table.keys for table in tables]))
    unchanged_keys = keys[~np.isin(keys, changes.keys)]
    tables.append(KeyedRows(unchanged_keys, snapshot.read_rows(BASKETS, unchanged_keys, [])))
    tables.append(KeyedRows(changes.keys, changes.new_rows))
    live_keys = np.concatenate([keys[rows.compute_sizes() > 0] for keys, rows in tables])
    return {number: _retain_baskets(record, live_keys) for number, record in records.items()}


def _remove_rows(
    record: UndoRecord, erased_keys: Int64Array, expiry_time: int | None
) -> UndoRecord:
    keys, rows = record.previous_rows[BASKETS.name]
    is_retained = ~np.isin(keys, erased_keys)[rows.compute_row_indices()]
    if expiry_time is not None:
        is_retained &= rows["time"] >= expiry_time
    rows = rows.filter_entries(is_retained)
    used_indices, rows.columns["item"] = factorize_integers(rows["item"], len(record.item_ids))
    persons = record.previous_rows[BASKET_PERSONS.name].rows
    persons = persons.filter_entries((rows.compute_sizes() > 0)[persons.compute_row_indices()])
    previous_rows = {
        **record.previous_rows,
        BASKETS.name: KeyedRows(keys, rows),
        BASKET_PERSONS.name: KeyedRows(keys, persons),
    }
    item_ids = record.item_ids.take_rows(used_indices)
    return replace(record, item_ids=item_ids, previous_rows=previous_rows)


def _retain_baskets(record: UndoRecord, retained_keys: Int64Array) -> UndoRecord:
    previous_rows = dict(record.previous_rows)
    for name in (BASKETS.name, BASKET_PERSONS.name):
        keys, rows = previous_rows[name]
        is_retained = np.isin(keys, retained_keys)
        previous_rows[name] = KeyedRows(keys[is_retained], rows.filter_rows(is_retained))
    return replace(record, previous_rows=previous_rows)
