"""The graph of flows on which the flow linkage runs, for each kind of weight.

Distances and similarities are walked as they are, and the flow is scaled by the square of the
closeness. Counts say more about popularity than about similarity, so they are first replaced by
scores, or by triangle counts if most are equal. The fourth root of the flow then scales those.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, BoolArray, Float64Array
from rrw_cli.clusters.edge_selection import (
    compute_closeness,
    compute_local_distances,
    convert_to_closeness,
)
from rrw_cli.clusters.louvain_graph import LouvainGraph, aggregate_nodes
from rrw_cli.clusters.reductions import compute_positive_median, sum_rows
from rrw_cli.clusters.score_graph import build_score_graph, symmetrize_rows
from rrw_cli.clusters.triangles import count_triangles
from rrw_cli.clusters.walk_flow import compute_walk_flows
from rrw_cli.graph.adjacency import Graph
from rrw_cli.walks.levels import Measure

_MIN_TIED_FRACTION = 0.75
"""If this fraction of the edges has one weight, the graph is treated as unweighted."""
_TIE_SAMPLE_SIZE = 1 << 16
_MAX_RELATIVE_DISTANCE = 2.0
"""The unit of closeness grows so that no item's local distance exceeds this many units."""
_MEAN_FLOW = 1 << 20
"""Flows are rounded to integers with this mean, so that their sums are exact in any order."""


class FlowGraph(NamedTuple):
    """The flows between items.

    Attributes:
        flows: The symmetric flows as scores, which are positive integers.
        affinities: Symmetric rows of `neighbour` and `score` by which the clusters of a cut are
            refined, or None for distances and similarities, whose cuts are final.
    """

    flows: LouvainGraph
    affinities: RaggedArray | None


def build_flow_graph(graph: Graph, measure: Measure) -> FlowGraph:
    """Return the flows of `graph`, with levels under `measure`."""
    edges, affinities = _select_weights(graph, measure)
    flows = compute_walk_flows(edges, measure)
    if affinities is None:
        flows *= np.square(_compute_bounded_closeness(graph, edges))
    else:
        flows = edges["score"] * np.sqrt(np.sqrt(flows))
    edges = RaggedArray(edges.offsets, neighbour=edges["neighbour"], score=flows)
    total_flow = np.cumsum(sum_rows(edges, flows))[-1:].sum()  # `cumsum` has a fixed order.
    flows *= _MEAN_FLOW * len(flows) / (total_flow or 1)
    np.floor(flows, out=flows)
    flows += 1
    return FlowGraph(create_item_graph(symmetrize_rows(edges)), affinities)


def create_item_graph(rows: RaggedArray) -> LouvainGraph:
    """Return the graph with a node for each of the symmetric `rows` of `neighbour` and `score`."""
    return LouvainGraph(rows, sum_rows(rows, rows["score"]), np.ones(len(rows), np.int64))


def _select_weights(graph: Graph, measure: Measure) -> tuple[RaggedArray, RaggedArray | None]:
    """Return each edge once with the weight to walk by, and the graph's `affinities`."""
    adjacency = graph.adjacency
    if _is_unweighted(adjacency):
        rows = _replace_scores(adjacency, compute_closeness(graph))
        counts = count_triangles(adjacency)
        return _replace_scores(rows, rows["score"] * (1 + counts)).filter_entries(counts >= 0), rows
    if graph.weight_kind in {"distances", "similarities"}:
        rows = _replace_scores(adjacency, adjacency["weight"])
        return rows.filter_entries(_mark_upper_triangle(rows)), None
    no_entries = np.empty(0, np.int32)
    no_steps = RaggedArray(
        np.zeros(len(graph) + 1, np.int64), previous=no_entries, step=no_entries, length=no_entries
    )
    scores = create_item_graph(build_score_graph(graph, no_steps, measure))
    rows = aggregate_nodes(scores, np.arange(len(graph), dtype=np.int32)).edges  # Sums duplicates.
    # A score is a fourth power. Uncompressed, it would isolate any few items that often co-occur.
    rows = _replace_scores(rows, np.sqrt(np.sqrt(rows["score"])))
    return rows.filter_entries(_mark_upper_triangle(rows)), rows


def _compute_bounded_closeness(graph: Graph, edges: RaggedArray) -> Float64Array:
    """Return the closeness of `edges`, with a larger unit of distance in very sparse regions.

    Otherwise their flows would be negligible, and their clusters would merge too early.
    """
    if graph.weight_kind != "distances":
        return convert_to_closeness(graph, edges["score"])
    distances = compute_local_distances(graph.adjacency)
    units = np.maximum(compute_positive_median(distances), distances / _MAX_RELATIVE_DISTANCE)
    edge_units = np.minimum(np.repeat(units, edges.compute_sizes()), units[edges["neighbour"]])
    closeness: Float64Array = 1 / (1 - edges["score"] / edge_units)  # Scores are negated distances.
    return closeness


def _is_unweighted(adjacency: RaggedArray) -> bool:
    """Return whether most of an evenly spaced sample of edges have the same weight and sizes."""
    sample = slice(None, None, 1 + adjacency.entry_count // _TIE_SAMPLE_SIZE)
    keys = adjacency["weight"][sample] + 1j * adjacency["inverse_size_sum"][sample]
    _, counts = np.unique(keys, return_counts=True)
    return bool(counts.max(initial=0) >= _MIN_TIED_FRACTION * len(keys))


def _replace_scores(rows: RaggedArray, scores: Array) -> RaggedArray:
    return RaggedArray(rows.offsets, neighbour=rows["neighbour"], score=scores)


def _mark_upper_triangle(rows: RaggedArray) -> BoolArray:
    row_items = np.repeat(np.arange(len(rows), dtype=np.int32), rows.compute_sizes())
    return row_items < rows["neighbour"]
