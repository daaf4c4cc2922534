"""Updates and builds that are probably mistakes are refused, and re-sorted files count once."""

from datetime import UTC, datetime

import pytest
from command_helpers import (
    read_edges,
    read_status,
    run_update,
    write_baskets,
    write_edges,
    write_timed_baskets,
)
from helpers import run_cli, write_lines

ITEM_COUNT = 2400


class TestLargeRemoval:
    @pytest.fixture(autouse=True)
    def build_database(self):
        """Each item has one row, and three quarters of the rows are old."""
        today = datetime.now(UTC).date()
        rows = [
            (item // 2, f"i{item}", "2000-01-01" if item < 1800 else today)
            for item in range(ITEM_COUNT)
        ]
        run_cli("build-graph", write_timed_baskets("a.csv", *rows))

    def test_expiry_by_date_is_refused_with_the_figures(self):
        stderr = run_cli("update", "--expire-before", "2001-01-01", exit_code=1).stderr
        assert "1,800 of the 2,400 pairs (75%)" in stderr
        assert read_status()["pairs"] == ITEM_COUNT

    def test_force_allows_it(self):
        assert run_update("--expire-before", "2001-01-01", "--force")["pairs_removed"] == 1800

    def test_dry_run_shows_the_summary_and_warns(self):
        assert "--force" in run_cli("update", "--expire-before", "2001-01-01", "--dry-run").stderr

    def test_expiry_by_age_is_exempt(self):
        assert run_update("--expire-before", "24m")["pairs_removed"] == 1800

    def test_age_does_not_exempt_other_removals(self):
        path = write_lines("r.txt", *(f"i{item}" for item in range(1300)))
        run_cli("update", "--remove-items", path, "--expire-before", "90y", exit_code=1)

    def test_merge_chains_are_refused(self):
        path = write_lines(
            "m.csv", *((f"i{item}", f"i{item // 3}") for item in range(1, ITEM_COUNT))
        )
        stderr = run_cli("update", "--merge-items", path, exit_code=1).stderr
        assert "2,399 of the 2,400 items" in stderr

    def test_renaming_every_item_is_no_removal(self):
        path = write_lines("m.csv", *((f"i{item}", f"j{item}") for item in range(ITEM_COUNT)))
        assert run_update("--merge-items", path)["items_added"] == ITEM_COUNT

    def test_removing_exactly_half_is_accepted(self):
        path = write_lines("r.txt", *(f"i{item}" for item in range(ITEM_COUNT // 2)))
        assert run_update("--remove-items", path)["items_removed"] == ITEM_COUNT // 2


def test_retracting_most_edges_is_refused():
    run_cli("build-graph", write_edges("a.csv", *(("hub", f"i{item}", 1) for item in range(1000))))
    assert "1,000 of the 1,000 edges" in run_cli("update", "--retract", "a.csv", exit_code=1).stderr


def test_build_without_any_pair_is_refused():
    result = run_cli("build-graph", write_baskets("a.csv", "1,x", "2,y", "2,y"), exit_code=1)
    assert "no basket has two items" in result.stderr


@pytest.mark.parametrize(
    ("stored_rows", "new_rows"),
    [
        (["a,17", "a,18"], ["b,17.0", "b,18.0"]),
        (["a,17.0", "a,18.0"], ["b,17", "b,18"]),
        (["a,0017", "a,0018", "a,1234"], ["b,17", "b,18", "b,1234", "b,x"]),
        (["a,17", "a,18"], ["b,017", "b,018"]),
        (["007,x", "007,y"], ["7,x", "7,z"]),
    ],
)
class TestRespelledIds:
    @pytest.fixture(autouse=True)
    def write_inputs(self, stored_rows, new_rows):
        run_cli("build-graph", write_baskets("a.csv", *stored_rows))
        write_baskets("b.csv", *new_rows)

    def test_they_are_refused(self):
        assert "looks like the stored" in run_cli("update", "b.csv", exit_code=1).stderr

    def test_literal_ids_accepts_them(self):
        run_update("b.csv", "--literal-ids")
        assert read_status()["baskets"] == 2


def test_respelled_minority_is_accepted():
    run_cli("build-graph", write_baskets("a.csv", "a,17", "a,18"))
    assert run_update(write_baskets("b.csv", "b,017", "b,19", "b,20"))["items_added"] == 3


def test_merge_may_respell_ids():
    run_cli("build-graph", write_baskets("a.csv", "a,17.0", "a,18.0"))
    run_update("--merge-items", write_lines("m.csv", "17.0,17", "18.0,18"))
    assert read_edges() == {"1718": 1}


@pytest.mark.parametrize(
    ("options", "lines", "resorted_lines", "different_lines"),
    [
        (["--from", "lines"], ["x y", "y z"], ["z y", "y x"], ["x y y z"]),
        (["--from", "edges"], ["x,y,1", "y,z,2"], ["z,y,2", "x,y,1"], ["x,y,2", "y,z,1"]),
        (
            ["--basket-scope", "file"],
            ["basket,item", "1,x", "1,y", "2,z"],
            ["basket,item", "1,y", "2,z", "1,x"],
            ["basket,item", "1,x", "1,z", "2,y"],
        ),
    ],
    ids=["lines", "edges", "file scope"],
)
class TestFingerprint:
    def test_resorted_rows_are_skipped(self, options, lines, resorted_lines, different_lines):
        run_cli("build-graph", write_lines("a.txt", *lines), *options)
        assert run_update(write_lines("b.txt", *resorted_lines))["rows"] == 0

    def test_regrouped_values_count(self, options, lines, resorted_lines, different_lines):
        run_cli("build-graph", write_lines("a.txt", *lines), *options)
        assert run_update(write_lines("b.txt", *different_lines))["edges_changed"] > 0
