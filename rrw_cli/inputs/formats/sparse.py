"""SciPy sparse matrices, read through their methods so that SciPy is never imported."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.inputs.sources import MemorySource


class SparseEntries(NamedTuple):
    """The nonzero entries of a matrix in row-major order, each of shape (entry_count,)."""

    rows: Int64Array
    columns: Int64Array
    values: Array


def read_sparse_entries(source: MemorySource) -> SparseEntries:
    """Return the entries of the matrix in `source`, with duplicates summed and zeros dropped."""
    data = source.data
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        actual = f"{data.dtype} in the shape {data.shape}"
        raise source.make_type_error("a sparse matrix of real numbers in two dimensions", actual)
    matrix = data.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return SparseEntries(rows, matrix.indices.astype(np.int64), matrix.data)
