"""A damaged, stale or missing `CURRENT` loses nothing, and `rebuild` restores it."""

import itertools
import shutil
from pathlib import Path

import pytest
from helpers import WEEK_PATHS, read_exports, run_cli, verify_in_process, write_lines
from process_helpers import IGNORE_FORK_WARNING, run_cli_until_killed
from storage_helpers import get_data_path

pytestmark = [IGNORE_FORK_WARNING, pytest.mark.usefixtures("library_database")]

MANIFEST_PATH = Path("rrw.db/CURRENT")


def replace_manifest_field(index, value):
    fields = MANIFEST_PATH.read_text().split()
    fields[index] = value
    MANIFEST_PATH.write_text(" ".join(fields))


def restore_old_manifest():
    shutil.copy("original/CURRENT", MANIFEST_PATH)


def restore_old_generation():
    shutil.copytree("original", "rrw.db", dirs_exist_ok=True)


MANIFEST_FAULTS = {
    "generation": lambda: replace_manifest_field(2, "7"),
    "commit number": lambda: replace_manifest_field(3, "99"),
    "file size": lambda: replace_manifest_field(4, "999999999"),
    "empty": lambda: MANIFEST_PATH.write_bytes(b""),
    "binary": lambda: MANIFEST_PATH.write_bytes(b"\xff\x00 1 2 3 4"),
    "missing": MANIFEST_PATH.unlink,
    "stale": restore_old_manifest,
    "stale beside its generation": restore_old_generation,
}


def read_data_files():
    return {path: path.read_bytes() for path in Path("rrw.db").glob("generation-*/data.mdb")}


@pytest.fixture(params=MANIFEST_FAULTS)
def expected_exports(request, library_database):
    """The exports of the second generation of `rrw.db`, whose manifest then gets each fault."""
    shutil.copytree("rrw.db", "original")
    run_cli("update", WEEK_PATHS[5], "--strategy", "full")
    exports = read_exports()
    MANIFEST_FAULTS[request.param]()
    return exports


def test_rebuild_recovers_the_latest_generation(expected_exports):
    run_cli("rebuild")
    assert read_exports() == expected_exports
    assert len(read_data_files()) == 1


def test_other_commands_suggest_rebuild_and_delete_nothing(expected_exports):
    expected = read_data_files()
    for command in (["status"], ["update", WEEK_PATHS[0]], ["build-graph", "absent", "--force"]):
        assert "rrw rebuild" in run_cli(*command, exit_code=3).stderr
    assert read_data_files() == expected


def test_build_without_a_manifest_suggests_rebuild():
    MANIFEST_PATH.unlink()
    assert "rrw rebuild" in run_cli("build-graph", WEEK_PATHS[0], exit_code=3).stderr


def test_rebuild_does_not_accept_a_data_file_that_lost_a_commit():
    old_data = get_data_path().read_bytes()
    run_cli("walk", "--seed", 1)
    get_data_path().write_bytes(old_data.ljust(get_data_path().stat().st_size, b"\0"))
    assert "latest change is missing" in run_cli("rebuild", exit_code=3).stderr


def test_next_writer_deletes_the_generation_that_a_killed_erasure_left():
    command = ["update", "--forget-baskets", write_lines("patrons", "p049")]
    shutil.copytree("rrw.db", "original")
    old_exports = read_exports()
    old_path = get_data_path()
    for operation_index in itertools.count():
        assert run_cli_until_killed(command, operation_index) != 0
        if read_exports() != old_exports:
            break
        shutil.rmtree("rrw.db")
        shutil.copytree("original", "rrw.db")
    assert old_path.exists()
    run_cli("walk")
    assert not old_path.exists()
    verify_in_process()


def test_cache_files_are_deleted_with_their_generation():
    old_directory = get_data_path().parent
    (old_directory / "cache-scores").write_bytes(b"cached")
    run_cli("rebuild")
    assert list(Path("rrw.db").glob("generation-*")) == [get_data_path().parent]


@pytest.mark.parametrize("directory", ["generation-1", "generation-2", "generation-2024"])
def test_rebuild_keeps_a_file_of_the_user(directory):
    path = Path("rrw.db", directory, "notes.txt")
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    for _ in range(2):
        run_cli("rebuild")
    assert path.read_text() == "mine"
    assert len(read_data_files()) == 1
