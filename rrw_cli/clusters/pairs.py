"""Pairs of items with a level, the input of every hierarchy."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Float64Array, Int32Array
from rrw_cli.walks.levels import FORMULAS, Measure, compute_level

_MAX_LEVEL_BITS = 20
"""The maximum width of a level's rank in a packed sort key."""


class Pairs(NamedTuple):
    """Unordered pairs of items. If a pair occurs more than once, its highest level applies.

    Attributes:
        a: The lower item index of each pair.
        b: The higher item index of each pair.
        levels: The level of each pair.
    """

    a: Int32Array
    b: Int32Array
    levels: Float64Array

    def take_pairs(self, selection: Array) -> Pairs:
        """Return the pairs in `selection`, which is an array of indices or a mask."""
        return Pairs(self.a[selection], self.b[selection], self.levels[selection])

    def filter_by_level(self, cutoff: float) -> Pairs:
        """Return the pairs whose level is at least `cutoff`."""
        return self.take_pairs(self.levels >= cutoff)

    def remap_items(self, index_map: Int32Array) -> Pairs:
        """Apply the order-preserving `index_map`, and drop the pairs with an item mapped to -1."""
        a = index_map[self.a]
        b = index_map[self.b]
        return Pairs(a, b, self.levels).take_pairs((a >= 0) & (b >= 0))

    def sort_by_level(self) -> Pairs:
        """Return the pairs by descending level, then by `a` and `b`."""
        negated_levels = sort_unique_values(-self.levels)
        item_bits = int(self.b.max(initial=0)).bit_length()
        level_bits = min(63 - 2 * item_bits, _MAX_LEVEL_BITS)
        if len(negated_levels) > 1 << level_bits:
            return self.take_pairs(np.lexsort((self.b, self.a, -self.levels)))
        # Sorting (level rank, a, b) packed into one integer is ten times as fast as `lexsort`.
        keys = np.searchsorted(negated_levels, -self.levels)
        for items in self.a, self.b:
            keys <<= item_bits
            keys |= items
        keys.sort()
        item_mask = (1 << item_bits) - 1
        return Pairs(
            ((keys >> item_bits) & item_mask).astype(np.int32),
            (keys & item_mask).astype(np.int32),
            -negated_levels[keys >> 2 * item_bits],
        )


def extract_step_pairs(step_counts: RaggedArray, measure: Measure) -> Pairs:
    """Return the two items of each step in `step_counts`, with its level under `measure`."""
    targets = _compute_row_items(step_counts)
    sources = step_counts["previous"]
    levels = compute_level(step_counts["step"], step_counts["length"], FORMULAS[measure])
    return Pairs(np.minimum(targets, sources), np.maximum(targets, sources), levels)


def extract_edge_pairs(adjacency: RaggedArray) -> Pairs:
    """Return each edge of `adjacency` once, with its weight as its level."""
    items = _compute_row_items(adjacency)
    neighbours = adjacency["neighbour"]
    entries = np.flatnonzero(items < neighbours)
    return Pairs(items[entries], neighbours[entries], adjacency["weight"][entries])


def _compute_row_items(rows: RaggedArray) -> Int32Array:
    """Return the row index of each entry, without a 64-bit intermediate array."""
    return np.repeat(np.arange(len(rows), dtype=np.int32), rows.compute_sizes())
