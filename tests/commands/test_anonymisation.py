"""`update --anonymise-before`: the rows leave the files, and the results stay."""

import random
import struct
from datetime import date, datetime, timedelta, timezone
from itertools import combinations

import pytest
from command_helpers import read_edges, read_status, run_update, write_timed_baskets
from erasure_helpers import compute_pseudonym, read_all_bytes
from helpers import read_exports, run_cli, verify_in_process, write_lines

from rrw_cli import Batch, Database
from rrw_cli.errors import DamageError
from rrw_cli.graph.persons import GROUP_COUNT
from rrw_cli.reporting.monthly_totals import count_rows_by_month
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import ADJACENCY, KEPT_EDGES
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.store.writer import open_writer
from rrw_cli.views import kept_source

JANUARY = "2026-01-10"
FEBRUARY = "2026-02-10"
MARCH = "2026-03-10"
QUERIES = (
    ("recommend", "--all", "--explain"),
    ("recommend", "--all", "--public", "--min-shared", 3),
    ("recommend", "--all", "--public", "--min-shared", 8),
    ("recommend", "--all", "--rank", "lift", "--min-shared", 1),
    ("recommend", "i1", "i2", "--next"),
    ("cluster",),
)


def build_database(*rows, options=()):
    run_cli("build-graph", write_timed_baskets("first.csv", *rows), *options)
    run_cli("walk")


def add_rows(*rows):
    return run_cli("update", write_timed_baskets("later.csv", *rows))


def anonymise(cutoff="2026-02-01", *arguments):
    return run_update("--anonymise-before", cutoff, *arguments)


def read_results():
    return read_exports() + [run_cli(*query).stdout for query in QUERIES]


def read_public_pairs(min_shared=3):
    rows = run_cli("recommend", "--all", "--public", "--min-shared", min_shared).rows
    return {row[0] + row[2] for row in rows}


def list_pair_rows(basket, date):
    return [(basket, "x", date), (basket, "y", date)]


@pytest.fixture
def anonymised_database():
    """Baskets `gone`, anonymised whole, and `split`, whose item z is still stored."""
    build_database(*list_pair_rows("gone", JANUARY), ("split", "x", JANUARY), ("split", "z", MARCH))
    anonymise()


@pytest.mark.parametrize(
    ("header", "options", "strategy"),
    [
        ("visit,item,time,note", ["--max-basket", 6], "incremental"),
        ("note,item,time,patron", ["--per", "month", "--max-basket", 8], "full"),
        ("note,item,time,patron", ["--per", "week"], "incremental"),
        ("visit,item,time,patron", ["--max-basket", 6], "full"),
    ],
)
def test_no_result_changes_at_anonymising(header, options, strategy, monkeypatch):
    monkeypatch.setattr(kept_source, "CHUNK_SIZE", 128)
    rng = random.Random(16)
    rows = [
        (visit, f"i{rng.randrange(14)}", 1_767_225_600 + rng.randrange(70 * 86400), visit % 30)
        for visit in rng.choices(range(120), k=700)
    ]
    run_cli("build-graph", write_lines("loans.csv", header, *rows), "--ordered", *options)
    run_cli("walk")
    run_cli("annotate", write_lines("hidden.csv", "item,hidden", "i3,yes", "i4,yes"))
    expected = read_results()
    assert expected[5].count("\n") > 20, "the public lists are too short to test anything"
    for cutoff in ("2026-01-21", "2026-01-23", "2026-02-12", "2026-04-01"):
        assert anonymise(cutoff, "--strategy", strategy)["pairs_anonymised"]
        assert read_results() == expected, cutoff
        verify_in_process()
    run_cli("rebuild")
    assert read_results() == expected


@pytest.mark.parametrize("strategy", ["incremental", "full"])
def test_no_file_holds_an_anonymised_basket_or_its_time(strategy):
    old_time = 1_767_312_345
    build_database(*list_pair_rows("gone", old_time), *list_pair_rows("other", 1_773_100_000))
    add_rows(("gone", "z", old_time))
    traces = (compute_pseudonym("gone"), struct.pack("<I", old_time))
    assert all(trace in read_all_bytes() for trace in traces)
    anonymise("2026-02-01", "--strategy", strategy)
    assert not any(trace in read_all_bytes() for trace in traces)


