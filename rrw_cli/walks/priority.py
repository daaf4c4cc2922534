"""The selection of a walk's next edge. The algorithm is part of the storage format.

Each candidate has a pseudo-random priority that depends only on the seed, the start item, the
walk number, the step and the candidate itself, and the lowest priority is selected. The selection
is uniform, and adding a candidate changes it only to that candidate, which is the update that
Franke (2007) prescribes.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import gather_values
from rrw_cli.arrays.types import (
    Array,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt32Array,
    UInt64Array,
)
from rrw_cli.jit.decorators import inline_function

STATE_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
"""The constant of SplitMix64, which each step adds to a walk's random state."""

_MAX_SHORT_RANGE = 128
"""Up to this many successors, one pass over their keys is faster than two vectorised ones."""


class CandidateEdges(NamedTuple):
    """The entries of sorted adjacency rows, with the hashes that determine their priorities.

    Attributes:
        neighbours: Shape (entry_count,).
        weights: Shape (entry_count,), descending within each row.
        keys: Shape (entry_count,). The result of `gather_priority_keys`.
        hashes: The hash of each item's id, indexed by neighbour.
    """

    neighbours: Int32Array
    weights: Float64Array
    keys: UInt32Array
    hashes: Int64Array


@inline_function
def mix_bits[T: (np.uint64, UInt64Array)](value: T) -> T:
    """Apply the output function of SplitMix64 to `value`, a scalar or an array."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def derive_random_states(
    seed: int, start_hashes: Int64Array, walk_numbers: Array, step_counts: Array | int = 0
) -> UInt64Array:
    """Return the random state of each walk.

    Args:
        seed: The seed of all walks.
        start_hashes: The hash of the id of each walk's start item.
        walk_numbers: The index of each walk among the walks of its start item.
        step_counts: The number of steps that each walk has taken.
    """
    seed_state = mix_bits(np.array([seed], np.uint64) + STATE_INCREMENT)
    item_states = mix_bits(start_hashes.view(np.uint64) ^ seed_state)
    initial_states = mix_bits(item_states + walk_numbers.astype(np.uint64) * STATE_INCREMENT)
    return initial_states + np.array(step_counts, np.uint64, ndmin=1) * STATE_INCREMENT


def gather_priority_keys(neighbours: Int32Array, hashes: Int64Array) -> UInt32Array:
    """Return the low 32 bits of `hashes[neighbours]`. With a key per entry, row scans vectorise."""
    if len(neighbours) < len(hashes):
        return hashes[neighbours].astype(np.uint32)
    return gather_values(hashes.astype(np.uint32), neighbours)


@inline_function
def count_successors(weights: Float64Array, start: int, stop: int, incoming_weight: float) -> int:
    """Count the descending `weights[start:stop]` that exceed `incoming_weight` (eq. 3.4)."""
    if incoming_weight == -np.inf:
        return stop - start
    # Exponential search, because most successor sets are small and the rest of a row is uncached.
    low = start
    stride = 1
    while low + stride <= stop and weights[low + stride - 1] > incoming_weight:
        low += stride
        stride *= 2
    high = min(low + stride - 1, stop)
    while low < high:
        middle = (low + high) // 2
        if weights[middle] > incoming_weight:
            low = middle + 1
        else:
            high = middle
    return low - start


@inline_function
def select_successor(edges: CandidateEdges, start: int, stop: int, random_state: np.uint64) -> int:
    """Return the entry index of the successor with the lowest priority.

    Args:
        edges: The entries of the adjacency rows.
        start: The first entry of the current item's row.
        stop: The exclusive end of the successors in that row, above `start`.
        random_state: The walk's state, already incremented for this step.
    """
    neighbours, _, keys, hashes = edges
    random_bits = mix_bits(random_state)
    multiplier, addend = derive_priority_coefficients(random_bits)
    if stop - start > _MAX_SHORT_RANGE:
        selected, is_tied = _scan_long_range(keys, start, stop, multiplier, addend)
    else:
        selected, is_tied = _scan_short_range(keys, start, stop, multiplier, addend)
    if is_tied:  # Equal keys have equal priorities, so the full 64-bit hash breaks the tie.
        min_rank = (np.uint32(0), np.uint64(0))
        for entry in range(start, stop):
            tie_breaker = mix_bits(np.uint64(hashes[neighbours[entry]]) ^ random_bits)
            rank = (compute_priority(keys[entry], multiplier, addend), tie_breaker)
            if entry == start or rank < min_rank:
                selected = entry
                min_rank = rank
    return selected


@inline_function
def derive_priority_coefficients(random_bits: np.uint64) -> tuple[np.uint32, np.uint32]:
    """Return the multiplier and the addend of `compute_priority` for one step's `random_bits`."""
    return np.uint32(random_bits >> np.uint64(32)) | np.uint32(1), np.uint32(random_bits)


@inline_function
def compute_priority(key: np.uint32, multiplier: np.uint32, addend: np.uint32) -> np.uint32:
    """Return `key * multiplier + addend` modulo 2**32. An odd `multiplier` makes it a bijection."""
    return np.uint32(np.uint32(key * multiplier) + addend)


@inline_function
def _scan_short_range(
    keys: UInt32Array, start: int, stop: int, multiplier: np.uint32, addend: np.uint32
) -> tuple[int, bool]:
    """Return an entry with the lowest priority, and whether that priority is tied.

    No branch in the loop depends on the data: it minimises the priority with the entry's 8-bit
    index appended, once counted from each end, which yields the first and the last minimum.
    """
    sentinel = np.int64(1 << 40)
    first_minimum = sentinel
    last_minimum = sentinel
    for entry in range(np.uint64(start), np.uint64(stop)):
        high_bits = np.int64(compute_priority(keys[entry], multiplier, addend)) << 8
        index = np.int64(entry) - start
        first_minimum = min(first_minimum, high_bits | index)
        last_minimum = min(last_minimum, high_bits | (255 - index))
    return start + int(first_minimum & 255), bool((first_minimum ^ last_minimum) != 255)


@inline_function
def _scan_long_range(
    keys: UInt32Array, start: int, stop: int, multiplier: np.uint32, addend: np.uint32
) -> tuple[int, bool]:
    """Return an entry with the lowest priority, and whether it is tied. Both loops vectorise."""
    unsigned_start = np.uint64(start)
    min_priority = np.uint32(0xFFFFFFFF)
    for entry in range(unsigned_start, np.uint64(stop)):
        min_priority = min(min_priority, compute_priority(keys[entry], multiplier, addend))
    match_count = np.uint32(0)
    index = np.uint32(0)
    for entry in range(unsigned_start, np.uint64(stop)):
        is_match = compute_priority(keys[entry], multiplier, addend) == min_priority
        match_count = np.uint32(match_count + np.uint32(is_match))
        index = max(index, np.uint32(entry - unsigned_start) if is_match else np.uint32(0))
    return start + int(index), bool(match_count > 1)
