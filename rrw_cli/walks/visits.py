"""The steps of the walks, grouped by edge: the visit index, and the step counts behind the levels.

Both have a row for each item, with the steps that arrive at it from the item `previous`. `step`
counts from 1, and `length` is the number of steps in the whole walk.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.hash_table import clear_slots
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel, prefetch
lazy from rrw_cli.arrays.external_sort import ItemBuckets, allocate_block
lazy from rrw_cli.arrays.lookup_kernel import look_up_items


class _StepKeys(NamedTuple):
    """Rows of (previous, step, length) keys as a kernel argument, with contiguous columns."""

    offsets: Int64Array
    previous_items: Int32Array
    steps: Int32Array
    lengths: Int32Array


class _Visits(NamedTuple):
    """A block of visits as a kernel argument: each bucket's write cursor, and the columns."""

    cursors: Int64Array
    items: Int32Array
    walks: Int32Array
    previous_items: Int32Array
    steps: Array
    lengths: Array


def build_visit_index(
    walks: RaggedArray, walk_indices: Array, row_indices: Int32Array, row_count: int
) -> RaggedArray:
    """Return the `walk`, `previous`, `step` and `length` of each step, grouped by target item.

    Args:
        walks: Rows of `item`.
        walk_indices: Shape (len(walks),). The value of the `walk` column for each walk.
        row_indices: Shape (walks.entry_count,). The result row for each entry of `walks`.
        row_count: The number of rows in the result.
    """
    step_count = walks.entry_count - np.count_nonzero(walks.compute_sizes())
    offsets = np.zeros(row_count + 2, np.int64)
    visits = np.empty((step_count, 4), np.int32)
    walk_indices = walk_indices.astype(np.int32, copy=False)
    _scatter_visits(walks.offsets, walks["item"], walk_indices, row_indices, offsets, visits)
    walk, previous, step, length = visits.T
    return RaggedArray(offsets[:-1], walk=walk, previous=previous, step=step, length=length)


def distribute_visits(walks: RaggedArray, first_walk: int, buckets: ItemBuckets) -> RaggedArray:
    """Return a block of the steps, with the columns of `build_visit_index` and the target `item`.

    Args:
        walks: Rows of `item`.
        first_walk: The walk index of row 0.
        buckets: The buckets of the target items.
    """
    entry_buckets = look_up_items(buckets.indices, walks["item"])
    sizes = np.bincount(entry_buckets, minlength=buckets.bucket_count)
    walk_sizes = walks.compute_sizes()
    starts = walks.offsets[:-1][walk_sizes > 0]
    sizes -= np.bincount(entry_buckets[starts], minlength=buckets.bucket_count)
    step_dtype = "u1" if walk_sizes.max(initial=0) <= 256 else "i4"
    dtypes = {
        "item": "i4",
        "walk": "i4",
        "previous": "i4",
        "step": step_dtype,
        "length": step_dtype,
    }
    block = allocate_block(compute_offsets(sizes), dtypes)
    output = _Visits(block.offsets.copy(), *block.columns.values())
    _distribute_steps(walks.offsets, walks["item"], entry_buckets, first_walk, output)
    return block


def count_steps(steps: RaggedArray, counts: Int32Array) -> RaggedArray:
    """Sum `counts` by (`previous`, `step`, `length`) within each row.

    Args:
        steps: Rows with those three columns.
        counts: Shape (steps.entry_count,). The signed count of each entry.

    Returns:
        The same rows with each key once and its sum as `count`. Keys whose sum is 0 are omitted.
    """
    keys = _StepKeys(
        offsets=steps.offsets,
        previous_items=np.ascontiguousarray(steps["previous"], np.int32),
        steps=np.ascontiguousarray(steps["step"], np.int32),
        lengths=np.ascontiguousarray(steps["length"], np.int32),
    )
    offsets = np.zeros_like(steps.offsets)
    output = np.empty((4, steps.entry_count), np.int32)
    max_row_size = int(steps.compute_sizes().max(initial=0))
    slots = np.empty(8 * max_row_size + 1, np.int32)
    _sum_counts_by_key(keys, counts, slots, offsets, output)
    previous, step, length, count = output[:, : offsets[-1]]
    rows = RaggedArray(offsets, previous=previous, step=step, length=length, count=count)
    return rows if count.all() else rows.filter_entries(count != 0)