def test_rows_of_the_same_call_count_before_they_are_anonymised():
    build_database(*list_pair_rows("1", JANUARY))
    summary = anonymise("2026-02-01", write_timed_baskets("a.csv", ("1", "z", JANUARY)))
    assert (summary["pairs_added"], summary["pairs_anonymised"]) == (1, 3)
    assert read_edges() == {"xy": 1, "xz": 1, "yz": 1}


def test_overlapping_export_counts_nothing_twice(anonymised_database):
    assert "3 (older than the anonymisation date)" in run_cli("update", "first.csv").stderr
    assert read_edges() == {"xy": 1, "xz": 1}


def test_earlier_date_does_not_readmit_anonymised_rows(anonymised_database):
    anonymise("2025-01-01")
    run_cli("update", "first.csv")
    assert read_edges() == {"xy": 1, "xz": 1}


def test_later_rows_pair_only_with_stored_ones(anonymised_database):
    add_rows(("split", "w", MARCH))
    assert read_edges() == {"xy": 1, "xz": 1, "wz": 1}


def test_oversized_basket_stays_uncounted():
    robot = [("robot", item, JANUARY) for item in "abc"] + list_pair_rows("robot", MARCH)
    build_database(*robot, *list_pair_rows("1", JANUARY), options=["--max-basket", 4])
    anonymise()
    add_rows(("robot", "z", MARCH))
    assert read_edges() == {"xy": 1}
    run_update("--anonymous", "robot")
    assert read_edges() == {"xy": 1}


def test_inverse_sizes_without_a_weight_cannot_reorder_a_row():
    old_rows = [row for basket in range(8) for row in list_pair_rows(basket, JANUARY)]
    new_rows = [(basket, item, MARCH) for basket in range(8) for item in "xyabcd"]
    build_database(*old_rows, *new_rows, options=["--per", "month"])
    anonymise()
    retracted = write_lines("retract.csv", "basket,item", *((basket, "y") for basket in range(7)))
    run_update("--retract", retracted, "--strategy", "incremental")
    with open_snapshot("rrw.db") as snapshot:
        weights = snapshot.read_table(ADJACENCY)[1]["weight"]
    assert weights[-10:-5].tolist() == [8, 8, 8, 8, 1]
    verify_in_process()


def test_merge_and_its_undo_apply_to_the_kept_sums(anonymised_database):
    expected = read_exports()
    run_update("--merge-items", write_lines("merges.csv", "old,new", "y,z"))
    assert read_edges() == {"xz": 2}
    run_cli("undo")
    assert read_exports() == expected


def test_removal_applies_to_the_kept_sums(anonymised_database):
    run_update("--remove-items", write_lines("items.txt", "y"))
    run_cli("rebuild")
    assert read_edges() == {"xz": 1}


def test_forgetting_erases_an_item_that_only_kept_edges_would_name():
    build_database(*list_pair_rows("1", JANUARY), ("2", "x", JANUARY), ("2", "rare-title", MARCH))
    anonymise()
    run_update("--forget-baskets", write_lines("ids.txt", "2"), "--strategy", "incremental")
    assert read_edges() == {"xy": 1}
    assert b"rare-title" not in read_all_bytes()


def test_undo_stops_at_anonymising():
    build_database(*list_pair_rows("1", JANUARY))
    add_rows(*list_pair_rows("2", JANUARY))
    anonymise()
    add_rows(*list_pair_rows("3", MARCH))
    run_cli("undo")
    assert "Anonymising is final" in run_cli("undo", exit_code=1).stderr
    assert read_edges() == {"xy": 2}


def test_backup_carries_the_kept_sums(anonymised_database):
    run_cli("backup", "copy.db")
    run_cli("rebuild", "--db", "copy.db")
    assert read_exports("copy.db") == read_exports()


def test_new_build_refuses_to_drop_the_kept_sums(anonymised_database):
    result = run_cli("build-graph", "first.csv", "--force", exit_code=1)
    assert "3 anonymised pairs" in result.stderr


