"""Running all walks of a graph, on a table in which each edge points to its successors.

Only the first step of a walk can take an edge of the lowest weight, and in a graph of baskets nine
edges in ten have that weight. The table omits them, so it is small and mostly cached. The full
rows are needed only for the start items of one chunk of walks at a time.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.lookup_kernel import look_up_items
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, split_row_ranges
from rrw_cli.arrays.spill import allocate_array
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array, UInt32Array, UInt64Array
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.walks.adjacency_source import AdjacencySource
from rrw_cli.walks.priority import (
    STATE_INCREMENT,
    CandidateEdges,
    count_successors,
    derive_random_states,
    select_successor,
)
from rrw_cli.walks.step_history import assemble_walks

ROW_CHUNK_SIZE = 1 << 19
"""The approximate number of adjacency entries that one thread reads at a time."""

# The columns of a link: the item that a step reaches, and the range of the entries that may follow.
_ITEM = 0
_START = 1
_STOP = 2


class _ActiveWalks(NamedTuple):
    """The walks that have a successor. A step compacts these arrays in place.

    Attributes:
        indices: The index of each walk in its chunk.
        random_states: Its random state.
        ranges: Shape (walk_count, 2). The start and stop of its successors among the entries.
    """

    indices: Int32Array
    random_states: UInt64Array
    ranges: UInt32Array


class SuccessorTable:
    """The entries of `source` above its lowest weight. `hashes` has the hash of each item's id."""

    def __init__(self, source: AdjacencySource, hashes: Int64Array) -> None:
        self._source = source
        self._hashes = hashes
        self._item_keys = hashes.astype(np.int32)
        self._row_ranges = split_row_ranges(source.offsets, ROW_CHUNK_SIZE)
        self._min_weight, self._offsets = self._measure_rows()
        entry_count = int(self._offsets[-1])
        self._edges = CandidateEdges(
            neighbours=allocate_array(entry_count, np.int32),
            weights=allocate_array(entry_count, np.float64),
            keys=allocate_array(entry_count, np.uint32),
            hashes=hashes,
        )
        self._links = allocate_array((entry_count, 3), np.uint32)
        list(parallel.map_ordered(self._copy_rows, self._row_ranges))
        list(parallel.map_ordered(self._link_rows, self._row_ranges))

    def split_walks(self, walks_per_item: int, max_walk_count: int) -> list[range]:
        """Return one or more consecutive ranges of walk indices, of at most `max_walk_count`."""
        starts = [
            walk_index
            for start, stop in self._row_ranges
            for walk_index in range(start * walks_per_item, stop * walks_per_item, max_walk_count)
        ]
        boundaries = [*(starts or [0]), len(self._hashes) * walks_per_item]
        return [range(start, stop) for start, stop in pairwise(boundaries)]

    def run_walks(
        self, walk_range: range, walks_per_item: int, seed: int, first_number: int = 0
    ) -> RaggedArray:
        """Return the walks of `walk_range`. The other arguments are those of `run_walk_chunks`."""
        walk_indices = np.arange(walk_range.start, walk_range.stop, dtype=np.int32)
        start_items = walk_indices // max(walks_per_item, 1)
        walk_numbers = walk_indices - start_items * walks_per_item + first_number
        random_states = derive_random_states(seed, self._hashes.take(start_items), walk_numbers)
        history = [(walk_indices - walk_range.start, start_items)]
        if len(start_items):
            active, links = self._take_first_steps(start_items, random_states)
            entries = np.arange(len(links))
            while len(entries):
                history.append((active.indices.copy(), np.empty(len(entries), np.int32)))
                active_count = _follow_links(links, entries, active, history[-1][1])
                active = _ActiveWalks._make(values[:active_count] for values in active)
                links = self._links
                entries = entries[:active_count]
                _select_entries(self._edges, active, entries)
        return assemble_walks(history)

    def _take_first_steps(
        self, start_items: Int32Array, random_states: UInt64Array
    ) -> tuple[_ActiveWalks, UInt32Array]:
        """Return the walks whose start item has an edge, and the link of each first step."""
        first_item = int(start_items[0])
        rows = self._source.read_rows(first_item, int(start_items[-1]) + 1, ("neighbour", "weight"))
        row_ranges = np.stack((rows.offsets[:-1], rows.offsets[1:]), axis=1).astype(np.uint32)
        ranges = row_ranges.take(start_items - first_item, axis=0)
        indices = np.flatnonzero(ranges[:, 0] < ranges[:, 1])
        active = _ActiveWalks(
            indices.astype(np.int32), random_states.take(indices), ranges.take(indices, axis=0)
        )
        keys = look_up_items(self._item_keys, rows["neighbour"]).view(np.uint32)
        edges = CandidateEdges(rows["neighbour"], rows["weight"], keys, self._hashes)
        entries = np.empty(len(indices), np.int64)
        _select_entries(edges, active, entries)
        links = np.empty((len(entries), 3), np.uint32)
        self._fill_links(edges.neighbours.take(entries), edges.weights.take(entries), links)
        return active, links

    def _measure_rows(self) -> tuple[float, Int64Array]:
        """Return the lowest weight, and the offsets of the rows without it."""

        def measure_chunk(row_range: tuple[int, int]) -> tuple[float, Int64Array]:
            rows = self._source.read_rows(*row_range, ("weight",))
            min_weight = float(rows["weight"].min(initial=np.inf))
            heavier_entries = np.flatnonzero(rows["weight"] > min_weight)
            return min_weight, np.diff(np.searchsorted(heavier_entries, rows.offsets))

        chunks = list(parallel.map_ordered(measure_chunk, self._row_ranges))
        min_weight = min(weight for weight, _ in chunks)
        sizes = np.diff(self._source.offsets)
        for (start, stop), (weight, heavier_counts) in zip(self._row_ranges, chunks, strict=True):
            if weight == min_weight:
                sizes[start:stop] = heavier_counts
        return min_weight, compute_offsets(sizes)

    def _copy_rows(self, row_range: tuple[int, int]) -> None:
        offsets = self._offsets[row_range[0] : row_range[1] + 1]
        rows = self._source.read_prefixes(row_range[0], np.diff(offsets))
        target = slice(offsets[0], offsets[-1])
        self._edges.neighbours[target] = rows["neighbour"]
        self._edges.weights[target] = rows["weight"]
        self._edges.keys[target] = look_up_items(self._item_keys, rows["neighbour"])

    def _link_rows(self, row_range: tuple[int, int]) -> None:
        entries = slice(*self._offsets[list(row_range)])
        neighbours, weights, _, _ = self._edges
        self._fill_links(neighbours[entries], weights[entries], self._links[entries])

    def _fill_links(self, items: Int32Array, weights: Float64Array, links: UInt32Array) -> None:
        incoming_weights = np.where(weights > self._min_weight, weights, -np.inf)
        _find_successors(self._offsets, self._edges.weights, items, incoming_weights, links)


