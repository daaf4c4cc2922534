"""Per-item queries on a view: neighbours and context members, and their execution in chunks."""

from functools import cached_property

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.jit.policy import anticipate_work, should_compile
from rrw_cli.views.memory import GraphView
from rrw_cli.walks.levels import Measure
lazy from rrw_cli.walks.contexts import ContextIndex, compute_context

_WORK_PER_QUERY_ITEM = 4000
"""The microseconds that a query for an item with many neighbours takes without Numba."""
_SCAN_WORK_PER_ENTRY = 0.02


class NeighbourIndex:
    """The base class of queries that return one row of related `item`s for each query item.

    Attributes:
        view: The view that is queried.
        graph: The view's graph.
    """

    def __init__(self, view: GraphView) -> None:
        anticipate_work(view.query_item_count * _WORK_PER_QUERY_ITEM)
        self.view = view
        self.graph = view.graph

    def get_neighbours(self, items: Int64Array) -> RaggedArray:
        """Return the adjacency rows of `items`, as `item`, `weight` and `inverse_size_sum`."""
        rows = self.graph.adjacency.take_rows(items)
        rows.columns["item"] = rows.columns.pop("neighbour")
        return rows

    def compute_context_members(
        self, items: Int64Array, measure: Measure, cutoff: float | None
    ) -> RaggedArray:
        """Return each item's context as a row of `item` and `level`, by descending level.

        Args:
            items: The indices of the query items.
            measure: The level measure.
            cutoff: The minimum level of a member. None means 0.
        """
        cutoff = cutoff or 0.0
        if not len(items):
            return RaggedArray(np.zeros(1, np.int64), item=np.empty(0, np.int32), level=np.empty(0))
        if should_compile(len(items) * self.view.walks.entry_count * _SCAN_WORK_PER_ENTRY):
            rows = self._context_index.compute_contexts(items, measure, cutoff)
            return RaggedArray(rows.offsets, item=rows["member"], level=rows["level"])
        return concatenate_rows([self._scan_context(item, measure, cutoff) for item in items])

    def load_walks(self) -> None:
        """Load what `compute_context_members` needs, while the snapshot is still open."""
        _ = self.view.walks
        if should_compile(work=0):
            _ = self._context_index

    @cached_property
    def _context_index(self) -> ContextIndex:
        return ContextIndex(self.view.walks, len(self.view))

    def _scan_context(self, item: int, measure: Measure, cutoff: float) -> RaggedArray:
        """Return the context of `item` as a single row, without Numba."""
        members, levels = compute_context(item, self.view.walks, measure, cutoff)
        return RaggedArray(np.array([0, len(members)]), item=members, level=levels)
