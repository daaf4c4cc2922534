"""The groups of one graph under several seeds and numbers of walks, which share their work."""

import threading
from collections import defaultdict

import numpy as np

from rrw_cli.arrays.types import Float64Array, Int32Array
from rrw_cli.clusters.edge_levels import raise_edge_levels
from rrw_cli.clusters.edge_selection import EdgeSelector
from rrw_cli.clusters.groups import compute_groups
from rrw_cli.clusters.options import DEFAULT_MAX_SIZE, ClusteringOptions
from rrw_cli.clusters.score_graph import normalize_selected_edges
from rrw_cli.graph.adjacency import Graph
from rrw_cli.walks.adjacency_source import AdjacencySource
from rrw_cli.walks.successors import SuccessorTable

_CHUNK_WALK_COUNT = 1 << 16


class GroupSampler:
    """Computes the `groups` of `graph` under `options`, from any thread.

    Groups depend on the walks only through the levels of the few edges that can be selected. So
    each walk runs once, raises those levels and is discarded.
    """

    def __init__(self, graph: Graph, options: ClusteringOptions) -> None:
        source = AdjacencySource.from_rows(graph.adjacency)
        self._successors = SuccessorTable(source, graph.hashes)
        self._selector = EdgeSelector.from_graph(graph).prune_edges(options.measure)
        self._options = options
        self._levels_by_seed: dict[int, tuple[int, Float64Array]] = {}
        self._seed_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def compute_labels(self, seed: int, walks_per_item: int) -> Int32Array:
        """Return the labels of `compute_partition` for these walks, up to renumbering."""
        with self._seed_locks[seed]:
            levels = self._compute_levels(seed, walks_per_item)
            rows = self._selector.select_edges(lambda _, entries: levels[entries])
        max_size = self._options.max_size or DEFAULT_MAX_SIZE
        return compute_groups(normalize_selected_edges(rows), max_size)

    def _compute_levels(self, seed: int, walks_per_item: int) -> Float64Array:
        """Return each edge's level. The seed's previous result is extended in place if possible."""
        rows = self._selector.rows
        first_number, levels = self._levels_by_seed.get(seed, (0, None))
        if levels is None or first_number > walks_per_item:
            first_number, levels = 0, np.zeros(rows.entry_count)
        walk_count = walks_per_item - first_number
        if walk_count:
            for walk_range in self._successors.split_walks(walk_count, _CHUNK_WALK_COUNT):
                walks = self._successors.run_walks(walk_range, walk_count, seed, first_number)
                raise_edge_levels(rows, walks, self._options.measure, levels)
        self._levels_by_seed[seed] = (walks_per_item, levels)
        return levels
