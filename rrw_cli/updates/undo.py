"""Turning the latest undo record into the request that takes its commit back."""

from collections.abc import Sequence
from dataclasses import replace

from rrw_cli import progress
from rrw_cli.errors import InputError
from rrw_cli.graph.edges import Edges
from rrw_cli.ingestion.basket_batch import BasketBatch
from rrw_cli.ingestion.change_request import BasketEdits, ChangeRequest, EdgeEdits
from rrw_cli.ingestion.edge_batch import EdgeBatch
from rrw_cli.ingestion.erasure import record_erasures
from rrw_cli.store.metadata import FOLLOW_ACTION, IngestionRules, LedgerEntry
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import ADJACENCY, BASKET_PERSONS, BASKETS, ITEM_MAP_TABLES
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.writer import Writer
from rrw_cli.updates.executor import execute_request
from rrw_cli.updates.summary import Undone
from rrw_cli.updates.undo_log import (
    MAX_UNDO_COUNT,
    list_undo_numbers,
    make_undo_patch,
    read_undo_record,
)
from rrw_cli.updates.undo_record import UndoRecord

_IRREVERSIBLE_ACTIONS = {"forget baskets": "forgotten baskets", "expire before": "expired pairs"}
"""The ledger actions that erase data, and what each has erased."""


def undo_latest_commit(writer: Writer | None, snapshot: Snapshot) -> Undone:
    """Take back the latest update or annotation of `snapshot`. Without a `writer`, only plan it."""
    numbers = list_undo_numbers(snapshot)
    if not numbers and snapshot.metadata.graph.anonymisation_time is not None:
        raise InputError(
            "there is nothing to undo. Anonymising is final, as is any later update that forgets "
            "or expires, and so are all steps before them. For an earlier state, restore a backup."
        )
    if not numbers:
        raise InputError(
            f"there is nothing to undo. A database retains its last {MAX_UNDO_COUNT} updates and "
            "annotations since it was built or restored. For an earlier state, restore a backup."
        )
    record = read_undo_record(snapshot, numbers[-1])
    ledger = snapshot.read_ledger()
    later_entries = ledger[record.ledger_length :]
    permanent_entries = [entry for entry in later_entries if _is_irreversible(entry)]
    is_followed = snapshot.metadata.storage.followed_commit_number > 0
    patches = [
        Patch(table, *record.previous_rows[table.name])
        for table in (*snapshot.list_annotation_tables(), *ITEM_MAP_TABLES)
        if table.name in record.previous_rows
    ]
    settings = snapshot.metadata.graph
    request = ChangeRequest(
        edits=_make_edits(record, settings.source_kind == "baskets"),
        settings=replace(
            settings,
            input_options=record.input_options,
            has_persons=record.has_persons or (is_followed and settings.has_persons),
            has_item_map=record.has_item_map,
        ),
        rules=_restore_rules(snapshot.read_rules(), record),
        ledger=ledger[: record.ledger_length] + permanent_entries,
        restoring_patches=[*patches, make_undo_patch({numbers[-1]: None})],
    )
    changes = execute_request(writer, snapshot, request, "auto")
    _warn_permanent_erasures(permanent_entries)
    if is_followed and (record.merge_targets is not None or record.removed_item_ids is not None):
        progress.log_warning(
            "any rows followed since this step stay as its merges and removals counted them."
        )
    undone_entries = [entry for entry in later_entries if not _is_irreversible(entry)]
    return Undone(entries=undone_entries, changes=changes, remaining_count=len(numbers) - 1)


def _is_irreversible(entry: LedgerEntry) -> bool:
    return entry["action"] in (*_IRREVERSIBLE_ACTIONS, FOLLOW_ACTION)


def _make_edits(record: UndoRecord, has_baskets: bool) -> BasketEdits | EdgeEdits:
    if BASKETS.name in record.previous_rows:
        keys, rows = record.previous_rows[BASKETS.name]
        persons = record.previous_rows[BASKET_PERSONS.name].rows
        previous_baskets = BasketBatch.from_rows(keys, rows, record.item_ids, persons)
        return BasketEdits(replacing=previous_baskets, restored_sums=record.kept_entries)
    if ADJACENCY.name in record.previous_rows:
        codes, rows = record.previous_rows[ADJACENCY.name]
        return EdgeEdits(
            assigned=EdgeBatch(record.item_ids, Edges(codes, rows["weight"]), (), codes)
        )
    return BasketEdits() if has_baskets else EdgeEdits()


def _restore_rules(rules: IngestionRules, record: UndoRecord) -> IngestionRules:
    if record.merge_targets is not None:
        rules = replace(rules, merge_targets=record.merge_targets)
    if record.removed_item_ids is not None:
        rules = replace(rules, removed_item_ids=record.removed_item_ids)
    return record_erasures(rules, record.readmitted_keys, is_erased=True)


def _warn_permanent_erasures(entries: Sequence[LedgerEntry]) -> None:
    actions = {entry["action"] for entry in entries}
    if erased := sorted(map(_IRREVERSIBLE_ACTIONS.__getitem__, actions - {FOLLOW_ACTION})):
        progress.log_warning(
            f"{' and '.join(erased)} were erased and do not come back, and their rows are still "
            "skipped in later files."
        )
