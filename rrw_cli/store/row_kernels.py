"""The kernels that find rows in all runs of a table at once, and copy them."""

from typing import NamedTuple

from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.jit.decorators import inline_function, kernel
from rrw_cli.store.mapped_memory import (
    LENGTH,
    VALUES_PER_RECORD,
    MappedColumns,
    copy_range,
    load_integer,
    prefetch_value,
    request_range,
)

FIRST_KEY, LAST_KEY, ROW_COUNT, IS_PATCH, FIRST_COLUMN = range(5)
"""The fields of `MappedRuns.extents`."""

INDEX_COLUMN_COUNT = 3
KEYS, SPARSE_INDEX, OFFSETS = range(INDEX_COLUMN_COUNT)
"""The first columns of each run. The columns of the table follow."""

SEGMENT_FIELD_COUNT = 5
_RUN_COLUMN, _ROW, _ROW_OFFSET, _START, _SIZE = range(SEGMENT_FIELD_COUNT)
"""The fields of a segment: a range of a run's entries, and where in the result it starts."""

INCOMPLETE = -1
OUT_OF_RANGE = -2

_PREFETCH_DISTANCE = 8


class MappedRuns(NamedTuple):
    """The runs of a table.

    Attributes:
        extents: Shape (run_count, 5), newest first. The range of each run's keys, its number of
            rows, whether it is a patch, and the index of its first column in `columns`.
        columns: The columns of all runs.
        sparse_index_interval: The number of keys for each one in a sparse index.
        is_append_only: Whether a row consists of its entries in all runs, or in the newest.
    """

    extents: Int64Array
    columns: MappedColumns
    sparse_index_interval: int
    is_append_only: bool


class RowQuery(NamedTuple):
    """The rows to read.

    Attributes:
        keys: The keys, ascending.
        rows: The result row of each key. If it is empty, that is the index of the key.
        limits: The maximum number of entries in each result row, or empty for no limit.
        value_columns: The indices, within a run, of the columns whose records to request.
    """

    keys: Int64Array
    rows: Int64Array
    limits: Int64Array
    value_columns: Int64Array


@kernel
def locate_rows(
    runs: MappedRuns, query: RowQuery, offsets: Int64Array, segments: Int64Array
) -> int:
    """Find the segments that make up the rows of `query`, and request their records.

    Args:
        runs: The runs to search.
        query: The keys.
        offsets: Shape (key_count + 1,). Receives the offsets of the result rows.
        segments: Shape (capacity, `SEGMENT_FIELD_COUNT`). Receives the segments that fit.

    Returns:
        The number of segments, which may exceed the capacity; `INCOMPLETE` if the search needs
        the requested records; or `OUT_OF_RANGE` if a stored offset is invalid.
    """
    is_complete = True
    for run in range(len(runs.extents)):
        is_complete &= _request_index(runs, run, query.keys)
    if not is_complete:
        return INCOMPLETE
    row_sizes = offsets[1:]
    for row in range(len(row_sizes)):
        row_sizes[row] = -1  # No run has the key yet.
    segment_count = 0
    for run in range(len(runs.extents)):
        segment_count, is_run_complete = _search_run(
            runs, run, query, row_sizes, segments, segment_count
        )
        is_complete &= is_run_complete
    if not is_complete:
        return INCOMPLETE
    offsets[0] = 0
    for row in range(len(row_sizes)):
        offsets[row + 1] = offsets[row] + max(row_sizes[row], 0)
    for segment in range(min(segment_count, len(segments))):
        start = segments[segment, _START]
        stop = start + segments[segment, _SIZE]
        for value_column in query.value_columns:
            column = segments[segment, _RUN_COLUMN] + value_column
            if not 0 <= start <= stop <= runs.columns.layouts[column, LENGTH]:
                return OUT_OF_RANGE
            request_range(runs.columns, column, start, stop)
    return segment_count


@kernel
def copy_segments(
    columns: MappedColumns,
    value_column: int,
    segments: Int64Array,
    offsets: Int64Array,
    output: Array,
) -> None:
    """Copy one column of the `segments` and `offsets` of `locate_rows` to the zeroed `output`."""
    for segment in range(len(segments)):
        later = min(segment + _PREFETCH_DISTANCE, len(segments) - 1)
        prefetch_value(
            columns, segments[later, _RUN_COLUMN] + value_column, segments[later, _START]
        )
        target = offsets[segments[segment, _ROW]] + segments[segment, _ROW_OFFSET]
        destination = output[target : target + segments[segment, _SIZE]]
        column = segments[segment, _RUN_COLUMN] + value_column
        copy_range(columns, column, segments[segment, _START], destination)


