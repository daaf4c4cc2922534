"""The order statistics of baskets: which items follow which, and which come last.

Both are fixed-point sums over baskets, so a change is the difference between the sums of the new
and the old content of its baskets. The distance of two entries of a basket is 1 plus the number of
entries whose time is strictly between theirs, so entries with equal times need no order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.powers import compute_powers
from rrw_cli.arrays.primitives import allocate_zeros, mark_group_starts
from rrw_cli.arrays.ragged import (
    RaggedArray,
    compute_offsets,
    concatenate_rows,
    group_by_row,
    split_row_ranges,
)
from rrw_cli.arrays.spill import allocate_array
from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array
from rrw_cli.graph.adjacency import Adjacency, sort_adjacency_rows
from rrw_cli.graph.baskets import select_counted_entries
from rrw_cli.jit.decorators import kernel

ORDER_UNIT = 1 << 12
"""The fixed-point scale of both statistics. It and the weights below belong to the format."""

MAX_DISTANCE = 50

_BACKWARD_WEIGHTS = np.rint(
    ORDER_UNIT / 2 * compute_powers(np.arange(1, MAX_DISTANCE + 1), -0.25)
).astype(np.int64)
"""By distance minus 1: the weight of a pair from the later to the earlier entry. The opposite
direction has twice that weight, and entries with equal times have the first one both ways."""

_END_WEIGHTS = np.array([ORDER_UNIT * 7**later // 10**later for later in range(MAX_DISTANCE)])
"""By the number of later entries in the basket: the weight of an entry. The last one is 0."""

_CHUNK_SIZE = 1 << 18


class Sequences(NamedTuple):
    """The counted entries of some baskets, sorted by basket and time. One element per entry.

    Attributes:
        items: The item.
        signs: -1 in a removed basket, and 1 otherwise.
        tie_starts: The first entry with the same basket and time.
        tie_stops: The entry after the last of those.
        window_starts: The first entry of the basket within `MAX_DISTANCE`.
        window_stops: The entry after the last of those.
        later_counts: The number of entries of the basket with a later time.
    """

    items: Int32Array
    signs: Int64Array
    tie_starts: Int64Array
    tie_stops: Int64Array
    window_starts: Int64Array
    window_stops: Int64Array
    later_counts: Int64Array


class OrderStatistics(NamedTuple):
    """The statistics of a set of items, in `ORDER_UNIT`s.

    Attributes:
        transitions: For each item a row of `neighbour` and `weight`, by descending weight.
        end_weights: For each item the result of `sum_end_weights`.
    """

    transitions: RaggedArray
    end_weights: Int64Array


class _Workspace(NamedTuple):
    """By item, and zero between rows: the sum of a row's entry, and whether the entry exists."""

    sums: Int64Array
    is_present: BoolArray


def build_sequences(
    baskets: RaggedArray,
    pairing_period: str | None,
    max_basket_size: int,
    *,
    removed_basket_count: int = 0,
) -> Sequences:
    """Sort the entries of `baskets` by time. A sequence continues across periods.

    Args:
        baskets: Rows of `item` and `time`, each ordered by period.
        pairing_period: The calendar period, or None.
        max_basket_size: A basket, or a period of one, with more items is omitted.
        removed_basket_count: The number of initial rows that count negatively.
    """
    dtypes = (np.int32, *[np.int64] * (len(Sequences._fields) - 1))
    columns = [allocate_array(baskets.entry_count, dtype) for dtype in dtypes]
    entry_count = 0
    for start, stop in split_row_ranges(baskets.offsets, _CHUNK_SIZE):
        counted = select_counted_entries(
            baskets.slice_rows(start, stop), pairing_period, max_basket_size
        )
        chunk = _sort_entries(counted, entry_count, removed_basket_count - start)
        for column, values in zip(columns, chunk, strict=True):
            column[entry_count : entry_count + counted.entry_count] = values
        entry_count += counted.entry_count
    return Sequences._make(column[:entry_count] for column in columns)


def _sort_entries(baskets: RaggedArray, first_entry: int, removed_basket_count: int) -> Sequences:
    """Return the sequences of the counted `baskets`, with entries numbered from `first_entry`."""
    basket_indices = baskets.compute_row_indices()
    order = np.lexsort((baskets["time"], basket_indices))
    boundaries = np.flatnonzero(mark_group_starts(basket_indices, baskets["time"][order]))
    tie_sizes = np.diff(boundaries, append=len(order))
    tie_starts = np.repeat(boundaries, tie_sizes)
    tie_stops = np.repeat(boundaries + tie_sizes, tie_sizes)
    basket_starts = baskets.offsets[basket_indices]
    basket_stops = baskets.offsets[basket_indices + 1]
    return Sequences(
        items=baskets["item"][order].astype(np.int32, copy=False),
        signs=np.where(basket_indices < removed_basket_count, -1, 1),
        tie_starts=first_entry + tie_starts,
        tie_stops=first_entry + tie_stops,
        window_starts=first_entry
        + tie_starts[np.maximum(tie_starts - MAX_DISTANCE, basket_starts)],
        window_stops=first_entry
        + tie_stops[np.minimum(tie_stops + MAX_DISTANCE, basket_stops) - 1],
        later_counts=basket_stops - tie_stops,
    )


