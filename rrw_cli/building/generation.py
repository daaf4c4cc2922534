"""The tables of a new generation that follow its graph."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rrw_cli.building.walk_tables import WalkInspector, write_walks
from rrw_cli.store.metadata import Counts
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.transaction import WriteTransaction


def complete_generation(
    transaction: WriteTransaction,
    graph_counts: Counts,
    previous: Snapshot,
    copied_tables: Iterable[Table],
    patches: Sequence[Patch] = (),
    inspect_walks: WalkInspector | None = None,
) -> Counts:
    """Copy tables, run the walks if there were any, and return the full counts.

    Args:
        transaction: A new generation that holds its graph.
        graph_counts: The sizes of that graph.
        previous: The generation that it replaces, which supplies the walk settings.
        copied_tables: The tables to copy from it.
        patches: Changes to those tables.
        inspect_walks: See `write_walks`.
    """
    for table in copied_tables:
        transaction.copy_table(previous, table, patches)
    settings = previous.metadata.walks
    step_count = 0
    if settings.walks_per_item:
        step_count = write_walks(transaction, graph_counts.item_count, settings, inspect_walks)
    counts = previous.metadata.counts
    return replace(
        graph_counts,
        step_count=step_count,
        anonymised_basket_count=counts.anonymised_basket_count,
        anonymised_pair_count=counts.anonymised_pair_count,
        annotation_counts=counts.annotation_counts,
    )
