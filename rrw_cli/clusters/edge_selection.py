"""Scoring each item's heaviest edges and selecting the best of them.

An edge from baskets scores `c^3 s / (N(a) + N(b))`, where `c` is its count, `s` its inverse size
sum and `N` an endpoint's number of baskets. An edge with a given weight scores
`w^4 / (W(a)^2 + W(b)^2)`, where `W` is an endpoint's maximum weight. The high powers let one
strong edge outweigh many random ones. If walks arrive over the edge, its score is multiplied by
1 plus their highest level.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, split_row_ranges
from rrw_cli.arrays.types import BoolArray, Float64Array
from rrw_cli.clusters.edge_levels import MAX_SCORED_EDGES, gather_edge_levels
from rrw_cli.clusters.reductions import compute_positive_median
from rrw_cli.clusters.scored_edges import ScoredEdges
from rrw_cli.graph.adjacency import Adjacency, Graph
from rrw_cli.jit.decorators import inline_function, kernel, prefetch
from rrw_cli.walks.levels import Measure

_MAX_SELECTED_EDGES = 12
_MIN_RELATIVE_SCORE = 1 / 32
"""A selected edge must score more than this fraction of the item's best score."""
CHUNK_SIZE = 1 << 18


def compute_closeness(graph: Graph) -> Float64Array:
    """Return the edge weights of `graph` as positive similarities whose powers cannot overflow."""
    return convert_to_closeness(graph, graph.adjacency["weight"])


def convert_to_closeness(graph: Graph, weights: Float64Array) -> Float64Array:
    """Return what `compute_closeness` gives for the edges of `graph` that have these `weights`."""
    rows = graph.adjacency
    if graph.weight_kind == "baskets":
        return weights
    if graph.weight_kind == "distances":
        median_distance = compute_positive_median(compute_local_distances(rows))
        return 1 / (1 - weights / median_distance)  # The weights are negated distances.
    return weights / rows["weight"].max(initial=0)  # type: ignore[no-any-return]


def compute_local_distances(adjacency: RaggedArray) -> Float64Array:
    """Return each item's distance to its twelfth or else its last neighbour, or 0 without any."""
    degrees = adjacency.compute_sizes()
    last_entries = adjacency.offsets[:-1] + np.minimum(degrees, _MAX_SELECTED_EDGES) - 1
    distances = np.zeros(len(adjacency))
    distances[degrees > 0] = -adjacency["weight"][last_entries[degrees > 0]]
    return distances


def select_best_edges(graph: Graph, step_counts: RaggedArray, measure: Measure) -> RaggedArray:
    """Return a row of `neighbour` and `score` for each item, by descending score.

    Args:
        graph: The items and their edges.
        step_counts: The steps that arrive at each item.
        measure: The formula that gives a step its level.
    """

    def gather_levels(items: slice, _entries: slice) -> Float64Array:
        rows = graph.adjacency.slice_rows(items.start, items.stop)
        steps = step_counts.slice_rows(items.start, items.stop)
        return gather_edge_levels(rows, steps, measure, len(graph))

    return EdgeSelector.from_graph(graph).select_edges(gather_levels)


class EdgeSelector(NamedTuple):
    """The edges to select from.

    Attributes:
        rows: Adjacency rows, with weights from `compute_closeness`.
        item_norms: Each item's term in the denominator of a score: `N` or `W^2`.
    """

    rows: RaggedArray
    item_norms: Float64Array

    @classmethod
    def from_graph(cls, graph: Graph) -> EdgeSelector:
        """Return the selector of all edges of `graph`."""
        rows = graph.adjacency
        rows = RaggedArray(rows.offsets, **rows.columns | {"weight": compute_closeness(graph)})
        if graph.weight_kind == "baskets" or not rows.entry_count:
            return cls(rows, graph.popularity)
        first_entries = np.minimum(rows.offsets[:-1], rows.entry_count - 1)
        return cls(rows, np.square(rows["weight"][first_entries]))

    def select_edges(self, get_levels: Callable[[slice, slice], Float64Array]) -> RaggedArray:
        """Return the result of `select_best_edges`.

        Args:
            get_levels: Returns the levels of the edges of a range of items, given that range and
                the range of their entries. Any thread may call it.
        """

        def select_chunk(start: int, rows: RaggedArray) -> RaggedArray:
            stop = start + len(rows)
            levels = get_levels(slice(start, stop), slice(*self.rows.offsets[[start, stop]]))
            return select_rows(rows, self.item_norms, start, levels)

        return self._map_chunks(select_chunk)

    def prune_edges(self, measure: Measure) -> EdgeSelector:
        """Return a selector without the edges that no level under `measure` can get selected."""

        def prune_chunk(start: int, rows: RaggedArray) -> RaggedArray:
            selected = ScoredEdges.from_rows(
                select_rows(rows, self.item_norms, start, np.zeros(rows.entry_count))
            )
            mask = np.zeros(rows.entry_count, np.bool_)
            max_level = np.inf if measure == "step" else 1.0
            adjacency = Adjacency.from_rows(rows)
            _mark_candidates(adjacency, self.item_norms, start, max_level, selected, mask)
            return rows.filter_entries(mask)

        return self._replace(rows=self._map_chunks(prune_chunk))

    def _map_chunks(self, function: Callable[[int, RaggedArray], RaggedArray]) -> RaggedArray:
        """Concatenate `function(first item, rows)` over chunks of the rows."""
        chunks = parallel.map_ordered(
            lambda item_range: function(item_range[0], self.rows.slice_rows(*item_range)),
            split_row_ranges(self.rows.offsets, CHUNK_SIZE),
            lookahead=8,
        )
        return concatenate_rows(list(chunks))


