"""Reading the values of a stored column out of LMDB's memory map, with NumPy."""

import ctypes
import mmap
import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import lmdb
import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import expand_ranges
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.errors import DamageError
from rrw_cli.jit.abi import get_address
from rrw_cli.store import columns
from rrw_cli.store.columns import Column, make_record_key
from rrw_cli.store.environment import CHECKSUM_BYTES, read_record

MIN_SLICE_COPY_LENGTH = 160
"""From this length on, NumPy copies a range faster by a slice than by an index array."""

_MIN_PREFAULT_RECORD_COUNT = 8
_MADV_POPULATE_READ = 22


class Ranges(NamedTuple):
    """Ranges of a column and their destinations. Each array has one element per range.

    Attributes:
        starts: The index of the first value in the column.
        sizes: The number of values.
        targets: The index of the first value in the output.
    """

    starts: Int64Array
    sizes: Int64Array
    targets: Int64Array


class ColumnReader:
    """Copies values of a column, verifying each record once.

    Args:
        transaction: The read transaction.
        column: The column's descriptor.
        table_name: Names the table in error messages.
    """

    def __init__(self, transaction: lmdb.Transaction, column: Column, table_name: str) -> None:
        self._transaction = transaction
        self._column = column
        self._table_name = table_name
        self._dtype = np.dtype(column.dtype or "u1")
        self._values_per_record = columns.count_record_values(column.dtype)
        self._records: dict[int, Array] = {}

    def read_column(self, dtype: str) -> Array:
        """Return all values, converted to `dtype`."""
        values = np.zeros(self._column.length, dtype)
        if self._is_readable():
            self._copy_slice(values, 0)
        return values

    def gather_values(self, indices: Int64Array) -> Int64Array:
        """Return the integers at `indices`. Ascending indices are fastest."""
        values = np.zeros(len(indices), np.int64)
        if self._is_readable():
            values[:] = self._gather_by_record(indices)
        return values

    def copy_ranges(self, ranges: Ranges, output: Array) -> None:
        """Copy nonempty `ranges` into the zeroed `output`.

        A column of zeros leaves `output` untouched, so it costs no memory.
        """
        if not self._is_readable():
            return
        is_long = ranges.sizes >= MIN_SLICE_COPY_LENGTH
        starts, sizes, targets = (values[~is_long] for values in ranges)
        if len(starts):
            output[expand_ranges(targets, sizes)] = self._gather_by_record(
                expand_ranges(starts, sizes)
            )
        for start, size, target in zip(
            *(values[is_long].tolist() for values in ranges), strict=True
        ):
            self._copy_slice(output[target : target + size], start)

    def _is_readable(self) -> bool:
        """Return whether the column has records. Raise if the transaction, and they, are gone."""
        self._transaction.id()
        return bool(self._column.dtype)

    def _copy_slice(self, output: Array, start: int) -> None:
        """Fill `output` with the values from index `start` on."""
        first_record, skip_count = divmod(start, self._values_per_record)
        record_indices = range(first_record, -(-(start + len(output)) // self._values_per_record))
        self._load_records(record_indices)
        copied_count = 0
        for index in record_indices:
            chunk = self._get_record(index)[skip_count : skip_count + len(output) - copied_count]
            output[copied_count : copied_count + len(chunk)] = chunk
            copied_count += len(chunk)
            skip_count = 0

    def _gather_by_record(self, indices: Int64Array) -> Array:
        """Return the values at `indices`, with one NumPy call for each record."""
        values = np.empty(len(indices), self._dtype)
        record_indices, local_indices = np.divmod(indices, self._values_per_record)
        group_starts = np.flatnonzero(mark_group_starts(record_indices))
        group_ranges = pairwise([*group_starts.tolist(), len(indices)])
        for index, (start, stop) in zip(
            record_indices[group_starts].tolist(), group_ranges, strict=True
        ):
            values[start:stop] = self._get_record(index)[local_indices[start:stop]]
        return values

    def _get_record(self, index: int) -> Array:
        """Return a view of the values of a record, verifying it on first use."""
        if index not in self._records:
            self._load_records([index])
        return self._records[index]

    def _load_records(self, indices: Iterable[int]) -> None:
        if missing := [index for index in indices if index not in self._records]:
            selection = (self._transaction, self._column, missing, self._table_name)
            prefault_pages(find_address_range(*selection))
            self._records.update(zip(missing, read_records(*selection), strict=True))


def read_records(
    transaction: lmdb.Transaction, column: Column, indices: Sequence[int], table_name: str
) -> list[Array]:
    """Return verified views of some records of a column, which are valid during the transaction.

    Args:
        transaction: The read transaction.
        column: The column's descriptor.
        indices: The indices of the records, ascending.
        table_name: Names the table in error messages.
    """
    column_bytes = column.byte_count
    dtype = np.dtype(column.dtype)
    records = []
    for index in indices:
        record = read_record(transaction, make_record_key(column.number, index), table_name)
        byte_count = min(columns.RECORD_BYTES, column_bytes - index * columns.RECORD_BYTES)
        if len(record) != byte_count + CHECKSUM_BYTES:
            raise DamageError(f"a record of {table_name} has the wrong size")
        records.append(np.frombuffer(record, dtype, byte_count // dtype.itemsize))
    return records


def find_address_range(
    transaction: lmdb.Transaction, column: Column, indices: Sequence[int], table_name: str
) -> range:
    """Return the addresses of some records if they fill much of one part of the file, else none.

    The parameters are those of `read_records`.
    """
    if len(indices) < _MIN_PREFAULT_RECORD_COUNT:
        return range(0)
    bounds = (indices[0], indices[-2])  # The last record may be stored inline.
    start, stop = map(get_address, read_records(transaction, column, bounds, table_name))
    is_dense = stop - start < 3 * len(indices) * columns.RECORD_BYTES
    return range(start, stop) if is_dense else range(0)


def prefault_pages(addresses: range) -> None:
    """Map the pages at `addresses` in one system call, which is cheaper than their faults.

    It is only a hint, which systems other than Linux 5.14 and later do not have.
    """
    if addresses and sys.platform == "linux":
        advise_pages(addresses, _MADV_POPULATE_READ)


def advise_pages(addresses: range, advice: int) -> None:
    """Call `madvise` with `advice` for the pages that hold `addresses`."""
    start = addresses.start - addresses.start % mmap.PAGESIZE
    byte_count = ctypes.c_size_t(addresses.stop - start)
    ctypes.CDLL(None).madvise(ctypes.c_void_p(start), byte_count, advice)
