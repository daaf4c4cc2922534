"""What `build-graph` accepts, rejects and reports."""

import gzip
from pathlib import Path

import pytest
from command_helpers import read_status, write_baskets
from helpers import WEEK_PATHS, read_exports, run_cli, write_lines


def test_gzip_and_stdin_give_the_same_graph():
    Path("week.csv.gz").write_bytes(gzip.compress(WEEK_PATHS[0].read_bytes()))
    run_cli("build-graph", "week.csv.gz")
    run_cli("build-graph", "-", "--db", "piped", stdin=WEEK_PATHS[0].read_text())
    assert run_cli("export", "edges").stdout == run_cli("export", "edges", "--db", "piped").stdout


@pytest.mark.parametrize("command", [["walk"], ["update", WEEK_PATHS[0]]])
def test_write_without_a_database_suggests_build_graph(command):
    assert "rrw build-graph" in run_cli(*command, exit_code=3).stderr
    assert not Path("rrw.db").exists()


@pytest.mark.parametrize("command", [["cluster"], ["evaluate"], ["export", "walks"]])
def test_query_without_walks_suggests_walk(command):
    run_cli("build-graph", WEEK_PATHS[0])
    assert "rrw walk" in run_cli(*command, exit_code=3).stderr


def test_failed_first_build_leaves_no_directory():
    run_cli("build-graph", write_baskets("bad.csv", "1,a", "2,b,c"), exit_code=1)
    assert not Path("rrw.db").exists()


def test_directory_with_unrelated_files_is_rejected_unchanged():
    write_lines("notes.txt", "unrelated")
    assert "empty" in run_cli("build-graph", WEEK_PATHS[0], "--db", ".", exit_code=1).stderr
    assert [path.name for path in Path().iterdir()] == ["notes.txt"]


def test_replacing_a_database_requires_force(library_database):
    assert "--force" in run_cli("build-graph", WEEK_PATHS[0], exit_code=1).stderr


def test_force_keeps_the_key(library_database):
    expected = (library_database / "key").read_bytes()
    assert "key" in run_cli("build-graph", WEEK_PATHS[0], "--force").stderr
    assert (library_database / "key").read_bytes() == expected


def test_force_keeps_annotations_walk_settings_and_rules(library_database):
    run_cli("walk", "--walks", 4, "--seed", 9)
    run_cli("update", "--remove-items", write_lines("removed", "b001"))
    run_cli("update", "--merge-items", write_lines("merged", "b002,b003"))
    run_cli("update", "--expire-before", "2026-01-12")
    expected = read_exports()
    run_cli("build-graph", *WEEK_PATHS[:5], "--force")
    assert read_exports() == expected


def test_force_starts_a_new_ledger(library_database):
    run_cli("build-graph", *WEEK_PATHS[:2], "--force")
    assert read_status()["files"] == 2


def test_force_with_an_empty_file_changes_nothing(library_database):
    expected = read_exports()
    run_cli("build-graph", write_baskets("empty.csv"), "--force", exit_code=1)
    assert read_exports() == expected


@pytest.fixture
def robot_log():
    """A file with one basket of 60 items, and 100 baskets of two."""
    robot_rows = [("robot", item) for item in range(60)]
    other_rows = [(index // 2, index % 7) for index in range(200)]
    return write_baskets("log.csv", *robot_rows, *other_rows)


def test_outlier_basket_is_named_in_a_warning(robot_log):
    warning = run_cli("build-graph", robot_log, "-q").stderr
    assert "robot" in warning
    assert "60 of the 260" in warning


def test_oversized_basket_is_stored_but_adds_no_edges(robot_log):
    run_cli("build-graph", robot_log, "--max-basket", 50)
    status = read_status()
    assert status["oversized_baskets"] == 1
    assert status["items"] == 60
    assert status["edges"] == 7
