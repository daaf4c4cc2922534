"""A run: rows with ascending keys, stored column by column and never changed afterwards.

A table is a list of runs. A build writes runs whose keys do not overlap, and each update adds a
patch: a small run that overrides, or adds to, those before it. So an update writes its scattered
changes to a few adjacent pages.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import lmdb
import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.store.codec import get_stored_column_name
from rrw_cli.store.column_reader import ColumnReader, Ranges
from rrw_cli.store.columns import Column, Record, encode_column
from rrw_cli.store.schema import Table

SPARSE_INDEX_INTERVAL = 1024
"""A run stores every n-th key again, so that a lookup need not read all keys."""

_KEYS = "#keys"
_SPARSE_INDEX = "#fences"
_OFFSETS = "#offsets"
INDEX_COLUMNS = (_KEYS, _SPARSE_INDEX, _OFFSETS)


class Run(NamedTuple):
    """The descriptor of a run. The order of the fields belongs to the format.

    `columns` holds the fields of each `Column` under its stored name. Consecutive keys, and the
    offsets of rows that have one entry each, are not stored.
    """

    first_key: int
    last_key: int
    row_count: int
    entry_count: int
    is_patch: bool
    columns: dict[str, Sequence[Any]]

    def list_columns(self) -> list[Column]:
        """Return the descriptors of all its stored columns."""
        return [Column(*fields) for fields in self.columns.values()]

    def list_record_keys(self) -> list[bytes]:
        """Return the keys of all its records."""
        return [key for column in self.list_columns() for key in column.list_record_keys()]


def encode_run(
    table: Table, keys: Int64Array, rows: RaggedArray, is_patch: bool, column_numbers: Iterator[int]
) -> tuple[Run, list[Record]]:
    """Return the descriptor and the records of a new run.

    Args:
        table: The table that the run belongs to.
        keys: The key of each row: ascending, and at least one.
        rows: The rows, with the table's columns.
        is_patch: Whether the run may overlap earlier ones.
        column_numbers: Supplies unused column numbers.
    """
    first_key = int(keys[0])
    last_key = int(keys[-1])
    arrays = {get_stored_column_name(name): rows[name] for name in table.columns}
    if last_key - first_key + 1 != len(keys):
        arrays |= {_KEYS: keys, _SPARSE_INDEX: keys[::SPARSE_INDEX_INTERVAL]}
    if rows.entry_count != len(rows) or not rows.compute_sizes().all():
        arrays[_OFFSETS] = rows.offsets
    columns: dict[str, Sequence[Any]] = {}
    records = []
    for name, values in arrays.items():
        columns[name], column_records = encode_column(next(column_numbers), values)
        records += column_records
    return Run(first_key, last_key, len(keys), rows.entry_count, is_patch, columns), records


class RunReader:
    """Finds and copies the rows of `run`, which belongs to the table `table_name`."""

    def __init__(self, transaction: lmdb.Transaction, run: Run, table_name: str) -> None:
        self.run = run
        self._transaction = transaction
        self._table_name = table_name
        self._column_readers: dict[str, ColumnReader] = {}

    def get_column_reader(self, name: str) -> ColumnReader:
        """Return the reader of the column `name`."""
        if name not in self._column_readers:
            column = Column(*self.run.columns[get_stored_column_name(name)])
            self._column_readers[name] = ColumnReader(self._transaction, column, self._table_name)
        return self._column_readers[name]

    def read_keys(self) -> Int64Array:
        """Return all keys of the run."""
        if _KEYS in self.run.columns:
            return self.get_column_reader(_KEYS).read_column("i8")
        return np.arange(self.run.row_count) + self.run.first_key

    def find_entry_keys(self, entry_indices: Int64Array) -> Int64Array:
        """Return the key of the row that holds each of `entry_indices`."""
        row_indices = entry_indices
        if _OFFSETS in self.run.columns:
            offsets = self.get_column_reader(_OFFSETS).read_column("i8")
            row_indices = np.searchsorted(offsets, entry_indices, "right") - 1
        return self.read_keys()[row_indices]

    def locate_rows(self, keys: Int64Array) -> tuple[Int64Array | slice, Int64Array, Int64Array]:
        """Look up `keys`, which must be ascending and within the run's range.

        Returns:
            The indices in `keys` of those that the run has, and each one's first entry and size.
        """
        matches, row_indices = self._search_keys(keys)
        if _OFFSETS not in self.run.columns:
            return matches, row_indices, np.ones_like(row_indices)
        offset_reader = self.get_column_reader(_OFFSETS)
        if len(row_indices) * 4 > self.run.row_count:
            offsets = offset_reader.read_column("i8")
            starts = offsets[row_indices]
            stops = offsets[1:][row_indices]
        else:
            starts = offset_reader.gather_values(row_indices)
            stops = offset_reader.gather_values(row_indices + 1)
        return matches, starts, stops - starts

    def copy_ranges(self, ranges: Ranges, output: dict[str, Array]) -> None:
        """Copy `ranges` of entries into `output`, which has a zeroed array for each column."""
        is_nonempty = ranges.sizes > 0
        starts, sizes, targets = (
            ranges if is_nonempty.all() else (values[is_nonempty] for values in ranges)
        )
        if not len(starts):
            return
        has_gap = starts[1:] != starts[:-1] + sizes[:-1]
        has_gap |= targets[1:] != targets[:-1] + sizes[:-1]
        heads = np.concatenate(([0], np.flatnonzero(has_gap) + 1))
        merged_ranges = Ranges(starts[heads], np.add.reduceat(sizes, heads), targets[heads])
        for name, values in output.items():
            self.get_column_reader(name).copy_ranges(merged_ranges, values)

    def _search_keys(self, keys: Int64Array) -> tuple[Int64Array | slice, Int64Array]:
        """Return which of `keys` the run has, and their rows. The longer list is searched."""
        if _KEYS not in self.run.columns:
            return slice(None), keys - self.run.first_key
        if len(keys) > self.run.row_count:
            stored_keys = self.read_keys()
            starts = np.searchsorted(keys, stored_keys)
            sizes = np.searchsorted(keys, stored_keys, "right") - starts
            return expand_ranges(starts, sizes), np.repeat(np.arange(len(stored_keys)), sizes)
        if len(keys) * SPARSE_INDEX_INTERVAL >= self.run.row_count:
            row_indices = find_sorted_indices(self.read_keys(), keys)
            matches = np.flatnonzero(row_indices >= 0)
            return matches, row_indices[matches]
        sparse_index = self.get_column_reader(_SPARSE_INDEX).read_column("i8")
        blocks = sort_unique_values(np.searchsorted(sparse_index, keys, "right") - 1)
        starts = blocks * SPARSE_INDEX_INTERVAL
        sizes = np.minimum(SPARSE_INDEX_INTERVAL, self.run.row_count - starts)
        candidate_rows = expand_ranges(starts, sizes)
        candidate_keys = np.zeros(len(candidate_rows), np.int64)
        ranges = Ranges(starts, sizes, compute_offsets(sizes)[:-1])
        self.get_column_reader(_KEYS).copy_ranges(ranges, candidate_keys)
        candidate_indices = find_sorted_indices(candidate_keys, keys)
        matches = np.flatnonzero(candidate_indices >= 0)
        return matches, candidate_rows[candidate_indices[matches]]


def make_empty_rows(table: Table, row_count: int, columns: Iterable[str]) -> RaggedArray:
    """Return `row_count` rows of `table` without entries, with the given `columns`."""
    arrays = {name: np.empty(0, table.columns[name]) for name in columns}
    return RaggedArray(np.zeros(row_count + 1, np.int64), **arrays)


def read_rows(
    table: Table,
    readers: Sequence[RunReader],
    keys: Array,
    columns: Sequence[str],
    limit: Array | int | None = None,
) -> RaggedArray:
    """Return one row for each of `keys`, combined from the runs of a table.

    This is the NumPy equivalent of `MappedTable.read_rows`, for a process too short for LLVM.

    Args:
        table: The table.
        readers: The readers of its runs, oldest first.
        keys: The keys, in any order. An absent key gives an empty row.
        columns: The columns to read.
        limit: The maximum number of entries per row: one number, or one for each key.
    """
    keys = keys.astype(np.int64, copy=False)
    order = np.argsort(keys, kind="stable") if (keys[1:] < keys[:-1]).any() else None
    sorted_keys = keys if order is None else keys[order]
    row_sizes = np.zeros(len(keys), np.int64)
    is_resolved = np.zeros(len(keys), np.bool_)
    segments = []
    for reader in reversed(readers):
        low = np.searchsorted(sorted_keys, reader.run.first_key)
        high = np.searchsorted(sorted_keys, reader.run.last_key, "right")
        if low == high:
            continue
        matches, starts, sizes = reader.locate_rows(sorted_keys[low:high])
        if order is not None:
            row_indices: Int64Array | slice = order[low:high][matches]
        else:
            row_indices = slice(low, high) if isinstance(matches, slice) else matches + low
        if limit is not None:
            sizes = np.minimum(sizes, np.broadcast_to(limit, len(keys))[row_indices])
        sizes[is_resolved[row_indices]] = 0
        if reader.run.is_patch and not table.is_append_only:
            is_resolved[row_indices] = True
        if len(sizes):
            preceding_sizes = row_sizes[row_indices].copy() if table.is_append_only else 0
            segments.append((reader, row_indices, starts, sizes, preceding_sizes))
            row_sizes[row_indices] += sizes
    offsets = compute_offsets(row_sizes)
    output = {name: np.zeros(offsets[-1], table.columns[name]) for name in columns}
    for reader, row_indices, starts, sizes, preceding_sizes in segments if output else ():
        reader.copy_ranges(
            Ranges(starts, sizes, offsets[:-1][row_indices] + preceding_sizes), output
        )
    return RaggedArray(offsets, **output)
