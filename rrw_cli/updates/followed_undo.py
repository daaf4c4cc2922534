"""Amending the undo records, so that undoing an earlier step retains the followed rows."""

from dataclasses import replace

import numpy as np

from rrw_cli.arrays.dictionary import factorize_strings
from rrw_cli.arrays.primitives import factorize_integers, find_sorted_indices
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.graph.baskets import group_baskets
from rrw_cli.graph.edges import decode_endpoints, encode_edges
from rrw_cli.ingestion.basket_batch import BasketBatch
from rrw_cli.ingestion.change_request import BasketEdits, EdgeEdits
from rrw_cli.ingestion.edge_batch import EdgeBatch
from rrw_cli.ingestion.persons import group_persons
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import ADJACENCY, BASKET_PERSONS, BASKETS, UNDO_RECORDS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.undo_log import list_undo_numbers, make_undo_patch, read_undo_record
from rrw_cli.updates.undo_record import KeyedRows, UndoRecord, encode_undo_record


def plan_followed_undo(snapshot: Snapshot, edits: BasketEdits | EdgeEdits) -> Patch:
    """Return the patch for the undo records of `snapshot` that name what `edits` change."""
    amended_records = {}
    for number, basket_keys in _read_basket_keys(snapshot).items():
        if isinstance(edits, EdgeEdits):
            record = read_undo_record(snapshot, number)
            amended = _exclude_edges(record, edits.assigned)
        elif (find_sorted_indices(basket_keys, edits.added.basket_keys) >= 0).any():
            record = read_undo_record(snapshot, number)
            amended = _include_rows(record, edits.added, snapshot.metadata.graph)
        else:
            continue
        if encode_undo_record(amended) != encode_undo_record(record):
            amended_records[number] = amended
    return make_undo_patch(amended_records)


def _read_basket_keys(snapshot: Snapshot) -> dict[int, Int64Array]:
    """Return the keys of the baskets in each record. They are cached until the table changes."""
    runs = snapshot.runs.get(UNDO_RECORDS.name, [])
    cached_runs, keys_by_number = snapshot.cache.get(UNDO_RECORDS.name, ([], {}))
    if cached_runs != runs:
        keys_by_number = {}
        for number in list_undo_numbers(snapshot):
            baskets = read_undo_record(snapshot, number).previous_rows.get(BASKETS.name)
            keys_by_number[number] = baskets.keys if baskets else np.empty(0, np.int64)
        snapshot.cache[UNDO_RECORDS.name] = (runs, keys_by_number)
    return dict(keys_by_number)


def _include_rows(record: UndoRecord, batch: BasketBatch, settings: GraphSettings) -> UndoRecord:
    """Add the rows and persons of `batch` to the baskets that `record` restores."""
    keys, rows = record.previous_rows[BASKETS.name]
    record_indices = find_sorted_indices(keys, batch.basket_keys)
    is_included = record_indices[batch.basket_indices] >= 0
    basket_indices = np.append(
        rows.compute_row_indices(), record_indices[batch.basket_indices[is_included]]
    )
    item_ids, batch_items = _extend_ids(record.item_ids, batch.item_ids)
    items = np.append(rows["item"], batch_items[batch.item_indices[is_included]])
    used_items, items = factorize_integers(items, len(item_ids))
    times = None if batch.times is None else np.append(rows["time"], batch.times[is_included])
    rows = group_baskets(
        basket_indices.astype(np.int32), len(keys), items, times, settings.pairing_period
    )
    persons = record.previous_rows[BASKET_PERSONS.name].rows
    if batch.persons is not None:
        person_baskets = record_indices[batch.persons.compute_row_indices()]
        persons = group_persons(
            np.append(persons.compute_row_indices(), person_baskets[person_baskets >= 0]),
            len(keys),
            np.append(persons["person"], batch.persons["person"][person_baskets >= 0]),
        )
    previous_rows = {
        **record.previous_rows,
        BASKETS.name: KeyedRows(keys, rows),
        BASKET_PERSONS.name: KeyedRows(keys, persons),
    }
    return replace(record, item_ids=item_ids.take_rows(used_items), previous_rows=previous_rows)


def _exclude_edges(record: UndoRecord, batch: EdgeBatch) -> UndoRecord:
    """Remove the edges of `batch` from those that `record` restores."""
    if ADJACENCY.name not in record.previous_rows:
        return record
    codes, rows = record.previous_rows[ADJACENCY.name]
    _, batch_items = _extend_ids(record.item_ids, batch.item_ids)
    sources, targets = decode_endpoints(batch.edges.codes)
    is_retained = ~np.isin(codes, encode_edges(batch_items[sources], batch_items[targets]))
    edges = KeyedRows(codes[is_retained], rows.filter_rows(is_retained))
    return replace(record, previous_rows={**record.previous_rows, ADJACENCY.name: edges})


def _extend_ids(distinct_ids: StringArray, ids: StringArray) -> tuple[StringArray, Int32Array]:
    """Return `distinct_ids` followed by the new ones of `ids`, and the indices of `ids` in that."""
    all_ids, indices = factorize_strings((distinct_ids, ids), lambda strings: strings)
    return all_ids, indices[len(distinct_ids) :]
