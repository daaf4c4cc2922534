"""A writing command that is killed or runs out of disk space leaves a consistent database."""

import itertools
import resource
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import WEEK_PATHS, read_exports, run_cli, verify_in_process, write_lines
from process_helpers import IGNORE_FORK_WARNING, run_cli_until_killed, run_forked
from storage_helpers import read_named_record

from rrw_cli.store import generations, transaction

pytestmark = IGNORE_FORK_WARNING

UPDATE_COMMAND = ["update", WEEK_PATHS[5]]
WRITE_COMMANDS = {
    "force": ["build-graph", WEEK_PATHS[5], "--force"],
    "walk": ["walk", "--seed", 1, "--walks", 30],
    "incremental": [*UPDATE_COMMAND, "--strategy", "incremental", "--expire-before", "2026-01-12"],
    "full": [*UPDATE_COMMAND, "--strategy", "full"],
    "forget": ["update", "--forget-baskets", "patrons"],
    "rebuild": ["rebuild", "--max-basket", 4],
    "annotate": ["annotate", "titles.csv"],
}


class WriteCase(NamedTuple):
    """A writing command, and the exports before and after it."""

    command: list
    old_exports: list
    new_exports: list


@pytest.fixture(params=WRITE_COMMANDS)
def write_case(request, library_database):
    """Each of `WRITE_COMMANDS`, with `rrw.db` in its state before the command."""
    write_lines("patrons", *(f"p{index:03}" for index in range(50)))
    write_lines("titles.csv", "item,title", *((f"b{index:03}", "x" * 2000) for index in range(90)))
    shutil.copytree(library_database, "original")
    command = WRITE_COMMANDS[request.param]
    old_exports = read_exports()
    run_cli(*command)
    new_exports = read_exports()
    assert old_exports != new_exports
    restore_database()
    return WriteCase(command, old_exports, new_exports)


def restore_database():
    shutil.rmtree("rrw.db")
    shutil.copytree("original", "rrw.db")


def assert_rerun_completes(write_case):
    """Assert that the command now gives a valid database with no stale file or stamp."""
    run_cli(*write_case.command)
    assert read_exports() == write_case.new_exports
    verify_in_process()
    entry_names = sorted(path.name.split("-")[0] for path in Path("rrw.db").iterdir())
    assert entry_names == ["CURRENT", "generation", "graph.stamp", "key", "lock", "walks.stamp"]
    metadata = read_named_record("state")
    assert Path("rrw.db/graph.stamp").read_text().strip() == metadata["graph_stamp"]
    assert Path("rrw.db/walks.stamp").read_text().strip() == metadata["walks_stamp"]


def assert_atomic_at_every_kill(write_case):
    """Kill the command before each disk operation in turn, and check the database each time."""
    commit_states = []
    for operation_index in itertools.count():
        exit_code = run_cli_until_killed(write_case.command, operation_index)
        if exit_code == 0:
            break
        assert exit_code == -signal.SIGKILL
        exports = read_exports()
        assert exports in (write_case.old_exports, write_case.new_exports)
        commit_states.append(exports == write_case.new_exports)
        assert_rerun_completes(write_case)
        restore_database()
    assert commit_states == sorted(commit_states)
    assert set(commit_states) == {False, True}


def test_killed_write_is_atomic_and_can_be_rerun(write_case):
    assert_atomic_at_every_kill(write_case)


@pytest.mark.parametrize("write_case", ["walk"], indirect=True)
def test_records_flushed_by_a_killed_write_are_discarded(write_case, monkeypatch):
    # Tiny runs make so many records that some are flushed before the commit.
    monkeypatch.setattr(transaction, "MAX_RUN_ENTRIES", 8)
    assert_atomic_at_every_kill(write_case)


@pytest.mark.parametrize("operation_index", range(6))
def test_killed_first_build_can_be_rerun(operation_index):
    command = ["build-graph", WEEK_PATHS[0]]
    assert run_cli_until_killed(command, operation_index) == -signal.SIGKILL
    run_cli("status", exit_code=3)
    run_cli(*command)
    verify_in_process()


@pytest.mark.parametrize("operation_index", range(6))
def test_killed_backup_can_be_rerun(library_database, operation_index):
    command = ["backup", "copy"]
    assert run_cli_until_killed(command, operation_index) == -signal.SIGKILL
    run_cli("status", "--db", "copy", exit_code=3)
    run_cli(*command)
    assert read_exports("copy") == read_exports()


def test_write_beyond_file_size_limit_changes_nothing_and_can_be_rerun(write_case):
    def run_with_file_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        assert "again" in run_cli(*write_case.command, exit_code=3).stderr

    assert run_forked(run_with_file_size_limit) == 0
    assert read_exports() == write_case.old_exports
    assert_rerun_completes(write_case)


def test_cache_file_written_during_deletion_is_left_to_the_next_writer(tmp_path, monkeypatch):
    path = tmp_path / "generation-1"
    generations.create_pending_generation(tmp_path, 1)
    remove_directory = Path.rmdir

    def add_cache_file_and_remove(directory):
        (directory / f"{generations.CACHE_PREFIX}late").touch()
        remove_directory(directory)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rmdir", add_cache_file_and_remove)
        generations.remove_generation(path)
    (remainder,) = generations.list_other_generations(tmp_path, None)
    generations.remove_generation(remainder)
    assert not list(tmp_path.iterdir())
