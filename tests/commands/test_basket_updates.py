"""Adding baskets with `update`. `core/test_histories.py` checks arbitrary histories."""

import pytest
from command_helpers import read_edges, read_status, run_update, write_timed_baskets
from helpers import WEEK_PATHS, read_exports, run_cli, write_lines


@pytest.mark.parametrize("strategy", ["auto", "incremental", "full"])
def test_weekly_updates_equal_a_single_build(strategy):
    run_cli("build-graph", WEEK_PATHS[0])
    run_cli("walk", "--seed", 3)
    for week_path in WEEK_PATHS[1:]:
        run_cli("update", week_path, "--strategy", strategy)
    run_cli("build-graph", *reversed(WEEK_PATHS), "--db", "rebuilt")
    run_cli("walk", "--seed", 3, "--db", "rebuilt", "--threads", 1)
    assert read_exports() == read_exports("rebuilt")


def test_small_batch_is_applied_incrementally(library_database):
    batch = write_timed_baskets("one.csv", "new,b001,2026-03-01")
    assert run_update(batch)["strategy"] == "incremental"


def test_large_batch_is_applied_by_a_full_pass(library_database):
    assert run_update(WEEK_PATHS[5])["strategy"] == "full"


def read_content():
    """Return the exports and the number of stored pairs."""
    return read_exports(), read_status()["pairs"]


def test_repeated_file_changes_nothing(library_database):
    expected = read_content()
    assert run_update(WEEK_PATHS[4])["pairs_added"] == 0
    assert read_content() == expected


def test_empty_file_changes_nothing(library_database):
    expected = read_content()
    assert run_update(write_timed_baskets("empty.csv"))["rows"] == 0
    assert read_content() == expected


def test_invalid_row_rejects_the_whole_file(library_database):
    expected = read_content()
    write_lines("bad.csv", WEEK_PATHS[5].read_text() + "yesterday,p1,b001")
    assert "bad.csv, line" in run_cli("update", "bad.csv", exit_code=1).stderr
    assert read_content() == expected


def test_dry_run_changes_nothing(library_database):
    expected = read_content()
    run_update(WEEK_PATHS[5], "--dry-run")
    assert read_content() == expected


def test_dry_run_predicts_the_summary(library_database):
    predicted = run_update(WEEK_PATHS[5], "--dry-run")
    assert run_update(WEEK_PATHS[5]) == predicted | {"dry_run": False}


@pytest.fixture
def monthly_database():
    """`rrw.db` with monthly periods, whose basket 1 holds x in January, read day first."""
    run_cli(
        "build-graph",
        "--allow-empty",
        write_timed_baskets("x.csv", "1,x,13/01/2026"),
        "--per",
        "month",
    )


def test_time_format_of_one_update_does_not_apply_to_the_next(monthly_database):
    write_timed_baskets("y.csv", "1,y,01/02/2026")
    write_timed_baskets("z.csv", "1,z,01/02/2026")
    run_cli("update", "y.csv", "--time-format", "month-first")
    run_cli("update", "z.csv")
    assert read_edges() == {"xy": 1}


def test_update_accepts_the_stored_pairing_period(monthly_database):
    run_cli("update", "x.csv", "--per", "month")


def test_update_rejects_another_pairing_period(monthly_database):
    run_cli("update", "x.csv", "--per", "day", exit_code=2)


def test_update_with_another_max_basket_suggests_rebuild(monthly_database):
    assert "rrw rebuild" in run_cli("update", "x.csv", "--max-basket", 5, exit_code=2).stderr
