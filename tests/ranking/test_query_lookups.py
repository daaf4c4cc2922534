"""Queries with merged ids, and queries on a database without walks."""

import pytest
from helpers import SAMPLE_DIRECTORY, WEEK_PATHS, run_cli, write_lines


@pytest.fixture
def merged_database(library_database):
    run_cli("update", "--merge-items", write_lines("merges.csv", "b086,b088"))


@pytest.mark.parametrize("repeat_count", [1, 101], ids=["neighbourhood", "all items"])
@pytest.mark.parametrize(
    "command", [["recommend"], ["keywords"], ["cluster"], ["cluster", "--method", "context"]]
)
def test_merged_id_resolves_to_target(merged_database, command, repeat_count):
    expected = run_cli(*command, *["b088"] * repeat_count).rows
    assert expected
    assert run_cli(*command, *["b086"] * repeat_count).rows == expected


@pytest.mark.parametrize("flag", ["--exclude", "--only"])
def test_merged_id_in_filter_resolves_to_target(merged_database, flag):
    item = run_cli("recommend", "b088").rows[0][2]
    rows = run_cli("recommend", item, "-n", 100, flag, write_lines("ids.txt", "b086")).rows
    assert ("b088" in [row[2] for row in rows]) == (flag == "--only")


@pytest.mark.parametrize(
    "command",
    [
        ["recommend", "b001"],
        ["recommend", "--all"],
        ["recommend", "b001", "b002", "--together"],
        ["keywords", "b001"],
        ["keywords", "--all"],
    ],
    ids=str,
)
def test_query_that_uses_no_walks_needs_none(library_database, command):
    run_cli("build-graph", *WEEK_PATHS[:5], "--db", "plain.db")
    run_cli("annotate", SAMPLE_DIRECTORY / "library" / "catalogue.csv", "--db", "plain.db")
    assert run_cli(*command, "--db", "plain.db").stdout == run_cli(*command).stdout
