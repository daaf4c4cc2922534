"""Copying a database over another copy of itself, without reviving what either has erased."""

import numpy as np

from rrw_cli import progress
from rrw_cli.ingestion.change_request import BasketEdits, ChangeRequest
from rrw_cli.ingestion.erasure import merge_erasures
from rrw_cli.store.metadata import IngestionRules
from rrw_cli.store.schema import PERSONAL_TABLES
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.writer import Writer
from rrw_cli.updates.undo_log import list_undo_numbers, make_undo_patch
lazy from rrw_cli.updates.executor import execute_request


def copy_database(writer: Writer, source: Snapshot, replaced_rules: IngestionRules | None) -> None:
    """Commit a copy of a snapshot that holds no removed rows, and hence no undo records.

    Args:
        writer: The locked target.
        source: The snapshot to copy.
        replaced_rules: The rules of the database that the copy replaces, if any. For each basket
            that either has forgotten or readmitted, the later decision holds.
    """
    source_rules = source.read_rules()
    rules = merge_erasures(source_rules, replaced_rules or source_rules)
    erased_keys = sorted(set(rules.erased_basket_keys).difference(source_rules.erased_basket_keys))
    patches = [make_undo_patch(dict.fromkeys(list_undo_numbers(source)))]
    if not erased_keys:
        with writer.begin_transaction(source, patches, PERSONAL_TABLES) as transaction:
            transaction.set_ledger_and_rules(source.read_ledger(), rules)
            writer.commit(transaction, source.metadata)
        return
    request = ChangeRequest(
        edits=BasketEdits(erased_keys=np.array(erased_keys, np.int64)),
        settings=source.metadata.graph,
        rules=rules,
        ledger=source.read_ledger(),
        restoring_patches=patches,
    )
    execute_request(writer, source, request, "auto")
    progress.log_info(
        f"Erased from the copy what {writer.directory} has forgotten since: "
        f"{len(erased_keys):,} basket ids."
    )
