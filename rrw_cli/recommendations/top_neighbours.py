"""Each item's top neighbours: all that the blend reads about an intermediate item.

The rows have a fixed width, so an intermediate item costs two cache lines, and a query reads a
bounded part of the database.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.primitives import allocate_aligned_rows
from rrw_cli.arrays.types import Float32Array, Float64Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import Adjacency, Graph
from rrw_cli.graph.strength import TOP_NEIGHBOUR_COUNT, compute_sqrt_popularity, compute_strength
from rrw_cli.jit.decorators import kernel

_SMOOTHING_COUNT = 20.0
"""Added to an item's basket count, so that an item seen once gets low transition scores."""
_CHUNK_ITEM_COUNT = 1 << 16
_WORK_PER_ITEM = 0.7 * TOP_NEIGHBOUR_COUNT


class TopNeighbours(NamedTuple):
    """The top neighbours of all items.

    Attributes:
        items: Each item's first neighbours, padded with -1. Shape (items, `TOP_NEIGHBOUR_COUNT`).
        transition_scores: The smoothed likelihood of a step to each of them, in the same shape.
        sqrt_popularity: The square root of each item's popularity.
    """

    items: Int32Array
    transition_scores: Float32Array
    sqrt_popularity: Float64Array


def build_top_neighbours(graph: Graph) -> TopNeighbours:
    """Return the top neighbours of all items of `graph`."""
    top_neighbours = TopNeighbours(
        items=allocate_aligned_rows(len(graph), TOP_NEIGHBOUR_COUNT, np.int32),
        transition_scores=allocate_aligned_rows(len(graph), TOP_NEIGHBOUR_COUNT, np.float32),
        sqrt_popularity=compute_sqrt_popularity(graph.weight_kind, graph.popularity),
    )
    top_neighbours.items.fill(-1)
    adjacency = Adjacency.from_rows(graph.adjacency)
    has_baskets = graph.weight_kind == "baskets"

    def fill_chunk(items: Int64Array) -> None:
        work = len(items) * _WORK_PER_ITEM
        _fill_top_neighbours.run_adaptively(work, items, adjacency, has_baskets, top_neighbours)

    connected_items = np.flatnonzero(graph.adjacency.compute_sizes())
    chunks = np.array_split(connected_items, len(connected_items) // _CHUNK_ITEM_COUNT + 1)
    list(parallel.map_ordered(fill_chunk, chunks))
    return top_neighbours


@kernel
def _fill_top_neighbours(
    items: Int64Array, adjacency: Adjacency, has_baskets: bool, output: TopNeighbours
) -> None:
    """Fill the rows of `items` in `output`, whose `sqrt_popularity` must be set already."""
    offsets, neighbours, weights, inverse_size_sums = adjacency
    top_items, transition_scores, sqrt_popularity = output
    for item in items:
        start = offsets[item]
        stop = min(start + TOP_NEIGHBOUR_COUNT, offsets[item + 1])
        smoothed_popularity = sqrt_popularity[item] * sqrt_popularity[item] + _SMOOTHING_COUNT
        for edge in range(start, stop):
            strength = compute_strength(
                has_baskets,
                weights[edge],
                inverse_size_sums[edge],
                weights[start],
                weights[stop - 1],
            )
            top_items[item, edge - start] = neighbours[edge]
            transition_scores[item, edge - start] = strength / smoothed_popularity
