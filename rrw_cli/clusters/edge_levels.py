"""The highest level of a step that arrives over each edge, from step counts or from walks."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Float64Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.walks.levels import FORMULAS, Formula, Measure, compute_level

MAX_SCORED_EDGES = 128
"""The number of an item's first edges that get a level and a score."""


class _ItemRows(NamedTuple):
    """Row `r` is `items[offsets[r]:offsets[r + 1]]`."""

    offsets: Int64Array
    items: Int32Array


class _IncomingSteps(NamedTuple):
    """The steps that arrive at each item, in CSR form."""

    offsets: Int64Array
    previous_items: Int32Array
    step_numbers: Int32Array
    walk_lengths: Int32Array


def gather_edge_levels(
    rows: RaggedArray, steps: RaggedArray, measure: Measure, item_count: int
) -> Float64Array:
    """Return for each entry of `rows` the level from its `neighbour` to its item, or 0.

    Args:
        rows: The adjacency rows of some items.
        steps: The step counts of the same items.
        measure: The formula that gives a step its level.
        item_count: The exclusive upper bound of the item indices.
    """
    levels = np.zeros(rows.entry_count + 1)
    _gather_levels(
        _ItemRows(rows.offsets, rows["neighbour"]),
        _IncomingSteps(steps.offsets, steps["previous"], steps["step"], steps["length"]),
        FORMULAS[measure],
        np.zeros(item_count, np.uint8),
        levels,
    )
    return levels[1:]


def raise_edge_levels(
    rows: RaggedArray, walks: RaggedArray, measure: Measure, levels: Float64Array
) -> None:
    """Raise the `levels` of the entries of `rows`, which are short, to those of `walks`."""
    edges = _ItemRows(rows.offsets, rows["neighbour"])
    _raise_levels(edges, _ItemRows(walks.offsets, walks["item"]), FORMULAS[measure], levels)


@kernel
def _gather_levels(
    edges: _ItemRows, steps: _IncomingSteps, formula: Formula, ranks: Array, levels: Float64Array
) -> None:
    """Write the level of entry `e` of `edges` to `levels[e + 1]`, which is initially 0.

    Args:
        edges: The neighbours of each item.
        steps: The steps that arrive at each item.
        formula: The coefficients of the measure.
        ranks: A workspace of one zero byte per item: its 1-based rank in the current row.
        levels: Element 0 absorbs the steps over all other edges.
    """
    for row in range(len(edges.offsets) - 1):
        start = edges.offsets[row]
        neighbours = edges.items[start : min(start + MAX_SCORED_EDGES, edges.offsets[row + 1])]
        for index in range(len(neighbours)):
            ranks[np.uint32(neighbours[index])] = index + 1
        for entry in range(np.uint64(steps.offsets[row]), np.uint64(steps.offsets[row + 1])):
            rank = ranks[np.uint32(steps.previous_items[entry])]
            slot = np.uint64((start + rank) * (rank > 0))
            level = compute_level(steps.step_numbers[entry], steps.walk_lengths[entry], formula)
            levels[slot] = max(levels[slot], level)
        for neighbour in neighbours:
            ranks[np.uint32(neighbour)] = 0


@kernel
def _raise_levels(
    edges: _ItemRows, walks: _ItemRows, formula: Formula, levels: Float64Array
) -> None:
    """Find each step of `walks` in the row of its target, and raise that entry of `levels`."""
    items = walks.items
    last_entry = len(items) - 1
    for walk in range(len(walks.offsets) - 1):
        start = walks.offsets[walk]
        stop = walks.offsets[walk + 1]
        for entry in range(start + 1, stop):
            prefetch(edges.offsets, items[min(entry + 32, last_entry)])
            upcoming_edge = edges.offsets[items[min(entry + 16, last_entry)]]
            prefetch(edges.items, upcoming_edge)
            prefetch(levels, upcoming_edge)
            for edge in range(edges.offsets[items[entry]], edges.offsets[items[entry] + 1]):
                if edges.items[np.uint64(edge)] == items[entry - 1]:
                    level = compute_level(entry - start, stop - start - 1, formula)
                    levels[edge] = max(levels[edge], level)
                    break
