"""The kernel that computes the blend's scores.

    score(i, j) = D(i, j) / (1 + x)  +  sqrt(N(i)) (9 T(i, j) / (1 + x / 4)  +  2 B(i, j))

`N` is popularity and `D` is the edge's strength. `T` is the likelihood of reaching j from i through
an intermediate item: one of i's first neighbours, chosen in proportion to the square of its `D`.
`B` is 1 if i is j's partner. `x = sqrt(N(j) / (45 sqrt(N(i))))` damps popular items.
"""

import math
from typing import NamedTuple

from rrw_cli.arrays.top_k import Candidates
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import Adjacency
from rrw_cli.graph.strength import TOP_NEIGHBOUR_COUNT, compute_strength
from rrw_cli.jit.decorators import inline_function, kernel, prefetch
from rrw_cli.recommendations.top_neighbours import TopNeighbours

MAX_INTERMEDIATE_ITEMS = 12
"""The number of a query item's first neighbours whose top neighbours are candidates too."""

_TWO_STEP_WEIGHT = 9.0
_DAMPING_SCALE = 45.0
_INDEX_MASK = 2**31 - 1
"""It changes no valid index, but lets the compiler omit the test for a negative one."""


class BlendTables(NamedTuple):
    """The data of one graph. `partners` holds each item's partner, or -1."""

    adjacency: Adjacency
    top_neighbours: TopNeighbours
    partners: Int32Array
    has_baskets: bool


class BlendParameters(NamedTuple):
    """The parameters of one query.

    Attributes:
        max_neighbour_count: The number of a query item's first neighbours that are candidates.
        max_partner_count: The number of those that can receive `partner_bonus`.
        min_weight: If positive, only the neighbours with at least this weight are written.
        damping: The factor of `x`.
        partner_bonus: The factor of `B`.
    """

    max_neighbour_count: int
    max_partner_count: int
    min_weight: float
    damping: float
    partner_bonus: float


class BlendWorkspace(NamedTuple):
    """The candidates of the current query item, in a linear-probing hash table.

    Attributes:
        keys: The item in each slot. Between query items, all are -1.
        indirect_scores: `T` of each slot. Between query items, all are 0.
        slots: The slot of each candidate, with the query item's neighbours first.
        direct_scores: `D` of each of those neighbours.
    """

    keys: Int32Array
    indirect_scores: Float64Array
    slots: Int32Array
    direct_scores: Float64Array


@inline_function
def compute_slot_count(candidate_count: int) -> int:
    """Return the size of a table for `candidate_count` items: a power of two, rarely colliding."""
    slot_count = 1
    while slot_count < 4 * (candidate_count + 1):
        slot_count *= 2
    return slot_count


@kernel
def score_candidates(
    query_items: Int64Array,
    tables: BlendTables,
    parameters: BlendParameters,
    workspace: BlendWorkspace,
    output: Candidates,
) -> None:
    """Write an unsorted row of scored candidates for each query item.

    Scores are rounded to single precision, so that equal evidence ties in any order of summation.

    Args:
        query_items: The indices of the query items.
        tables: The graph's data.
        parameters: The query's parameters.
        workspace: An empty table with capacity for the longest row.
        output: Receives the rows. Its first offset must be 0.
    """
    offsets = tables.adjacency.offsets
    for row in range(len(query_items)):
        item = query_items[row]
        _prefetch_intermediates(query_items[min(row + 1, len(query_items) - 1)], tables)
        neighbour_count = min(offsets[item + 1] - offsets[item], parameters.max_neighbour_count)
        max_indirect_count = min(neighbour_count, MAX_INTERMEDIATE_ITEMS) * TOP_NEIGHBOUR_COUNT
        mask = (compute_slot_count(neighbour_count + max_indirect_count) - 1) & _INDEX_MASK
        _add_direct_candidates(item, neighbour_count, mask, tables, workspace)
        count = _add_indirect_candidates(item, neighbour_count, mask, tables, workspace)
        written_count = count
        if parameters.min_weight > 0:
            written_count = 0
            for edge in range(offsets[item], offsets[item] + neighbour_count):
                written_count += tables.adjacency.weights[edge] >= parameters.min_weight
        output.offsets[row + 1] = output.offsets[row] + written_count
        if written_count:
            _write_scores(item, neighbour_count, row, tables, parameters, workspace, output)
        for index in range(count):
            slot = workspace.slots[index] & _INDEX_MASK
            workspace.keys[slot] = -1
            workspace.indirect_scores[slot] = 0.0


