"""Reading rows with kernels, at a cost that hardly depends on the number of runs."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby

import lmdb
import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.errors import DamageError
from rrw_cli.jit.abi import get_address
from rrw_cli.store import row_kernels
from rrw_cli.store import runs as run_format
from rrw_cli.store.codec import get_stored_column_name
from rrw_cli.store.column_reader import find_address_range, prefault_pages, read_records
from rrw_cli.store.columns import STORED_VALUE_BYTES, Column, count_record_values
from rrw_cli.store.mapped_memory import REQUESTED, MappedColumns
from rrw_cli.store.row_kernels import SEGMENT_FIELD_COUNT, MappedRuns, RowQuery
from rrw_cli.store.runs import INDEX_COLUMNS, Run
from rrw_cli.store.schema import Table

_DTYPE_INDICES = {dtype: index for index, dtype in enumerate(STORED_VALUE_BYTES)}
_ABSENT_COLUMN = Column(0, "", 0)
_EMPTY = np.empty(0, np.int64)
_MAX_INITIAL_SEGMENT_COUNT = 1 << 20
_MIN_PIPELINED_RECORD_COUNT = 512
"""From this many records on, another thread maps their pages while this one verifies them."""


class MappedTable:
    """The `runs` of `table`, oldest first, in `transaction`. Each record is verified once."""

    def __init__(self, transaction: lmdb.Transaction, table: Table, runs: Sequence[Run]) -> None:
        self._transaction = transaction
        self._table = table
        names = [*INDEX_COLUMNS, *map(get_stored_column_name, table.columns)]
        self._column_indices = {
            name: index for index, name in enumerate(table.columns, len(INDEX_COLUMNS))
        }
        self._columns = [
            run.columns.get(name, _ABSENT_COLUMN) for run in runs[::-1] for name in names
        ]
        self._first_records = []
        layouts: list[int] = []
        record_count = 0
        capacities = {dtype: count_record_values(dtype) for dtype in _DTYPE_INDICES}
        for _, dtype, length in self._columns:
            self._first_records.append(record_count)
            layouts += (_DTYPE_INDICES[dtype], length, record_count, capacities[dtype])
            if dtype:
                record_count -= -length // capacities[dtype]
        extents = [
            (run.first_key, run.last_key, run.row_count, run.is_patch, index * len(names))
            for index, run in enumerate(reversed(runs))
        ]
        self._runs = MappedRuns(
            np.array(extents, np.int64),
            MappedColumns(np.array(layouts).reshape(-1, 4), np.zeros(record_count, np.int64)),
            run_format.SPARSE_INDEX_INTERVAL,
            table.is_append_only,
        )

    def read_rows(
        self, keys: Array, columns: Sequence[str], limit: Array | int | None
    ) -> RaggedArray:
        """Return one row for each of `keys`. See `TableReader.read_rows`."""
        self._transaction.id()  # This raises if the transaction, and with it the mapping, is gone.
        keys = np.ascontiguousarray(keys, np.int64)
        order = _EMPTY
        if len(keys) > 1 and (keys[1:] < keys[:-1]).any():
            order = keys.argsort(kind="stable")
            keys = keys[order]
        limits = _EMPTY if limit is None else np.full(len(keys), limit, np.int64)
        column_indices = [self._column_indices[name] for name in columns]
        query = RowQuery(keys, order, limits, np.array(column_indices, np.int64))
        offsets, segments = self._locate_rows(query)
        output = {name: np.zeros(offsets[-1], self._table.columns[name]) for name in columns}
        if len(segments):
            for index, values in zip(column_indices, output.values(), strict=True):
                row_kernels.copy_segments(self._runs.columns, index, segments, offsets, values)
        return RaggedArray(offsets, **output)

    def _locate_rows(self, query: RowQuery) -> tuple[Int64Array, Int64Array]:
        """Return the offsets and the segments of the rows, with all their records mapped."""
        offsets = np.empty(len(query.keys) + 1, np.int64)
        segments_per_row = len(self._runs.extents) if self._table.is_append_only else 1
        capacity = min(segments_per_row * len(query.keys), _MAX_INITIAL_SEGMENT_COUNT)
        segments = np.empty((capacity, SEGMENT_FIELD_COUNT), np.int64)
        while True:
            segment_count = row_kernels.locate_rows(self._runs, query, offsets, segments)
            if segment_count == row_kernels.OUT_OF_RANGE:
                raise DamageError(f"an offset of {self._table.name} is out of range")
            self._map_requested_records()
            if segment_count > len(segments):
                segments = np.empty((segment_count, SEGMENT_FIELD_COUNT), np.int64)
            elif segment_count != row_kernels.INCOMPLETE:
                return offsets, segments[:segment_count]

    def _map_requested_records(self) -> None:
        addresses = self._runs.columns.addresses
        first_records = self._first_records
        requests = (addresses == REQUESTED).nonzero()[0]
        if not len(requests):
            return
        selections = []
        for stop, records in groupby(requests.tolist(), partial(bisect_right, first_records)):
            indices = [record - first_records[stop - 1] for record in records]
            column = Column(*self._columns[stop - 1])
            selections.append((self._transaction, column, indices, self._table.name))
        address_ranges = [find_address_range(*selection) for selection in selections]
        new_addresses: list[int] = []
        with ExitStack() as stack:
            prefaults: Iterable[None] = map(prefault_pages, address_ranges)
            if len(requests) >= _MIN_PIPELINED_RECORD_COUNT and parallel.get_thread_count() > 1:
                pool = stack.enter_context(parallel.open_pool(1))
                prefaults = pool.map(prefault_pages, address_ranges)
            for selection, _ in zip(selections, prefaults, strict=True):
                new_addresses += map(get_address, read_records(*selection))
        addresses[requests] = new_addresses
