"""Views of one graph and seed with different numbers of walks, which share their walks."""

import threading

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray
from rrw_cli.graph.adjacency import Graph
from rrw_cli.views.memory import GraphView
from rrw_cli.walks.simulation import run_walk_chunks


class WalkSampler:
    """Runs each walk of `graph` under `seed` once, for views from any thread.

    A walk depends on its number, and not on the number of walks per item.
    """

    def __init__(self, ids: StringArray, graph: Graph, seed: int) -> None:
        self._ids = ids
        self._graph = graph
        self._seed = seed
        self._batches: dict[range, RaggedArray] = {}
        self._lock = threading.Lock()

    def create_view(self, walks_per_item: int) -> GraphView:
        """Return a view with the usual set of `walks`, but in another row order."""
        graph = self._graph
        with self._lock:
            first_number = sum(map(len, self._batches))
            if numbers := range(first_number, walks_per_item):
                chunks = run_walk_chunks(
                    graph.adjacency, graph.hashes, len(numbers), self._seed, first_number
                )
                self._batches[numbers] = concatenate_rows(list(chunks))
            batches = list(self._batches.items())
        view = GraphView(self._ids, graph, walks_per_item, self._seed)
        view.walks = concatenate_rows(
            [
                walks.filter_rows(np.tile(np.array(numbers) < walks_per_item, len(view)))
                for numbers, walks in batches
            ]
        )
        return view
