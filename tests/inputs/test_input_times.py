"""Times, checked against the standard library."""

import re
import time
from datetime import UTC, date, datetime, timedelta, timezone

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_helpers import (
    make_parquet,
    make_timestamp,
    read_content,
    read_error,
    read_times,
)


def make_table(*times):
    return "basket\titem\ttime\n" + "".join(f"{row}\ti\t{cell}\n" for row, cell in enumerate(times))


MOMENTS = st.lists(st.datetimes(datetime(1975, 1, 1), datetime(2026, 1, 1)), min_size=1, max_size=8)
OPTION_BY_PATTERN = {
    "%Y-%m-%dT%H:%M:%S.%f%:z": None,
    "%Y-%m-%d %H:%M:%S %z": None,
    "%Y%m%dT%H%M%S%z": None,
    "%a, %d %b %Y %H:%M:%S %z": None,
    "%B %-d, %Y %-I:%M:%S %p %z": None,
    "%d.%m.%y %H:%M:%S%z": "day-first",
    "%-m/%-d/%Y %-I:%M:%S %p %z": "month-first",
    "%Hh%M:%S %z on %d of %B (%Y)": "%Hh%M:%S %z on %d of %B (%Y)",
}


@pytest.mark.parametrize("pattern", OPTION_BY_PATTERN)
@settings(derandomize=True, max_examples=15, deadline=None)
@given(MOMENTS, st.integers(-720, 840))
def test_formatted_times_match_standard_library(pattern, moments, minutes):
    moments = [moment.replace(tzinfo=timezone(timedelta(minutes=minutes))) for moment in moments]
    rows = read_content(
        make_table(*(moment.strftime(pattern) for moment in moments)),
        time_format=OPTION_BY_PATTERN[pattern],
    )
    assert list(rows.times) == [moment.replace(microsecond=0).timestamp() for moment in moments]


@pytest.mark.parametrize(
    "cell",
    ["1709164800", "1709164800123", "1709164800123456", "1709164800999999999",
     "1709164800.5", "2024-02-29", "20240229", "20240229000000",
     "2024/2/29", "29-FEB-24", "2/29/2024 12:00\u202fAM", "2024-02-29 00:00 UTC"],
)  # fmt: skip
def test_time_is_independent_of_local_zone(cell, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        actual = list(read_content(make_table(cell)).times)
    time.tzset()
    assert actual == [make_timestamp(2024, 2, 29)]


def test_parquet_timestamp_is_converted_to_utc_seconds():
    moment = datetime(2024, 2, 29, 23, 30, 5, 999, UTC)
    times = pa.array([moment], pa.timestamp("us", "Asia/Tokyo"))
    assert read_times(make_parquet(basket=[1], item=[2], time=times)) == [int(moment.timestamp())]


def test_parquet_date_is_midnight_utc():
    content = make_parquet(basket=[1], item=[2], date=[date(2024, 2, 29)])
    assert read_times(content) == [make_timestamp(2024, 2, 29)]


@pytest.mark.parametrize("cell", ["2016-12-31 24:00", "2016-12-31T23:59:60Z"])
def test_end_of_day_and_leap_second_roll_over(cell):
    assert read_times(make_table(cell)) == [make_timestamp(2017, 1, 1)]


AMBIGUOUS_DATES = make_table("01/02/2024", "03/02/2024")
DAY_FIRST_DATES = make_table("01/01/2024", "13/01/2024")


@pytest.mark.parametrize(
    ("text", "message"),
    [(AMBIGUOUS_DATES, "line 2.*day-first or month-first"), (make_table("24/01/15"), "year-first")],
)
def test_ambiguous_date_order_is_rejected(text, message):
    assert re.search(message, read_error(text))


def test_inferred_date_order_applies_to_later_files():
    times = read_times(AMBIGUOUS_DATES, after=read_content(DAY_FIRST_DATES))
    assert times == [make_timestamp(2024, 2, 1), make_timestamp(2024, 2, 3)]


def test_date_that_contradicts_stored_order_is_rejected():
    message = read_error(make_table("02/13/2024"), after=read_content(DAY_FIRST_DATES))
    assert "when read as day-first" in message


def test_symmetric_date_stores_no_order():
    assert read_content(make_table("01/01/2024")).resolved_options.time_format is None


def test_spreadsheet_day_number_needs_time_format():
    assert "--time-format workbook" in read_error(make_table("45351.5"))


def test_spreadsheet_day_number_is_converted():
    times = read_times(make_table("45351.5"), time_format="workbook")
    assert times == [make_timestamp(2024, 2, 29, 12)]


INVALID_TIMES = [
    "2023-02-29",
    "2024-13-01",
    "0000-00-00",
    "3000-01-01",
    "2024-01-01 25:00",
    "2024-01-01 10:00 CET",
    "soon",
    "",
    "13/13/2024",
]


@pytest.mark.parametrize("cell", INVALID_TIMES)
def test_invalid_time_is_rejected(cell):
    assert re.search("line 3.*--no-time", read_error(make_table("2024-01-01", cell)))


@pytest.mark.parametrize("arguments", [{"time_col": ""}, {"times": False}])
def test_ignored_time_column_is_not_parsed(arguments):
    assert read_content(make_table(*INVALID_TIMES), **arguments).times is None


def test_missing_time_is_rejected_if_basket_has_several():
    assert "line 4" in read_error("basket,item,time\n1,a,2024-01-01\n1,b,2024-02-01\n1,c,\n")


def test_required_time_column_must_exist():
    assert "--time-col" in read_error("basket,item\n1,a\n", times=True)


def test_required_time_column_may_have_no_rows():
    assert read_times("basket,item,time\n", times=True) == []


@pytest.mark.parametrize("cell", ["2972-03-01", "30000000000"])
def test_future_time_is_rejected(cell):
    assert re.search("line 2.*in the future", read_error(make_table(cell)))


def test_tomorrow_is_accepted():
    tomorrow = int(time.time()) + 86_400
    assert read_times(make_table(tomorrow)) == [tomorrow]


SPLIT_TIMES = (
    "Date,Time,basket,item\n2025-03-14,09:30:05,1,a\n2025-03-15,2:10 PM,2,b\n2025-03-16,,3,c\n"
)
COMBINED_TIMES = [
    make_timestamp(2025, 3, 14, 9, 30, 5),
    make_timestamp(2025, 3, 15, 14, 10),
    make_timestamp(2025, 3, 16),
]


def test_date_and_time_columns_are_combined():
    assert read_times(SPLIT_TIMES) == COMBINED_TIMES


def test_date_and_time_columns_are_combined_in_later_files():
    assert read_times(SPLIT_TIMES, after=read_content(SPLIT_TIMES), times=True) == COMBINED_TIMES


def test_named_date_column_is_read_alone():
    assert read_times(SPLIT_TIMES, time_col="Date")[0] == make_timestamp(2025, 3, 14)


def test_invalid_time_of_day_is_rejected():
    assert "line 3: '25:10' is not" in read_error(SPLIT_TIMES.replace("2:10 PM", "25:10"))