@inline_function
def _write_scores(
    item: int,
    neighbour_count: int,
    row: int,
    tables: BlendTables,
    parameters: BlendParameters,
    workspace: BlendWorkspace,
    output: Candidates,
) -> None:
    """Fill `row` of `output` with the first candidates of `item`, and their scores."""
    sqrt_popularity = tables.top_neighbours.sqrt_popularity
    keys, indirect_scores, slots, direct_scores = workspace
    items = output.items[output.offsets[row] : output.offsets[row + 1]]
    scores = output.scores[output.offsets[row] : output.offsets[row + 1]]
    partner_count = min(neighbour_count, parameters.max_partner_count)
    scale = sqrt_popularity[item]
    damping_factor = parameters.damping / math.sqrt(_DAMPING_SCALE * scale)
    for index in range(len(items)):
        slot = slots[index] & _INDEX_MASK
        candidate = keys[slot] & _INDEX_MASK
        damping = damping_factor * sqrt_popularity[candidate]
        score = _TWO_STEP_WEIGHT * scale * indirect_scores[slot] / (1 + damping / 4)
        if index < neighbour_count:
            score += direct_scores[index] / (1 + damping)
            if index < partner_count and tables.partners[candidate] == item:
                score += parameters.partner_bonus * scale
        items[index] = candidate
        scores[index] = score


@inline_function
def _find_slot(item: int, keys: Int32Array, mask: int) -> int:
    """Return the slot that holds `item`, or else the empty one in which to insert it."""
    slot = (item * 0x9E3779B1 >> 12) & mask
    # One test covers both outcomes, so only a collision is mispredicted.
    while (keys[slot] ^ item) > 0:
        slot = (slot + 1) & mask
    return slot


@inline_function
def _prefetch_intermediates(item: int, tables: BlendTables) -> None:
    """Prefetch the top neighbour rows of the intermediate items of `item`."""
    offsets, neighbours, _, _ = tables.adjacency
    top_items, transition_scores, _ = tables.top_neighbours
    start = offsets[item]
    for edge in range(start, min(start + MAX_INTERMEDIATE_ITEMS, offsets[item + 1])):
        first_index = int(neighbours[edge]) * TOP_NEIGHBOUR_COUNT
        prefetch(top_items, first_index)
        prefetch(transition_scores, first_index)


@inline_function
def _add_direct_candidates(
    item: int, neighbour_count: int, mask: int, tables: BlendTables, workspace: BlendWorkspace
) -> None:
    """Put the first `neighbour_count` neighbours of `item` into the empty workspace."""
    adjacency, top_neighbours, partners, has_baskets = tables
    offsets, neighbours, weights, inverse_size_sums = adjacency
    keys, _, slots, direct_scores = workspace
    start = offsets[item]
    last_top_edge = min(start + TOP_NEIGHBOUR_COUNT, offsets[item + 1]) - 1
    for index in range(neighbour_count):
        edge = start + index
        neighbour = int(neighbours[edge])
        prefetch(top_neighbours.sqrt_popularity, neighbour)
        prefetch(partners, neighbour)
        slot = _find_slot(neighbour, keys, mask)
        keys[slot] = neighbour
        slots[index] = slot
        direct_scores[index] = compute_strength(
            has_baskets,
            weights[edge],
            inverse_size_sums[edge],
            weights[start],
            weights[last_top_edge],
        )


@inline_function
def _add_indirect_candidates(
    item: int, neighbour_count: int, mask: int, tables: BlendTables, workspace: BlendWorkspace
) -> int:
    """Add the top neighbours of the intermediate items, and return the number of candidates."""
    top_items, transition_scores, sqrt_popularity = tables.top_neighbours
    keys, indirect_scores, slots, direct_scores = workspace
    own_slot = _find_slot(item, keys, mask)  # Occupying it keeps `item` out of the candidates.
    keys[own_slot] = item
    intermediate_count = min(neighbour_count, MAX_INTERMEDIATE_ITEMS)
    sum_of_squares = 0.0
    for index in range(intermediate_count):
        sum_of_squares += direct_scores[index] * direct_scores[index]
    candidate_count = neighbour_count
    for index in range(intermediate_count):
        intermediate = keys[slots[index]] & _INDEX_MASK
        probability = direct_scores[index] * direct_scores[index] / sum_of_squares
        for column in range(TOP_NEIGHBOUR_COUNT):
            candidate = int(top_items[intermediate, column])
            if candidate < 0:
                break
            prefetch(sqrt_popularity, candidate)
            slot = _find_slot(candidate, keys, mask)
            # A branchless append: the count advances only if the slot was empty.
            slots[candidate_count & _INDEX_MASK] = slot
            candidate_count += keys[slot] < 0
            keys[slot] = candidate
            indirect_scores[slot] += probability * transition_scores[intermediate, column]
    keys[own_slot] = -1
    indirect_scores[own_slot] = 0.0
    return candidate_count
