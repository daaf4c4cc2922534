"""The stamp files, whose modification times tell Make what a command changed."""

import pytest
from command_helpers import write_timed_baskets
from helpers import WEEK_PATHS, run_cli, write_lines


@pytest.mark.parametrize(
    ("command", "expected_stamps"),
    [
        pytest.param(["update", WEEK_PATHS[4]], set(), id="repeated file"),
        pytest.param(["rebuild"], set(), id="rebuild"),
        pytest.param(["walk"], set(), id="same seed"),
        pytest.param(["rebuild", "--max-basket", 999], set(), id="limit above all baskets"),
        pytest.param(["annotate", "titles.csv"], set(), id="annotate"),
        pytest.param(["walk", "--seed", 1], {"walks"}, id="new seed"),
        pytest.param(["update", "singleton.csv"], {"graph"}, id="popularity only"),
        pytest.param(["update", WEEK_PATHS[5]], {"graph", "walks"}, id="new week"),
        pytest.param(["rebuild", "--max-basket", 3], {"graph", "walks"}, id="lower limit"),
    ],
)
def test_command_touches_only_the_stamps_of_what_changed(
    library_database, command, expected_stamps
):
    write_lines("titles.csv", "item,title", "b001,New")
    write_timed_baskets("singleton.csv", "singleton,b001,2026-03-01")
    old_times = {path: path.stat().st_mtime_ns for path in library_database.glob("*.stamp")}
    run_cli(*command)
    touched = {path.stem for path, time in old_times.items() if path.stat().st_mtime_ns != time}
    assert touched == expected_stamps
