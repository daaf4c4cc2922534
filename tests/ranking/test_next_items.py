"""What comes next, and the order statistics through every kind of update."""

import random
from datetime import date, timedelta
from unittest.mock import patch

import pytest
from helpers import run_cli, verify_in_process, write_lines
from history_model import compute_next_scores, generate_log, read_scores, write_log

from rrw_cli.errors import DamageError
from rrw_cli.jit.policy import force_mode

LOG = generate_log(1)
HISTORY = ["i7", "i2", "i11"]


@pytest.fixture
def database():
    run_cli("build-graph", write_log("log.csv", LOG), "--ordered")


def read_next_lists(db="rrw.db"):
    path = write_lines("queries.csv", "basket,item", *[(index, f"i{index}") for index in range(30)])
    return run_cli("recommend", "--baskets", path, "--next", "-n", 50, "--db", db).stdout


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_scores_match_reference_with_equal_times(database, mode):
    with force_mode(mode):
        scores = read_scores(*HISTORY, "--next", "-n", 100)
    assert scores == pytest.approx(compute_next_scores(LOG, HISTORY), rel=2e-3)


def test_transitions_end_at_maximum_distance():
    rows = [("p", f"i{index}", date(2026, 1, 1) + timedelta(index)) for index in range(120)]
    run_cli("build-graph", write_log("log.csv", rows), "--ordered")
    scores = read_scores("i60", "--next", "-n", 100)
    assert scores == pytest.approx(compute_next_scores(rows, ["i60"]), rel=2e-3)


def test_successor_ranks_above_predecessor():
    rows = [(0, item, f"2026-01-0{day}") for day, item in enumerate("abc", 1)]
    run_cli("build-graph", write_log("log.csv", rows), "--ordered")
    assert list(read_scores("b", "--next")) == ["c", "a"]


def test_history_in_file_is_ordered_by_time_or_else_by_row(database):
    expected = read_scores(*HISTORY, "--next")
    rows = [("p", item, f"2026-02-0{day}") for day, item in enumerate(HISTORY, 1)]
    assert read_scores("--baskets", write_log("h.csv", rows[::-1]), "--next") == expected
    path = write_lines("h.csv", "basket,item", *[row[:2] for row in rows])
    assert read_scores("--baskets", path, "--next") == expected


def test_next_without_statistics_names_command_that_adds_them(database):
    expected = read_next_lists()
    run_cli("rebuild", "--no-ordered")
    assert "rrw rebuild --ordered" in run_cli("recommend", "i1", "--next", exit_code=3).stderr
    run_cli("rebuild", "--ordered")
    assert read_next_lists() == expected


def test_ordered_build_needs_times():
    path = write_lines("log.csv", "basket,item", "p,a", "p,b")
    assert "needs times" in run_cli("build-graph", path, "--ordered", exit_code=2).stderr


def test_row_order_does_not_affect_lists(database):
    run_cli("build-graph", write_log("log.csv", LOG[::-1]), "--ordered", "--db", "reversed.db")
    assert read_next_lists("reversed.db") == read_next_lists()


def test_update_of_only_a_time_equals_build(database):
    before = read_next_lists()
    row = (*LOG[0][:2], date(2026, 2, 1))
    run_cli("update", write_log("late.csv", [row]), "--strategy", "incremental")
    run_cli("build-graph", write_log("all.csv", [*LOG, row]), "--ordered", "--db", "fresh.db")
    assert read_next_lists() == read_next_lists("fresh.db") != before


@pytest.mark.parametrize("options", [["--max-basket", 9], ["--per", "week"]], ids=str)
def test_random_updates_of_every_kind_equal_rebuild(options):
    run_cli("build-graph", write_log("log.csv", LOG), "--ordered", *options)
    generator = random.Random(1)
    retracted_rows = generator.sample(LOG, 15)
    updates = [
        [write_log("late.csv", generate_log(2, item_count=35, row_count=30))],
        [write_log("later.csv", generate_log(3, basket_count=50, row_count=30, day_count=20))],
        ["--retract", write_log("retracted.csv", retracted_rows)],
        ["--replace-baskets", write_log("replaced.csv", generate_log(4, row_count=8))],
        ["--merge-items", write_lines("merges.csv", "i1,i2", "i3,fresh")],
        ["--remove-items", write_lines("removed.txt", "i4")],
        ["--forget-baskets", write_lines("forgotten.txt", "p3")],
        ["--expire-before", "2026-01-03"],
    ]
    generator.shuffle(updates)
    with patch("rrw_cli.building.compaction.MAX_SPACE_AMPLIFICATION", 1e9):
        for arguments in updates:
            run_cli("update", *arguments, "--strategy", "full")
            verify_in_process()
            run_cli("undo")
            verify_in_process()
            run_cli("update", *arguments, "--strategy", "incremental")
            verify_in_process()
    expected = read_next_lists()
    run_cli("rebuild")
    assert read_next_lists() == expected


def test_verify_detects_outdated_statistics(database):
    with patch("rrw_cli.updates.incremental.compute_order_patches", return_value=[]):
        run_cli("update", write_log("late.csv", generate_log(2)[:3]), "--strategy", "incremental")
    with pytest.raises(DamageError, match="order statistics"):
        verify_in_process()
