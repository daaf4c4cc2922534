"""A stored numeric matrix as vectors, as a graph, or as baskets."""

from dataclasses import replace

import numpy as np

from rrw_cli import progress
from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.inputs.formats.arrays import StoredMatrix
from rrw_cli.inputs.formats.sparse import SparseEntries, read_sparse_entries
from rrw_cli.inputs.forms.matrix import read_dense_matrix, read_sparse_matrix
from rrw_cli.inputs.options import NO_COLUMN, InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import make_row_locator
from rrw_cli.inputs.parsing.source import require_input_memory
from rrw_cli.inputs.sources import MemorySource
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.forms.vectors import read_vector_array


def read_stored_matrix(
    name: str, stored: StoredMatrix, options: InputOptions
) -> BasketRows | EdgeRows:
    """Read `stored`, the content of the input `name`, in the form that `options` give or imply."""
    matrix = stored.matrix
    is_dense = isinstance(matrix, np.ndarray)
    options = replace(options, form=options.form or _infer_form(name, stored))
    if options.form == "vectors":
        require_input_memory(name, 8 * matrix.shape[0] * matrix.shape[1], 0)
        return read_vector_array(name, matrix if is_dense else matrix.toarray(), options)
    if is_dense and options.form not in ("matrix", "onehot"):
        raise _make_dense_array_error(name)
    source = MemorySource(matrix, "files")
    source.name = name
    if options.holds_baskets:
        return read_matrix_baskets(source, options, stored.first_id)
    if is_dense:
        return read_dense_matrix(name, matrix, options, stored.first_id)
    if options.form == "matrix" or matrix.shape[0] != matrix.shape[1] or _is_symmetric(stored):
        edges = read_sparse_matrix(source, options, stored.first_id)
    else:
        edges = _convert_to_edges(name, read_sparse_entries(source), options, stored.first_id)
    if options.weight_col == NO_COLUMN:
        return replace(edges, weights=np.ones(len(edges.weights)))
    return edges


def read_matrix_baskets(source: MemorySource, options: InputOptions, first_id: int) -> BasketRows:
    """Read each row of `source` as a basket of its nonzero columns, numbered from `first_id`."""
    matrix = source.data
    if isinstance(matrix, np.ndarray):
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not np.isin(matrix, (0, 1)).all():
            raise InputError("a 0/1 table must have rows of only 0 and 1.", source.name)
        rows, columns = np.nonzero(matrix)
    else:
        rows, columns, _ = read_sparse_entries(source)
    return BasketRows(
        name=source.name,
        resolved_options=replace(options, form="onehot"),
        columns={"basket": "row", "item": "column"},
        skipped={},
        baskets=cells.format_integer_column(rows + 1),
        items=cells.format_integer_column(columns + first_id),
        times=None,
        input_row_count=matrix.shape[0],
    )


def _infer_form(name: str, stored: StoredMatrix) -> str:
    """A symmetric sparse matrix is a graph, and one that is not square holds baskets."""
    if isinstance(stored.matrix, np.ndarray):
        raise _make_dense_array_error(name)
    row_count, column_count = stored.matrix.shape
    if row_count != column_count:
        return "onehot"
    if _is_symmetric(stored):
        progress.log_info(f"{name}: the matrix is symmetric, so its entries are edge weights.")
        return "matrix"
    raise InputError(
        t"this square matrix is not symmetric. Give {Parameter('form', 'edges')} if it is a graph, "
        t"or {Parameter('form', 'onehot')} if each row is a basket.",
        name,
    )


def _is_symmetric(stored: StoredMatrix) -> bool:
    matrix = stored.matrix.tocsr()
    return not (matrix != matrix.T).nnz


def _convert_to_edges(
    name: str, entries: SparseEntries, options: InputOptions, first_id: int
) -> EdgeRows:
    weights = entries.values.astype(np.float64)
    if not np.isfinite(weights).all():
        raise InputError("the matrix has a value that is not finite. Correct it.", name)
    locate_row = make_row_locator(name)
    return EdgeRows(
        name=name,
        resolved_options=options,
        columns={},
        skipped={},
        a=cells.format_integer_column(entries.rows + first_id),
        b=cells.format_integer_column(entries.columns + first_id),
        weights=weights,
        locate_row=lambda entry: locate_row(int(entries.rows[entry])),
    )


def _make_dense_array_error(name: str) -> InputError:
    return InputError(
        t"this is a dense array. Read it with {Parameter('form', 'vectors')}, "
        t"{Parameter('form', 'matrix')} or {Parameter('form', 'onehot')}.",
        name,
    )
