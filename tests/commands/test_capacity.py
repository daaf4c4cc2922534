"""Work that cannot fit in memory or on disk is refused before it starts."""

import errno
import itertools
import resource
from pathlib import Path

import pytest
from command_helpers import read_status, write_baskets
from helpers import read_exports, run_cli, run_cli_process

from rrw_cli import resources
from rrw_cli.building import walk_tables


@pytest.fixture
def small_disk(monkeypatch):
    """Report 40 MB of free disk space."""
    monkeypatch.setattr(resources, "get_available_disk_space", lambda directory: 40_000_000)


def write_disjoint_baskets():
    """Write 20 baskets of 999 different items, which give 20 * 999 * 998 / 2 = 9,970,020 edges."""
    rows = (f"new{basket},i{basket}-{item}" for basket in range(20) for item in range(999))
    return write_baskets("disjoint.csv", *rows)


def test_build_beyond_disk_space_is_refused_with_the_figures(small_disk):
    error = run_cli("build-graph", write_disjoint_baskets(), exit_code=1).stderr
    assert "10 million edges" in error
    assert "40 MB is available" in error
    assert not Path("rrw.db").exists()


def test_rebuild_beyond_disk_space_is_refused(small_disk):
    run_cli(
        "build-graph",
        write_disjoint_baskets(),
        write_baskets("a.csv", "p,x", "p,y"),
        "--max-basket",
        10,
    )
    assert "disk space" in run_cli("rebuild", "--max-basket", 1000, exit_code=1).stderr
    assert read_status()["max_basket"] == 10


def test_update_beyond_disk_space_is_refused(small_disk):
    run_cli("build-graph", write_baskets("a.csv", "p,x", "p,y"))
    assert "10 million edges" in run_cli("update", write_disjoint_baskets(), exit_code=1).stderr
    assert read_status()["edges"] == 1


def test_repeated_pairs_are_accepted_although_their_bound_exceeds_disk_space(small_disk):
    indices = itertools.product(range(60), range(60), range(60))
    rows = (f"p{group}-{basket},i{group}-{item}" for group, basket, item in indices)
    run_cli("build-graph", write_baskets("repeated.csv", *rows))
    assert read_status()["edges"] == 60 * (60 * 59 // 2)


def test_walks_beyond_the_address_space_limit_are_refused(library_database):
    def limit_address_space():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))

    expected = read_exports()
    result = run_cli_process(
        "walk", "--walks", 20_000_000, exit_code=1, preexec_fn=limit_address_space
    )
    assert "1,840,000,000 walks needs about" in result.stderr
    assert read_exports() == expected


@pytest.mark.parametrize(
    ("membership", "directory", "limit_filename", "usage_key"),
    [
        ("0::/parent/child", "parent", "memory.max", "anon"),
        ("4:memory:/parent/child", "memory/parent", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_available_memory_respects_a_parent_cgroup(
    monkeypatch, membership, directory, limit_filename, usage_key
):
    Path("membership").write_text(f"{membership}\n")
    Path(directory).mkdir(parents=True)
    Path(directory, limit_filename).write_text("5000\n")
    Path(directory, "memory.stat").write_text(f"file 4000\n{usage_key} 1000\n")
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP_PATH", "membership")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", ".")
    assert resources.get_available_memory() == 4000


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("can't start new thread"),
        ImportError("libarrow.so: failed to map segment from shared object"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_failed_allocation_is_reported_as_out_of_memory(library_database, monkeypatch, error):
    def raise_error(*arguments):
        raise error

    monkeypatch.setattr(walk_tables, "distribute_visits", raise_error)
    assert run_cli("walk", exit_code=1).stderr.startswith("rrw: out of memory.")
