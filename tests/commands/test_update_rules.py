"""Removals, retractions, merges and erasure, and the pseudonyms that protect basket ids."""

from pathlib import Path

import pytest
from command_helpers import run_update, write_baskets
from helpers import WEEK_PATHS, read_exports, run_cli, write_lines
from storage_helpers import read_runs


@pytest.mark.parametrize(
    ("option", "lines", "expected_phrase"),
    [
        ("--remove-items", ["unknown-item"], "unknown-item"),
        ("--retract", ["basket,item", "unknown-basket,b001"], "unknown-basket, b001"),
        ("--forget-baskets", ["unknown-basket"], "unknown-basket"),
        ("--merge-items", ["old,new", "unknown-item,b001"], "unknown-item"),
    ],
)
def test_unknown_id_gives_a_warning_and_exit_code_0(
    library_database, option, lines, expected_phrase
):
    assert expected_phrase in run_cli("update", "-q", option, write_lines("ids.csv", *lines)).stderr


@pytest.fixture
def pseudonym():
    """The stored key of basket `patron-1`, which is in the build and in a patch of `rrw.db`."""
    run_cli("build-graph", write_baskets("log.csv", "patron-1,x", "patron-1,y", "patron-2,x"))
    run_cli("update", write_baskets("more.csv", "patron-1,z"), "--strategy", "incremental")
    _, patch = read_runs("baskets")
    return patch[0]


def forget_basket():
    run_cli("update", "--forget-baskets", write_lines("ids", "patron-1"))


def read_database_bytes():
    return b"".join(path.read_bytes() for path in Path("rrw.db").rglob("*") if path.is_file())


def test_no_file_contains_a_basket_id(pseudonym):
    assert b"patron" not in read_database_bytes()


def test_forgotten_pseudonym_remains_only_in_the_rules(pseudonym):
    column_encoding = pseudonym.to_bytes(8, "little", signed=True)
    msgpack_encoding = pseudonym.to_bytes(8, "big", signed=True)
    assert column_encoding in read_database_bytes()
    forget_basket()
    assert column_encoding not in read_database_bytes()
    assert read_database_bytes().count(msgpack_encoding) == 1


def test_later_rows_of_a_forgotten_basket_are_skipped(pseudonym):
    forget_basket()
    assert run_update("log.csv")["rows_skipped"] == 2


def test_only_the_owner_can_access_the_database(pseudonym):
    forget_basket()
    for path in (Path("rrw.db"), *Path("rrw.db").rglob("*")):
        assert path.stat().st_mode & 0o077 == 0, path


def test_update_rejects_a_wrong_key(library_database):
    expected = read_exports()
    (library_database / "key").write_text("00" * 16)
    assert "another database" in run_cli("update", WEEK_PATHS[5], exit_code=3).stderr
    assert read_exports() == expected


def test_queries_need_no_key(library_database):
    expected = read_exports()
    (library_database / "key").unlink()
    assert read_exports() == expected
    assert run_cli("recommend", "b001").rows
