"""Undirected edge lists: one integer code for each pair of items, and its weight."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import (
    encode_pairs,
    factorize_integers,
    gather_values,
    mark_group_starts,
)
from rrw_cli.arrays.ragged import RaggedArray, group_by_row
from rrw_cli.arrays.types import Array, BoolArray, Float64Array, Int64Array
from rrw_cli.graph.adjacency import (
    ABSENT_WEIGHT,
)

MAX_EXACT_INTEGER = 2.0**53
"""Below this value, float64 addition of integers is exact and thus independent of their order."""

_CHUNK_SIZE = 1 << 17


class Edges(NamedTuple):
    """An edge list, which may contain duplicates.

    Attributes:
        codes: The endpoints of each edge, as `encode_edges` returns them.
        weights: The weight of each edge.
    """

    codes: Int64Array
    weights: Float64Array

    def select_edges(self, selection: Array) -> Edges:
        """Return the edges in `selection`, an array of indices or a mask."""
        return Edges(self.codes[selection], self.weights[selection])

    def split_chunks(self) -> list[Edges]:
        """Return views of one or more consecutive parts, each small enough to copy."""
        parts = [
            slice(start, start + _CHUNK_SIZE) for start in range(0, len(self.codes), _CHUNK_SIZE)
        ]
        return [Edges(self.codes[part], self.weights[part]) for part in parts] or [self]


def encode_edges(sources: Array, targets: Array) -> Int64Array:
    """Return a code for each pair of `sources` and `targets`, the same for both directions."""
    return encode_pairs(np.minimum(sources, targets), np.maximum(sources, targets))


def decode_endpoints(codes: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the lower and the higher item index of each of `codes`."""
    return codes >> 32, codes & 0xFFFFFFFF


def concatenate_edges(*edge_lists: Edges) -> Edges:
    """Return the edges of all `edge_lists` in order."""
    codes = np.concatenate([edges.codes for edges in edge_lists])
    weights = np.concatenate([edges.weights for edges in edge_lists])
    return Edges(codes, weights)


def is_fractional(weights: Float64Array) -> BoolArray:
    """Return a mask of the `weights` that cannot be added exactly.

    These are the non-integers and the magnitudes from `MAX_EXACT_INTEGER` up, except for
    `ABSENT_WEIGHT`.
    """
    is_inexact: BoolArray = (weights != np.floor(weights)) | (np.abs(weights) >= MAX_EXACT_INTEGER)
    is_inexact &= weights != ABSENT_WEIGHT
    return is_inexact


def find_ambiguous_duplicate(
    sources: Array, targets: Array, weights: Float64Array
) -> tuple[int, int] | None:
    """Find the earliest record that repeats an edge, other than as its reverse with equal weight.

    Args:
        sources: The first item of each record.
        targets: The second item of each record.
        weights: The weight of each record.

    Returns:
        The indices of the previous record of that edge and of the repetition, or None.
    """
    codes = encode_edges(sources, targets)
    if mark_group_starts(np.sort(codes)).all():
        return None
    order = np.argsort(codes, kind="stable")
    codes = codes[order]
    sources = sources[order]
    weights = weights[order]
    # Element `i` compares the sorted records `i` and `i + 1`.
    is_ambiguous = (sources[1:] == sources[:-1]) | (weights[1:] != weights[:-1])
    is_ambiguous &= codes[1:] == codes[:-1]
    is_ambiguous[1:] |= codes[2:] == codes[:-2]  # A third record is always ambiguous.
    if not is_ambiguous.any():
        return None
    index = np.flatnonzero(is_ambiguous)[np.argmin(order[1:][is_ambiguous])]
    return int(order[index]), int(order[index + 1])


def sum_duplicate_edges(edges: Edges) -> Edges:
    """Return the unique `edges` by ascending code, each with the sum of its weights.

    The weights are added in ascending order, so rounding does not depend on the input order.
    """
    return _reduce_duplicates(edges, np.add)


def factorize_edges(codes: Int64Array, item_count: int) -> tuple[Int64Array, Int64Array]:
    """Return the ascending endpoints of the edges `codes`, and the codes in indices among those."""
    items, local_items = factorize_integers(np.concatenate(decode_endpoints(codes)), item_count)
    return items, encode_edges(*np.split(local_items, 2))


def select_heaviest_edges(edges: Edges) -> Edges:
    """Return the unique `edges` by ascending code, each with its highest weight."""
    return _reduce_duplicates(edges, np.maximum)


def merge_duplicate_edges(edges: Edges, *, is_distance: bool) -> Edges:
    """Return the unique edges by ascending code, after a merge of items has created duplicates.

    An edge whose weights are all integer counts gets their sum. Any other gets the highest.

    Args:
        edges: The edges between the merged items.
        is_distance: Whether the weights are negated distances, which are never added.
    """
    heaviest = select_heaviest_edges(edges)
    if is_distance or len(heaviest.codes) == len(edges.codes):
        return heaviest
    addends = np.where(edges.weights == ABSENT_WEIGHT, 0, edges.weights)
    sums = sum_duplicate_edges(Edges(edges.codes, addends)).weights
    del addends
    fractional_flags = Edges(edges.codes, is_fractional(edges.weights).astype(float))
    has_fractional_weight = select_heaviest_edges(fractional_flags).weights > 0
    uses_heaviest = has_fractional_weight | (heaviest.weights == ABSENT_WEIGHT)
    return Edges(heaviest.codes, np.where(uses_heaviest, heaviest.weights, sums))


def _reduce_duplicates(edges: Edges, reduction: np.ufunc) -> Edges:
    """Return the unique `edges` by ascending code, with their weights combined by `reduction`."""
    edges = edges.select_edges(np.argsort(edges.codes))
    starts = np.flatnonzero(mark_group_starts(edges.codes))
    if len(starts) == len(edges.codes):
        return edges
    if reduction is np.add and is_fractional(edges.weights).any():
        edges = edges.select_edges(np.lexsort((edges.weights, edges.codes)))
    return Edges(edges.codes[starts], reduction.reduceat(edges.weights, starts))


def symmetrize_edges(
    sources: Array, targets: Array, weights: Float64Array, item_count: int
) -> RaggedArray:
    """Return unsorted adjacency rows that list each edge at both of its endpoints.

    Args:
        sources: One endpoint of each edge.
        targets: The other endpoint of each edge.
        weights: The weight of each edge.
        item_count: The number of rows in the result.
    """
    offsets, order = group_by_row(np.concatenate((sources, targets), dtype=np.int32), item_count)
    return RaggedArray(
        offsets,
        neighbour=gather_values(np.concatenate((targets, sources), dtype=np.int32), order),
        weight=gather_values(np.concatenate((weights, weights)), order),
        inverse_size_sum=np.zeros(len(order), np.int64),
    )


def extract_upper_triangle(
    rows: RaggedArray, first_item: int = 0
) -> tuple[Int64Array, Array, Float64Array]:
    """Return the item, neighbour and weight of each entry whose neighbour has the higher index.

    Args:
        rows: Consecutive adjacency rows.
        first_item: The item of row 0.
    """
    row_indices = rows.compute_row_indices() + first_item
    entries = np.flatnonzero(row_indices < rows["neighbour"])
    return row_indices[entries], rows["neighbour"][entries], rows["weight"][entries]
