"""Selecting the best edges of a view, and reading those of stored baskets one chunk at a time."""

import threading

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, split_row_ranges
from rrw_cli.clusters.edge_levels import MAX_SCORED_EDGES, gather_edge_levels
from rrw_cli.clusters.edge_selection import CHUNK_SIZE, select_best_edges, select_rows
from rrw_cli.store.schema import ADJACENCY, STEP_COUNTS
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView
from rrw_cli.walks.levels import Measure


def select_view_edges(view: GraphView, measure: Measure) -> RaggedArray:
    """Return `select_best_edges` for `view`, which must have walks."""
    if isinstance(view, StoredGraphView) and view.snapshot.metadata.weight_kind == "baskets":
        return _select_stored_edges(view, measure)
    step_counts = view.step_counts  # Fails without walks, before the graph is loaded.
    return select_best_edges(view.graph, step_counts, measure)


def _select_stored_edges(view: StoredGraphView, measure: Measure) -> RaggedArray:
    """Counts need no global scale, so neither the graph nor the steps are held in memory."""
    snapshot = view.snapshot
    snapshot.require_walks()
    snapshot_mutex = threading.Lock()

    def select_chunk(item_range: tuple[int, int]) -> RaggedArray:
        keys = view.stored_indices[slice(*item_range)]
        with snapshot_mutex:
            rows = snapshot.read_rows(ADJACENCY, keys, limit=MAX_SCORED_EDGES)
            steps = snapshot.read_rows(STEP_COUNTS, keys)
        rows.columns["neighbour"] = view.convert_stored_indices(rows["neighbour"])
        steps.columns["previous"] = view.convert_stored_indices(steps["previous"])
        levels = gather_edge_levels(rows, view.sum_step_patches(steps), measure, len(view))
        return select_rows(rows, view.popularity, item_range[0], levels)

    offsets = snapshot.read_rows(ADJACENCY, view.stored_indices, [], limit=MAX_SCORED_EDGES).offsets
    item_ranges = split_row_ranges(offsets, CHUNK_SIZE)
    return concatenate_rows(list(parallel.map_ordered(select_chunk, item_ranges, lookahead=8)))
