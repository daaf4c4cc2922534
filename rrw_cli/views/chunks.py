"""Running a query over many items, in chunks and on all cores."""

from collections.abc import Callable, Iterator

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, split_row_ranges
from rrw_cli.arrays.types import Int64Array

_CHUNK_ITEM_COUNT = 2048
_CHUNKS_AHEAD = 16
"""Enough for the workers to stay busy while the consumer handles one batch."""
_CHUNK_HISTORY_ENTRY_COUNT = 1 << 13
_MIN_HISTORY_COST = 8
"""The cost of an empty history, in units of the cost of one of its entries."""
_BATCH_ENTRY_COUNT = 1 << 19


def map_item_chunks[R](
    stage: str, query: Callable[[Int64Array], R], items: Int64Array
) -> Iterator[R]:
    """Yield `query(chunk)` for consecutive chunks of `items`, computed in parallel.

    Args:
        stage: The name under which progress is reported.
        query: A thread-safe function of item indices.
        items: The indices of the query items.
    """
    starts = range(0, len(items), _CHUNK_ITEM_COUNT)
    chunks = [items[start : start + _CHUNK_ITEM_COUNT] for start in starts]
    with progress.track_stage(stage):
        yield from parallel.map_ordered(query, chunks, _CHUNKS_AHEAD)


def map_item_batches(
    stage: str, query: Callable[[Int64Array], RaggedArray], items: Int64Array
) -> Iterator[tuple[Int64Array, RaggedArray]]:
    """Yield consecutive batches of `items`, each with its rows from `map_item_chunks`.

    A batch joins many chunks, because large batches are formatted faster.
    """
    pending_chunks = []
    pending_entry_count = 0
    start = 0
    stop = 0
    for rows in map_item_chunks(stage, query, items):
        pending_chunks.append(rows)
        pending_entry_count += rows.entry_count
        stop += len(rows)
        if pending_entry_count >= _BATCH_ENTRY_COUNT or stop == len(items):
            yield items[start:stop], concatenate_rows(pending_chunks)
            pending_chunks = []
            pending_entry_count = 0
            start = stop


def collect_rows(
    stage: str, query: Callable[[Int64Array], RaggedArray], items: Int64Array
) -> RaggedArray:
    """Return the concatenated rows from `map_item_chunks`. `items` must not be empty."""
    return concatenate_rows(list(map_item_chunks(stage, query, items)))


def map_history_batches(
    stage: str, query: Callable[[RaggedArray], RaggedArray], histories: RaggedArray
) -> Iterator[RaggedArray]:
    """Yield `query(chunk)` for consecutive chunks of `histories`, computed in parallel."""
    cost_offsets = histories.offsets + _MIN_HISTORY_COST * np.arange(len(histories) + 1)
    row_ranges = split_row_ranges(cost_offsets, _CHUNK_HISTORY_ENTRY_COUNT)
    with progress.track_stage(stage):
        yield from parallel.map_ordered(
            lambda row_range: query(histories.slice_rows(*row_range)), row_ranges
        )
