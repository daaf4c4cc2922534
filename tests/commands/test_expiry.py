"""Expiring old pairs with `update --expire-before`."""

import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from command_helpers import read_status, run_update, write_timed_baskets
from helpers import SAMPLE_DIRECTORY, WEEK_PATHS, read_exports, run_cli

START_TIME = 1_700_000_000
SECONDS_PER_WEEK = 7 * 86400


def test_expiry_reports_its_date(library_database):
    assert "2026-01-19" in run_cli("update", "--expire-before", "2026-01-19").stderr


def test_later_rows_before_the_expiry_time_are_skipped(library_database):
    run_cli("update", "--expire-before", "2026-01-19")
    row_count = len(WEEK_PATHS[0].read_text().splitlines()) - 1
    assert run_update(WEEK_PATHS[0])["rows_skipped"] == row_count


def test_expiry_of_all_pairs_is_rejected(library_database):
    expected = read_exports()
    assert "2030-01-01" in run_cli("update", "--expire-before", "2030-01-01", exit_code=1).stderr
    assert read_exports() == expected


def test_invalid_expiry_time_is_a_usage_error(library_database):
    run_cli("update", "--expire-before", "soon", exit_code=2)


def test_expiry_requires_times():
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv")
    assert "no times" in run_cli("update", "--expire-before", "1y", exit_code=1).stderr


def freeze_clock(monkeypatch, frozen_time):
    """Make `datetime.now` return `frozen_time` in all imported modules of `rrw_cli`."""

    class FrozenDatetime(datetime):
        @classmethod
        def now(cls, tz=None):
            return frozen_time.astimezone(tz)

    for name, module in list(sys.modules.items()):
        if name.startswith("rrw_cli") and vars(module).get("datetime") is datetime:
            monkeypatch.setattr(module, "datetime", FrozenDatetime)


@pytest.mark.parametrize(
    ("age", "expected_date"),
    [("90d", "2024-01-01"), ("1m", "2024-02-29"), ("25m", "2022-02-28"), ("2y", "2022-03-31")],
)
def test_age_counts_back_by_the_calendar(library_database, monkeypatch, age, expected_date):
    run_cli("update", "--expire-before", "2020-01-01")  # Imports the modules to be patched.
    freeze_clock(monkeypatch, datetime(2024, 3, 31, 12, tzinfo=UTC))
    run_cli("update", "--expire-before", age)
    assert read_status()["expire_before"] == expected_date


def write_week(week_index):
    """Write 40 baskets of four random items, all at the start of week `week_index`."""
    items = np.random.default_rng(week_index).integers(1500, size=160)
    time = START_TIME + week_index * SECONDS_PER_WEEK
    rows = [(f"{week_index}-{index // 4}", item, time) for index, item in enumerate(items)]
    return write_timed_baskets(f"week-{week_index}.csv", *rows)


def test_sliding_window_keeps_the_file_size_bounded():
    run_cli("build-graph", *map(write_week, range(40)))
    run_cli("walk")
    file_sizes = []
    for week_index in range(40, 70):
        expiry_time = datetime.fromtimestamp(START_TIME + (week_index - 39) * SECONDS_PER_WEEK, UTC)
        options = ["--expire-before", expiry_time.isoformat(), "--strategy", "incremental"]
        run_cli("update", write_week(week_index), *options)
        file_sizes.append(read_status()["bytes"])
    run_cli("build-graph", *map(write_week, range(30, 70)), "--db", "rebuilt")
    run_cli("walk", "--db", "rebuilt")
    assert read_exports() == read_exports("rebuilt")
    assert max(file_sizes) <= 2.5 * read_status("rebuilt")["bytes"]
