"""The files of `rrw publish`, in a directory with other files and after an interruption."""

import fcntl
import os
import re
import resource
import shutil
import stat
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from helpers import run_cli, write_lines
from web_helpers import build_database, read_files, read_published_lists, write_baskets, write_csv

UNSAFE_IDS = ["a", "A", "../up", "/root", "CON", "..", "a\\b", 'x"y', "ü" * 1000, "rrw.js"]


class SimulatedKill(BaseException):
    """Bypasses every `except Exception` handler, as SIGKILL does."""


def read_file_versions(directory):
    """Return the inode and modification time of every file, by relative path."""
    statuses = {path: Path(directory, path).stat() for path in read_files(directory)}
    return {path: (status.st_ino, status.st_mtime_ns) for path, status in statuses.items()}


@contextmanager
def limit_file_size(byte_count):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


@pytest.fixture
def pair_database():
    build_database(["ab"] * 3)


@pytest.fixture
def unsafe_id_site():
    build_database([UNSAFE_IDS] * 3)
    run_cli("publish", "site")


@pytest.fixture
def outdated_site():
    """`site` precedes an update that removes c and d and adds e; `expected` follows it."""
    build_database(["ab", "cd", "xy"] * 3)
    run_cli("publish", "site")
    removals = write_lines("removed.txt", "c")
    run_cli("update", write_baskets(["ae"] * 4, "q"), "--remove-items", removals)
    run_cli("publish", "expected")


def test_table_contains_the_same_lists_as_the_shards(library_database):
    run_cli("publish", "site")
    header, *lines = Path("site/recommendations.tsv").read_text().splitlines()
    expected = [
        [item, str(rank), related_item]
        for item, related_items in sorted(read_published_lists("site").items())
        for rank, related_item in enumerate(related_items, 1)
    ]
    assert header == "item\trank\trelated\ttitle\tevidence"
    assert [line.split("\t")[:3] for line in lines] == expected


def test_n_limits_the_list_length():
    build_database(["abcdef"] * 3)
    run_cli("publish", "site", "-n", 3)
    assert set(map(len, read_published_lists("site").values())) == {3}


def test_shards_preserve_ids_with_special_characters(unsafe_id_site):
    lists = read_published_lists("site")
    actual = {item: {item, *related_items} for item, related_items in lists.items()}
    assert actual == {item: set(UNSAFE_IDS) for item in UNSAFE_IDS}


def test_file_names_contain_no_id(unsafe_id_site):
    shard_pattern = re.compile(r"lists/[0-9a-f]{3}\.json")
    other_paths = {path for path in read_files("site") if not shard_pattern.fullmatch(path)}
    assert other_paths == {".rrw-published", "recommendations.tsv", "rrw.js"}


def test_file_permissions_follow_the_umask(pair_database):
    previous_umask = os.umask(0o002)
    try:
        run_cli("publish", "site")
    finally:
        os.umask(previous_umask)
    modes = {stat.S_IMODE(Path("site", path).stat().st_mode) for path in read_files("site")}
    assert modes == {0o664}


def test_republishing_reports_file_counts(outdated_site):
    assert "3 written, 4 unchanged, 2 removed" in run_cli("publish", "site").stderr


def test_republishing_replaces_only_managed_files(outdated_site):
    unmanaged_files = {"index.html": b"unmanaged", "lists/000.json": b"also unmanaged"}
    for path, content in unmanaged_files.items():
        Path("site", path).write_bytes(content)
    run_cli("publish", "site")
    assert read_files("site") == read_files("expected") | unmanaged_files


def test_republishing_writes_only_changed_files(outdated_site):
    old_files = read_files("site")
    old_versions = read_file_versions("site")
    run_cli("publish", "site")
    changed_paths = {path for path, _ in read_files("site").items() - old_files.items()}
    written_paths = {path for path, _ in read_file_versions("site").items() - old_versions.items()}
    assert written_paths == changed_paths


def test_republishing_an_unchanged_database_writes_nothing(pair_database):
    run_cli("publish", "site")
    old_versions = read_file_versions("site")
    run_cli("publish", "site")
    assert read_file_versions("site") == old_versions


# The CRC-32 of "a" is e8b7be43.
@pytest.mark.parametrize("path", ["rrw.js", "lists", "lists/e43.json", ".rrw-published"])
def test_conflicting_unmanaged_file_aborts_before_any_change(pair_database, path):
    Path("site", path).parent.mkdir(parents=True)
    Path("site", path).write_text("../p.csv\n")
    assert "rrw did not write this" in run_cli("publish", "site", exit_code=1).stderr
    assert read_files("site") == {path: b"../p.csv\n"}
    assert Path("p.csv").exists()


@pytest.mark.parametrize("output_directory", [".", "rrw.db", "rrw.db/site"])
def test_output_directory_nested_with_the_database_is_rejected(pair_database, output_directory):
    assert "must neither contain" in run_cli("publish", output_directory, exit_code=2).stderr


def test_missing_database_creates_no_output_directory():
    run_cli("publish", "site", exit_code=3)
    assert not Path("site").exists()


def test_locked_output_directory_times_out(pair_database):
    Path("site").mkdir()
    descriptor = os.open("site", os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        assert "--wait" in run_cli("publish", "site", "--wait", 0.1, exit_code=75).stderr
    finally:
        os.close(descriptor)


def test_kill_at_any_fsync_is_recoverable(outdated_site):
    old_files = read_files("site")
    new_files = read_files("expected")
    for fsync_count in count():
        site_copy = shutil.copytree("site", f"site-{fsync_count}")
        try:
            with patch("os.fsync", side_effect=[None] * fsync_count + [SimulatedKill]):
                run_cli("publish", site_copy)
            break
        except SimulatedKill:
            for path, content in read_files(site_copy).items():
                assert path == ".rrw-draft" or content in (old_files.get(path), new_files.get(path))
        run_cli("publish", site_copy)
        assert read_files(site_copy) == new_files
    assert fsync_count > 5


def test_full_disk_is_recoverable(library_database):
    run_cli("publish", "site", "-n", 1)
    run_cli("publish", "expected")
    old_table = read_files("site")["recommendations.tsv"]
    new_files = read_files("expected")
    with limit_file_size(10_000):
        result = run_cli("publish", "site", exit_code=1)
    assert "cannot write site/recommendations.tsv" in result.stderr
    assert read_files("site") == new_files | {"recommendations.tsv": old_table}
    run_cli("publish", "site")
    assert read_files("site") == new_files


@pytest.mark.parametrize("text", ['=HYPERLINK("x")', '"=1+1"', "\uff1d1", "@a", "'a"])
def test_table_guards_formulas_in_ids_and_titles(text):
    build_database([["a", text]] * 3)
    run_cli("annotate", write_csv("titles.csv", "item,title", [(text, text)]))
    run_cli("publish", "site")
    lines = Path("site/recommendations.tsv").read_text().splitlines()
    assert ["a", "1", f"'{text}", f"'{text}"] in [line.split("\t")[:4] for line in lines]


def test_report_names_the_limit_of_the_snippet(pair_database):
    assert re.search("at most 10 entries.*data-n", run_cli("publish", "site").stderr)
