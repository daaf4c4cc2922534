"""The two passes of a bottom-up merge sort for kernels, without unpredictable branches.

Elements sort by descending rank and then by ascending tie-breaker; no two may be equal in both.
Each pass copies them between two buffers, which form the first axis of two arrays:

- `ranks`, of shape (2, capacity);
- `fields`, of shape (2, at least 2, capacity), whose second axis is indexed by `TIE_BREAKER` and
  `INPUT_INDEX`.
"""

import numpy as np

from rrw_cli.arrays.types import Float64Array, Int64Array
from rrw_cli.jit.decorators import inline_function

BLOCK_SIZE = 64
"""The length of the sorted runs that `sort_blocks` produces."""

PADDING = 16
"""The capacity must exceed the size by this, so that vectorised loops have no remainder."""

TIE_BREAKER = 0
INPUT_INDEX = 1


@inline_function
def sort_blocks(ranks: Float64Array, fields: Int64Array, size: int) -> None:
    """Sort each block of the first `size` elements from buffer 1 into buffer 0.

    An element's index in its block is the number of elements that precede it. This pass also
    sets the `INPUT_INDEX` field.
    """
    for index in range(size, size + PADDING):
        ranks[1, index] = np.nan  # It precedes nothing.
    # Unsigned indices need no check for negative values, so the innermost loop vectorises.
    for start in range(0, size, BLOCK_SIZE):
        stop = min(start + BLOCK_SIZE, size)
        padded_stop = (stop + PADDING - 1) & -PADDING
        for index in range(np.uint64(start), np.uint64(stop)):
            rank = ranks[1, index]
            tie_breaker = fields[1, TIE_BREAKER, index]
            position = start
            for other in range(np.uint64(start), np.uint64(padded_stop)):
                other_tie_breaker = fields[1, TIE_BREAKER, other]
                position += _is_before(ranks[1, other], other_tie_breaker, rank, tie_breaker)
            target = np.uint64(position)
            ranks[0, target] = rank
            fields[0, TIE_BREAKER, target] = tie_breaker
            fields[0, INPUT_INDEX, target] = index


@inline_function
def merge_runs(
    ranks: Float64Array, fields: Int64Array, buffer: int, start: int, middle: int, stop: int
) -> None:
    """Merge the sorted runs `start:middle` and `middle:stop` of `buffer` into the other buffer."""
    left = np.uint64(start)
    right = np.uint64(middle)
    left_stop = right
    right_stop = np.uint64(stop)
    for target in range(left, right_stop):
        if left == left_stop or right == right_stop:
            is_right_next = bool(left == left_stop)
        else:
            is_right_next = _is_before(
                ranks[buffer, right],
                fields[buffer, TIE_BREAKER, right],
                ranks[buffer, left],
                fields[buffer, TIE_BREAKER, left],
            )
        right_step = np.uint64(is_right_next)
        source = left + (right - left) * right_step
        ranks[1 - buffer, target] = ranks[buffer, source]
        fields[1 - buffer, TIE_BREAKER, target] = fields[buffer, TIE_BREAKER, source]
        fields[1 - buffer, INPUT_INDEX, target] = fields[buffer, INPUT_INDEX, source]
        left += np.uint64(1) - right_step
        right += right_step


@inline_function
def _is_before(rank: float, tie_breaker: int, other_rank: float, other_tie_breaker: int) -> bool:
    """Return whether the first element sorts before the other, without a short-circuit branch."""
    return (rank > other_rank) | ((rank == other_rank) & (tie_breaker < other_tie_breaker))