def compute_order_statistics(sequences: Sequences, hashes: Int64Array) -> OrderStatistics:
    """Return the whole statistics of `sequences` in memory, given the hash of each item's id."""
    transitions = concatenate_rows(list(count_transitions(sequences, len(hashes), hashes)))
    return OrderStatistics(transitions, sum_end_weights(sequences, len(hashes)))


def sum_end_weights(sequences: Sequences, item_count: int) -> Int64Array:
    """Return each item's sum of 0.7 to the power of the number of later entries."""
    sums = np.zeros(item_count, np.int64)
    for chunk in _split_sequences(sequences):
        weights = _END_WEIGHTS[np.minimum(chunk.later_counts, MAX_DISTANCE - 1)]
        np.add.at(sums, chunk.items, weights * chunk.signs)
    return sums


def count_transitions(
    sequences: Sequences, item_count: int, hashes: Int64Array | None
) -> Iterator[RaggedArray]:
    """Yield the transition rows of all items in consecutive chunks, computed in parallel.

    They have the columns of adjacency rows. `weight` is a non-zero integer, and `inverse_size_sum`
    is 0.

    Args:
        sequences: The entries whose pairs are counted.
        item_count: The exclusive upper bound of the item indices.
        hashes: The hash of each item's id, or None to leave the rows unsorted.
    """
    entries = allocate_array(len(sequences.items), np.int64)
    entry_offsets, _ = group_by_row(sequences.items, item_count, entries)
    bounds = np.zeros(item_count, np.int64)
    for chunk in _split_sequences(sequences):
        np.add.at(bounds, chunk.items, chunk.window_stops - chunk.window_starts)
    bound_offsets = compute_offsets(np.minimum(bounds, item_count))

    def count_chunk(item_range: tuple[int, int]) -> RaggedArray:
        start, stop = item_range
        capacity = int(bound_offsets[stop] - bound_offsets[start])
        rows = _count_rows(
            sequences, entry_offsets[start : stop + 1], entries, capacity, item_count
        )
        return rows if hashes is None else sort_adjacency_rows(rows, hashes)

    chunk_size = max(_CHUNK_SIZE, item_count // 2)  # Each chunk zeroes a workspace for all items.
    return parallel.map_ordered(count_chunk, split_row_ranges(bound_offsets, chunk_size))


def _split_sequences(sequences: Sequences) -> Iterator[Sequences]:
    for start in range(0, len(sequences.items), _CHUNK_SIZE):
        yield Sequences._make(column[start : start + _CHUNK_SIZE] for column in sequences)


def _count_rows(
    sequences: Sequences, entry_offsets: Int64Array, entries: Array, capacity: int, item_count: int
) -> RaggedArray:
    """Return the unsorted rows of the items whose `entries` are delimited by `entry_offsets`."""
    output = Adjacency(
        offsets=np.zeros(len(entry_offsets), np.int64),
        neighbours=np.empty(capacity, np.int32),
        weights=np.empty(capacity),
        inverse_size_sums=np.zeros(capacity, np.int64),
    )
    workspace = _Workspace(
        allocate_zeros(item_count, "i8", capacity), allocate_zeros(item_count, "?", capacity)
    )
    _sum_transitions(sequences, entry_offsets, entries, workspace, output)
    stop = output.offsets[-1]
    return RaggedArray(
        output.offsets,
        neighbour=output.neighbours[:stop],
        weight=output.weights[:stop],
        inverse_size_sum=output.inverse_size_sums[:stop],
    )


@kernel
def _sum_transitions(
    sequences: Sequences,
    entry_offsets: Int64Array,
    entries: Int64Array,
    workspace: _Workspace,
    output: Adjacency,
) -> None:
    """Write one row to `output` for each range of `entries`, which are those of one item."""
    items, signs, tie_starts, tie_stops, window_starts, window_stops, _ = sequences
    sums, is_present = workspace
    offsets, neighbours, weights, _ = output
    for row in range(len(entry_offsets) - 1):
        stop = offsets[row]
        for entry in entries[entry_offsets[row] : entry_offsets[row + 1]]:
            for other in range(window_starts[entry], window_stops[entry]):
                item = items[other]
                if item == items[entry]:
                    continue
                if other >= tie_stops[entry]:
                    weight = 2 * _BACKWARD_WEIGHTS[tie_starts[other] - tie_stops[entry]]
                else:
                    weight = _BACKWARD_WEIGHTS[max(tie_starts[entry] - tie_stops[other], 0)]
                sums[item] += signs[entry] * weight
                if not is_present[item]:
                    is_present[item] = True
                    neighbours[stop] = item
                    stop += 1
        output_count = offsets[row]
        for index in range(offsets[row], stop):
            item = neighbours[index]
            neighbours[output_count] = item
            weights[output_count] = sums[item]
            output_count += sums[item] != 0
            sums[item] = 0
            is_present[item] = False
        offsets[row + 1] = output_count
