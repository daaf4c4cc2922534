"""Applying a batch of changes, with exactly the result of a rebuild."""

from rrw_cli.inputs.sources import Sources, list_sources
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.request import Batch
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.updates.summary import Strategy, Updated
lazy from rrw_cli.ingestion.request_reader import read_change_request
lazy from rrw_cli.store.writer import open_writer
lazy from rrw_cli.updates.executor import execute_request
lazy from rrw_cli.updates.online_compaction import compact_if_needed


@validate_arguments
def update(
    db: DatabaseReference,
    batch: Batch | Sources,
    *,
    strategy: Strategy = "auto",
    force: bool = False,
    dry_run: bool = False,
    wait: float = 0,
) -> Updated:
    """Apply a batch as one transaction.

    Args:
        db: The database.
        batch: A `Batch`, or the data to add in any form that `build_graph` accepts.
        strategy: Whether to replay the affected walks or all of them. It changes the cost and
            never the result.
        force: Whether the update may remove over half of the items or pairs.
        dry_run: Whether to only compute the summary.
        wait: The number of seconds to wait for another writer.
    """
    if not isinstance(batch, Batch):
        batch = Batch(add=list_sources(batch, "batch"))
    if dry_run:
        with open_snapshot(db) as snapshot:
            return execute_request(
                None, snapshot, read_change_request(snapshot, batch, force), strategy
            )
    with open_writer(db, "update", wait) as writer, writer.open_snapshot() as snapshot:
        request = read_change_request(snapshot, batch, force)
        updated = execute_request(writer, snapshot, request, strategy)
    del request
    if updated.strategy != "full":
        compact_if_needed(db)
    return updated
