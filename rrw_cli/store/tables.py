"""Reading the rows of stored tables."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import lmdb
import msgpack
lazy import numpy as np

from rrw_cli.store.codec import RUNS_RECORD
from rrw_cli.store.environment import CHECKSUM_BYTES, read_record
from rrw_cli.store.schema import Table
lazy from rrw_cli.arrays.primitives import sort_unique_values
lazy from rrw_cli.arrays.ragged import RaggedArray
lazy from rrw_cli.arrays.types import Array, BoolArray, Int64Array
lazy from rrw_cli.jit.policy import should_compile
lazy from rrw_cli.store.mapped_table import MappedTable
lazy from rrw_cli.store.page_release import release_run_pages
lazy from rrw_cli.store.runs import Run, RunReader, make_empty_rows, read_rows

_MAX_TINY_ENTRY_COUNT = 20_000
_WORK_PER_RUN = 50
_WORK_PER_KEY = 0.5


class TableReader:
    """Reads tables in one LMDB `transaction`, from one thread. Rows are verified and copied."""

    def __init__(self, transaction: lmdb.Transaction) -> None:
        self._transaction = transaction
        self._run_readers: dict[str, list[RunReader]] = {}
        self._mapped_tables: dict[str, MappedTable] = {}

    @cached_property
    def runs(self) -> dict[str, list[Run]]:
        """The runs of each table by its name, oldest first."""
        stored_runs = self.decode_record(RUNS_RECORD)
        return {name: [Run(*fields) for fields in runs] for name, runs in stored_runs.items()}

    def read_rows(
        self,
        table: Table,
        keys: Array,
        columns: Sequence[str] | None = None,
        *,
        limit: Array | int | None = None,
    ) -> RaggedArray:
        """Return one row for each key.

        Args:
            table: The table to read.
            keys: The keys, in any order. An absent key gives an empty row.
            columns: The columns to read; by default all. With none, only row sizes are read.
            limit: The maximum number of entries per row: one number, or one for each key.
        """
        columns = list(table.columns) if columns is None else columns
        runs = self.runs.get(table.name, [])
        if not runs or not len(keys):
            return make_empty_rows(table, len(keys), columns)
        work = _WORK_PER_RUN * len(runs) + _WORK_PER_KEY * len(keys)
        if not should_compile(work, is_tiny=runs[0].entry_count < _MAX_TINY_ENTRY_COUNT):
            return read_rows(table, self.get_run_readers(table), keys, columns, limit)
        if table.name not in self._mapped_tables:
            self._mapped_tables[table.name] = MappedTable(self._transaction, table, runs)
        return self._mapped_tables[table.name].read_rows(keys, columns, limit)

    def select_runs(self, table: Table, runs: list[Run]) -> TableReader:
        """Return a reader in the same transaction, for which `table` has only `runs`."""
        reader = TableReader(self._transaction)
        reader.runs = {table.name: runs}
        return reader

    def read_keys(self, table: Table) -> Int64Array:
        """Return the keys of `table`, ascending. Some of their rows may be empty."""
        run_keys = [reader.read_keys() for reader in self.get_run_readers(table)]
        return sort_unique_values(np.concatenate([np.empty(0, np.int64), *run_keys]))

    def read_table(self, table: Table) -> tuple[Int64Array, RaggedArray]:
        """Return the keys of `table` that have entries, ascending, and their rows."""
        keys = self.read_keys(table)
        nonempty_indices, rows = self.read_rows(table, keys).drop_empty_rows()
        return keys[nonempty_indices], rows

    def scan_column(
        self, table: Table, column: str, predicate: Callable[[Array], BoolArray]
    ) -> Int64Array:
        """Return the keys of the rows in which a value of `column` satisfies `predicate`.

        Outdated rows are scanned too, so the result can include keys that no longer match.
        """
        matching_keys = [np.empty(0, np.int64)]
        for reader in self.get_run_readers(table):
            values = reader.get_column_reader(column).read_column(table.columns[column])
            matching_keys.append(reader.find_entry_keys(np.flatnonzero(predicate(values))))
        return sort_unique_values(np.concatenate(matching_keys))

    def get_run_readers(self, table: Table) -> list[RunReader]:
        """Return the readers of the runs of `table`. They cache the records they verified."""
        if table.name not in self._run_readers:
            self._run_readers[table.name] = [
                RunReader(self._transaction, run, table.name)
                for run in self.runs.get(table.name, [])
            ]
        return self._run_readers[table.name]

    def release_pages(self, table_name: str) -> None:
        """Unmap the pages of the table `table_name`, after a scan has read many of them."""
        release_run_pages(self._transaction, self.runs.get(table_name, []))

    def decode_record(self, name: str) -> Any:
        """Return the content of the msgpack record `name`."""
        return msgpack.unpackb(self.read_payload(name.encode(), f"the {name}"))

    def read_payload(self, key: bytes, description: str) -> memoryview:
        """Return the verified payload under `key`, which is valid until the transaction ends."""
        return self.read_raw_record(key, description)[:-CHECKSUM_BYTES]

    def read_raw_record(self, key: bytes, description: str) -> memoryview:
        """Return what `read_payload` does, followed by its checksum."""
        return read_record(self._transaction, key, description)
