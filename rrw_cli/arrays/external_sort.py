"""Grouping more records than fit in memory: a distribution sort over blocks that can spill.

A *block* is a `RaggedArray` with one row for each bucket, which is a range of keys. A *partition*
is a range of buckets, and consists of one slice of every block. So both phases are parallel, and
use the disk sequentially.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rrw_cli.arrays.narrowing import narrow_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, group_by_row, split_row_ranges
from rrw_cli.arrays.spill import allocate_array
from rrw_cli.arrays.types import Array, Int32Array, Int64Array
from rrw_cli.memory_limit import compute_thread_allowance, require_memory

PARTITION_SIZE = 1 << 18
"""About how many records a partition has, unless they are very many. A bucket is never split."""

_MAX_UNSCALED_PARTITION_COUNT = 100
_MEMORY_PER_RECORD = 64

type Columns = dict[str, Array]


class Partition(NamedTuple):
    """The records of `blocks` in the buckets from `start` to `stop - 1`."""

    blocks: Sequence[RaggedArray]
    start: int
    stop: int

    def read_columns(self, names: Iterable[str]) -> Columns:
        """Return the columns `names` in narrow types. Equal keys are in input order."""
        parts = [
            (block.columns, slice(block.offsets[self.start], block.offsets[self.stop]))
            for block in self.blocks
        ]
        return {
            name: np.concatenate([columns[name][part] for columns, part in parts]) for name in names
        }


class ItemBuckets(NamedTuple):
    """Ranges of item indices, for blocks whose key is the column `item`.

    Attributes:
        boundaries: Shape (bucket_count + 1,). The first item of each bucket, and the item count.
        indices: The bucket of each item.
    """

    boundaries: Int64Array
    indices: Int32Array

    @classmethod
    def from_sizes(cls, sizes: Array) -> ItemBuckets:
        """Return buckets of half a partition, given about how many records each item has."""
        offsets = compute_offsets(sizes)
        item_ranges = split_row_ranges(offsets, _choose_partition_size(int(offsets[-1])) // 2)
        boundaries = np.array([0, *(stop for _, stop in item_ranges)])
        bucket_indices = np.arange(len(item_ranges), dtype=np.int32)
        return cls(boundaries, np.repeat(bucket_indices, np.diff(boundaries)))

    @property
    def bucket_count(self) -> int:
        """The number of buckets."""
        return len(self.boundaries) - 1

    def read_rows(self, partition: Partition) -> tuple[int, RaggedArray]:
        """Return the first item of `partition`, and a row of records for each of its items."""
        start, stop = self.boundaries[[partition.start, partition.stop]].tolist()
        columns = partition.read_columns(partition.blocks[0].columns)
        row_indices = np.subtract(columns.pop("item"), start, dtype=np.int32, casting="unsafe")
        offsets, order = group_by_row(row_indices, stop - start)
        columns = {name: column.take(order, mode="clip") for name, column in columns.items()}
        return start, RaggedArray(offsets, **columns)


def allocate_block(offsets: Int64Array, dtypes: Mapping[str, DTypeLike]) -> RaggedArray:
    """Return a block of zeros with these `offsets` and column `dtypes`, in one spillable buffer."""
    size = int(offsets[-1])
    word_counts = [-(-size * np.dtype(dtype).itemsize // 8) for dtype in dtypes.values()]
    parts = np.split(allocate_array(sum(word_counts), np.int64), np.cumsum(word_counts)[:-1])
    columns = {
        name: part.view(dtype)[:size]
        for (name, dtype), part in zip(dtypes.items(), parts, strict=True)
    }
    return RaggedArray(offsets, **columns)


def store_block(offsets: Int64Array, order: Int64Array, columns: Columns) -> RaggedArray:
    """Return `columns` as a block, given what `group_by_row` returned for their buckets."""
    columns = {name: narrow_values(column) for name, column in columns.items()}
    block = allocate_block(offsets, {name: column.dtype for name, column in columns.items()})
    for name, column in columns.items():
        column.take(order, out=block[name], mode="clip")
    return block


def split_partitions(blocks: Sequence[RaggedArray], description: str) -> list[Partition]:
    """Divide all buckets into one or more consecutive partitions.

    Args:
        blocks: One or more blocks with the same buckets and columns, in input order.
        description: Names the records of one partition, if there are too many for the memory.
    """
    offsets = np.zeros_like(blocks[0].offsets)
    for block in blocks:
        offsets += block.offsets
    bucket_ranges = split_row_ranges(offsets, _choose_partition_size(int(offsets[-1])))
    max_size = max(int(offsets[stop] - offsets[start]) for start, stop in bucket_ranges)
    require_memory(_MEMORY_PER_RECORD * max_size, f"grouping {max_size:,} {description}")
    return [Partition(blocks, start, stop) for start, stop in bucket_ranges]


def _choose_partition_size(record_count: int) -> int:
    """Enlarge the partitions of a large job if memory allows, since each slices every block."""
    factor = math.sqrt(record_count / (PARTITION_SIZE * _MAX_UNSCALED_PARTITION_COUNT))
    if factor <= 1:
        return PARTITION_SIZE
    return int(PARTITION_SIZE * min(factor, compute_thread_allowance()))
