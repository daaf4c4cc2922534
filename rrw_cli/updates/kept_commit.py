"""Writing the kept edges of an update, which are streamed instead of being held as a patch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.graph.sparse_sums import replace_entries, select_differences
from rrw_cli.store.patches import Patch, read_patched_rows
from rrw_cli.store.schema import KEPT_EDGES, Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.transaction import WriteTransaction
from rrw_cli.store.writer import Writer
from rrw_cli.updates.changeset import Changeset, KeptChanges
from rrw_cli.views.kept_source import KeptSource, open_kept_source


def open_updated_sums(
    snapshot: Snapshot, item_count: int, changeset: Changeset, patches: Sequence[Patch] = ()
) -> KeptSource:
    """Return the kept sums of `item_count` stored indices after `changeset` and `patches`."""
    source = replace(open_kept_source(snapshot, item_count, patches), erased=changeset.erased)
    if changeset.kept is None:
        return source
    replacements = scatter_rows(_select_new_edges(changeset.kept), changeset.kept.items, item_count)
    return replace(source, replacements=replacements)


@contextmanager
def begin_kept_transaction(
    writer: Writer,
    snapshot: Snapshot,
    patches: Sequence[Patch],
    purged_tables: Sequence[Table],
    changeset: Changeset,
    item_count: int,
) -> Iterator[WriteTransaction]:
    """Begin a transaction as `Writer.begin_transaction` does, and write the kept edges.

    Args:
        writer: The locked database.
        snapshot: The database before the update.
        patches: The changes to all other tables.
        purged_tables: The tables to rewrite. They include `KEPT_EDGES` if rows are anonymised.
        changeset: Holds the changes to the kept edges.
        item_count: The number of allocated item indices after the update.
    """
    is_rewritten = KEPT_EDGES in purged_tables
    if is_rewritten:
        keys = np.arange(item_count)
        patches = [*patches, Patch(KEPT_EDGES, keys, read_patched_rows(None, KEPT_EDGES, keys))]
    elif changeset.kept:
        indices, replacements = _select_new_edges(changeset.kept).drop_empty_rows()
        keys = changeset.kept.items[indices]
        rows = replace_entries(snapshot.read_rows(KEPT_EDGES, keys), replacements)
        patches = [*patches, Patch(KEPT_EDGES, keys, rows)]
    with writer.begin_transaction(snapshot, patches, purged_tables) as transaction:
        if is_rewritten:
            source = open_updated_sums(snapshot, item_count, changeset)
            with progress.track_stage("writing kept sums"):
                for first_item, edges in source.map_edges(lambda *chunk: chunk):
                    transaction.append_rows(KEPT_EDGES, first_item, edges)
        yield transaction


def _select_new_edges(changes: KeptChanges) -> RaggedArray:
    return select_differences(changes.new.edges, changes.old.edges)
