"""Arithmetic on sparse rows of integers, whose entries are identified by their `neighbour`."""

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.graph.adjacency import find_edge_indices

_REDUCTIONS: dict[str, np.ufunc] = {"max_person_count": np.maximum, "group_mask": np.bitwise_or}
"""The columns whose values do not combine by addition."""


def list_value_columns(rows: RaggedArray) -> list[str]:
    """Return the names of the columns of `rows` other than `neighbour`."""
    return [name for name in rows.columns if name != "neighbour"]


def find_matching_entries(rows: RaggedArray, queries: RaggedArray) -> Int64Array:
    """Return the index of the entry of `rows` with each query's row and neighbour, or -1."""
    item_count = 1 + int(max(side["neighbour"].max(initial=0) for side in (rows, queries)))
    return find_edge_indices(rows, queries.offsets, queries["neighbour"], item_count)


def gather_column(rows: RaggedArray, name: str, entry_indices: Int64Array) -> Array:
    """Return the column `name` of `rows` at `entry_indices`, with 0 for the index -1."""
    if not rows.entry_count:
        return np.zeros(len(entry_indices), rows[name].dtype)
    values: Array = rows[name][entry_indices] * (entry_indices >= 0)
    return values


def add_rows(rows: RaggedArray, addends: RaggedArray) -> RaggedArray:
    """Return the row-wise sum, with the columns of `rows` and without entries that are all 0.

    It is fastest if `addends` has fewer entries than `rows`.

    Args:
        rows: Rows in which no neighbour occurs twice.
        addends: As many such rows. A column that they lack counts as 0.
    """
    indices = find_matching_entries(rows, addends)
    new_entries = np.flatnonzero(indices < 0)
    new_offsets = np.searchsorted(new_entries, addends.offsets)
    # New entries follow the old ones of their row, which move by the number inserted before them.
    new_indices = np.repeat(rows.offsets[1:], np.diff(new_offsets)) + np.arange(len(new_entries))
    indices += np.repeat(new_offsets[:-1], addends.compute_sizes())
    indices[new_entries] = new_indices
    is_old = np.ones(rows.entry_count + len(new_entries), np.bool_)
    is_old[new_indices] = False
    sums = RaggedArray(rows.offsets + new_offsets)
    for name, values in rows.columns.items():
        column = sums.columns[name] = np.zeros(len(is_old), values.dtype)
        column[is_old] = values
        if name == "neighbour":
            column[indices] = addends[name]
        elif name in addends.columns:
            addend_values = addends[name].astype(values.dtype, copy=False)
            _REDUCTIONS.get(name, np.add).at(column, indices, addend_values)
    return drop_zero_entries(sums)


def replace_entries(rows: RaggedArray, replacements: RaggedArray) -> RaggedArray:
    """Return `rows` with the values of `replacements`. An entry that is all 0 is a deletion."""
    if not replacements.entry_count:
        return rows
    retained = rows.filter_entries(find_matching_entries(replacements, rows) < 0)
    return add_rows(retained, replacements)


def select_differences(rows: RaggedArray, base: RaggedArray) -> RaggedArray:
    """Return the fewest entries with which `replace_entries` turns `base` into `rows`."""
    deletions = base.filter_entries(find_matching_entries(rows, base) < 0)
    for name in list_value_columns(deletions):
        deletions[name][:] = 0
    return rows.filter_entries(mark_changed_entries(rows, base)).extend_rows(deletions)


def subtract_rows(rows: RaggedArray, subtrahends: RaggedArray) -> RaggedArray:
    """Return `rows` minus `subtrahends`, as `add_rows` does. All columns must be additive."""
    negated = {name: -subtrahends[name] for name in list_value_columns(subtrahends)}
    return add_rows(
        rows, RaggedArray(subtrahends.offsets, neighbour=subtrahends["neighbour"], **negated)
    )


def drop_zero_entries(rows: RaggedArray) -> RaggedArray:
    """Return `rows` without the entries whose values are all 0."""
    is_nonzero = np.zeros(rows.entry_count, np.bool_)
    for name in list_value_columns(rows):
        is_nonzero |= rows[name] != 0
    return rows if is_nonzero.all() else rows.filter_entries(is_nonzero)


def mark_changed_entries(rows: RaggedArray, other_rows: RaggedArray) -> BoolArray:
    """Mark the entries of `rows` that `other_rows` lack, or have with other values."""
    indices = find_matching_entries(other_rows, rows)
    is_changed = indices < 0
    for name in list_value_columns(rows):
        is_changed |= rows[name] != gather_column(other_rows, name, indices)
    return is_changed


def group_entries(row_indices: Array, row_count: int, columns: dict[str, Array]) -> RaggedArray:
    """Return `row_count` rows of the entries in `columns`, with equal neighbours combined.

    Args:
        row_indices: The row of each entry.
        row_count: The exclusive upper bound of `row_indices`.
        columns: The `neighbour` and the values of each entry.
    """
    codes = encode_pairs(row_indices, columns["neighbour"])
    order = np.argsort(codes)
    starts = np.flatnonzero(mark_group_starts(codes[order]))
    reductions = _REDUCTIONS | {"neighbour": np.maximum}
    combined = {
        name: reductions.get(name, np.add).reduceat(values[order], starts, dtype=values.dtype)
        for name, values in columns.items()
    }
    sizes = np.bincount(row_indices[order[starts]], minlength=row_count)
    return RaggedArray(compute_offsets(sizes), **combined)
