"""An item's partner: the neighbour with the highest strength relative to its popularity.

The blend gives each item a bonus in the list of its partner. So nearly every item is recommended
somewhere, and mostly in the list of a rare item, where it displaces little.
"""

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.primitives import find_sorted_indices, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import Float64Array, Int32Array
from rrw_cli.graph.adjacency import Adjacency, Graph, WeightKind
from rrw_cli.graph.strength import (
    TOP_NEIGHBOUR_COUNT,
    compute_popularity_discounts,
    compute_strength,
    compute_strengths,
)
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.jit.policy import should_compile
from rrw_cli.store.schema import ADJACENCY
from rrw_cli.views.lookups import read_popularity
from rrw_cli.views.memory import GraphView
from rrw_cli.views.neighbourhood import NeighbourhoodView

MAX_PARTNER_CANDIDATES = 128
"""The number of an item's first neighbours among which its partner is chosen."""

_CHUNK_ENTRY_COUNT = 1 << 20
_WORK_PER_ENTRY = 0.02


def find_partners(view: GraphView) -> Int32Array:
    """Return the partner of each item of `view`, or -1.

    A `NeighbourhoodView` gets only the partners that affect its query items, and its snapshot must
    be open.
    """
    if isinstance(view, NeighbourhoodView):
        return _read_neighbourhood_partners(view)
    return _compute_all_partners(view.graph)


def _compute_all_partners(graph: Graph) -> Int32Array:
    discounts = compute_popularity_discounts(graph.weight_kind, graph.popularity)

    def process_chunk(row_range: tuple[int, int]) -> Int32Array:
        rows = graph.adjacency.slice_rows(*row_range)
        if not should_compile(rows.entry_count * _WORK_PER_ENTRY):
            return _select_partners(graph.weight_kind, rows, discounts.take(rows["neighbour"]))
        partners = np.empty(len(rows), np.int32)
        has_baskets = graph.weight_kind == "baskets"
        _scan_partners(Adjacency.from_rows(rows), has_baskets, discounts, partners)
        return partners

    row_ranges = split_row_ranges(graph.adjacency.offsets, _CHUNK_ENTRY_COUNT)
    return np.concatenate(list(parallel.map_ordered(process_chunk, row_ranges)))


def _read_neighbourhood_partners(view: NeighbourhoodView) -> Int32Array:
    """Find the partners of the query items' first neighbours, whose rows are not in the view."""
    weight_kind = view.graph.weight_kind
    query_rows = view.graph.adjacency.take_rows(view.query_items)
    neighbours = truncate_rows(query_rows, MAX_PARTNER_CANDIDATES)["neighbour"]
    stored_neighbours = sort_unique_values(view.stored_indices[neighbours])
    rows = view.snapshot.read_rows(ADJACENCY, stored_neighbours, limit=MAX_PARTNER_CANDIDATES)
    candidates = sort_unique_values(rows["neighbour"])
    popularity = read_popularity(view.snapshot, candidates)
    discounts = compute_popularity_discounts(weight_kind, popularity)
    entry_discounts = discounts[find_sorted_indices(candidates, rows["neighbour"])]
    stored_partners = _select_partners(weight_kind, rows, entry_discounts)
    partners = np.full(len(view), -1, np.int32)
    neighbour_indices = view.convert_stored_indices(stored_neighbours)
    partners[neighbour_indices] = view.convert_stored_indices(stored_partners)
    return partners


def _select_partners(
    weight_kind: WeightKind, rows: RaggedArray, discounts: Float64Array
) -> Int32Array:
    """Return each row's first candidate with the highest strength / discount, or -1."""
    sizes = rows.compute_sizes()
    nonempty_rows = np.flatnonzero(sizes)
    starts = rows.offsets[nonempty_rows]
    sizes = sizes[nonempty_rows]
    # The extra element makes the end of the last row a valid index for `reduceat`.
    scores = np.zeros(rows.entry_count + 1, np.float32)
    scores[:-1] = compute_strengths(weight_kind, rows) / discounts
    bounds = np.stack((starts, starts + np.minimum(sizes, MAX_PARTNER_CANDIDATES)), axis=1).ravel()
    max_scores = np.maximum.reduceat(scores, bounds)[::2]
    best_entries = np.flatnonzero(scores[:-1] == np.repeat(max_scores, sizes))
    partners = np.full(len(rows), -1, np.int32)
    partners[nonempty_rows] = rows["neighbour"][best_entries[np.searchsorted(best_entries, starts)]]
    return partners


@kernel
def _scan_partners(
    adjacency: Adjacency, has_baskets: bool, discounts: Float64Array, partners: Int32Array
) -> None:
    """Write the result of `_select_partners` to `partners`, given the `discounts` by item."""
    offsets, neighbours, weights, inverse_size_sums = adjacency
    for row in range(len(partners)):
        start = offsets[row]
        last_top_edge = min(start + TOP_NEIGHBOUR_COUNT, offsets[row + 1]) - 1
        partner = -1
        max_score = np.float32(-1)
        for edge in range(start, min(start + MAX_PARTNER_CANDIDATES, offsets[row + 1])):
            prefetch(discounts, neighbours[min(edge + 32, len(neighbours) - 1)])
            strength = compute_strength(
                has_baskets,
                weights[edge],
                inverse_size_sums[edge],
                weights[start],
                weights[last_top_edge],
            )
            score = np.float32(strength / discounts[neighbours[edge]])
            partner = neighbours[edge] if score > max_score else partner
            max_score = max(score, max_score)
        partners[row] = partner
