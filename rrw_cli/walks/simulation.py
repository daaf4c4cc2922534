"""Walk simulation. All walks of a chunk advance one step at a time, so their cache misses overlap.

Walks are a `RaggedArray` with an `item` column, and each row begins with the start item. The
*walk index* is the row index, `start_item * walks_per_item + walk_number`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array, UInt64Array
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.walks.priority import (
    STATE_INCREMENT,
    CandidateEdges,
    count_successors,
    gather_priority_keys,
    select_successor,
)
from rrw_cli.walks.step_history import assemble_walks
lazy from rrw_cli.walks.adjacency_source import AdjacencySource
lazy from rrw_cli.walks.successors import SuccessorTable

# The bounds of the number of walks in a chunk.
_MIN_CHUNK_SIZE = 1 << 10
_MAX_CHUNK_SIZE = 1 << 16


class WalkAdjacency(NamedTuple):
    """Some or all of the sorted adjacency rows, as the walk kernel reads them.

    Attributes:
        offsets: Shape (row_count + 1,). The range of each row in `edges`.
        edges: The entries of all rows.
    """

    offsets: Int64Array
    edges: CandidateEdges

    @classmethod
    def from_rows(cls, rows: RaggedArray, hashes: Int64Array) -> WalkAdjacency:
        """Return a record that shares the arrays of `rows`. `hashes` is indexed by neighbour."""
        keys = gather_priority_keys(rows["neighbour"], hashes)
        return cls(rows.offsets, CandidateEdges(rows["neighbour"], rows["weight"], keys, hashes))


class WalkStates(NamedTuple):
    """The states of unfinished walks. Each array has one element per walk.

    Attributes:
        items: The current item.
        incoming_weights: The weight of the previous step, or `ABSENT_WEIGHT` at the start.
        random_states: The random state, as `derive_random_states` defines it.
    """

    items: Int32Array
    incoming_weights: Float64Array
    random_states: UInt64Array

    def select_states(self, selection: Int64Array | slice) -> WalkStates:
        """Return the states in `selection`, an array of indices or a slice."""
        return WalkStates(
            self.items[selection], self.incoming_weights[selection], self.random_states[selection]
        )

    def append_states(self, other: WalkStates) -> WalkStates:
        """Return these states followed by those of `other`."""
        return WalkStates(
            np.append(self.items, other.items),
            np.append(self.incoming_weights, other.incoming_weights),
            np.append(self.random_states, other.random_states),
        )


type StepFunction = Callable[[WalkStates], tuple[Int32Array, WalkStates]]
"""Takes one step in each walk, and returns what `advance_walks` does, in any order."""


def run_walks(
    adjacency: RaggedArray, hashes: Int64Array, walks_per_item: int, seed: int
) -> RaggedArray:
    """Return all walks of a whole graph. The parameters are those of `run_walk_chunks`."""
    return concatenate_rows(list(run_walk_chunks(adjacency, hashes, walks_per_item, seed)))


def run_walk_chunks(
    adjacency: RaggedArray,
    hashes: Int64Array,
    walks_per_item: int,
    seed: int,
    first_number: int = 0,
) -> Iterator[RaggedArray]:
    """Yield all walks of a whole graph in one or more consecutive chunks, computed in parallel.

    Args:
        adjacency: The sorted row of every item.
        hashes: The hash of each item's id.
        walks_per_item: The number of walks that start at each item.
        seed: The seed of all walks.
        first_number: The walk number of each item's first walk.
    """
    table = SuccessorTable(AdjacencySource.from_rows(adjacency), hashes)
    chunk_size = min(max(len(hashes) * walks_per_item // 16, _MIN_CHUNK_SIZE), _MAX_CHUNK_SIZE)
    return parallel.map_ordered(
        lambda walk_range: table.run_walks(walk_range, walks_per_item, seed, first_number),
        table.split_walks(walks_per_item, chunk_size),
    )


def complete_walks(states: WalkStates, take_step: StepFunction) -> RaggedArray:
    """Advance walks until all have ended.

    Args:
        states: The states from which the walks continue.
        take_step: Called for each step, with the states of the unfinished walks.

    Returns:
        For each walk a row of `item` that begins with its item in `states`.
    """
    active_walks = np.arange(len(states.items), dtype=np.int32)
    history = [(active_walks, states.items)]
    while len(active_walks):
        advanced_indices, states = take_step(states)
        active_walks = active_walks[advanced_indices]
        history.append((active_walks, states.items))
    return assemble_walks(history)


def advance_walks(
    adjacency: WalkAdjacency, row_indices: Int32Array, states: WalkStates
) -> tuple[Int32Array, WalkStates]:
    """Take one step in each walk that has a successor.

    Args:
        adjacency: Rows that cover the current items.
        row_indices: The row in `adjacency` of each walk's current item.
        states: The states before the step.

    Returns:
        The indices in `states` of the walks that advanced, and the new states of those walks.
    """
    advanced_indices = np.empty(len(row_indices), np.int32)
    output = WalkStates(
        items=np.empty_like(row_indices),
        incoming_weights=np.empty(len(row_indices)),
        random_states=np.empty_like(states.random_states),
    )
    advanced_count = _take_step(adjacency, row_indices, states, advanced_indices, output)
    return advanced_indices[:advanced_count], output.select_states(slice(advanced_count))


@kernel
def _take_step(
    adjacency: WalkAdjacency,
    row_indices: Int32Array,
    states: WalkStates,
    advanced_indices: Int32Array,
    output: WalkStates,
) -> int:
    """Take one step in each walk, and return the number of walks that had a successor.

    Args:
        adjacency: Rows that cover the current items.
        row_indices: Shape (walk_count,). The row in `adjacency` of each walk's current item.
        states: The states before the step.
        advanced_indices: Shape (walk_count,). A prefix receives the walks that advanced.
        output: Arrays of shape (walk_count,). A prefix receives the new states of those walks.
    """
    offsets, edges = adjacency
    neighbours, weights, keys, _ = edges
    _, incoming_weights, random_states = states
    new_items, new_incoming_weights, new_random_states = output
    output_count = 0
    last_walk = len(row_indices) - 1
    for walk in range(len(row_indices)):
        prefetch(offsets, row_indices[min(walk + 16, last_walk)])
        prefetch_start = offsets[row_indices[min(walk + 8, last_walk)]]
        prefetch(weights, prefetch_start)
        prefetch(weights, prefetch_start + 8)
        prefetch(keys, prefetch_start)
        prefetch(neighbours, prefetch_start)
        start = offsets[row_indices[walk]]
        stop = offsets[row_indices[walk] + 1]
        successor_count = count_successors(weights, start, stop, incoming_weights[walk])
        if successor_count:
            random_state = random_states[walk] + STATE_INCREMENT
            entry = select_successor(edges, start, start + successor_count, random_state)
            advanced_indices[output_count] = walk
            new_items[output_count] = neighbours[entry]
            new_incoming_weights[output_count] = weights[entry]
            new_random_states[output_count] = random_state
            output_count += 1
    return output_count
