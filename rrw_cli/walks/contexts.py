"""Walk context clusters (Franke 2007, 3.1.2).

In one walk, an item has the level of the last step that is incident to it, and two items share the
lower of their levels. A member's level is the highest that it shares with the item in any walk,
which is the highest cutoff at which it belongs to the item's context.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, split_row_ranges
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import Array, Float64Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import sort_adjacency_rows
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.walks.levels import DEFAULT_MEASURE, FORMULAS, Formula, Measure, compute_level

_CHUNK_MEMBER_COUNT = 1 << 21
_SCAN_ENTRY_COUNT = 1 << 14
"""The number of walk entries whose temporary arrays fit in the CPU cache."""


class _ContextQueries(NamedTuple):
    """The query items, and for each a row with the indices of the walks that visit it."""

    items: Int64Array
    visit_offsets: Int64Array
    walk_indices: Int32Array
    formula: Formula
    cutoff: float


class _WalkRows(NamedTuple):
    """Walk `w` visits `items[offsets[w]:offsets[w + 1]]`."""

    offsets: Int64Array
    items: Int32Array


class _ContextRows(NamedTuple):
    """One row of members and their levels for each query item."""

    offsets: Int64Array
    members: Int32Array
    levels: Float64Array


def compute_context(
    item: int, walks: RaggedArray, measure: Measure = DEFAULT_MEASURE, cutoff: float = 0.0
) -> tuple[Int32Array, Float64Array]:
    """Return one item's context by scanning `walks`, without Numba.

    Args:
        item: The item's index.
        walks: Every walk that visits the item. Other walks and duplicates have no effect.
        measure: The level measure.
        cutoff: The minimum level of a member.

    Returns:
        The members and their levels, by descending level and then by index.
    """
    levels = np.full(walks["item"].max(initial=item) + 1, -1.0)
    for start, stop in split_row_ranges(walks.offsets, _SCAN_ENTRY_COUNT):
        chunk = walks.slice_rows(start, stop)
        np.maximum.at(levels, chunk["item"], _compute_shared_levels(item, chunk, FORMULAS[measure]))
    levels[item] = -1
    members = np.flatnonzero(levels >= cutoff).astype(np.int32)
    members = members[np.argsort(-levels[members], kind="stable")]
    return members, levels[members]


def _compute_shared_levels(item: int, walks: RaggedArray, formula: Formula) -> Float64Array:
    """Return the level that each entry shares with `item`, or -1 in a walk without `item`."""
    walk_indices = walks.compute_row_indices()
    lengths = walks.compute_sizes() - 1
    steps = np.arange(1, walks.entry_count + 1) - walks.offsets[walk_indices]
    item_entries = np.flatnonzero(walks["item"] == item)
    last_steps = np.zeros(len(walks), np.int64)
    np.maximum.at(last_steps, walk_indices[item_entries], steps[item_entries])
    shared_steps = np.minimum(steps, np.minimum(last_steps, lengths)[walk_indices])
    levels = compute_level(shared_steps, np.maximum(lengths, 1)[walk_indices], formula)
    return np.where(shared_steps > 0, levels, -1.0)


class ContextIndex:
    """Walks indexed by the items that they visit, to compute the contexts of many items.

    Args:
        walks: Rows of `item`.
        item_count: The exclusive upper bound of the item indices.
    """

    def __init__(self, walks: RaggedArray, item_count: int) -> None:
        self._walks = _WalkRows(walks.offsets, walks["item"])
        self._item_indices = np.arange(item_count)
        offsets = np.zeros(item_count + 1, np.int64)
        walk_indices = np.empty(walks.entry_count, np.int32)
        counters = np.zeros((item_count, 2), np.int64)
        _index_walks(self._walks, counters, offsets, walk_indices)
        self._visits = RaggedArray(offsets, walk=walk_indices)
        self._max_member_counts = np.minimum(counters[:, 1], item_count)

    def compute_contexts(
        self, items: Array, measure: Measure = DEFAULT_MEASURE, cutoff: float = 0.0
    ) -> RaggedArray:
        """Return a row of `member` and `level` per item, by descending level and then by index.

        Args:
            items: The indices of the query items.
            measure: The level measure.
            cutoff: The minimum level of a member.
        """
        contexts = self.collect_members(items, measure, cutoff)
        # Sorted in place as adjacency rows, with item indices instead of hashes to break ties.
        rows = RaggedArray(
            contexts.offsets,
            neighbour=contexts["member"],
            weight=contexts["level"],
            inverse_size_sum=np.zeros(contexts.entry_count, np.int64),
        )
        sort_adjacency_rows(rows, self._item_indices)
        return contexts

    def collect_members(self, items: Array, measure: Measure, cutoff: float) -> RaggedArray:
        """Return the rows of `compute_contexts` without sorting them."""
        visits = self._visits.take_rows(items)
        queries = _ContextQueries(
            items.astype(np.int64), visits.offsets, visits["walk"], FORMULAS[measure], float(cutoff)
        )
        capacity = self._max_member_counts[items].sum()
        offsets = np.zeros(len(items) + 1, np.int64)
        output = _ContextRows(offsets, np.empty(capacity, np.int32), np.empty(capacity))
        _gather_contexts(queries, self._walks, np.zeros(len(self._item_indices), np.int32), output)
        members = output.members[: offsets[-1]]
        levels = output.levels[: offsets[-1]]
        return RaggedArray(offsets, member=members, level=levels)

    def iterate_chunks(
        self, items: Array, measure: Measure = DEFAULT_MEASURE, cutoff: float = 0.0
    ) -> Iterator[tuple[Array, RaggedArray]]:
        """Yield consecutive chunks of `items`, each with its `compute_contexts`, in parallel."""
        return parallel.map_ordered(
            lambda chunk: (chunk, self.compute_contexts(chunk, measure, cutoff)),
            self.split_items(items),
        )

    def split_items(self, items: Array) -> list[Array]:
        """Return consecutive chunks of `items` whose contexts fit in bounded memory."""
        offsets = compute_offsets(self._max_member_counts[items])
        return [items[start:stop] for start, stop in split_row_ranges(offsets, _CHUNK_MEMBER_COUNT)]


def truncate_contexts(contexts: RaggedArray, max_size: int | None) -> RaggedArray:
    """Return the first `max_size` members of each of `contexts`, or all if it is None."""
    return contexts if max_size is None else truncate_rows(contexts, max_size)


@kernel
def _index_walks(
    walks: _WalkRows, counters: Int64Array, offsets: Int64Array, walk_indices: Int32Array
) -> None:
    """Group the entries of `walks` by item, with a stable counting sort.

    Args:
        walks: The walks.
        counters: Shape (item_count, 2), zeroed. The first column is a workspace. The second
            receives the total size of the walks of each item's entries.
        offsets: Shape (item_count + 1,), zeroed. Receives the range of each item.
        walk_indices: Receives the walk of each entry, in those ranges.
    """
    items = walks.items
    last_entry = len(items) - 1
    for item in items:
        offsets[item + 1] += 1
    for item in range(len(counters)):
        counters[item, 0] = offsets[item]
        offsets[item + 1] += offsets[item]
    for walk in range(len(walks.offsets) - 1):
        for entry in range(walks.offsets[walk], walks.offsets[walk + 1]):
            prefetch(counters, 2 * items[min(entry + 48, last_entry)])
            prefetch(walk_indices, counters[items[min(entry + 24, last_entry)], 0])
            item = items[entry]
            walk_indices[counters[item, 0]] = walk
            counters[item, 0] += 1
            counters[item, 1] += walks.offsets[walk + 1] - walks.offsets[walk]


@kernel
def _gather_contexts(
    queries: _ContextQueries, walks: _WalkRows, member_ranks: Int32Array, output: _ContextRows
) -> None:
    """Write the unsorted context of each query item to `output`.

    Args:
        queries: The items, their visits, and the formula and cutoff of the levels.
        walks: The walks that the visits refer to.
        member_ranks: A workspace of one zero per item. While a row is built, it holds each
            member's 1-based position in the row.
        output: Receives the rows. Its first offset must be 0.
    """
    query_items, visit_offsets, walk_indices, formula, cutoff = queries
    offsets, members, levels = output
    output_count = 0
    last_visit = len(walk_indices) - 1
    for row in range(len(query_items)):
        item = query_items[row]
        for visit in range(visit_offsets[row], visit_offsets[row + 1]):
            prefetch(walks.offsets, walk_indices[min(visit + 16, last_visit)])
            prefetch(walks.items, walks.offsets[walk_indices[min(visit + 8, last_visit)]])
            start = walks.offsets[walk_indices[visit]]
            stop = walks.offsets[walk_indices[visit] + 1]
            length = stop - start - 1
            item_entry = stop - 1
            while walks.items[item_entry] != item:
                item_entry -= 1
            last_step = min(item_entry - start + 1, length)
            for entry in range(stop - 1, start - 1, -1):
                member = walks.items[entry]
                if member == item:
                    continue
                level = compute_level(min(entry - start + 1, last_step), length, formula)
                if level < cutoff:
                    break
                if not member_ranks[member]:
                    members[output_count] = member
                    levels[output_count] = level
                    output_count += 1
                    member_ranks[member] = output_count - offsets[row]
                index = offsets[row] + member_ranks[member] - 1
                levels[index] = max(levels[index], level)
        for index in range(offsets[row], output_count):
            member_ranks[members[index]] = 0
        offsets[row + 1] = output_count
