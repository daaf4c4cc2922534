"""The cache of partitions, and the local search for components."""

import errno
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from helpers import WEEK_PATHS, run_cli, write_lines

from rrw_cli.clusters import cache, item_lookup
from rrw_cli.store import cache_files

pytestmark = pytest.mark.usefixtures("library_database")

ITEMS = ("b050", "b001", "b002", "b001")


def list_cache_files():
    return sorted(Path("rrw.db").glob("*/cache-partition-*"))


def add_basket(*items):
    rows = (f"n,{item},2026-02-10" for item in items)
    run_cli("update", write_lines("new.csv", "basket,item,time", *rows))


def run_uncached(*arguments):
    for path in list_cache_files():
        path.unlink()
    return run_cli("cluster", *arguments).stdout


@pytest.mark.parametrize("arguments", [(), ITEMS, ("--describe",), ("--count", 5, *ITEMS)])
def test_a_cached_answer_equals_the_computed_one(arguments):
    add_basket("a0", "b001")
    expected = run_uncached(*arguments)
    with patch("rrw_cli.clusters.stored_partition.compute_partition", side_effect=AssertionError):
        assert run_cli("cluster", *arguments).stdout == expected


def test_a_cached_item_query_imports_neither_numba_nor_arrow():
    run_cli("cluster")
    script = (
        "import sys; from rrw_cli.cli.main import run_command_line;"
        "assert not run_command_line(['cluster', 'b001']);"
        "assert not {'numba', 'pyarrow', 'rrw_cli.views.stored'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("change", [("update", WEEK_PATHS[5]), ("walk", "--seed", 1, "--walks", 2)])
def test_a_change_replaces_the_cached_partition(change):
    previous = run_cli("cluster", "--level", 0.8).stdout
    run_cli(*change)
    current = run_cli("cluster", "--level", 0.8).stdout
    assert len(list_cache_files()) == 1
    assert previous != current == run_uncached("--level", 0.8)


@pytest.mark.parametrize("size", [0, 5, 200])
def test_a_truncated_file_is_recomputed(size):
    expected = run_cli("cluster", *ITEMS).stdout
    (path,) = list_cache_files()
    path.write_bytes(path.read_bytes()[:size])
    assert run_cli("cluster", *ITEMS).stdout == expected


def test_a_read_only_database_answers():
    with patch.object(cache_files, "write_file_atomically", side_effect=OSError(errno.EROFS, "")):
        actual = run_cli("cluster", *ITEMS).stdout
    assert not list_cache_files()
    assert actual == run_uncached(*ITEMS)


def test_the_number_of_files_is_bounded():
    for max_size in range(1, cache.MAX_FILE_COUNT + 3):
        run_cli("cluster", "--max-size", max_size)
    assert len(list_cache_files()) == cache.MAX_FILE_COUNT


def test_erasure_deletes_the_cache():
    add_basket("b050", "b001")
    run_cli("cluster")
    assert list_cache_files()
    run_cli("update", "--forget-baskets", write_lines("erased.txt", "n"))
    assert not list_cache_files()


@pytest.mark.parametrize(("measure", "level"), [("l+", 0.8), ("l+", 0.9), ("l-", 0.7), ("step", 5)])
def test_a_local_search_finds_the_components_of_the_whole_graph(monkeypatch, measure, level):
    add_basket("a0", "b001", "b050")
    arguments = "a0", *ITEMS, "--measure", measure, "--level", level
    searched = run_cli("cluster", *arguments).stdout
    assert not list_cache_files()
    monkeypatch.setattr(item_lookup, "_MAX_SEARCH_SIZE", 0)
    assert run_cli("cluster", *arguments).stdout == searched
    assert list_cache_files()
