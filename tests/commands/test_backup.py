"""Backing up and restoring a database."""

from pathlib import Path

import pytest
from helpers import (
    SAMPLE_DIRECTORY,
    WEEK_PATHS,
    read_exports,
    run_cli,
    verify_in_process,
    write_lines,
)
from storage_helpers import get_data_path

pytestmark = pytest.mark.usefixtures("library_database")

RESTORE_COMMAND = ["backup", "rrw.db", "--db", "copy"]


def test_restore_reverts_a_later_update():
    expected = read_exports()
    run_cli("backup", "copy")
    run_cli("update", WEEK_PATHS[5])
    run_cli(*RESTORE_COMMAND, "--force")
    assert read_exports() == expected


def test_backup_includes_the_key_that_updates_need():
    run_cli("backup", "copy")
    run_cli("update", WEEK_PATHS[5])
    expected = read_exports()
    run_cli(*RESTORE_COMMAND, "--force")
    run_cli("update", WEEK_PATHS[5])
    assert read_exports() == expected


def test_replacing_a_database_requires_force():
    run_cli("backup", "copy")
    run_cli(*RESTORE_COMMAND, exit_code=1)


def test_force_does_not_replace_an_unrelated_database():
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv", "--db", "other")
    expected = run_cli("export", "edges", "--db", "other").stdout
    assert "copy" in run_cli("backup", "other", "--force", exit_code=1).stderr
    assert run_cli("export", "edges", "--db", "other").stdout == expected


def read_tree(directory):
    """Return the content of each file in `directory`, except for LMDB's table of readers."""
    paths = Path(directory).rglob("*")
    return {
        path: path.is_file() and path.name != "lock.mdb" and path.read_bytes() for path in paths
    }


@pytest.mark.parametrize("missing_names", [["key"], ["key", "CURRENT", "lock"]], ids=str)
def test_force_does_not_replace_an_unrelated_database_without_a_key(missing_names):
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv", "--db", "other")
    for name in missing_names:
        Path("other", name).unlink()
    expected = read_tree("other")
    assert "no copy" in run_cli("backup", "other", "--force", exit_code=1).stderr
    assert read_tree("other") == expected


@pytest.mark.parametrize(
    "name",
    ["generation-2024/notes.txt", "generation-1/data.mdb", "key", "key.new", "lock", "CURRENT"],
)
def test_force_does_not_touch_a_file_of_the_user(name):
    path = Path("documents", name)
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    expected = read_tree("documents")
    run_cli("backup", "documents", "--force", exit_code=1)
    assert read_tree("documents") == expected


DAMAGE = {
    "no key": lambda: Path("rrw.db/key").unlink(),
    "no manifest": lambda: Path("rrw.db/CURRENT").unlink(),
    "bad manifest": lambda: Path("rrw.db/CURRENT").write_text("garbage"),
    "no data": lambda: get_data_path().unlink(),
    "truncated data": lambda: get_data_path().write_bytes(get_data_path().read_bytes()[:8192]),
    "zeroed data": lambda: get_data_path().write_bytes(bytes(get_data_path().stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_restore_replaces_a_damaged_database(damage):
    expected = read_exports()
    run_cli("backup", "copy")
    DAMAGE[damage]()
    run_cli(*RESTORE_COMMAND, "--force")
    assert read_exports() == expected
    assert len(list(Path("rrw.db").glob("generation-*"))) == 1


def forget_patron(db, *options):
    run_cli("update", "--forget-baskets", write_lines("patrons", "p049"), *options, "--db", db)


def accepts_patron(db):
    """Return whether an update of `db` stores a new loan of the patron p049."""
    loan = write_lines("loan.csv", "time,basket,item", "2026-02-09 09:00,p049,new")
    run_cli("update", loan, "--db", db)
    return "new" in [item_row[0] for item_row in run_cli("export", "items", "--db", db).rows]


@pytest.mark.parametrize(("source", "target"), [("rrw.db", "copy"), ("copy", "rrw.db")])
@pytest.mark.parametrize("forgetting_db", ["rrw.db", "copy"])
def test_patron_forgotten_in_either_copy_stays_forgotten(source, target, forgetting_db):
    run_cli("backup", "copy")
    original = read_exports()
    forget_patron(forgetting_db)
    expected = read_exports(forgetting_db)
    run_cli("backup", target, "--db", source, "--force")
    assert read_exports(target) == expected != original
    verify_in_process(target)
    assert not accepts_patron(target)


@pytest.mark.parametrize("readmitting_db", ["rrw.db", "copy"])
def test_later_readmission_in_either_copy_holds(readmitting_db):
    forget_patron("rrw.db")
    run_cli("backup", "copy")
    forget_patron(readmitting_db, "--readmit")
    run_cli(*RESTORE_COMMAND, "--force")
    assert accepts_patron("rrw.db")


@pytest.mark.parametrize("damage", ["no key", "no manifest", "bad manifest"])
def test_restore_over_a_damaged_database_keeps_its_erasures(damage):
    run_cli("backup", "copy")
    forget_patron("rrw.db")
    expected = read_exports()
    DAMAGE[damage]()
    run_cli(*RESTORE_COMMAND, "--force")
    assert read_exports() == expected
