"""Reading the order statistics of a snapshot, in the indices of a view."""

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.types import Array
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.graph.transitions import OrderStatistics
from rrw_cli.store.schema import END_WEIGHTS, TRANSITIONS
from rrw_cli.views.neighbourhood import NeighbourhoodView
from rrw_cli.views.stored import StoredGraphView


def read_order_statistics(
    view: StoredGraphView | NeighbourhoodView, items: Array, limit: int
) -> OrderStatistics:
    """Return the end weights of all items, and the transition rows of some.

    Args:
        view: A view with all items, whose snapshot is open.
        items: The items whose transition rows are read. The other rows are empty.
        limit: The maximum number of entries per row.
    """
    items = sort_unique_values(items)
    rows = view.snapshot.read_rows(TRANSITIONS, view.stored_indices[items], limit=limit)
    rows.columns["neighbour"] = view.convert_stored_indices(rows["neighbour"])
    end_rows = view.snapshot.read_rows(END_WEIGHTS, view.stored_indices)
    end_weights = np.zeros(len(view), np.int64)
    end_weights[end_rows.compute_sizes() > 0] = end_rows["weight"]
    return OrderStatistics(scatter_rows(rows, items, len(view)), end_weights)
