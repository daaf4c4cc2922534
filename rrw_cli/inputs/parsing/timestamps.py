"""Converting strings to Unix times, independently of the machine's zone and locale.

The dates of each shape are normalized to ISO 8601 and cast by Arrow, which implements the
calendar. The time of day is added separately, because Arrow rejects `24:00` and leap seconds.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from rrw_cli.arrays.types import Int64Array
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.time_formats import (
    MONTH_NUMBERS,
    SHAPE_TRANSLATION,
    DateOrder,
    get_date_order,
    match_shape,
)

type _ByteMatrix = NDArray[np.uint8]
"""The bytes of strings of equal length, one string in each row."""

INVALID_TIME = np.iinfo(np.int64).min
MIN_TIME = -30_610_224_000
"""The start of the year 1000."""
END_TIME = 32_503_680_000
"""The start of the year 3000."""
SECONDS_PER_DAY = 86_400

_FIRST_YEAR_OF_1900S = 69
"""Two-digit years below it belong to the 2000s, as in POSIX."""
_ISO_FIELD_ENDS = {"year": 4, "month": 7, "day": 10}
_TIMESTAMP_SCHEMA = pa.schema({"date": pa.timestamp("s")})


class AmbiguousDateOrderError(Exception):
    """A date such as 01/02/2024 occurred, and no order of day and month was given."""


def parse_timestamps(chunk: pa.Array, time_format: str | None) -> Int64Array:
    """Return the Unix seconds of the strings in `chunk`, given the option `time_format`.

    The first invalid row is `INVALID_TIME`, and later rows may be too.
    """
    seconds = np.full(len(chunk), INVALID_TIME)
    for shape, rows, characters in _group_by_shape(chunk):
        match = match_shape(shape, time_format)
        if match is None:
            break  # Shapes come in order of appearance, so later ones cannot fail any earlier.
        dates = _parse_dates(match, characters, get_date_order(time_format))
        offsets, is_valid = _parse_time_of_day(match, characters)
        is_valid = is_valid & (dates >= MIN_TIME) & (dates < END_TIME)
        seconds[rows] = np.where(is_valid, dates + offsets, INVALID_TIME)
    return seconds


def _group_by_shape(chunk: pa.Array) -> Iterator[tuple[bytes, Int64Array | slice, _ByteMatrix]]:
    """Yield each shape, the indices of its rows, and their bytes."""
    offsets, data = cells.get_string_buffers(chunk)
    shapes = data.tobytes().translate(SHAPE_TRANSLATION)
    length = int(offsets[1])
    if (np.diff(offsets) == length).all() and shapes == shapes[:length] * len(chunk):
        yield shapes[:length], slice(None), data.reshape(len(chunk), length)
        return
    encoded = cells.make_string_array(offsets, shapes).dictionary_encode()
    shape_codes = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(chunk))
    for shape_code, scalar in enumerate(encoded.dictionary.cast(pa.binary())):
        shape = scalar.as_py()
        rows = np.flatnonzero(shape_codes == shape_code)
        yield shape, rows, sliding_window_view(data, len(shape))[offsets[rows]]


def _parse_dates(
    match: re.Match[bytes], characters: _ByteMatrix, order: DateOrder | None
) -> Int64Array:
    """Return the Unix seconds of the start of each date, or `INVALID_TIME`."""
    groups = {field: field for field in _ISO_FIELD_ENDS if field in match.re.groupindex}
    if "first" in match.re.groupindex:
        if order is None:
            raise AmbiguousDateOrderError
        groups = dict(zip(order, ("first", "middle", "last"), strict=True))
    digits = {field: characters[:, slice(*match.span(group))] for field, group in groups.items()}
    if "day" in digits and digits["day"].shape[1] > 2:
        return np.full(len(characters), INVALID_TIME)
    month_name = match.groupdict().get("month_name")
    if month_name:
        digits.pop("month", None)
    month = MONTH_NUMBERS[month_name.lower().decode()] if month_name else 1
    return _cast_iso_dates(_format_iso_dates(digits, month))


def _format_iso_dates(digits: dict[str, _ByteMatrix], default_month: int) -> pa.Array:
    """Assemble `YYYY-MM-DD` from the digits of each field. An absent day is 1."""
    row_count, year_length = digits["year"].shape
    template = b"0000-%02d-01" % default_month
    buffer = bytearray(template) * row_count
    dates = np.frombuffer(buffer, np.uint8).reshape(row_count, len(template))
    for field, field_digits in digits.items():
        start = _ISO_FIELD_ENDS[field] - field_digits.shape[1]
        for index, digit_column in enumerate(field_digits.T, start):
            dates[:, index] = digit_column
    if year_length == 2:
        is_1900s = _parse_digits(digits["year"]) >= _FIRST_YEAR_OF_1900S
        dates[:, 0] = np.where(is_1900s, ord("1"), ord("2"))
        dates[:, 1] = np.where(is_1900s, ord("9"), ord("0"))
    offsets = np.arange(0, len(buffer) + 1, len(template), dtype=np.int32)
    return cells.make_string_array(offsets, buffer)


def _cast_iso_dates(dates: pa.Array) -> Int64Array:
    """Return the Unix seconds of `dates`, or `INVALID_TIME` for those that do not exist."""
    # A stream is cast without importing `pyarrow.compute`, unlike an array.
    stream = pa.Table.from_arrays([dates], ["date"]).to_reader()
    try:
        timestamps = stream.cast(_TIMESTAMP_SCHEMA).read_all()["date"]
    except pa.ArrowInvalid:
        nullable = pc.strptime(pa.chunked_array([dates]), "%Y-%m-%d", "s", error_is_null=True)
        timestamps = nullable.cast(pa.int64()).fill_null(INVALID_TIME)
    return cells.convert_to_numpy(timestamps)


def _parse_time_of_day(match: re.Match[bytes], characters: _ByteMatrix) -> tuple[Any, Any]:
    """Return the seconds from midnight UTC of the date, and their validity, per row or for all."""
    fields = match.groupdict()
    hour, minute, second, zone_hour, zone_minute = (
        _parse_digits(characters[:, slice(*match.span(name))]) if fields.get(name) else 0
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    is_valid = (minute < 60) & (second <= 60) & (zone_hour < 24) & (zone_minute < 60)
    if meridiem := fields.get("meridiem"):
        is_valid = is_valid & (hour <= 12)
        hour = hour % 12 + (12 if meridiem.lower() == b"p" else 0)
    local_seconds = hour * 3600 + minute * 60 + second
    zone_sign = -1 if fields.get("zone_sign") == b"-" else 1
    zone_seconds = (zone_hour * 3600 + zone_minute * 60) * zone_sign
    return local_seconds - zone_seconds, is_valid & (local_seconds <= SECONDS_PER_DAY)


def _parse_digits(digits: _ByteMatrix) -> Any:
    """Return the number in each row of ASCII `digits`."""
    numbers = np.zeros(len(digits), np.int32)
    for digit_column in digits.T:
        numbers *= 10
        numbers += digit_column
    return numbers - ord("0") * int("1" * digits.shape[1])
