"""Taking back the latest update or annotation."""

from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.updates.summary import Undone
lazy from rrw_cli.store.writer import open_writer
lazy from rrw_cli.updates.online_compaction import compact_if_needed
lazy from rrw_cli.updates.undo import undo_latest_commit


@validate_arguments
def undo(db: DatabaseReference, *, dry_run: bool = False, wait: float = 0) -> Undone:
    """Take back the latest `update` or `annotate`, with its merges, removals and ledger entries.

    Each call goes one step further back. What was forgotten or expired does not come back.

    Args:
        db: The database.
        dry_run: Whether to only compute the summary.
        wait: The number of seconds to wait for another writer.
    """
    if dry_run:
        with open_snapshot(db) as snapshot:
            return undo_latest_commit(None, snapshot)
    with open_writer(db, "undo", wait) as writer, writer.open_snapshot() as snapshot:
        undone = undo_latest_commit(writer, snapshot)
    compact_if_needed(db)
    return undone
