"""The next commit of a database, while it is being written.

New runs go to disk as they are produced, under keys that nothing refers to. One final LMDB
transaction replaces the list of runs and the metadata, so the change appears whole or not at all.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import lmdb
import msgpack
import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.types import Int64Array
from rrw_cli.store import codec
from rrw_cli.store.columns import Record, make_record_key
from rrw_cli.store.environment import PAGE_BYTES, begin_write, compute_checksum, get_directory
from rrw_cli.store.metadata import FORMAT_VERSION, IngestionRules, LedgerEntry, Metadata
from rrw_cli.store.patches import Patch
from rrw_cli.store.runs import Run, encode_run
from rrw_cli.store.schema import KEPT_EDGES, Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.tables import TableReader
lazy from rrw_cli.store.appending import RunBuffer, choose_run_size
lazy from rrw_cli.store.table_scan import scan_table

MAX_RUN_ENTRIES = 1 << 22
MAX_PATCH_COUNT = 10
"""When a table has this many patches, the newest ones are merged."""

_FLUSH_RECORD_COUNT = 256
_SMALL_PATCH_SIZE = 50_000
_MAX_PENDING_RECORD_COUNT = 640
"""So many records may be queued behind a flush before the caller waits for it."""
_EMPTY_FILE_BYTES = 6 * PAGE_BYTES


class WriteTransaction:
    """Changes to a snapshot or, without one, the content of a new generation.

    Args:
        generation: The number of the generation that is written.
        environment: Its environment.
        base: The snapshot that the changes apply to.
        flush_executor: One thread that writes records while the caller computes more.
    """

    def __init__(
        self,
        generation: int,
        environment: lmdb.Environment,
        base: Snapshot | None,
        flush_executor: Executor,
    ) -> None:
        self.generation = generation
        self.database_directory = get_directory(environment).parent
        self._environment = environment
        self._base = base
        self._flush_executor = flush_executor
        self._runs = _copy_run_lists(base.runs) if base else {}
        self._first_unused_column = base.decode_record(codec.NEXT_COLUMN_RECORD) if base else 0
        self._column_numbers = itertools.count(self._first_unused_column)
        self._has_removed_orphans = False
        self._named_records: dict[str, Any] = {}
        self._run_buffers: dict[str, RunBuffer] = {}
        self._pending_records: list[Record] = []
        self._obsolete_runs: list[Run] = []
        self._active_flush: Future[None] | None = None

    def set_ledger_and_rules(self, ledger: list[LedgerEntry], rules: IngestionRules) -> None:
        """Replace the stored ledger and ingestion rules."""
        self._named_records[codec.LEDGER_RECORD] = ledger
        if self._base is None or rules != self._base.read_rules():
            self._named_records[codec.RULES_RECORD] = codec.encode_fields(rules)

    def clear_table(self, table: Table) -> None:
        """Remove all rows of `table`."""
        self._run_buffers.pop(table.name, None)
        self._obsolete_runs += self._runs.pop(table.name, [])

    def append_rows(self, table: Table, keys: Int64Array | int, rows: RaggedArray) -> None:
        """Add rows whose keys are greater than all that `table` has.

        Args:
            table: The table to extend.
            keys: The ascending key of each row, or the first of consecutive keys.
            rows: The rows. They may be encoded later, so the caller must not change them.
        """
        run_size = min(choose_run_size(self._runs.get(table.name, []), rows), MAX_RUN_ENTRIES)
        for start, stop in split_row_ranges(rows.offsets, run_size):
            run_keys = np.arange(start, stop) + keys if isinstance(keys, int) else keys[start:stop]
            buffer = self._run_buffers.setdefault(table.name, RunBuffer(table))
            buffer.append_rows(run_keys, rows.slice_rows(start, stop))
            if buffer.size >= 0.9 * run_size:
                self.finish_table(table)

    def finish_table(self, table: Table) -> None:
        """Encode the rows that were appended to `table`, which releases their memory."""
        if buffer := self._run_buffers.pop(table.name, None):
            self._add_run(table, *buffer.take_rows(), is_patch=False)

    def apply_patches(self, patches: Iterable[Patch]) -> None:
        """Replace or extend rows of the base snapshot. Give at most one patch for each table."""
        self._finish_tables()
        for table, keys, rows in patches:
            if len(keys) and self._base:
                self._merge_patches(table, self._base)
            self._add_run(table, keys, rows, is_patch=True)

    def copy_table(self, source: Snapshot, table: Table, patches: Sequence[Patch] = ()) -> None:
        """Copy `table` from `source` without its outdated rows, applying its patch in `patches`."""
        for keys, rows in scan_table(source, table, patches):
            self.append_rows(table, keys, rows)
        self.finish_table(table)

    def clone_generation(
        self, source: Snapshot, patches: Sequence[Patch], purged_tables: Sequence[Table]
    ) -> None:
        """Fill a new generation with a patched copy of another.

        Args:
            source: The snapshot to copy. It must stay open until the commit.
            patches: The changes to the copy.
            purged_tables: The tables that are rewritten, so that none of their outdated rows is
                copied. All other tables are copied record by record.
        """
        purged_names = {table.name for table in purged_tables}
        self.set_ledger_and_rules(source.read_ledger(), source.read_rules())
        self._base = source
        self._column_numbers = itertools.count(source.decode_record(codec.NEXT_COLUMN_RECORD))
        for table_name, runs in source.runs.items():
            if table_name not in purged_names:
                self._runs[table_name] = list(runs)
                for run in runs:
                    for key in run.list_record_keys():
                        self._queue_records([(key, source.read_raw_record(key, table_name))])
                    source.release_pages(table_name)
        for table in purged_tables:
            self.copy_table(source, table, patches)
        self.apply_patches(patch for patch in patches if patch.table.name not in purged_names)

    @contextmanager
    def open_reader(self) -> Iterator[TableReader]:
        """Open a reader of the tables that includes the uncommitted changes."""
        self._finish_tables()
        self._start_flush()
        self._wait_for_flush()
        with self._environment.begin(buffers=True) as transaction:
            reader = TableReader(transaction)
            reader.runs = _copy_run_lists(self._runs)
            yield reader

    def commit(self, metadata: Metadata, *, is_compact: bool) -> Metadata:
        """Make the changes durable, and return the metadata as stored.

        Args:
            metadata: The settings and counts that describe the changed tables.
            is_compact: Whether the tables hold no outdated rows, so that their size is the
                baseline for the next compaction.
        """
        self._finish_tables()
        self._wait_for_flush()
        storage = replace(
            metadata.storage,
            format_version=FORMAT_VERSION,
            commit_number=metadata.storage.commit_number + 1,
        )
        if is_compact:
            storage = replace(
                storage,
                compacted_size=self._estimate_file_size(),
                compacted_entry_count=metadata.estimated_entry_count,
            )
        metadata = replace(metadata, storage=storage)
        self._named_records[codec.METADATA_RECORD] = codec.encode_metadata(metadata)
        self._named_records[codec.RUNS_RECORD] = self._runs
        self._named_records[codec.NEXT_COLUMN_RECORD] = next(self._column_numbers)
        for name, content in self._named_records.items():
            self._pending_records.append(_append_checksum(name.encode(), msgpack.packb(content)))
        obsolete_keys = [key for run in self._obsolete_runs for key in run.list_record_keys()]
        self._write_records(self._pending_records, obsolete_keys)
        return metadata

    def _finish_tables(self) -> None:
        for buffer in list(self._run_buffers.values()):
            self.finish_table(buffer.table)

    def _estimate_file_size(self) -> int:
        # Kept edges can grow while no count does, so `needs_compaction` adds their current size.
        runs = (run for name, runs in self._runs.items() if name != KEPT_EDGES.name for run in runs)
        column_sizes = (column.byte_count for run in runs for column in run.list_columns())
        return _EMPTY_FILE_BYTES + sum(column_sizes)

    def _add_run(
        self, table: Table, keys: Int64Array, rows: RaggedArray, *, is_patch: bool
    ) -> None:
        if len(keys):
            run, records = encode_run(table, keys, rows, is_patch, self._column_numbers)
            self._runs.setdefault(table.name, []).append(run)
            self._queue_records(records)

    def _merge_patches(self, table: Table, base: Snapshot) -> None:
        """Merge the newest patches for as long as the next is at most twice the largest of them.

        Small patches count by their total size, so that a stream's commits seldom merge.
        """
        patches = [run for run in base.runs.get(table.name, []) if run.is_patch]
        if len(patches) < MAX_PATCH_COUNT:
            return
        sizes = [run.row_count + run.entry_count for run in patches]
        merge_count = 2
        while merge_count < len(sizes):
            merged_sizes = sizes[-merge_count:]
            merged_size = max(*merged_sizes, min(sum(merged_sizes), _SMALL_PATCH_SIZE))
            if sizes[-merge_count - 1] > 2 * merged_size:
                break
            merge_count += 1
        reader = base.select_runs(table, patches[-merge_count:])
        keys = reader.read_keys(table)
        rows = reader.read_rows(table, keys)
        self._obsolete_runs += self._runs[table.name][-merge_count:]
        del self._runs[table.name][-merge_count:]
        self._add_run(table, keys, rows, is_patch=True)

    def _queue_records(self, records: list[Record]) -> None:
        self._pending_records += records
        if len(self._pending_records) >= _FLUSH_RECORD_COUNT:
            is_busy = self._active_flush is not None and not self._active_flush.done()
            if not is_busy or len(self._pending_records) > _MAX_PENDING_RECORD_COUNT:
                self._start_flush()

    def _start_flush(self) -> None:
        self._wait_for_flush()
        self._active_flush = self._flush_executor.submit(self._write_records, self._pending_records)
        self._pending_records = []

    def _wait_for_flush(self) -> None:
        if self._active_flush:
            self._active_flush.result()

    def _write_records(self, records: list[Record], obsolete_keys: Iterable[bytes] = ()) -> None:
        with begin_write(self._environment) as transaction:
            cursor = transaction.cursor()
            if not self._has_removed_orphans:  # A killed writer leaves records without a run.
                while cursor.set_range(make_record_key(self._first_unused_column, 0)):
                    cursor.delete()
                self._has_removed_orphans = True
            cursor.putmulti(records)
            for key in obsolete_keys:
                transaction.delete(key)


def _copy_run_lists(runs_by_table: dict[str, list[Run]]) -> dict[str, list[Run]]:
    return {name: list(runs) for name, runs in runs_by_table.items()}


def _append_checksum(key: bytes, payload: bytes) -> Record:
    return key, memoryview(payload + compute_checksum(key, payload))
