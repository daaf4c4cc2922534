"""Checking every stored table against the baskets or edges that it derives from.

`operations.verify` runs this module as a program, with the database, the thread count and the
memory limit in bytes as its arguments. A limit of 0 selects the default.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from rrw_cli.arrays.strings import hash_strings
from rrw_cli.building.assertions import require_condition, require_equal
from rrw_cli.building.graph_verification import check_edges, check_order_statistics
from rrw_cli.building.kept_verification import check_kept_sums
from rrw_cli.building.walk_verification import check_step_counts, check_visits, check_walks
from rrw_cli.errors import BusyError, DatabaseError
from rrw_cli.ingestion.pseudonyms import load_basket_key
from rrw_cli.memory_limit import limit_thread_count, require_item_memory, use_memory_limit
from rrw_cli.parallel import use_threads
from rrw_cli.store.codec import NEXT_COLUMN_RECORD
from rrw_cli.store.environment import find_page_faults
from rrw_cli.store.isolation import announce_stage, report_outcome
from rrw_cli.store.snapshot import Snapshot, open_snapshot
from rrw_cli.views.lookups import find_allocated_indices
from rrw_cli.views.stored import StoredGraphView

_UNISOLATED_CHECKS = ("pages", "key")
"""The checks that read files directly, which a concurrent writer can change or delete."""

_MAX_ATTEMPT_COUNT = 20


def select_checks(snapshot: Snapshot) -> dict[str, Callable[[Snapshot], object]]:
    """Return the checks that apply to `snapshot`, by the names that `verify` reports.

    Each raises a `DatabaseError` on failure, and assumes that those before it have passed.
    """
    checks: dict[str, Callable[[Snapshot], object]] = {
        "pages": _check_pages,
        "checksums": _check_checksums,
        "key": load_basket_key,
        "items": _check_items,
    }
    if snapshot.metadata.graph.anonymisation_time is not None:
        checks["kept sums"] = check_kept_sums
    checks["edges"] = check_edges
    if snapshot.metadata.graph.is_ordered:
        checks["order"] = check_order_statistics
    if snapshot.metadata.walks.walks_per_item:
        checks |= {"walks": check_walks, "index": check_visits, "levels": check_step_counts}
    return checks


def _check_pages(snapshot: Snapshot) -> None:
    faults = find_page_faults(snapshot.generation_directory)
    require_condition(not faults, "; ".join(faults[:3]))


def _check_checksums(snapshot: Snapshot) -> None:
    snapshot.read_ledger()
    snapshot.read_rules()
    snapshot.decode_record(NEXT_COLUMN_RECORD)
    for table_name, runs in snapshot.runs.items():
        for run in runs:
            for key in run.list_record_keys():
                snapshot.read_payload(key, table_name)


def _check_items(snapshot: Snapshot) -> None:
    require_item_memory(snapshot.metadata.counts.allocated_item_count)
    view = StoredGraphView(snapshot)
    require_equal(len(view), snapshot.metadata.counts.item_count, "the count of items is wrong")
    require_equal(view.hashes, hash_strings(view.ids), "ids and hashes differ")
    stored_indices = find_allocated_indices(snapshot, view.hashes)
    require_equal(stored_indices, view.stored_indices, "an id maps to the wrong item")


@limit_thread_count()
def _run_checks(db: str) -> list[str]:
    """Run all checks on one snapshot of `db`, and return their names."""
    for _ in range(_MAX_ATTEMPT_COUNT):
        announce_stage("metadata")
        with open_snapshot(db) as snapshot:
            checks = select_checks(snapshot)
            if all(_run_check(snapshot, name, check) for name, check in checks.items()):
                return list(checks)
    raise BusyError(f"{db} changed during each of {_MAX_ATTEMPT_COUNT} checks. Try again later.")


def _run_check(snapshot: Snapshot, name: str, check: Callable[[Snapshot], object]) -> bool:
    """Run `check`. Return False if it failed for what may be a concurrent write."""
    announce_stage(name)
    try:
        check(snapshot)
    except DatabaseError, FileNotFoundError:
        if name in _UNISOLATED_CHECKS and not snapshot.is_latest():
            return False
        raise
    return True


def _run_program(db: str, thread_count: str, max_memory: str) -> None:
    spill_directory = Path(db) if os.access(db, os.W_OK) else None
    with use_threads(int(thread_count)), use_memory_limit(int(max_memory) or None, spill_directory):
        report_outcome(lambda: _run_checks(db))


if __name__ == "__main__":
    _run_program(*sys.argv[1:])
