"""Writers exclude each other. Readers neither wait for writers nor see their changes."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from command_helpers import read_status
from helpers import WEEK_PATHS, read_exports, run_cli, run_cli_process, verify_in_process
from process_helpers import IGNORE_FORK_WARNING, pause_in_transaction

from rrw_cli.operations.export import export_walks

pytestmark = [IGNORE_FORK_WARNING, pytest.mark.usefixtures("library_database")]


def pause_update():
    """Return a context manager in whose block another process is in the middle of an update."""
    return pause_in_transaction(lambda: run_cli("update", WEEK_PATHS[5]), write=True)


def test_second_writer_reports_the_lock_holder():
    with pause_update() as process_id:
        error = run_cli_process("walk", exit_code=75).stderr
    assert "update" in error
    assert f"process {process_id}" in error


def test_second_writer_fails_after_its_timeout():
    with pause_update():
        run_cli("rebuild", "--wait", 0.1, exit_code=75)


def test_second_writer_proceeds_when_the_lock_is_released():
    with ThreadPoolExecutor(1) as executor:
        with pause_update():
            second_writer = executor.submit(run_cli_process, "walk", "--seed", 5, "--wait", 60)
            assert not wait([second_writer], timeout=1).done
        second_writer.result()
    assert read_status()["seed"] == 5


def test_query_runs_during_a_write():
    with pause_update():
        assert run_cli("recommend", "b001").rows


def test_backup_during_a_write_copies_the_last_commit():
    expected = read_exports()
    with pause_update():
        run_cli("backup", "copy")
    assert read_exports("copy") == expected


@pytest.mark.parametrize("strategy", ["incremental", "full"])
def test_reader_keeps_its_snapshot_during_writes(strategy):
    expected = list(export_walks("rrw.db"))

    def check_export():
        assert list(export_walks("rrw.db")) == expected

    with pause_in_transaction(check_export, write=False):
        run_cli("update", WEEK_PATHS[5], "--strategy", strategy)
        for seed in range(3):
            run_cli("walk", "--seed", seed)


def test_verify_accepts_a_database_that_is_rebuilt_meanwhile():
    with pause_in_transaction(verify_in_process, write=False):
        run_cli("rebuild")
