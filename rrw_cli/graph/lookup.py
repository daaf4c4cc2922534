"""Row-by-row joins of two ragged arrays on their `item` columns, and sparse sets of rows."""

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, concatenate_rows
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.graph.adjacency import find_edge_indices
from rrw_cli.jit.policy import should_compile

_MAX_SORTED_ENTRY_COUNT = 20_000
"""Up to this number of entries, sorting is used even if Numba is loaded."""
_SORT_WORK_PER_ENTRY = 0.05


def find_entry_indices(rows: RaggedArray, queries: RaggedArray) -> Int64Array:
    """Return, for each entry of `queries`, the index of the matching entry of `rows`, or -1.

    Args:
        rows: Rows of `item`, without duplicates within a row.
        queries: For each row of `rows`, the `item`s to find in it.
    """
    entry_count = rows.entry_count + queries.entry_count
    if entry_count > _MAX_SORTED_ENTRY_COUNT and should_compile(entry_count * _SORT_WORK_PER_ENTRY):
        item_count = max(rows["item"].max(initial=0), queries["item"].max(initial=0)) + 1
        adjacency = RaggedArray(rows.offsets, neighbour=rows["item"])
        return find_edge_indices(adjacency, queries.offsets, queries["item"], item_count)
    keys = encode_pairs(rows.compute_row_indices(), rows["item"])
    query_keys = encode_pairs(queries.compute_row_indices(), queries["item"])
    order = np.argsort(keys)
    return np.append(order, -1)[find_sorted_indices(keys[order], query_keys)]


def look_up_values(rows: RaggedArray, column: str, queries: RaggedArray) -> Array:
    """Return, for each entry of `queries`, `column` of the matching entry of `rows`, or 0."""
    values = np.append(rows[column], np.zeros(1, rows[column].dtype))
    return values[find_entry_indices(rows, queries)]


def scatter_rows(rows: RaggedArray, row_indices: Array, row_count: int) -> RaggedArray:
    """Return `row_count` rows: `rows` at the ascending `row_indices`, and empty ones elsewhere."""
    sizes = np.zeros(row_count, np.int64)
    sizes[row_indices] = rows.compute_sizes()
    return RaggedArray(compute_offsets(sizes), **rows.columns)


def replace_rows(rows: RaggedArray, row_indices: Array, replacements: RaggedArray) -> RaggedArray:
    """Return `rows` with `replacements` at `row_indices`."""
    order = np.arange(len(rows))
    order[row_indices] = len(rows) + np.arange(len(row_indices))
    return concatenate_rows([rows, replacements]).take_rows(order)
