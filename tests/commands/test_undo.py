"""`rrw undo` restores the state before an update or annotation, except for erased rows."""

import pytest
from command_helpers import read_edges, read_status, run_update, write_baskets, write_edges
from helpers import WEEK_PATHS, read_exports, run_cli, write_lines

from rrw_cli import Database

VOLATILE_STATUS = {"bytes"}


def read_state():
    status = {name: value for name, value in read_status().items() if name not in VOLATILE_STATUS}
    return read_exports(), status, run_cli("status", "--ledger").stdout


CHANGES = {
    "add": lambda: ["update", WEEK_PATHS[5]],
    "full pass": lambda: ["update", WEEK_PATHS[5], "--strategy", "full"],
    "retract": lambda: ["update", "--retract", WEEK_PATHS[4]],
    "replace": lambda: ["update", "--replace-baskets", WEEK_PATHS[5]],
    "merge": lambda: ["update", "--merge-items", write_lines("m.csv", "b086,b088", "b004,new")],
    "remove": lambda: ["update", "--remove-items", write_lines("r.txt", "b001")],
    "anonymous": lambda: ["update", "--anonymous", "p049"],
    "annotate": lambda: [
        "annotate",
        write_lines("a.csv", "item,title,hidden", "b001,,yes", "z,Z,"),
    ],
}


@pytest.mark.parametrize("change", CHANGES)
def test_undo_restores_exports_status_and_ledger(library_database, change):
    expected = read_state()
    run_cli(*CHANGES[change]())
    assert read_state() != expected
    run_cli("undo")
    assert read_state() == expected


def test_undo_repeats_across_rebuilds(library_database):
    states = []
    for make_arguments in CHANGES.values():
        states.append(read_state())
        run_cli(*make_arguments())
        run_cli("rebuild")
    for expected in reversed(states):
        run_cli("undo")
        assert read_state() == expected


def test_undo_lifts_merge_and_removal_for_later_files():
    run_cli("build-graph", write_baskets("a.csv", "1,x", "1,y", "1,z"))
    run_update(
        "--merge-items", write_lines("m.csv", "x,y"), "--remove-items", write_lines("r", "z")
    )
    run_cli("undo")
    run_update(write_baskets("b.csv", "2,x", "2,z"))
    assert read_edges() == {"xy": 1, "xz": 2, "yz": 1}


def test_undone_file_of_edges_can_be_applied_again():
    run_cli("build-graph", write_edges("a.csv", "x,y,1"))
    run_update(write_edges("b.csv", "x,y,2"))
    run_cli("undo")
    run_update("b.csv")
    assert read_edges() == {"xy": 3}


def test_dry_run_reports_the_changes_and_makes_none(library_database):
    added_count = run_update(WEEK_PATHS[5])["pairs_added"]
    expected = read_state()
    [summary] = run_cli("undo", "--dry-run", "--to", "jsonl").records
    assert summary["pairs_removed"] == added_count
    assert read_state() == expected


def test_undo_names_the_file_that_it_takes_back(library_database):
    run_update(WEEK_PATHS[5])
    assert "week-6.csv" in run_cli("undo").stderr


def test_only_the_last_ten_steps_can_be_undone():
    with Database("rrw.db") as database:
        database.build_graph([["x", "y"]])
        for _ in range(12):
            database.update([["x", "y"]])
        assert [database.undo().remaining_count for _ in range(10)] == list(range(9, -1, -1))
    assert "nothing to undo" in run_cli("undo", exit_code=1).stderr
    assert read_edges() == {"xy": 3}


@pytest.mark.parametrize(
    "make_erasure",
    [
        lambda: ["--forget-baskets", write_lines("f.txt", "p049")],
        lambda: ["--expire-before", "2026-01-12"],
    ],
    ids=["forget", "expire"],
)
class TestErasedRows:
    def test_they_stay_erased_while_the_rest_of_the_update_is_undone(
        self, library_database, make_erasure
    ):
        run_cli("backup", "expected.db")
        run_update(*make_erasure(), "--db", "expected.db")
        run_update(WEEK_PATHS[5], *make_erasure())
        run_cli("undo")
        assert read_exports() == read_exports("expected.db")

    def test_undoing_an_earlier_removal_does_not_revive_them(self, library_database, make_erasure):
        run_cli("backup", "expected.db")
        run_update(*make_erasure(), "--db", "expected.db")
        run_update("--retract", WEEK_PATHS[0])
        run_update(*make_erasure())
        run_cli("undo")
        run_cli("undo")
        assert read_exports() == read_exports("expected.db")

    def test_undo_warns_that_they_do_not_come_back(self, library_database, make_erasure):
        run_update(*make_erasure())
        assert "do not come back" in run_cli("undo", "-q").stderr


def test_undoing_a_readmission_forgets_the_basket_again():
    run_cli("build-graph", write_baskets("a.csv", "1,x", "1,y", "2,x", "2,y"))
    run_update("--forget-baskets", write_lines("f.txt", "2"))
    run_update("--forget-baskets", "f.txt", "--readmit")
    run_cli("undo")
    run_update("a.csv")
    assert read_edges() == {"xy": 1}
