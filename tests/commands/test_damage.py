"""A damaged database is detected, and never gives a wrong result."""

import os
import random

import pytest
from command_helpers import write_timed_baskets
from helpers import (
    EXPORT_TABLES,
    PROJECT_ROOT,
    WEEK_PATHS,
    read_exports,
    run_cli,
    run_cli_process,
    verify_in_process,
    write_lines,
)
from process_helpers import IGNORE_FORK_WARNING, run_forked
from storage_helpers import get_data_path, read_column, write_column

from rrw_cli.errors import DatabaseError

pytestmark = [IGNORE_FORK_WARNING, pytest.mark.usefixtures("library_database")]

PAGE_SIZE = 4096


def damage_walks():
    """Zero 200 bytes of the walks table, without updating the checksum."""
    payload_prefix = read_column("walks", "item").tobytes()[:200]
    data_path = get_data_path()
    data_path.write_bytes(data_path.read_bytes().replace(payload_prefix, bytes(200)))


def damage_page(data, page_offset, rng):
    """Return `data` with 64 bytes of the page at `page_offset` zeroed or randomised."""
    start = page_offset + rng.choice([0, 16, 144, rng.randrange(4000)])
    return data[:start] + rng.choice([bytes(64), rng.randbytes(64)]) + data[start + 64 :]


def test_damaged_page_never_gives_a_wrong_result():
    run_cli("update", write_timed_baskets("one.csv", "p1,b001,2026-03-01", "p1,b050,2026-03-01"))
    expected_exports = read_exports()

    def check_exports():
        for table, expected in zip(EXPORT_TABLES, expected_exports, strict=True):
            result = run_cli("export", table, exit_code=None)
            if result.exit_code:
                os._exit(result.exit_code)
            assert result.stdout == expected

    intact_data = get_data_path().read_bytes()
    rng = random.Random(0)
    detected_count = 0
    for page_offset in range(0, len(intact_data), PAGE_SIZE):
        get_data_path().write_bytes(damage_page(intact_data, page_offset, rng))
        exit_code = run_forked(check_exports)
        assert exit_code in {0, 3} or exit_code < 0, page_offset
        detected_count += exit_code == 3
    assert detected_count > 5


def test_verify_accepts_an_intact_database():
    assert run_cli("verify").stderr


def test_verify_names_the_damaged_table():
    damage_walks()
    assert "walks" in run_cli("verify", exit_code=3).stderr


def test_query_of_a_damaged_table_suggests_rebuild():
    damage_walks()
    assert "rrw rebuild" in run_cli("export", "walks", exit_code=3).stderr


def test_backup_rejects_a_damaged_database():
    damage_walks()
    run_cli("backup", "copy", exit_code=3)


def test_rebuild_repairs_a_derived_table():
    expected = read_exports()
    damage_walks()
    run_cli("rebuild")
    assert read_exports() == expected


def run_verify_with_startup_code(monkeypatch, *lines, exit_code):
    """Return the stderr of `verify`, whose subprocess first runs `lines`."""
    write_lines("sitecustomize.py", "import os", *lines)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.getcwd(), str(PROJECT_ROOT)]))
    return run_cli("verify", exit_code=exit_code).stderr


def test_verify_reports_an_abort_in_lmdb_as_damage(monkeypatch):
    patch = "lmdb.open = lambda *arguments, **options: os.abort()"
    error = run_verify_with_startup_code(monkeypatch, "import lmdb", patch, exit_code=3)
    assert "damaged" in error
    assert "Abort" in error


@pytest.mark.parametrize(
    "lines",
    [
        ["os.abort()"],
        ["import sys", "sys.modules['llvmlite'] = None"],
        ["import lmdb", "lmdb.open = lambda *arguments, **options: os.kill(os.getpid(), 15)"],
    ],
    ids=["abort at start-up", "broken installation", "SIGTERM"],
)
def test_verify_does_not_report_an_external_failure_as_damage(monkeypatch, lines):
    assert "is damaged" not in run_verify_with_startup_code(monkeypatch, *lines, exit_code=1)


@pytest.mark.parametrize(
    ("table", "column", "expected_phrase"),
    [
        ("edges", "weight", "edges"),
        ("items", "popularity", "popularity"),
        ("walks", "item", "walks"),
        ("visits", "step", "index"),
        ("levels", "count", "level"),
        ("item numbers", "item", "item"),
    ],
)
def test_verify_detects_wrong_value_with_valid_checksum(table, column, expected_phrase):
    values = read_column(table, column)
    values[1] = 0 if values[1] else 1
    write_column(table, column, values)
    with pytest.raises(DatabaseError, match=expected_phrase) as error:
        verify_in_process()
    assert "fails its checksum" not in str(error.value)


@pytest.mark.parametrize("end_offset", [0, 100, 2 * PAGE_SIZE, -PAGE_SIZE])
@pytest.mark.parametrize(
    "command",
    [["status"], ["recommend", "b001"], ["update", WEEK_PATHS[5]]],
    ids=lambda command: command[0],
)
def test_truncated_data_file_is_rejected(command, end_offset):
    data_path = get_data_path()
    data_path.write_bytes(data_path.read_bytes()[:end_offset])
    assert "backup" in run_cli_process(*command, exit_code=3).stderr


@pytest.mark.parametrize(
    "command",
    [["status"], ["verify"], ["build-graph", WEEK_PATHS[0], "--force"]],
    ids=lambda command: command[0],
)
def test_later_format_version_is_rejected(library_database, command):
    (library_database / "CURRENT").write_text("rrw 3 something else entirely\n")
    assert "version 3" in run_cli(*command, exit_code=3).stderr