@kernel
def _find_successors(
    offsets: Int64Array,
    weights: Float64Array,
    items: Int32Array,
    incoming_weights: Float64Array,
    links: UInt32Array,
) -> None:
    """Write the link of each step that reaches one of `items` by one of `incoming_weights`."""
    last_index = len(items) - 1
    for index in range(len(items)):
        prefetch(offsets, items[min(index + 32, last_index)])
        if incoming_weights[min(index + 16, last_index)] > -np.inf:
            prefetch(weights, offsets[items[min(index + 16, last_index)]])
        start = offsets[items[index]]
        stop = offsets[items[index] + 1]
        successor_count = count_successors(weights, start, stop, incoming_weights[index])
        links[index, _ITEM] = items[index]
        links[index, _START] = start
        links[index, _STOP] = start + successor_count


@kernel
def _select_entries(edges: CandidateEdges, active: _ActiveWalks, entries: Int64Array) -> None:
    """Advance the random state of each `active` walk, and write its next edge to `entries`."""
    _, random_states, ranges = active
    for walk in range(len(entries)):
        prefetch_start = ranges[min(walk + 16, len(entries) - 1), 0]
        prefetch(edges.keys, prefetch_start)
        prefetch(edges.keys, prefetch_start + 8)
        random_states[walk] += STATE_INCREMENT
        start = np.int64(ranges[walk, 0])
        stop = np.int64(ranges[walk, 1])
        entries[walk] = select_successor(edges, int(start), int(stop), random_states[walk])


@kernel
def _follow_links(
    links: UInt32Array, entries: Int64Array, active: _ActiveWalks, items: Int32Array
) -> int:
    """Write the item of each `links[entries]`, retain the walks that continue, and count them."""
    indices, random_states, ranges = active
    active_count = 0
    for walk in range(len(entries)):
        prefetch(links, 3 * entries[min(walk + 32, len(entries) - 1)])
        prefetch(links, 3 * entries[min(walk + 32, len(entries) - 1)] + 2)
        entry = np.uint64(entries[walk])
        start = links[entry, _START]
        stop = links[entry, _STOP]
        items[walk] = links[entry, _ITEM]
        # A finished walk is also copied, and the next overwrites it. This avoids a branch.
        target = np.uint64(active_count)
        indices[target] = indices[walk]
        random_states[target] = random_states[walk]
        ranges[target, 0] = start
        ranges[target, 1] = stop
        active_count += start < stop
    return active_count
