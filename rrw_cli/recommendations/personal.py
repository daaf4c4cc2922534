"""The scorer of a history without order.

    G(i, j)  = sqrt(shared baskets * sum of 1/size), over the first neighbours of i
    C        = the best j by the sum over the history of G(i, j) / (n(i)^0.625 n(j)^0.3125)
    z        = the solution of (H + 2 I) z = n^-0.125 on the history, and 0 on C
    score(j) = -z(j) n(j)^0.22

`n` is an item's mass: its number of baskets plus 3. `H(i, j)` is `G(i, j) / sqrt(n(i) n(j))`. With
weights alone, `G` is the weight and the mass is the sum of the item's row plus 100.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, split_row_ranges
from rrw_cli.arrays.top_k import select_top_k, truncate_rows
from rrw_cli.arrays.types import BoolArray, Float64Array
from rrw_cli.graph.adjacency import INVERSE_SIZE_UNIT, WeightKind
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.graph.strength import compute_strengths
from rrw_cli.recommendations.filling import Evidence, make_lists
from rrw_cli.recommendations.options import DEFAULT_NOVELTY, RecommendationOptions
from rrw_cli.recommendations.refinement import solve_systems
from rrw_cli.store.schema import ADJACENCY
from rrw_cli.views.memory import GraphView
from rrw_cli.views.neighbourhood import NeighbourhoodView
lazy from rrw_cli.arrays.powers import compute_powers
lazy from rrw_cli.arrays.sparse_product import TopSelection, multiply_top_k
lazy from rrw_cli.recommendations.histories import limit_histories

_NEIGHBOUR_COUNT = 500
_CANDIDATE_COUNT = 100
_HISTORY_EXPONENT = -0.625
_CANDIDATE_EXPONENT = -0.3125
_TARGET_EXPONENT = -0.125
_STRENGTH_DIVISOR = 8
"""Brings the strength of a similarity or distance to the scale of a small count."""
_MAX_COUNT = 2.0**53
_CHUNK_ENTRY_COUNT = 1 << 19


class _Constants(NamedTuple):
    """The constants that differ between baskets and weights."""

    mass_offset: float
    ridge: float
    score_exponent: float


_BASKET_CONSTANTS = _Constants(mass_offset=3.0, ridge=2.0, score_exponent=14 / 64)
_WEIGHT_CONSTANTS = _Constants(mass_offset=100.0, ridge=0.25, score_exponent=0.125)


class _Affinities(NamedTuple):
    """For each item, its row of `G` as `item` and `score`, and its mass without the offset."""

    rows: RaggedArray
    masses: Float64Array


class PersonalScorer:
    """The precomputed tables of a view, for any number of histories.

    Args:
        view: A `NeighbourhoodView` must be queried while its snapshot is open, and from its
            thread. Any other view can be queried from any thread.
        min_shared: Edges with a lower weight are ignored.
    """

    def __init__(self, view: GraphView, min_shared: int) -> None:
        graph = view.graph
        self._view = view
        self._min_shared = min_shared
        self._constants = _BASKET_CONSTANTS if graph.weight_kind == "baskets" else _WEIGHT_CONSTANTS
        self._affinities = self._compute_affinities(graph.adjacency)
        self._factors_by_novelty = {DEFAULT_NOVELTY: self._compute_factors(DEFAULT_NOVELTY)}

    def rank_histories(
        self, histories: RaggedArray, options: RecommendationOptions, allowed: BoolArray
    ) -> RaggedArray:
        """Return a list of `allowed` items for each of `histories`, without its own items."""
        scored = limit_histories(histories, self._view.graph.popularity)
        masses = self._affinities.masses[scored["item"]] + self._constants.mass_offset
        weights = compute_powers(masses, _HISTORY_EXPONENT)
        factors = self._factors_by_novelty.get(options.novelty)
        if factors is None:
            factors = self._compute_factors(options.novelty)
            self._factors_by_novelty[options.novelty] = factors
        candidates = multiply_top_k(
            RaggedArray(scored.offsets, row=scored["item"], weight=weights),
            self._affinities.rows,
            TopSelection(_CANDIDATE_COUNT, factors, histories),
        )
        candidates.columns["score"] = self._refine_scores(scored, candidates, options.novelty)
        best = select_top_k(candidates.filter_entries(candidates["score"] > 0), options.n, allowed)
        return make_lists(best, scored["item"][best["entry"]], Evidence.BASKETS)

    def _refine_scores(
        self, histories: RaggedArray, candidates: RaggedArray, novelty: float
    ) -> Float64Array:
        """Return the final score of each entry of `candidates`."""
        systems = RaggedArray(
            histories.offsets, item=histories["item"], is_known=np.ones(histories.entry_count, bool)
        ).extend_rows(
            RaggedArray(
                candidates.offsets,
                item=candidates["item"],
                is_known=np.zeros(candidates.entry_count, bool),
            )
        )
        affinities = self._affinities
        if isinstance(self._view, NeighbourhoodView):
            affinities = self._read_affinities(self._view, systems)
        masses = affinities.masses[systems["item"]] + self._constants.mass_offset
        systems.columns["scale"] = 1 / np.sqrt(masses)
        systems.columns["target"] = compute_powers(masses, _TARGET_EXPONENT) * systems["is_known"]
        solutions = solve_systems(systems, affinities.rows, self._constants.ridge)
        exponent = self._constants.score_exponent + DEFAULT_NOVELTY - novelty
        scores: Float64Array = -solutions * compute_powers(masses, exponent)
        return scores[~systems["is_known"]]

    def _compute_factors(self, novelty: float) -> Float64Array:
        """Return each item's factor in the first stage. It needs no row of that item."""
        exponent = _CANDIDATE_EXPONENT + DEFAULT_NOVELTY - novelty
        popularity = self._view.graph.popularity
        return compute_powers(popularity + _BASKET_CONSTANTS.mass_offset, exponent)

    def _read_affinities(self, view: NeighbourhoodView, systems: RaggedArray) -> _Affinities:
        """Read the rows of the items of `systems`, without the neighbours outside `view`."""
        items = sort_unique_values(systems["item"])
        stored_rows = view.snapshot.read_rows(
            ADJACENCY, view.stored_indices[items], limit=_NEIGHBOUR_COUNT
        )
        rows, masses = self._compute_affinities(scatter_rows(stored_rows, items, len(view)))
        rows.columns["item"] = view.convert_stored_indices(rows["item"])
        return _Affinities(rows.filter_entries(rows["item"] >= 0), masses)

    def _compute_affinities(self, adjacency: RaggedArray) -> _Affinities:
        """Return the affinities of `adjacency`, which has a row for each item of the view."""
        graph = self._view.graph

        def convert_chunk(row_range: tuple[int, int]) -> RaggedArray:
            rows = truncate_rows(adjacency.slice_rows(*row_range), _NEIGHBOUR_COUNT)
            if self._min_shared:
                rows = rows.filter_entries(rows["weight"] >= self._min_shared)
            scores = _compute_edge_affinities(graph.weight_kind, rows).astype(np.float32)
            return RaggedArray(rows.offsets, item=rows["neighbour"], score=scores)

        row_ranges = split_row_ranges(adjacency.offsets, _CHUNK_ENTRY_COUNT)
        rows = concatenate_rows(list(parallel.map_ordered(convert_chunk, row_ranges)))
        if graph.weight_kind == "baskets":
            return _Affinities(rows, graph.popularity)
        sums = np.bincount(rows.compute_row_indices(), rows["score"], len(rows))
        return _Affinities(rows, sums.astype(np.float64))


def _compute_edge_affinities(weight_kind: WeightKind, rows: RaggedArray) -> Float64Array:
    """Return `G` for each entry of the adjacency `rows`."""
    affinities: Float64Array
    if weight_kind == "baskets":
        affinities = np.sqrt(rows["weight"] * rows["inverse_size_sum"] / INVERSE_SIZE_UNIT)
    elif weight_kind == "counts":
        affinities = np.minimum(rows["weight"], _MAX_COUNT)
    else:
        affinities = compute_strengths(weight_kind, rows) / _STRENGTH_DIVISOR
    return affinities
