"""The lists of `rank="level"` for all items, in one pass over the walks and without contexts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import BoolArray, Int32Array, Int64Array
from rrw_cli.jit.decorators import inline_function, kernel, prefetch
from rrw_cli.walks.levels import DEFAULT_MEASURE, FORMULAS, Formula, compute_level

_MAX_ITEM = 2**31 - 1
_LEVEL_SCALE = 2**30
"""It separates any two levels of walks with fewer than 2^15 steps."""


class _Lists(NamedTuple):
    """The best members so far. A key is the scaled level, followed by the inverted member.

    Attributes:
        keys: Shape (item_count, list_length). Each item's keys, descending and padded with 0.
        allowed: For each item, whether it may be listed.
        formula: The coefficients of the level measure.
    """

    keys: Int64Array
    allowed: BoolArray
    formula: Formula


def rank_context_members(
    walk_chunks: Iterable[RaggedArray], list_length: int, allowed: BoolArray
) -> RaggedArray:
    """Return for each item a row of the `allowed` `item`s of its context with the highest levels.

    Args:
        walk_chunks: All walks, as rows of `item`.
        list_length: The maximum length of a row.
        allowed: For each item, whether it may be listed.
    """
    keys = np.zeros((len(allowed), min(list_length, len(allowed))), np.int64)
    lists = _Lists(keys, allowed, FORMULAS[DEFAULT_MEASURE])
    for walks in walk_chunks:
        _add_walks(walks.offsets, walks["item"], lists)
    items = _MAX_ITEM - keys[keys > 0].astype(np.int32)
    return RaggedArray(compute_offsets(np.count_nonzero(keys, axis=1)), item=items)


@kernel
def _add_walks(offsets: Int64Array, items: Int32Array, lists: _Lists) -> None:
    """Offer each entry of the walks to the lists of the other entries of its walk."""
    list_length = lists.keys.shape[1]
    for walk in range(len(offsets) - 1):
        start = offsets[walk]
        length = offsets[walk + 1] - start - 1
        for index in range(length + 1):
            upcoming_key = list_length * items[min(start + index + 16, len(items) - 1)]
            prefetch(lists.keys, upcoming_key)
            prefetch(lists.keys, upcoming_key + list_length - 1)
            item = items[start + index]
            keys = lists.keys[item]
            for other_index in range(length, -1, -1):
                step = min(index + 1, other_index + 1, length)
                level = int(compute_level(step, length, lists.formula) * _LEVEL_SCALE)
                if level < keys[list_length - 1] >> 32:
                    break
                member = items[start + other_index]
                key = level << 32 | (_MAX_ITEM - member)
                if key > keys[list_length - 1] and member != item and lists.allowed[member]:
                    _insert_key(keys, key)


@inline_function
def _insert_key(keys: Int64Array, key: int) -> None:
    """Insert `key` into the descending `keys`, unless its member is there with a higher level."""
    replaced_key = 0
    for old_key in keys:
        replaced_key += old_key * ((old_key ^ key) & _MAX_ITEM == 0)
    if replaced_key < key:
        # Each key from the replaced one upwards moves down by one if it is below `key`.
        upper_key = key
        for rank in range(len(keys)):
            old_key = keys[rank]
            keys[rank] = max(old_key, upper_key) if old_key >= replaced_key else old_key
            upper_key = min(old_key, key)
