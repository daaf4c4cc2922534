"""Edge strength and item popularity, on scales that are comparable across weight kinds."""

from typing import Any

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array
from rrw_cli.graph.adjacency import INVERSE_SIZE_UNIT, WeightKind
from rrw_cli.jit.decorators import inline_function

MAX_NEIGHBOUR_COUNT = 1000
"""The number of an item's first neighbours that a query considers by default."""

TOP_NEIGHBOUR_COUNT = 16
"""The number of an item's first neighbours that are called its top neighbours."""

_INVERSE_SIZE_WEIGHT = 4 / INVERSE_SIZE_UNIT
_MAX_STRENGTH = 24.0
_EPSILON = 1e-300
"""Prevents a division by zero when all top neighbours have the distance 0."""


@inline_function
def compute_strength(
    has_baskets: bool, weight: Any, inverse_size_sum: Any, first_weight: Any, last_weight: Any
) -> Any:
    """Return the evidence for an edge, in units of baskets. Accepts scalars or arrays.

    A small basket is stronger evidence than a large one. Input weights and distances have no
    unit, so their strength halves from `first_weight` to `last_weight`.

    Args:
        has_baskets: Whether the weights are basket counts.
        weight: The edge's weight.
        inverse_size_sum: The edge's sum of 1/size over its baskets, in `INVERSE_SIZE_UNIT`s.
        first_weight: The weight of the first top neighbour in the edge's row.
        last_weight: The weight of the last top neighbour in the edge's row.
    """
    if has_baskets:
        return weight + _INVERSE_SIZE_WEIGHT * inverse_size_sum
    # The differences are divided by 4 so that their sum cannot overflow.
    spread = (first_weight - last_weight) / 4 + abs(first_weight) / 4096 + _EPSILON
    return _MAX_STRENGTH * (spread / (spread + (first_weight - weight) / 4))


def compute_strengths(weight_kind: WeightKind, rows: RaggedArray) -> Float64Array:
    """Return the strength of every entry of `rows`.

    Args:
        weight_kind: The kind of the graph's weights.
        rows: Adjacency rows. They may be truncated, but must include all top neighbours.
    """
    weights = rows["weight"]
    inverse_size_sums = rows["inverse_size_sum"]
    if weight_kind == "baskets":
        strengths: Float64Array = compute_strength(True, weights, inverse_size_sums, 0.0, 0.0)
    else:
        sizes = rows.compute_sizes()
        first_indices = np.repeat(rows.offsets[:-1], sizes)
        last_indices = first_indices + np.repeat(np.minimum(sizes, TOP_NEIGHBOUR_COUNT) - 1, sizes)
        strengths = compute_strength(
            False, weights, inverse_size_sums, weights[first_indices], weights[last_indices]
        )
    return strengths


def compute_sqrt_popularity(weight_kind: WeightKind, popularity: Float64Array) -> Float64Array:
    """Return the square root of each item's basket count.

    Unless `weight_kind` is `baskets`, `popularity` holds degrees, whose square roots are used as
    basket counts.
    """
    return np.sqrt(popularity if weight_kind == "baskets" else np.sqrt(popularity))


def compute_popularity_discounts(weight_kind: WeightKind, popularity: Float64Array) -> Float64Array:
    """Return each item's basket count to the power 3/4; see `compute_sqrt_popularity`."""
    sqrt_popularity = compute_sqrt_popularity(weight_kind, popularity)
    return sqrt_popularity * np.sqrt(sqrt_popularity)