def test_verify_detects_a_one_sided_kept_edge(anonymised_database):
    with open_writer("rrw.db", "test") as writer, writer.open_snapshot() as snapshot:
        keys, rows = snapshot.read_table(KEPT_EDGES)
        rows["max_person_count"][0] += 1
        with writer.begin_transaction(snapshot, [Patch(KEPT_EDGES, keys, rows)]) as transaction:
            writer.commit(transaction, snapshot.metadata)
    with pytest.raises(DamageError, match="kept edge differs"):
        verify_in_process()


@pytest.mark.parametrize("field_name", ["expire_before", "anonymise_before"])
@pytest.mark.parametrize(
    "cutoff", [date(2026, 2, 1), datetime(2026, 2, 1, 2, tzinfo=timezone(timedelta(hours=2)))]
)
def test_cutoff_may_be_a_date_object(field_name, cutoff):
    build_database(*list_pair_rows("old", JANUARY), *list_pair_rows("new", MARCH))
    with Database("rrw.db") as database:
        database.update(Batch(**{field_name: cutoff}))
    assert read_status()[field_name] == "2026-02-01"


@pytest.mark.parametrize(("cutoff", "has_warning"), [("2026-01-01", False), ("2026-01-20", True)])
def test_expiry_warns_if_it_would_reach_anonymised_rows(anonymised_database, cutoff, has_warning):
    stderr = run_cli("update", "--expire-before", cutoff).stderr
    assert ("remain in the sums" in stderr) == has_warning


def test_monthly_totals_add_up_over_calls():
    build_database(("1", "x", "2026-01-02"), ("1", "y", "2026-01-20"), ("1", "z", FEBRUARY))
    anonymise("2026-01-15")
    anonymise("2026-02-15")
    add_rows(("1", "w", "2026-02-20"))
    with open_snapshot("rrw.db") as snapshot:
        assert count_rows_by_month(snapshot) == {"2026-01": 2, "2026-02": 2}


def borrow_pair_daily(patrons):
    """Let each of `patrons` borrow x and y on a day of their own, anonymising after each."""
    build_database(*list_pair_rows(patrons[0], "2026-01-01"))
    for day, patron in enumerate(patrons[1:], 2):
        anonymise(f"2026-01-{day:02}")
        add_rows(*list_pair_rows(patron, f"2026-01-{day:02}"))


def test_two_patrons_cannot_reach_the_threshold_by_borrowing_again():
    borrow_pair_daily(["a", "b"] * 3)
    assert read_edges() == {"xy": 6}
    assert read_public_pairs() == set()


def test_patrons_who_are_never_stored_together_reach_the_threshold():
    patrons = [f"patron {number}" for number in range(12)]
    borrow_pair_daily(patrons)
    groups = {struct.unpack("<q", compute_pseudonym(patron))[0] % GROUP_COUNT for patron in patrons}
    assert read_public_pairs(len(groups)) == {"xy", "yx"}
    assert read_public_pairs(len(groups) + 1) == set()


def test_dry_run_erases_nothing():
    build_database(*list_pair_rows("1", JANUARY))
    assert anonymise("2026-02-01", "--dry-run")["pairs_anonymised"] == 2
    assert read_status()["pairs"] == 2


def test_future_date_is_refused(anonymised_database):
    result = run_cli("update", "--anonymise-before", "2999-01-01", exit_code=2)
    assert "is in the future" in result.stderr


def test_database_without_times_is_refused():
    run_cli("build-graph", write_lines("a.csv", "basket,item", "1,x", "1,y"))
    assert "no times" in run_cli("update", "--anonymise-before", "4w", exit_code=1).stderr


@pytest.mark.parametrize("strategy", ["incremental", "full"])
def test_anonymising_follows_the_indices_of_new_items(strategy):
    build_database(*list_pair_rows("split", JANUARY), ("split", "z", MARCH))
    later = write_timed_baskets("later.csv", ("split", "a", MARCH), ("split", "b", MARCH))
    anonymise("2026-02-01", later, "--strategy", strategy)
    assert read_edges() == {"".join(pair): 1 for pair in combinations("abxyz", 2)}
    verify_in_process()
