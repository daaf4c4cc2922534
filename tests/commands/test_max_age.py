"""Monitoring with `status --max-age`."""

from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from command_helpers import write_baskets
from helpers import run_cli, write_lines


@pytest.fixture(autouse=True)
def build_old_database(isolate_working_directory):
    """Build `rrw.db` with a ledger entry that is nine days old."""
    with patch("rrw_cli.ingestion.ledger.datetime") as clock:
        clock.now.return_value = datetime.now(UTC) - timedelta(days=9)
        run_cli("build-graph", write_baskets("log.csv", "1,x", "1,y", "2,x"))


@pytest.mark.parametrize(("age", "exit_code"), [("8d", 1), ("10d", 0), ("215h", 1), ("2w", 0)])
def test_exit_code_follows_the_age(age, exit_code):
    run_cli("status", "--max-age", age, exit_code=exit_code)


def test_new_row_resets_the_age_until_it_is_undone():
    run_cli("update", write_baskets("new.csv", "2,y"))
    run_cli("status", "--max-age", "1h")
    run_cli("undo")
    assert "last added on" in run_cli("status", "--max-age", "8d", exit_code=1).stderr


@pytest.mark.parametrize("rows", [[], ["1,x", "1,y"]], ids=["no rows", "known rows"])
def test_update_that_adds_nothing_does_not_reset_the_age(rows):
    run_cli("update", write_baskets("stale.csv", *rows), "--allow-empty")
    run_cli("status", "--max-age", "8d", exit_code=1)


def test_annotation_does_not_reset_the_age():
    run_cli("annotate", write_lines("titles.csv", "item,title", "x,Ex"))
    run_cli("status", "--max-age", "8d", exit_code=1)


def test_age_without_a_unit_is_a_usage_error():
    assert "8d" in run_cli("status", "--max-age", "8", exit_code=2).stderr
