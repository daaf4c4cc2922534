"""The form "matrix": a square table of similarities or distances, or a sparse matrix of them."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from rrw_cli.arrays.types import Array, Float64Array
from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import EdgeRows, RowLocator
from rrw_cli.inputs.formats.sparse import read_sparse_entries
from rrw_cli.inputs.forms.matrix_labels import MAX_MATRIX_ITEMS, find_layout, match_rows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell, make_row_locator
from rrw_cli.inputs.parsing.numbers import parse_numbers, select_number_type
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.inputs.sources import MemorySource

_SYMMETRY_TOLERANCE = 1e-12
"""The relative difference between mirrored cells that floating-point rounding can explain."""


def read_matrix(table: TableSource, options: InputOptions) -> EdgeRows:
    """Return each pair of `table` once, with NaN for an empty cell. The diagonal is ignored."""
    layout = find_layout(table, options)
    first_column = int(layout.has_row_labels)
    columns = {str(index): index + first_column for index in range(len(layout.labels))}
    numeric_types = dict.fromkeys(columns, select_number_type(table.separator))
    if layout.has_row_labels:
        columns["label"] = 0
    selection = ColumnSelection(layout.first_row, layout.width, columns, numeric_types)
    batch = table.read_columns(selection)
    rows = match_rows(layout, batch, table)
    values = _parse_values(batch, rows, table.separator, first_column)
    ids = pa.array(layout.labels, pa.string())
    edges = _make_edges(table.name, values, ids, lambda row: batch.locate_row(rows[row]), options)
    return replace(edges, skipped=batch.skipped)


def read_dense_matrix(name: str, matrix: Array, options: InputOptions, first_id: int) -> EdgeRows:
    """Return each pair of the array `matrix` once. Its items are numbered from `first_id`."""
    size = len(matrix)
    is_numeric = matrix.dtype.kind in "biuf"
    if not is_numeric or matrix.shape != (size, size) or not 0 < size <= MAX_MATRIX_ITEMS:
        raise InputError(
            f"a matrix of weights must be square, with 1 to {MAX_MATRIX_ITEMS:,} rows of numbers, "
            f"not {matrix.dtype} in the shape {matrix.shape}.",
            name,
        )
    values = matrix.T.astype(np.float64)
    np.fill_diagonal(values, 0)
    if np.isinf(values).any():
        raise InputError("the matrix has a value that is not finite. Correct it.", name)
    ids = cells.format_integers(np.arange(size) + first_id)
    return _make_edges(name, values, ids, make_row_locator(name), options)


def read_sparse_matrix(source: MemorySource, options: InputOptions, first_id: int = 0) -> EdgeRows:
    """Return each pair with a nonzero entry in `source` once, with ids from `first_id` up."""
    rows, columns, values = read_sparse_entries(source)
    size, column_count = source.data.shape
    if size != column_count:
        message = f"a matrix of weights must be square, not {size:,} by {column_count:,}."
        raise InputError(message, source.name)
    locate_row = make_row_locator(source.name)
    is_edge = rows != columns
    rows, columns, values = (array[is_edge] for array in (rows, columns, values))
    if not (is_finite := np.isfinite(values)).all():
        entry = is_finite.argmin()
        message = f"the value at index ({rows[entry]}, {columns[entry]}) is not finite. Correct it."
        raise InputError(message, *locate_row(int(rows[entry])))
    entry_codes = np.minimum(rows, columns) * size + np.maximum(rows, columns)
    pair_codes, pair_indices = np.unique(entry_codes, return_inverse=True)
    triangles = np.full((2, len(pair_codes)), np.nan)
    triangles[(rows > columns).astype(np.intp), pair_indices] = values
    first, second = np.divmod(pair_codes, size)
    edges = EdgeRows(
        name=source.name,
        resolved_options=options,
        columns={},
        skipped={},
        a=cells.format_integer_column(first + first_id),
        b=cells.format_integer_column(second + first_id),
        weights=np.fmin(*triangles),
        locate_row=lambda pair: locate_row(int(first[pair])),
        input_row_count=size,
    )
    _validate_symmetry(edges, *triangles)
    return edges


def _make_edges(
    name: str,
    transposed: Float64Array,
    ids: pa.Array,
    locate_row: RowLocator,
    options: InputOptions,
) -> EdgeRows:
    """Return the pairs of a dense matrix, whose rows and columns are in the order of `ids`."""
    upper, lower = _extract_triangles(transposed)
    first, second = _list_pairs(len(ids))
    edges = EdgeRows(
        name=name,
        resolved_options=options,
        columns={},
        skipped={},
        a=cells.take_strings(ids, first),
        b=cells.take_strings(ids, second),
        weights=np.fmin(upper, lower),
        locate_row=lambda pair: locate_row(int(first[pair])),
        input_row_count=len(ids),
    )
    _validate_symmetry(edges, upper, lower)
    return edges


def _list_pairs(size: int) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """Return `np.triu_indices(size, 1)` in a quarter of the memory."""
    items = np.arange(size, dtype=np.int16)
    second = np.concatenate([items[first + 1 :] for first in range(size)])
    return np.repeat(items, items[::-1]), second


def _parse_values(
    batch: ColumnBatch, rows: list[int], separator: str | None, first_column: int
) -> Float64Array:
    """Return the transposed matrix, with both axes in the order of the columns."""
    values = np.empty((len(rows), len(rows)))
    for index, diagonal_row in enumerate(rows):
        role = str(index)
        column = batch[role]
        if column.type == pa.float64():
            values[index] = cells.convert_to_numpy(column)
            values[index, diagonal_row] = 0
            if np.isfinite(values[index]).all():
                continue
        is_missing = np.arange(len(rows)) == diagonal_row
        is_text = column.type == pa.string()
        if is_text:
            is_missing |= cells.match_values(column, ["NA"])
        missing_value = pa.scalar("" if is_text else None, column.type)
        batch.columns[role] = pc.if_else(is_missing, missing_value, column)
        label = f"value in column {index + first_column + 1},"
        values[index] = parse_numbers(batch, role, label, separator)
    return values if rows == sorted(rows) else values[:, rows]


def _extract_triangles(transposed: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return the upper triangle and its mirror image, in the order of `_list_pairs`."""
    is_above_diagonal = ~np.tri(len(transposed), dtype=np.bool_)
    return transposed.T[is_above_diagonal], transposed[is_above_diagonal]


def _validate_symmetry(edges: EdgeRows, upper: Float64Array, lower: Float64Array) -> None:
    """Raise unless the mirrored values of `edges` agree, or one whole triangle is empty."""
    if np.isnan(upper).all() or np.isnan(lower).all():
        return
    unequal = np.flatnonzero(upper != lower)
    with np.errstate(over="ignore"):
        is_close = np.isclose(
            upper[unequal], lower[unequal], _SYMMETRY_TOLERANCE, 0, equal_nan=True
        )
    if is_close.all():
        return
    pair = int(unequal[is_close.argmin()])
    a = format_cell(edges.a[pair].as_py())
    b = format_cell(edges.b[pair].as_py())
    raise InputError(
        f"the matrix is not symmetric: row {a}, column {b} is {_format_value(upper[pair])}, but "
        f"row {b}, column {a} is {_format_value(lower[pair])}. Make them equal, or leave one "
        "whole triangle empty.",
        *edges.locate_row(pair),
    )


def _format_value(value: float) -> str:
    return "empty" if math.isnan(value) else f"{value:.15g}"
