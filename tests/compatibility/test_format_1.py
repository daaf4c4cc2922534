"""Databases written by release 0.1.0 open, answer and update as they did in that release."""

import errno
import json
import tarfile
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import run_cli, write_lines
from write_format_1 import ARCHIVE_DIRECTORY, QUERIES, UPDATE_ARGUMENTS

from rrw_cli.store.metadata import FORMAT_VERSION
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.store.transaction import WriteTransaction


@pytest.fixture(params=UPDATE_ARGUMENTS)
def archive_name(request):
    """Extract one archive into the working directory and return its name."""
    with tarfile.open(ARCHIVE_DIRECTORY / f"{request.param}.tar.xz") as archive:
        archive.extractall(filter="data")
    return request.param


def drop_lists_of_new_items(text):
    """Remove the lists of items that are only annotated, which the release did not list."""
    first_cells = {"item", *(row[0] for row in run_cli("export", "items").rows)}
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if line.split("\t")[0] in first_cells)


def assert_outputs_match(directory_name):
    for name, arguments in QUERIES.items():
        expected = Path(directory_name, f"{name}.tsv").read_text()
        actual = run_cli(*arguments).stdout
        if name == "recommendations":
            actual = drop_lists_of_new_items(actual)
        assert actual == expected, name


def test_archived_database_has_unmerged_patches(archive_name):
    with open_snapshot("rrw.db") as snapshot:
        assert any(run.is_patch for run in snapshot.runs["walks"])


def test_queries_match_release(archive_name):
    assert_outputs_match("before")


def test_status_matches_release(archive_name):
    expected = json.loads(Path("before", "status.jsonl").read_text())
    [actual] = run_cli("status", "--to", "jsonl").records
    assert {name: actual[name] for name in expected} == expected


def test_ledger_matches_release_but_for_names_of_erasure_lists(archive_name):
    expected = Path("before", "ledger.tsv").read_text().replace("forgotten.txt", "(name withheld)")
    assert run_cli("status", "--ledger").stdout == expected


def test_archived_database_passes_verification(archive_name):
    run_cli("verify")


@pytest.mark.parametrize("strategy", ["incremental", "full"])
def test_update_matches_release(archive_name, strategy):
    run_cli("update", *UPDATE_ARGUMENTS[archive_name], "--strategy", strategy)
    assert_outputs_match("after")
    run_cli("verify")


def test_rebuild_preserves_outputs(archive_name):
    run_cli("rebuild")
    assert_outputs_match("before")


@pytest.mark.parametrize("archive_name", ["counts"], indirect=True)
def test_ledger_digest_of_release_prevents_double_counting(archive_name):
    assert "is skipped" in run_cli("update", "patch.csv").stderr
    assert_outputs_match("before")


def test_queries_leave_the_format_unchanged(archive_name):
    assert_outputs_match("before")
    assert Path("rrw.db", "CURRENT").read_text().startswith("rrw 1 ")


def test_first_change_migrates_to_the_current_format(archive_name):
    run_cli("annotate", write_lines("titles.csv", "item,title", "unused,Unused"))
    assert run_cli("status", "--to", "jsonl").records[0]["format"] == FORMAT_VERSION


def test_first_update_can_be_undone(archive_name):
    run_cli("update", *UPDATE_ARGUMENTS[archive_name], "--strategy", "incremental")
    run_cli("undo")
    assert_outputs_match("before")


@pytest.mark.parametrize("archive_name", ["baskets"], indirect=True)
def test_migration_erases_the_names_of_erasure_lists(archive_name):
    run_cli("update", "update.csv", "--strategy", "incremental")
    [data_path] = Path("rrw.db").glob("*/data.mdb")
    assert b"forgotten.txt" not in data_path.read_bytes()


def test_failed_migration_leaves_the_old_database(archive_name, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(WriteTransaction, "commit", Mock(side_effect=OSError(errno.EIO, "failed")))
        run_cli("update", *UPDATE_ARGUMENTS[archive_name], exit_code=3)
    assert_outputs_match("before")
