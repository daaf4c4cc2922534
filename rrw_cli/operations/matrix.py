"""The graph as a SciPy sparse matrix."""

from importlib.util import find_spec
from typing import Any

lazy import numpy as np
lazy from scipy.sparse import csr_array

from rrw_cli.errors import RrwError
from rrw_cli.messages import Operation
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
lazy from rrw_cli.arrays.strings import decode_strings
lazy from rrw_cli.views.stored import StoredGraphView


@validate_arguments
def to_scipy(db: DatabaseReference) -> tuple[Any, list[str]]:
    """Return the edge weights of `db` as an item-by-item matrix.

    Returns:
        A symmetric `scipy.sparse.csr_array` of counts, weights or distances, and the id of each
        row and column, in sorted order.
    """
    if not find_spec("scipy"):
        raise RrwError(t"{Operation('to_scipy')} needs SciPy. Install it with: pip install scipy")
    with open_snapshot(db) as snapshot:
        view = StoredGraphView(snapshot)
        adjacency = view.graph.adjacency
    weights = np.abs(adjacency["weight"])  # Distances are stored negated.
    matrix = csr_array(
        (weights, adjacency["neighbour"], adjacency.offsets), shape=(len(view), len(view))
    )
    matrix.sort_indices()
    return matrix, decode_strings(view.ids)
