"""Rows of unequal length in flat arrays (CSR): the layout of every table, in memory and on disk."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel


class RaggedArray:
    """Rows of entries, where row `r` is the range `offsets[r]:offsets[r + 1]` of every column.

    `len(rows)` is the number of rows, and `rows[name]` is a column.

    Attributes:
        offsets: Shape (row_count + 1,), non-decreasing from 0.
        columns: Arrays of shape (entry_count,), by name.
    """

    def __init__(self, offsets: Int64Array, /, **columns: Array) -> None:
        self.offsets = offsets
        self.columns = columns

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, column_name: str) -> Array:
        return self.columns[column_name]

    @property
    def entry_count(self) -> int:
        """The number of entries in all rows."""
        return int(self.offsets[-1])

    def compute_sizes(self) -> Int64Array:
        """Return the number of entries in each row."""
        return np.diff(self.offsets)

    def compute_row_indices(self) -> Int64Array:
        """Return the row index of each entry."""
        return np.repeat(np.arange(len(self)), self.compute_sizes())

    def compute_row_mask(self, entry_mask: BoolArray) -> BoolArray:
        """Return a mask of the rows in which `entry_mask` is true for at least one entry."""
        return np.diff(np.searchsorted(np.flatnonzero(entry_mask), self.offsets)) > 0

    def slice_rows(self, start: int, stop: int) -> RaggedArray:
        """Return the rows from `start` to `stop - 1`. Their columns are views, not copies."""
        offsets = self.offsets[start : stop + 1]
        return self._select_entries(offsets - offsets[0], slice(offsets[0], offsets[-1]))

    def take_rows(self, row_indices: Array) -> RaggedArray:
        """Return a copy of the rows at `row_indices`, in that order."""
        starts = self.offsets[row_indices]
        sizes = self.offsets[row_indices + 1] - starts
        return self._select_entries(compute_offsets(sizes), expand_ranges(starts, sizes))

    def filter_rows(self, row_mask: BoolArray) -> RaggedArray:
        """Return the rows where `row_mask` is true, without a copy if that is all of them."""
        return self if row_mask.all() else self.take_rows(np.flatnonzero(row_mask))

    def filter_entries(self, entry_mask: BoolArray) -> RaggedArray:
        """Return all rows, with only the entries where `entry_mask` is true."""
        entry_indices = np.flatnonzero(entry_mask)
        return self._select_entries(np.searchsorted(entry_indices, self.offsets), entry_indices)

    def drop_empty_rows(self) -> tuple[Int64Array, RaggedArray]:
        """Return the indices of the non-empty rows, and those rows, which share the columns."""
        row_indices = np.flatnonzero(self.compute_sizes())
        offsets = np.append(self.offsets[row_indices], self.entry_count)
        return row_indices, RaggedArray(offsets, **self.columns)

    def extend_rows(self, suffixes: RaggedArray) -> RaggedArray:
        """Return a copy in which each row is followed by the same row of `suffixes`."""
        insertion_indices = np.repeat(self.offsets[1:], suffixes.compute_sizes())
        columns = {
            name: np.insert(column, insertion_indices, suffixes[name])
            for name, column in self.columns.items()
        }
        return RaggedArray(self.offsets + suffixes.offsets, **columns)

    def _select_entries(self, offsets: Int64Array, selection: slice | Int64Array) -> RaggedArray:
        """Return the entries in `selection`, divided into rows by `offsets`."""
        columns = {name: column[selection] for name, column in self.columns.items()}
        return RaggedArray(offsets, **columns)


def concatenate_rows(chunks: Sequence[RaggedArray]) -> RaggedArray:
    """Return the rows of one or more `chunks` in order, with the columns that the first has."""
    offsets = np.zeros(sum(map(len, chunks)) + 1, np.int64)
    start = 0
    for chunk in chunks:
        stop = start + len(chunk)
        np.add(chunk.offsets[1:], offsets[start], out=offsets[start + 1 : stop + 1])
        start = stop
    names = chunks[0].columns
    columns = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in names}
    return RaggedArray(offsets, **columns)


def make_singleton_rows(**columns: Array) -> RaggedArray:
    """Return rows of one entry each, from `columns` of equal length."""
    first_column = next(iter(columns.values()))
    return RaggedArray(np.arange(len(first_column) + 1), **columns)


def mark_different_rows(first: RaggedArray, second: RaggedArray, column: str) -> BoolArray:
    """Return a mask of the rows in which `column` differs between `first` and `second`."""
    is_different: BoolArray = first.compute_sizes() != second.compute_sizes()
    candidates = first.filter_rows(~is_different)
    is_different_entry = candidates[column] != second.filter_rows(~is_different)[column]
    is_different[~is_different] = candidates.compute_row_mask(is_different_entry)
    return is_different


def compute_offsets(sizes: Array) -> Int64Array:
    """Return the `len(sizes) + 1` offsets of consecutive rows with these `sizes`."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def expand_ranges(starts: Array, sizes: Array) -> Int64Array:
    """Return the concatenation of `range(start, start + size)` over `starts` and `sizes`."""
    offsets = compute_offsets(sizes)
    indices: Int64Array = np.repeat(starts - offsets[:-1], sizes)
    indices += np.arange(len(indices))
    return indices


def split_row_ranges(offsets: Int64Array, chunk_size: int) -> list[tuple[int, int]]:
    """Split the rows of `offsets` into (start, stop) ranges of about `chunk_size` entries.

    No row is split, and there is at least one range, even if there are no rows.
    """
    row_count = len(offsets) - 1
    boundaries = np.searchsorted(offsets, np.arange(chunk_size, offsets[-1], chunk_size)).tolist()
    return list(pairwise(sorted({0, *boundaries, row_count}))) or [(0, 0)]


def group_by_row(
    row_indices: Array, row_count: int, output: Int64Array | None = None
) -> tuple[Int64Array, Int64Array]:
    """Return the offsets and the stable permutation that group entries by row, in linear time.

    Args:
        row_indices: The row of each entry.
        row_count: The exclusive upper bound of `row_indices`.
        output: Receives the permutation, if it is given.
    """
    offsets = np.zeros(row_count + 2, np.int64)
    order = np.empty(len(row_indices), np.int64) if output is None else output
    _run_counting_sort(row_indices.astype(np.int32, copy=False), offsets, order)
    return offsets[:-1], order


@kernel
def _run_counting_sort(row_indices: Int32Array, offsets: Int64Array, order: Int64Array) -> None:
    """Sort the entries stably by row.

    Args:
        row_indices: Shape (entry_count,). The row of each entry.
        offsets: Shape (row_count + 2,), zeroed. Element `r + 1` serves as the write cursor of
            row `r`, so `offsets[:-1]` ends up as the row offsets.
        order: Shape (entry_count,). Receives the entry indices in sorted order.
    """
    for row in row_indices:
        offsets[np.uint64(row + 2)] += 1
    for row in range(2, len(offsets)):
        offsets[row] += offsets[row - 1]
    for entry in range(len(row_indices)):
        cursor = np.uint64(row_indices[entry] + 1)  # Unsigned, it needs no check for its sign.
        target = offsets[cursor]
        offsets[cursor] = target + 1
        order[np.uint64(target)] = entry
