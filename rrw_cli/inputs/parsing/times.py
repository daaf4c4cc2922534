"""Parsing a time column into Unix seconds. An ambiguous column raises an error."""

import time
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from rrw_cli import parallel
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import UsageError
from rrw_cli.inputs.options import NO_COLUMN
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.numbers import is_number, parse_numbers
from rrw_cli.inputs.parsing.time_formats import DATE_ORDERS
from rrw_cli.inputs.parsing.timestamps import (
    END_TIME,
    INVALID_TIME,
    MIN_TIME,
    SECONDS_PER_DAY,
    AmbiguousDateOrderError,
    parse_timestamps,
)
from rrw_cli.messages import Message, Parameter

_TICKS_PER_SECOND = {"milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
_UNITS = ("seconds", *_TICKS_PER_SECOND, "workbook")
_MIN_MILLISECONDS = 10**11
"""As seconds this is in the year 5138, and as milliseconds in 1973."""
_MAX_FUTURE_DAYS = 7
"""The tolerance for time zones and for a clock that is behind."""
_WORKBOOK_DAYS_TO_1970 = 25569
_BLOCK_ROWS = 1 << 16
_ORDER_SAMPLE_ROWS = 1 << 13

_TIME_FORMAT = Parameter("time_format")
_NO_TIME = Parameter("time_col", NO_COLUMN)


def parse_times(batch: ColumnBatch, time_format: str | None) -> tuple[Int64Array, str | None]:
    """Parse the column `time`, plus `time of day` if `batch` has it. Raise for a future time.

    Args:
        batch: The batch that has the column.
        time_format: A date order, a unit, a `strptime` pattern, or None to infer the format.

    Returns:
        The Unix seconds of each row, and the `time_format` to store for later inputs.
    """
    seconds, time_format = _parse_time_column(batch, time_format)
    if "time of day" in batch.columns and len(seconds):
        is_date = seconds % SECONDS_PER_DAY == 0
        seconds = seconds + is_date * _parse_times_of_day(batch)
    max_time = int(time.time()) + _MAX_FUTURE_DAYS * SECONDS_PER_DAY
    if seconds.max(initial=0) > max_time:
        batch.reject_rows("time", seconds > max_time, _describe_future_time)
    return seconds, time_format


def _parse_times_of_day(batch: ColumnBatch) -> Int64Array:
    """Return the seconds since midnight in the column `time of day`, with 0 for an empty cell."""
    timestamps = pc.binary_join_element_wise("1970-01-01", batch["time of day"], " ")
    seconds = _parse_strings(pc.utf8_rtrim_whitespace(timestamps), None)
    batch.reject_rows(
        "time of day",
        seconds == INVALID_TIME,
        lambda cell: t"{cell} is not a time of day. Correct it, or build with {_NO_TIME}.",
    )
    return seconds


def _describe_future_time(cell: str) -> Message:
    return (
        t"the time {cell} is over {_MAX_FUTURE_DAYS} days in the future, so the row would not "
        t"expire. Correct it, check {Parameter('time_col')} and {_TIME_FORMAT}, drop the row with "
        t"{Parameter('where')}, or build with {_NO_TIME}."
    )


def _parse_time_column(
    batch: ColumnBatch, time_format: str | None
) -> tuple[Int64Array, str | None]:
    _validate_time_format(time_format)
    column = batch["time"]
    if not len(column):
        return np.zeros(0, np.int64), time_format
    _reject_missing_times(batch)
    if pa.types.is_timestamp(column.type):
        return _validate_range(batch, cells.convert_to_numpy(column), None), time_format
    is_pattern = time_format is not None and "%" in time_format and time_format != "%s"
    if not is_pattern and (column.type != pa.string() or is_number(column[0].as_py())):
        if column.type == pa.int64():
            numbers = cells.convert_to_numpy(column)
        else:
            numbers = parse_numbers(batch, "time", "time", None)
        if time_format in _UNITS or not _are_compact_dates(numbers):
            return _convert_to_seconds(batch, numbers, time_format), time_format
        column = pa.chunked_array([numbers.astype(np.int64)])
    if column.type != pa.string():
        column = column.cast(pa.string())
    try:
        return _validate_range(batch, _parse_strings(column, time_format), time_format), time_format
    except AmbiguousDateOrderError:
        return _infer_date_order(batch, column, time_format)


def _validate_time_format(time_format: str | None) -> None:
    keywords = (*DATE_ORDERS, *_UNITS)
    if time_format and "%" not in time_format and time_format not in keywords:
        raise UsageError(
            t"{_TIME_FORMAT} takes {', '.join(keywords)} or a pattern such as '%d.%m.%Y %H:%M'"
        )


def _reject_missing_times(batch: ColumnBatch) -> None:
    column = cells.replace_empty_with_null(batch["time"])
    if column.null_count:
        raise batch.make_error(
            int(cells.convert_to_mask(column.is_null()).argmax()),
            t"the row has no time. Fill it in, drop such rows with {Parameter('where')} "
            t"'COLUMN!=', or build with {_NO_TIME}.",
        )


def _are_compact_dates(numbers: NDArray[Any]) -> bool:
    """Detect 20240131, optionally with minutes or seconds, which is implausible as a Unix time."""
    minimum = numbers.min()
    maximum = numbers.max()
    return any(
        minimum >= 19000101 * scale and maximum < 21000101 * scale for scale in (1, 10**4, 10**6)
    )


def _convert_to_seconds(batch: ColumnBatch, numbers: NDArray[Any], unit: str | None) -> Int64Array:
    """Convert `numbers` from `unit`, or from the unit that their magnitude implies."""
    if unit == "workbook":
        numbers = np.rint((np.clip(numbers, -1e7, 1e7) - _WORKBOOK_DAYS_TO_1970) * SECONDS_PER_DAY)
    elif unit in _TICKS_PER_SECOND:
        numbers = numbers // _TICKS_PER_SECOND[unit]
    elif unit not in ("seconds", "%s"):
        maximum = numbers.max()
        if maximum < 100_000 and numbers.min() >= 1900:
            batch.reject_rows("time", np.ones(1, np.bool_), _describe_ambiguous_unit)
        for ticks in _TICKS_PER_SECOND.values():
            if maximum >= _MIN_MILLISECONDS * ticks // 1000:
                numbers = np.where(numbers >= _MIN_MILLISECONDS, numbers // 1000, numbers)
    return _validate_range(batch, numbers, unit)


def _describe_ambiguous_unit(cell: str) -> Message:
    return (
        t"the time {cell} may be a spreadsheet's day number, a year or Unix seconds. Give "
        t"{Parameter('time_format', 'workbook')}, %Y or seconds."
    )


def _validate_range(
    batch: ColumnBatch, seconds: NDArray[Any], time_format: str | None
) -> Int64Array:
    """Return `seconds` rounded down to integers. Raise if one is outside the supported years."""
    if seconds.min() < MIN_TIME or seconds.max() >= END_TIME:
        if pa.types.is_timestamp(batch["time"].type):  # `datetime` cannot show such a value.
            batch.columns["time"] = batch["time"].cast(pa.int64())
        qualifier = f" when read as {time_format}" if time_format else ""
        batch.reject_rows(
            "time",
            (seconds < MIN_TIME) | (seconds >= END_TIME),
            lambda cell: (
                t"{cell} is not a time{qualifier}. Correct it, check {Parameter('time_col')} "
                t"and {_TIME_FORMAT}, or build with {_NO_TIME}."
            ),
        )
    return seconds if seconds.dtype == np.int64 else np.floor(seconds).astype(np.int64)


def _infer_date_order(
    batch: ColumnBatch, column: pa.ChunkedArray, time_format: str | None
) -> tuple[Int64Array, str | None]:
    """Parse `column` in the one order of day, month and year under which every date exists."""
    sample = column[:_ORDER_SAMPLE_ROWS]
    orders = [order for order in DATE_ORDERS if _parse_strings(sample, order).min() > INVALID_TIME]
    seconds_by_order = {order: _parse_strings(column, order) for order in orders or DATE_ORDERS}
    valid_orders = [
        order for order, seconds in seconds_by_order.items() if seconds.min() > INVALID_TIME
    ]
    if not valid_orders:  # Report the error under the order that fails last.
        order = max(seconds_by_order, key=lambda order: int(seconds_by_order[order].argmin()))
        return _validate_range(batch, seconds_by_order[order], order), order
    order, *alternatives = valid_orders
    for alternative in alternatives:
        batch.reject_rows(
            "time",
            seconds_by_order[order] != seconds_by_order[alternative],
            lambda cell: (
                t"the dates, such as {cell}, can be read in several ways. "
                t"Give {_TIME_FORMAT} {' or '.join(valid_orders)}."
            ),
        )
    return seconds_by_order[order], time_format if alternatives else order


def _parse_strings(column: pa.ChunkedArray, time_format: str | None) -> Int64Array:
    blocks = [
        chunk[start : start + _BLOCK_ROWS]
        for chunk in column.chunks
        for start in range(0, len(chunk), _BLOCK_ROWS)
    ]
    parse_block = partial(parse_timestamps, time_format=time_format)
    return np.concatenate(list(parallel.map_ordered(parse_block, blocks)))