@kernel
def _distribute_steps(
    offsets: Int64Array, items: Int32Array, buckets: Int32Array, first_walk: int, output: _Visits
) -> None:
    """Append each step of the walks to its bucket of `output`. `buckets` is parallel to `items`."""
    cursors, targets, walks, previous_items, steps, lengths = output
    for walk in range(len(offsets) - 1):
        start = offsets[walk]
        stop = offsets[walk + 1]
        for entry in range(np.uint64(start + 1), np.uint64(stop)):
            bucket = np.uint32(buckets[entry])
            index = np.uint64(cursors[bucket])
            cursors[bucket] += 1
            targets[index] = items[entry]
            walks[index] = first_walk + walk
            previous_items[index] = items[entry - np.uint64(1)]
            steps[index] = np.int64(entry) - start
            lengths[index] = stop - start - 1


@kernel
def _scatter_visits(
    walk_offsets: Int64Array,
    items: Int32Array,
    walk_indices: Int32Array,
    row_indices: Int32Array,
    offsets: Int64Array,
    visits: Int32Array,
) -> None:
    """Group the steps of the walks by row, with a stable counting sort.

    Args:
        walk_offsets: Shape (walk_count + 1,). The range of each walk in `items`.
        items: Shape (entry_count,). The items of all walks.
        walk_indices: Shape (walk_count,). The index to record for each walk.
        row_indices: Shape (entry_count,). The output row of each entry.
        offsets: Shape (row_count + 2,), zeroed. Element `r + 1` serves as the write cursor of
            row `r`, so `offsets[:-1]` ends up as the row offsets.
        visits: Shape (step_count, 4). Receives the walk, previous item, step and length.
    """
    for row in row_indices:
        offsets[row + 2] += 1
    for walk in range(len(walk_indices)):
        if walk_offsets[walk] < walk_offsets[walk + 1]:
            offsets[row_indices[walk_offsets[walk]] + 2] -= 1  # No step arrives at the start item.
    for row in range(2, len(offsets)):
        offsets[row] += offsets[row - 1]

    last_entry = len(row_indices) - 1
    for walk in range(len(walk_indices)):
        start = walk_offsets[walk]
        stop = walk_offsets[walk + 1]
        for entry in range(start + 1, stop):
            prefetch(offsets, row_indices[min(entry + 48, last_entry)] + 1)
            prefetch(visits, 4 * offsets[row_indices[min(entry + 24, last_entry)] + 1])
            target = offsets[row_indices[entry] + 1]
            offsets[row_indices[entry] + 1] = target + 1
            walk_index = walk_indices[walk]
            previous_item = items[entry - 1]
            visits[target, 0] = walk_index
            visits[target, 1] = previous_item
            visits[target, 2] = entry - start
            visits[target, 3] = stop - start - 1


@kernel
def _sum_counts_by_key(
    keys: _StepKeys,
    counts: Int32Array,
    slots: Int32Array,
    output_offsets: Int64Array,
    output: Int32Array,
) -> None:
    """Sum the counts of equal keys within each row, keeping the order of first occurrence.

    Args:
        keys: The input rows.
        counts: Shape (entry_count,). The count of each key.
        slots: Shape (8 * max_row_size + 1,). A hash table of indices within the output row.
        output_offsets: Shape (row_count + 1,), zeroed. Receives the row offsets.
        output: Shape (4, entry_count). Receives the previous item, step, length and sum.
    """
    offsets, previous_items, steps, lengths = keys
    output_count = 0
    for row in range(len(offsets) - 1):
        row_start = output_count
        mask = clear_slots(slots, 2 * (offsets[row + 1] - offsets[row]))
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            previous_item = previous_items[entry]
            step = steps[entry]
            length = lengths[entry]
            # The key is written in advance, so that the probe also stops at a new one.
            target = np.uint64(output_count)
            output[0, target] = previous_item
            output[1, target] = step
            output[2, target] = length
            output[3, target] = 0
            key_hash = previous_item * 0x9E3779B1 + step * 0x5BD1E995 + length * 0x27D4EB2F
            while True:
                slot = np.uint64((key_hash >> 8) & mask)
                index = np.uint64(row_start + slots[slot]) if slots[slot] >= 0 else target
                mismatch = (output[0, index] ^ previous_item) | (output[1, index] ^ step)
                if not mismatch | (output[2, index] ^ length):
                    break
                key_hash += 1 << 8
            slots[slot] = np.int64(index) - row_start
            output[3, index] += counts[entry]
            output_count += index == target
        output_offsets[row + 1] = output_count
