"""Repeating the followed commits between two snapshots in a compacted copy of the first."""

from dataclasses import replace

from rrw_cli.arrays.primitives import factorize_integers
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.adjacency import ABSENT_WEIGHT
from rrw_cli.graph.edges import (
    Edges,
    concatenate_edges,
    encode_edges,
    factorize_edges,
    select_heaviest_edges,
)
from rrw_cli.ingestion.basket_batch import BasketBatch
from rrw_cli.ingestion.change_request import BasketEdits, ChangeRequest, EdgeEdits
from rrw_cli.ingestion.edge_batch import EdgeBatch
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import ADJACENCY, BASKET_PERSONS, BASKETS, UNDO_RECORDS, Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.writer import Writer
from rrw_cli.updates.executor import execute_request
from rrw_cli.views.lookups import read_item_ids


def replay_followed_commits(target: Writer, base: Snapshot, latest: Snapshot) -> None:
    """Give a database the content and the metadata of a later snapshot.

    Args:
        target: A database with the content of `base`, in item indices of its own.
        base: An earlier commit in the generation of `latest`.
        latest: The commit to reach. All commits after `base` must be followed ones.
    """
    has_baskets = latest.metadata.graph.source_kind == "baskets"
    undo_numbers = _find_patched_keys(base, latest, UNDO_RECORDS)
    undo_patch = Patch(UNDO_RECORDS, undo_numbers, latest.read_rows(UNDO_RECORDS, undo_numbers))
    request = ChangeRequest(
        edits=_read_basket_edits(base, latest) if has_baskets else _read_edge_edits(base, latest),
        settings=latest.metadata.graph,
        rules=latest.read_rules(),
        ledger=latest.read_ledger(),
        restoring_patches=[undo_patch],
    )
    with target.open_snapshot() as snapshot:
        execute_request(target, snapshot, request, "auto")
    with target.open_snapshot() as snapshot, target.begin_transaction(snapshot) as transaction:
        storage = replace(
            latest.metadata.storage,
            compacted_size=snapshot.metadata.storage.compacted_size,
            compacted_entry_count=snapshot.metadata.storage.compacted_entry_count,
        )
        transaction.set_ledger_and_rules(request.ledger, request.rules)
        target.commit(transaction, replace(snapshot.metadata, storage=storage))


def _find_patched_keys(base: Snapshot, latest: Snapshot, table: Table) -> Int64Array:
    """Return the keys of the runs that only `latest` has. They include those of changed rows."""
    base_runs = base.runs.get(table.name, [])
    new_runs = [run for run in latest.runs.get(table.name, []) if run not in base_runs]
    return latest.select_runs(table, new_runs).read_keys(table)


def _read_basket_edits(base: Snapshot, latest: Snapshot) -> BasketEdits:
    keys = _find_patched_keys(base, latest, BASKETS)
    rows = latest.read_rows(BASKETS, keys)
    item_count = latest.metadata.counts.allocated_item_count
    items, rows.columns["item"] = factorize_integers(rows["item"], item_count)
    persons = latest.read_rows(BASKET_PERSONS, keys)
    return BasketEdits(
        replacing=BasketBatch.from_rows(keys, rows, read_item_ids(latest, items), persons)
    )


def _read_edge_edits(base: Snapshot, latest: Snapshot) -> EdgeEdits:
    changed_items = _find_patched_keys(base, latest, ADJACENCY)
    old_edges, new_edges = (_read_edges(snapshot, changed_items) for snapshot in (base, latest))
    old_edges.weights[:] = ABSENT_WEIGHT
    edges = select_heaviest_edges(concatenate_edges(old_edges, new_edges))
    items, codes = factorize_edges(edges.codes, latest.metadata.counts.allocated_item_count)
    return EdgeEdits(
        assigned=EdgeBatch(read_item_ids(latest, items), Edges(codes, edges.weights), (), codes)
    )


def _read_edges(snapshot: Snapshot, items: Int64Array) -> Edges:
    rows = snapshot.read_rows(ADJACENCY, items, ["neighbour", "weight"])
    return Edges(encode_edges(items[rows.compute_row_indices()], rows["neighbour"]), rows["weight"])