def select_rows(
    rows: RaggedArray, item_norms: Float64Array, first_item: int, levels: Float64Array
) -> RaggedArray:
    """Return the best edges of the consecutive items of `rows`. See `_select_edges`."""
    output = ScoredEdges.allocate_rows(len(rows), len(rows) * _MAX_SELECTED_EDGES)
    _select_edges(Adjacency.from_rows(rows), item_norms, first_item, levels, output)
    return output.to_rows()


@kernel
def _select_edges(
    adjacency: Adjacency,
    item_norms: Float64Array,
    first_item: int,
    levels: Float64Array,
    output: ScoredEdges,
) -> None:
    """Score the edges of a range of items, and write the best of each item to `output`.

    Scoring and selection are fused, so that the scores of the other edges are never stored.

    Args:
        adjacency: The edges of those items.
        item_norms: See `EdgeSelector`.
        first_item: The item of the first row.
        levels: The level of each edge.
        output: Receives one row for each item.
    """
    offsets, neighbours, _, _ = adjacency
    scores = output.scores
    output_count = 0
    for row in range(len(offsets) - 1):
        row_start = output_count
        threshold = 0.0
        for entry in range(offsets[row], min(offsets[row] + MAX_SCORED_EDGES, offsets[row + 1])):
            score = _score_edge(adjacency, item_norms, first_item + row, entry, levels[entry])
            if score > threshold:
                output_count = min(output_count + 1, row_start + _MAX_SELECTED_EDGES)
                _insert_edge(output, row_start, output_count - 1, neighbours[entry], score)
                threshold = _get_threshold(scores, row_start, output_count)
        while (
            output_count > row_start
            and scores[output_count - 1] <= scores[row_start] * _MIN_RELATIVE_SCORE
        ):
            output_count -= 1
        output.offsets[row + 1] = output_count


@kernel
def _mark_candidates(
    adjacency: Adjacency,
    item_norms: Float64Array,
    first_item: int,
    max_level: float,
    selected: ScoredEdges,
    mask: BoolArray,
) -> None:
    """Set `mask` for the edges that at `max_level` rival those `selected` at level 0."""
    offsets = adjacency.offsets
    for row in range(len(offsets) - 1):
        start = selected.offsets[row]
        stop = selected.offsets[row + 1]
        threshold = _get_threshold(selected.scores, start, stop) if start < stop else 0.0
        for entry in range(offsets[row], min(offsets[row] + MAX_SCORED_EDGES, offsets[row + 1])):
            score = _score_edge(adjacency, item_norms, first_item + row, entry, max_level)
            mask[entry] = score >= threshold


@inline_function
def _score_edge(
    adjacency: Adjacency, item_norms: Float64Array, item: int, entry: int, level: float
) -> float:
    _, neighbours, weights, inverse_size_sums = adjacency
    prefetch(item_norms, neighbours[np.uint64(min(entry + 32, len(neighbours) - 1))])
    index = np.uint64(entry)
    weight = weights[index]
    last_factor = inverse_size_sums[index] if inverse_size_sums[index] else weight
    norm_sum = item_norms[item] + item_norms[np.uint32(neighbours[index])]
    score: float = weight * weight / norm_sum * weight * (last_factor * (1 + level))
    return score


@inline_function
def _get_threshold(scores: Float64Array, start: int, stop: int) -> float:
    """Return the score that an edge must exceed to join the descending, non-empty selection."""
    is_full = stop - start == _MAX_SELECTED_EDGES
    threshold: float = max(scores[start] * _MIN_RELATIVE_SCORE, scores[stop - 1] * is_full)
    return threshold


@inline_function
def _insert_edge(
    output: ScoredEdges, row_start: int, index: int, neighbour: int, score: float
) -> None:
    """Insert an edge after its ties in the descending entries from `row_start` to `index`."""
    _, neighbours, scores = output
    while index > row_start and scores[index - 1] < score:
        neighbours[index] = neighbours[index - 1]
        scores[index] = scores[index - 1]
        index -= 1
    neighbours[index] = neighbour
    scores[index] = score
