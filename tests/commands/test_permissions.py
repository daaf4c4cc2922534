"""Databases of another user, and databases without write permission."""

import os
from pathlib import Path

import pytest
from helpers import WEEK_PATHS, read_exports, run_cli, verify_in_process
from process_helpers import IGNORE_FORK_WARNING, pause_in_transaction, run_forked

from rrw_cli.operations.export import export_walks
from rrw_cli.store import environment

pytestmark = [
    IGNORE_FORK_WARNING,
    pytest.mark.usefixtures("library_database"),
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user"),
]

OTHER_USER_ID = 65534


def list_database_paths():
    return [Path("rrw.db"), *Path("rrw.db").rglob("*")]


def switch_user():
    os.setgid(OTHER_USER_ID)
    os.setuid(OTHER_USER_ID)


@pytest.fixture
def read_only_database(library_database):
    """Let the other user read `rrw.db` but not write it. Root can still write it."""
    verify_in_process()  # The forked processes inherit the modules and kernels that this loads.
    run_cli("backup", "unused")
    os.chown(".", OTHER_USER_ID, OTHER_USER_ID)
    for path in list_database_paths():
        os.chown(path, OTHER_USER_ID, OTHER_USER_ID)
        path.chmod(0o500 if path.is_dir() else 0o400)


@pytest.mark.parametrize("strategy", ["incremental", "full"])
def test_update_by_root_keeps_the_owner_of_every_file(strategy):
    Path("rrw.db/lock").unlink()
    for path in list_database_paths():
        os.chown(path, OTHER_USER_ID, OTHER_USER_ID)
    run_cli("update", WEEK_PATHS[5], "--strategy", strategy)
    owners = {(path.stat().st_uid, path.stat().st_gid) for path in list_database_paths()}
    assert owners == {(OTHER_USER_ID, OTHER_USER_ID)}


def test_read_only_database_can_be_queried_verified_and_copied(read_only_database):
    expected = read_exports()

    def read_database():
        switch_user()
        assert read_exports() == expected
        verify_in_process()
        run_cli("backup", "copy")
        assert "Permission denied" in run_cli("walk", exit_code=3).stderr

    assert run_forked(read_database) == 0
    assert read_exports("copy") == expected


def test_read_only_reader_keeps_its_snapshot_during_writes(read_only_database):
    expected = list(export_walks("rrw.db"))

    def check_export():
        switch_user()
        assert list(export_walks("rrw.db")) == expected

    with pause_in_transaction(check_export, write=False):
        for seed in range(1, 6):
            run_cli("walk", "--seed", seed)
    verify_in_process()


def test_read_only_reader_reports_a_write_that_outlasts_its_timeout(read_only_database):
    def query_database():
        switch_user()
        environment._READ_LOCK_TIMEOUT_SECONDS = 0
        assert "being written" in run_cli("status", exit_code=75).stderr

    with pause_in_transaction(lambda: run_cli("walk", "--seed", 1), write=True):
        assert run_forked(query_database) == 0
