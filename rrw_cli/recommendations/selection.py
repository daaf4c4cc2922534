"""Selecting the best items of each row with few unpredictable branches."""

from typing import Any

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import Candidates, select_top_k
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.jit.decorators import inline_function, kernel
from rrw_cli.jit.policy import should_compile

_MAX_LENGTH = 32
"""Each insertion rewrites all `n` keys, so longer lists are left to `select_top_k`."""
_MAX_ITEM = 2**31 - 1
_MIN_KEY = -(2**63)


def select_top_items(candidates: RaggedArray, n: int, allowed: BoolArray) -> RaggedArray:
    """Return the `item`s of `select_top_k`, with their `score` in single precision.

    No score may be NaN or a negative zero.
    """
    items = candidates["item"]
    scores = candidates["score"].astype(np.float32, copy=False)
    if n > _MAX_LENGTH or not should_compile(work=0):
        return select_top_k(RaggedArray(candidates.offsets, item=items, score=scores), n, allowed)
    offsets = np.zeros_like(candidates.offsets)
    keys = np.empty(len(candidates) * n, np.int64)
    _select_keys(
        Candidates(candidates.offsets, items, scores.view(np.int32)), allowed, n, offsets, keys
    )
    keys = keys[: offsets[-1]]
    best_scores = _flip_negative_bits(keys >> 32).astype(np.int32).view(np.float32)
    return RaggedArray(offsets, item=_MAX_ITEM - keys.astype(np.int32), score=best_scores)


@inline_function
def _flip_negative_bits(bits: Any) -> Any:
    """Map the bits of floats to integers in the same order, or back. Accepts scalars or arrays."""
    return bits ^ (bits >> 31 & _MAX_ITEM)


@kernel
def _select_keys(
    candidates: Candidates, allowed: BoolArray, n: int, offsets: Int64Array, keys: Int64Array
) -> None:
    """Find the `n` highest keys of each row. A key has the score's bits, then the inverted item.

    Args:
        candidates: The rows, with their scores viewed as integers.
        allowed: For each item index, whether the item may be selected.
        n: The maximum number of entries to select from a row.
        offsets: Receives the row offsets of `keys`. The first must be 0.
        keys: Receives the keys, descending. It needs a capacity of `n` for each row.
    """
    input_offsets, items, scores = candidates
    for row in range(len(input_offsets) - 1):
        best = keys[offsets[row] : offsets[row] + n]
        best[:] = _MIN_KEY
        row_items = items[input_offsets[row] : input_offsets[row + 1]]
        row_scores = scores[input_offsets[row] : input_offsets[row + 1]]
        count = 0
        min_key = _MIN_KEY
        for index in range(len(row_items)):
            key = _flip_negative_bits(np.int64(row_scores[index])) << 32 | (
                _MAX_ITEM - row_items[index]
            )
            if key > min_key and allowed[row_items[index]]:
                count += 1
                upper_key = key
                for rank in range(n):
                    old_key = best[rank]
                    min_key = max(old_key, upper_key)
                    best[rank] = min_key
                    upper_key = min(old_key, key)
        offsets[row + 1] = offsets[row] + min(count, n)
