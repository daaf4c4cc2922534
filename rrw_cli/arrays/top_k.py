"""Sorting, truncating and merging rows of candidates.

Candidates are a `RaggedArray` with the columns `item` and `score`. Ties go to the lower item index.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.types import Array, BoolArray, Float32Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel
from rrw_cli.jit.policy import should_compile

_MAX_INSERTION_SORT_LENGTH = 100
"""Up to this `n`, insertion into a sorted list is faster than sorting all candidates."""
_SORT_WORK_PER_ENTRY = 0.2


class Candidates(NamedTuple):
    """Candidates as a kernel argument. Row `r` is the range `offsets[r]:offsets[r + 1]`."""

    offsets: Int64Array
    items: Int32Array
    scores: Float32Array


def select_top_k(candidates: RaggedArray, n: int, allowed: BoolArray) -> RaggedArray:
    """Return the `n` best allowed entries of each row, by descending score.

    Args:
        candidates: Rows of `item` and `score`. Scores are compared in single precision, and all
            columns are returned unchanged.
        n: The maximum length of a returned row.
        allowed: For each item index, whether the item may be selected.
    """
    work = candidates.entry_count * _SORT_WORK_PER_ENTRY
    if n > _MAX_INSERTION_SORT_LENGTH or not should_compile(work):
        rows = candidates.filter_entries(allowed[candidates["item"]])
        return truncate_rows(sort_rows(rows, -rows["score"].astype(np.float32)), n)
    scores = candidates["score"].astype(np.float32, copy=False)
    offsets = np.zeros_like(candidates.offsets)
    selected = np.empty(len(candidates) * n, np.int64)
    _select_entries(
        Candidates(candidates.offsets, candidates["item"], scores), allowed, n, offsets, selected
    )
    return _gather_entries(candidates, offsets, selected[: offsets[-1]])


def sort_rows(rows: RaggedArray, *keys: Array) -> RaggedArray:
    """Return `rows` with each row in ascending order of `keys`, and then of `item`.

    Each key has one value per entry. The first key is the most significant.
    """
    order = np.lexsort((rows["item"], *reversed(keys), rows.compute_row_indices()))
    return _gather_entries(rows, rows.offsets, order)


def truncate_rows(rows: RaggedArray, n: int) -> RaggedArray:
    """Return the first `n` entries of each of `rows`."""
    sizes = np.minimum(rows.compute_sizes(), min(n, rows.entry_count))
    return _gather_entries(rows, compute_offsets(sizes), expand_ranges(rows.offsets[:-1], sizes))


def compute_ranks(rows: RaggedArray) -> Int64Array:
    """Return the 1-based position of each entry of `rows` within its row."""
    return np.arange(1, rows.entry_count + 1) - np.repeat(rows.offsets[:-1], rows.compute_sizes())


def merge_candidate_rows(candidates: RaggedArray, group_offsets: Int64Array) -> RaggedArray:
    """Merge each group of consecutive rows into one row, with each item's best entry.

    Args:
        candidates: Rows of `item` and `score`.
        group_offsets: The range of the rows of each group.

    Returns:
        One row for each group, in which `source` is the index of the entry's original row.
    """
    entries = RaggedArray(
        candidates.offsets[group_offsets],
        **candidates.columns,
        source=candidates.compute_row_indices(),
    )
    entries = sort_rows(entries, entries["item"], -entries["score"])
    return entries.filter_entries(mark_group_starts(entries.compute_row_indices(), entries["item"]))


def _gather_entries(rows: RaggedArray, offsets: Int64Array, entry_indices: Array) -> RaggedArray:
    """Return the entries of `rows` at `entry_indices`, divided into new rows by `offsets`."""
    columns = {name: column[entry_indices] for name, column in rows.columns.items()}
    return RaggedArray(offsets, **columns)


@kernel
def _select_entries(
    candidates: Candidates, allowed: BoolArray, n: int, offsets: Int64Array, selected: Int64Array
) -> None:
    """Find the `n` best allowed entries of each row by insertion sort.

    Args:
        candidates: The rows to select from.
        allowed: For each item index, whether the item may be selected.
        n: The maximum number of entries to select from a row.
        offsets: Receives the row offsets of `selected`. The first must be 0.
        selected: Receives the entry indices. It needs a capacity of `n` for each row.
    """
    input_offsets, items, scores = candidates
    for row in range(len(input_offsets) - 1):
        start = offsets[row]
        stop = start
        limit = start + n
        min_score = -np.inf
        for entry in range(input_offsets[row], input_offsets[row + 1]):
            score = scores[entry]
            item = items[entry]
            if score < min_score or not allowed[item]:
                continue
            index = stop
            while index > start:
                previous = selected[index - 1]
                previous_score = scores[previous]
                if previous_score > score or (previous_score == score and items[previous] < item):
                    break
                if index < limit:
                    selected[index] = previous
                index -= 1
            if index < limit:
                selected[index] = entry
            stop = min(stop + 1, limit)
            if stop == limit:
                min_score = scores[selected[stop - 1]]
        offsets[row + 1] = stop
