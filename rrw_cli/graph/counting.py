"""Pair counting: the weight of an edge is the number of baskets that contain both of its items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.narrowing import narrow_rows
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, concatenate_rows, split_row_ranges
from rrw_cli.arrays.spill import allocate_array
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import INVERSE_SIZE_UNIT, Adjacency, Graph, sort_adjacency_rows
from rrw_cli.graph.baskets import compute_full_sizes, split_by_period
from rrw_cli.graph.count_kernel import (
    BASKET,
    SIGNED_VALUE,
    SIZE,
    START,
    ItemChunk,
    PairCountWorkspace,
    count_rows,
)
from rrw_cli.jit.decorators import kernel, prefetch

CHUNK_SIZE = 1 << 18
"""The approximate number of entries in a chunk of baskets or of adjacency rows."""

# The columns of the per-item totals.
_SET_COUNT = 0
_POPULARITY = 1
_DEGREE_BOUND = 2
_LAST_BASKET_PLUS_ONE = 3


@dataclass(frozen=True, eq=False)
class PairingSets:
    """Sets of items that pair with each other: baskets, or the periods of baskets.

    Attributes:
        members: The `item` column of the baskets.
        layout: Shape (set_count, 4). For each set: its start in `members`, its size, its basket,
            and 1 plus what it adds to an inverse size sum, negated in a removed basket.
        sets_by_item: For each item the `set_index` of the sets that contain it, ordered by basket
            and then by size.
        popularity: For each item the sum of the signs of the baskets that contain it.
        degree_bounds: For each item an upper bound of its degree: the number of other members of
            its sets, or the number of items if that is lower.
    """

    members: Int32Array
    layout: Int64Array
    sets_by_item: RaggedArray
    popularity: Float64Array
    degree_bounds: Int64Array


def build_basket_graph(
    baskets: RaggedArray,
    hashes: Int64Array,
    pairing_period: str | None = None,
    max_basket_size: int = 1000,
) -> Graph:
    """Return the whole graph of `baskets` in memory.

    Args:
        baskets: Rows of `item` and `time`, each ordered by period.
        hashes: The hash of each item's id.
        pairing_period: The calendar period within which items pair, or None.
        max_basket_size: Pairing sets with more items are ignored.
    """
    sets = build_pairing_sets(baskets, pairing_period, max_basket_size, len(hashes))
    adjacency = concatenate_rows(list(count_pairs(sets, hashes)))
    return Graph("baskets", adjacency, sets.popularity, hashes)


def build_pairing_sets(
    baskets: RaggedArray,
    pairing_period: str | None,
    max_basket_size: int,
    item_count: int,
    *,
    removed_basket_count: int = 0,
) -> PairingSets:
    """Split `baskets` into pairing sets, and index the sets by item.

    Args:
        baskets: Rows of `item` and `time`, each ordered by period.
        pairing_period: The calendar period within which items pair, or None.
        max_basket_size: Sets with more items are omitted.
        item_count: The exclusive upper bound of the item indices.
        removed_basket_count: The number of initial rows that count negatively.
    """
    layout = allocate_array((baskets.entry_count if pairing_period else len(baskets), 4), np.int64)
    set_count = 0
    for start, stop in split_row_ranges(baskets.offsets, CHUNK_SIZE):
        chunk = baskets.slice_rows(start, stop)
        sets = _describe_sets(chunk, pairing_period, max_basket_size, layout[set_count:])
        sets[:, START] += baskets.offsets[start]
        sets[:, BASKET] += start
        if removed_basket_count > start:
            sets[sets[:, BASKET] < removed_basket_count, SIGNED_VALUE] *= -1
        set_count += len(sets)
    return index_pairing_sets(baskets["item"], layout[:set_count], item_count)


def index_pairing_sets(members: Int32Array, layout: Int64Array, item_count: int) -> PairingSets:
    """Index the sets of `layout`, ordered by basket, by their `members` below `item_count`."""
    totals = np.zeros((item_count, 4), np.int64)
    _sum_item_totals(layout, members, totals)
    offsets = compute_offsets(totals[:, _SET_COUNT])
    set_indices = allocate_array(int(offsets[-1]), np.int32)
    _index_sets_by_item(layout, members, offsets.copy(), set_indices)
    return PairingSets(
        members=members,
        layout=layout,
        sets_by_item=RaggedArray(offsets, set_index=set_indices),
        popularity=totals[:, _POPULARITY].astype(float),
        degree_bounds=np.minimum(totals[:, _DEGREE_BOUND], item_count),
    )


def count_pairs(
    sets: PairingSets, hashes: Int64Array | None, *, is_narrow: bool = False
) -> Iterator[RaggedArray]:
    """Yield the adjacency rows of all items in consecutive chunks, computed in parallel.

    Args:
        sets: The sets whose pairs are counted.
        hashes: The hash of each item's id, or None to leave the rows unsorted.
        is_narrow: Whether to return the narrowest types, in which more chunks are computed ahead.
    """

    def count_chunk(item_range: tuple[int, int]) -> RaggedArray:
        rows = count_item_range(sets, *item_range)
        if hashes is not None:
            sort_adjacency_rows(rows, hashes)
        return narrow_rows(rows) if is_narrow else rows

    item_ranges = split_row_ranges(compute_offsets(sets.degree_bounds), CHUNK_SIZE)
    lookahead = parallel.WRITER_LOOKAHEAD if is_narrow else 1
    return parallel.map_ordered(count_chunk, item_ranges, lookahead)


def count_item_range(sets: PairingSets, start: int, stop: int) -> RaggedArray:
    """Return the unsorted adjacency rows of the items from `start` to `stop - 1`."""
    chunk = ItemChunk(
        first_item=start,
        set_offsets=sets.sets_by_item.offsets[start : stop + 1],
        set_indices=sets.sets_by_item["set_index"],
        degree_bounds=sets.degree_bounds[start:stop],
    )
    capacity = chunk.degree_bounds.sum() + 1
    output = Adjacency(
        offsets=np.zeros(stop - start + 1, np.int64),
        neighbours=np.empty(capacity, np.int32),
        weights=np.empty(capacity),
        inverse_size_sums=np.empty(capacity, np.int64),
    )
    max_degree_bound = int(chunk.degree_bounds.max(initial=0))
    workspace = PairCountWorkspace(
        slots=np.empty(8 * max_degree_bound + 1, np.int32),
        last_baskets=np.empty(max_degree_bound + 1, np.int64),
    )
    count_rows(chunk, sets.layout, sets.members, workspace, output)
    entry_count = output.offsets[-1]
    return RaggedArray(
        output.offsets,
        neighbour=output.neighbours[:entry_count],
        weight=output.weights[:entry_count],
        inverse_size_sum=output.inverse_size_sums[:entry_count],
    )


def _describe_sets(
    baskets: RaggedArray, pairing_period: str | None, max_basket_size: int, output: Int64Array
) -> Int64Array:
    """Write the `PairingSets.layout` of `baskets` to a prefix of `output`, and return that."""
    starts, sizes, basket_indices = split_by_period(baskets, pairing_period)
    full_sizes = compute_full_sizes(baskets, starts, sizes)
    selected = np.flatnonzero((sizes > 0) & (full_sizes <= max_basket_size))
    if pairing_period:
        selected = selected[np.lexsort((full_sizes[selected], basket_indices[selected]))]
    all_sizes = np.arange(1, min(int(full_sizes.max(initial=0)), max_basket_size) + 1)
    value_by_size = np.append(0, (INVERSE_SIZE_UNIT + all_sizes // 2) // all_sizes + 1)
    layout = output[: len(selected)]
    layout[:, START] = starts[selected]
    layout[:, SIZE] = sizes[selected]
    layout[:, BASKET] = basket_indices[selected]
    layout[:, SIGNED_VALUE] = value_by_size[full_sizes[selected]]
    return layout


@kernel
def _sum_item_totals(layout: Int64Array, members: Int32Array, totals: Int64Array) -> None:
    """Add up each item's totals in the zeroed `totals`, of shape (item_count, 4).

    The sets of one basket must be consecutive in `layout`, so that it counts once for popularity.
    """
    for set_index in range(len(layout)):
        start = layout[set_index, START]
        size = layout[set_index, SIZE]
        basket_plus_one = layout[set_index, BASKET] + 1
        sign = 1 if layout[set_index, SIGNED_VALUE] > 0 else -1
        for entry in range(start, start + size):
            prefetch(totals, 4 * members[min(entry + 24, len(members) - 1)])
            item = members[entry]
            totals[item, _SET_COUNT] += 1
            is_new_basket = totals[item, _LAST_BASKET_PLUS_ONE] != basket_plus_one
            totals[item, _POPULARITY] += sign * is_new_basket
            totals[item, _DEGREE_BOUND] += size - 1
            totals[item, _LAST_BASKET_PLUS_ONE] = basket_plus_one


@kernel
def _index_sets_by_item(
    layout: Int64Array, members: Int32Array, cursors: Int64Array, set_indices: Int32Array
) -> None:
    """Append each set to its members' rows in `set_indices`. `cursors` starts as their offsets."""
    last_entry = len(members) - 1
    for set_index in range(len(layout)):
        start = layout[set_index, START]
        for entry in range(start, start + layout[set_index, SIZE]):
            prefetch(cursors, members[min(entry + 48, last_entry)])
            prefetch(set_indices, cursors[members[min(entry + 24, last_entry)]])
            set_indices[cursors[members[entry]]] = set_index
            cursors[members[entry]] += 1
