"""The sparse, symmetric graph of normalised scores on which groups are computed."""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Float64Array, Int64Array
from rrw_cli.clusters.edge_selection import select_best_edges
from rrw_cli.clusters.reductions import compute_positive_median, sum_rows
from rrw_cli.clusters.scored_edges import ScoredEdges
from rrw_cli.graph.adjacency import Graph
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.walks.levels import Measure

_STRENGTH_SATURATION = 64.0
"""Above this multiple of the median strength, normalisation cancels any further strength."""


def build_score_graph(graph: Graph, step_counts: RaggedArray, measure: Measure) -> RaggedArray:
    """Return a row of `neighbour` and `score` for each item, with each edge at both endpoints.

    An edge that both endpoints select occurs twice in each of their rows.

    Args:
        graph: The items and their edges.
        step_counts: The steps that arrive at each item.
        measure: The formula that gives a step its level.
    """
    return normalize_selected_edges(select_best_edges(graph, step_counts, measure))


def normalize_selected_edges(rows: RaggedArray) -> RaggedArray:
    """Return the score graph of `rows`, the result of `select_best_edges`."""
    return symmetrize_rows(rows, _compute_normalization_factors(rows))


def symmetrize_rows(rows: RaggedArray, factors: Float64Array | None = None) -> RaggedArray:
    """Return `rows` with each edge at both endpoints, and its score times both their `factors`."""
    factors = np.ones(len(rows)) if factors is None else factors
    degrees = np.bincount(rows["neighbour"], minlength=len(rows)) + rows.compute_sizes()
    entry_count = 2 * rows.entry_count
    output = ScoredEdges(
        compute_offsets(degrees), np.empty(entry_count, np.int32), np.empty(entry_count)
    )
    _symmetrize_edges(ScoredEdges.from_rows(rows), factors, output.offsets.copy(), output)
    return output.to_rows()


def _compute_normalization_factors(rows: RaggedArray) -> Float64Array:
    """Return the factor that each item applies to the scores of its edges.

    Dividing by the fourth root of the strength equalises dense and sparse regions. The saturation
    bounds the remaining strength: without it, modularity would separate the items that co-occur
    most often, such as the volumes of a series.
    """
    scores = rows["score"]
    strengths = np.bincount(rows["neighbour"], scores, len(rows)) + sum_rows(rows, scores)
    strengths = np.maximum(strengths, np.finfo(float).tiny)
    saturation = _STRENGTH_SATURATION * compute_positive_median(strengths[rows.compute_sizes() > 0])
    return 1 / np.sqrt(np.sqrt(strengths * (1 + strengths / saturation)))


@kernel
def _symmetrize_edges(
    edges: ScoredEdges, factors: Float64Array, cursors: Int64Array, output: ScoredEdges
) -> None:
    """Write each edge, with its normalised score, to the rows of both endpoints.

    Args:
        edges: The edges that each item selected.
        factors: The normalisation factor of each item.
        cursors: The next free entry of each output row; initially its offset.
        output: Receives the neighbours and scores.
    """
    last_entry = len(edges.neighbours) - 1
    for item in range(len(edges.offsets) - 1):
        for entry in range(edges.offsets[item], edges.offsets[item + 1]):
            prefetch(cursors, edges.neighbours[min(entry + 24, last_entry)])
            prefetch(factors, edges.neighbours[min(entry + 24, last_entry)])
            upcoming_entry = cursors[edges.neighbours[min(entry + 12, last_entry)]]
            prefetch(output.neighbours, upcoming_entry)
            prefetch(output.scores, upcoming_entry)
            neighbour = edges.neighbours[entry]
            score = edges.scores[entry] * factors[item] * factors[neighbour]
            forward_entry = cursors[item]
            backward_entry = cursors[neighbour]
            output.neighbours[forward_entry] = neighbour
            output.scores[forward_entry] = score
            output.neighbours[backward_entry] = item
            output.scores[backward_entry] = score
            cursors[item] = forward_entry + 1
            cursors[neighbour] = backward_entry + 1