@inline_function
def _search_run(
    runs: MappedRuns,
    run: int,
    query: RowQuery,
    row_sizes: Int64Array,
    segments: Int64Array,
    segment_count: int,
) -> tuple[int, bool]:
    """Add the segments of `run`. Return the new count, and whether no record was missing."""
    keys, rows, limits, _ = query
    first_key = runs.extents[run, FIRST_KEY]
    last_key = runs.extents[run, LAST_KEY]
    first_column = runs.extents[run, FIRST_COLUMN]
    low = _bisect_left(keys, first_key)
    has_keys = runs.columns.layouts[first_column + KEYS, LENGTH] > 0
    is_complete = True
    cursor = 0
    cursor_key = first_key
    next_row = -1  # A row whose entries could extend the last segment.
    next_start = 0
    for key_index in range(low, len(keys)):
        key = keys[key_index]
        if key > last_key:
            break
        if not has_keys:
            cursor = key - first_key
            next_key = min(keys[min(key_index + _PREFETCH_DISTANCE, len(keys) - 1)], last_key)
            prefetch_value(runs.columns, first_column + OFFSETS, next_key - first_key)
        elif key > cursor_key:
            found, found_key = _seek_key(runs, run, key, cursor)
            if found < 0:
                is_complete = False
                continue
            cursor = found
            cursor_key = found_key
        if has_keys and key != cursor_key:
            continue
        row = rows[key_index] if len(rows) else key_index
        if row_sizes[row] >= 0 and not runs.is_append_only:
            continue
        start, size, is_loaded = _load_row_range(runs.columns, first_column + OFFSETS, cursor)
        is_complete &= is_loaded
        if len(limits):
            size = min(size, limits[row])
        row_offset = max(row_sizes[row], 0)
        row_sizes[row] = row_offset + size
        if row == next_row and start == next_start and not row_offset:
            if segment_count <= len(segments):
                segments[segment_count - 1, _SIZE] += size
        elif size:
            if segment_count < len(segments):
                segments[segment_count, _RUN_COLUMN] = first_column
                segments[segment_count, _ROW] = row
                segments[segment_count, _ROW_OFFSET] = row_offset
                segments[segment_count, _START] = start
                segments[segment_count, _SIZE] = size
            segment_count += 1
        else:
            continue
        # In an append-only table, the entries of older runs may follow those of a patch.
        next_row = -1 if runs.is_append_only and runs.extents[run, IS_PATCH] else row + 1
        next_start = start + size
    return segment_count, is_complete


@inline_function
def _request_index(runs: MappedRuns, run: int, keys: Int64Array) -> bool:
    """Request those index columns of `run` of which a search for `keys` would read most records.

    This saves passes over `keys`. Return whether all that were requested are mapped.
    """
    low = _bisect_left(keys, runs.extents[run, FIRST_KEY])
    high = _bisect_left(keys, runs.extents[run, LAST_KEY])
    key_count = high - low + (high < len(keys) and keys[high] == runs.extents[run, LAST_KEY])
    layouts = runs.columns.layouts
    first_column = runs.extents[run, FIRST_COLUMN]
    is_mapped = True
    for column in range(first_column, first_column + INDEX_COLUMN_COUNT):
        length = layouts[column, LENGTH]
        if length > 1 and key_count * layouts[column, VALUES_PER_RECORD] >= length:
            is_mapped &= request_range(runs.columns, column, 0, length)
    return is_mapped


@inline_function
def _seek_key(runs: MappedRuns, run: int, key: int, cursor: int) -> tuple[int, int]:
    """Return the first row from `cursor` on whose key is at least `key`, or -1, and that key."""
    first_column = runs.extents[run, FIRST_COLUMN]
    row_count = runs.extents[run, ROW_COUNT]
    interval = runs.sparse_index_interval
    block_count = (row_count + interval - 1) // interval
    block = _search_column(
        runs.columns, first_column + SPARSE_INDEX, key, cursor // interval + 1, block_count
    )
    if block < 0:
        return -1, 0
    low = max(cursor, (block - 1) * interval)
    high = min(block * interval, row_count - 1)
    row = _search_column(runs.columns, first_column + KEYS, key, low, high)
    if row < 0:
        return -1, 0
    row_key, is_loaded = load_integer(runs.columns, first_column + KEYS, row)
    return row if is_loaded else -1, row_key


@inline_function
def _search_column(columns: MappedColumns, column: int, key: int, low: int, high: int) -> int:
    """Return the lower bound of `key` between `low` and `high`, or -1 if a record is missing.

    The search is exponential, because consecutive keys are close to each other.
    """
    stride = 1
    while low < high:
        probe = min(low + stride - 1, (low + high) // 2)
        value, is_loaded = load_integer(columns, column, probe)
        if not is_loaded:
            return -1
        if value < key:
            low = probe + 1
            stride *= 2
        else:
            high = probe
    return low


@inline_function
def _load_row_range(columns: MappedColumns, column: int, row: int) -> tuple[int, int, bool]:
    """Return the first entry and the size of `row` in the offsets `column`, if they are mapped."""
    if not columns.layouts[column, LENGTH]:
        return row, 1, True
    start, has_start = load_integer(columns, column, row)
    stop, has_stop = load_integer(columns, column, row + 1)
    return start, stop - start, has_start and has_stop


@inline_function
def _bisect_left(values: Int64Array, value: int) -> int:
    low = 0
    high = len(values)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
