"""The default ranking: direct evidence, two-step evidence and a bonus for partners.

`scoring` has the formula.
"""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import Candidates, sort_rows, truncate_rows
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.graph.adjacency import Adjacency
from rrw_cli.graph.strength import MAX_NEIGHBOUR_COUNT, TOP_NEIGHBOUR_COUNT
from rrw_cli.recommendations.options import DEFAULT_NOVELTY
from rrw_cli.recommendations.partners import MAX_PARTNER_CANDIDATES, find_partners
from rrw_cli.recommendations.scoring import (
    MAX_INTERMEDIATE_ITEMS,
    BlendParameters,
    BlendTables,
    BlendWorkspace,
    compute_slot_count,
    score_candidates,
)
from rrw_cli.recommendations.top_neighbours import build_top_neighbours
from rrw_cli.views.memory import GraphView

_PARTNER_BONUS = 2.0
_WORK_PER_CANDIDATE = 2.0


class Blend:
    """The precomputed tables of `view`, for any number of queries from any thread."""

    def __init__(self, view: GraphView) -> None:
        self._tables = BlendTables(
            adjacency=Adjacency.from_rows(view.graph.adjacency),
            top_neighbours=build_top_neighbours(view.graph),
            partners=find_partners(view),
            has_baskets=view.graph.weight_kind == "baskets",
        )

    def compute_candidates(
        self,
        items: Int64Array,
        novelty: float = DEFAULT_NOVELTY,
        max_neighbour_count: int = MAX_NEIGHBOUR_COUNT,
        min_weight: int = 0,
    ) -> RaggedArray:
        """Return, for each query item, an unsorted row of `item` and `score`.

        Args:
            items: The indices of the query items.
            novelty: How much to damp popular items, from 0 (not at all) to 1.
            max_neighbour_count: The number of a query item's first neighbours to score.
            min_weight: If positive, only those of them with at least this weight are returned.
        """
        adjacency_offsets = self._tables.adjacency.offsets
        degrees = adjacency_offsets[items + 1] - adjacency_offsets[items]
        max_indirect_counts = np.minimum(degrees, MAX_INTERMEDIATE_ITEMS) * TOP_NEIGHBOUR_COUNT
        row_capacities = np.minimum(degrees, max_neighbour_count) + max_indirect_counts
        capacity = int(row_capacities.sum())
        offsets = np.zeros(len(items) + 1, np.int64)
        output = Candidates(offsets, np.empty(capacity, np.int32), np.empty(capacity, np.float32))
        score_candidates.run_adaptively(
            capacity * _WORK_PER_CANDIDATE,
            items,
            self._tables,
            _derive_parameters(novelty, max_neighbour_count, min_weight),
            _allocate_workspace(row_capacities.max(initial=0)),
            output,
        )
        stop = offsets[-1]
        return RaggedArray(offsets, item=output.items[:stop], score=output.scores[:stop])

    def find_intermediate_items(self, items: Array, related_items: Array, n: int) -> RaggedArray:
        """Return, for each pair, the `item`s that contribute most to its two-step evidence.

        Args:
            items: The query item of each pair.
            related_items: The recommended item of each pair.
            n: The maximum number of intermediate items per pair.
        """
        top_items, transition_scores, _ = self._tables.top_neighbours
        first_neighbours = top_items[items, :MAX_INTERMEDIATE_ITEMS]
        # The shape is (pair, first step, second step).
        is_path = top_items[first_neighbours] == related_items[:, None, None]
        is_path &= (first_neighbours >= 0)[:, :, None]
        pairs, first_steps, second_steps = np.nonzero(is_path)
        intermediates = first_neighbours[pairs, first_steps]
        first_scores = transition_scores[items[pairs], first_steps]
        contributions = first_scores * first_scores * transition_scores[intermediates, second_steps]
        rows = RaggedArray(np.searchsorted(pairs, np.arange(len(items) + 1)), item=intermediates)
        return truncate_rows(sort_rows(rows, -contributions), n)


def _derive_parameters(
    novelty: float, max_neighbour_count: int, min_weight: int
) -> BlendParameters:
    novelty_factor = 2.0 * novelty
    return BlendParameters(
        max_neighbour_count=max_neighbour_count,
        max_partner_count=MAX_PARTNER_CANDIDATES,
        min_weight=float(min_weight),
        # Multiplication rounds identically on every platform, which `**` does not guarantee.
        damping=novelty_factor * novelty_factor * novelty_factor * novelty_factor,
        partner_bonus=_PARTNER_BONUS * min(novelty_factor, 1.0),
    )


def _allocate_workspace(capacity: int) -> BlendWorkspace:
    slot_count = compute_slot_count(capacity)
    return BlendWorkspace(
        keys=np.full(slot_count, -1, np.int32),
        indirect_scores=np.zeros(slot_count),
        slots=np.empty(capacity + 1, np.int32),
        direct_scores=np.empty(capacity),
    )
