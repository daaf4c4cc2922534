"""Partitions, spill files and `--max-memory` change no result."""

import errno
import os
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command_helpers import read_status, write_baskets, write_edges
from helpers import read_exports, run_cli, verify_in_process, write_lines

from rrw_cli import memory_limit
from rrw_cli.arrays import external_sort, spill
from rrw_cli.building import stored_walks
from rrw_cli.graph import counting, edges, transitions
from rrw_cli.ingestion import block_encoder
from rrw_cli.inputs.formats import columnar, delimited
from rrw_cli.store import table_scan, transaction
from rrw_cli.walks import successors

HEADER = "basket,item,time,customer"
SMALL_SIZES = {
    (external_sort, "PARTITION_SIZE"): 200,
    (spill, "MIN_SPILL_BYTES"): 1,
    (memory_limit, "_SPILLABLE_SHARE"): 0,
    (stored_walks, "CHUNK_SIZE"): 300,
    (stored_walks, "_MAX_UNSAMPLED_WALK_COUNT"): 0,
    (successors, "ROW_CHUNK_SIZE"): 200,
    (counting, "CHUNK_SIZE"): 150,
    (transitions, "_CHUNK_SIZE"): 150,
    (edges, "_CHUNK_SIZE"): 50,
    (block_encoder, "BLOCK_ROWS"): 90,
    (delimited, "BLOCK_BYTES"): 2000,
    (columnar, "BLOCK_ROWS"): 90,
    (table_scan, "CHUNK_SIZE"): 100,
    (transaction, "MAX_RUN_ENTRIES"): 250,
}


def use_small_partitions(monkeypatch):
    """Make a few hundred rows span many blocks and partitions, and spill every array."""
    for (module, name), size in SMALL_SIZES.items():
        monkeypatch.setattr(module, name, size)


def forbid_whole_reads(monkeypatch):
    for table_class in (delimited.DelimitedTable, columnar.ParquetTable):
        monkeypatch.setattr(table_class, "read_columns", None)


def generate_rows(seed=0):
    """Return 600 rows of `HEADER`, in which the rows of a basket lie far apart."""
    rng = random.Random(seed)
    rows = []
    for _ in range(600):
        basket = rng.randrange(130)
        item = f"{'a-long-item-id-' * rng.randrange(2)}{int(40 * rng.random() ** 2)}"
        time = f"2026-0{rng.randint(1, 3)}-{rng.randint(1, 28):02}"
        rows.append((f"reader-{basket}", item, time, f"person-{basket % 50}"))
    return rows


def build_and_describe(db, *arguments):
    """Build and walk `db`, and return the messages, the counts and the exports."""
    messages = run_cli("build-graph", *arguments, "--db", db).stderr.splitlines()
    run_cli("walk", "--db", db)
    status = read_status(db)
    counts = [status.get(name) for name in ("items", "edges", "baskets", "pairs")]
    # The order of the reasons for skipped rows is that of their first occurrence.
    phrases = {phrase for line in messages for phrase in re.split("[.,:] ", f"{line} ")}
    return {text for text in phrases if "Compiling" not in text}, counts, read_exports(db)


def check_partitioned_build(monkeypatch, *arguments, uses_blocks=True):
    expected = build_and_describe("whole.db", *arguments)
    use_small_partitions(monkeypatch)
    if uses_blocks:
        forbid_whole_reads(monkeypatch)
    assert build_and_describe("rrw.db", *arguments) == expected
    verify_in_process()


@pytest.mark.parametrize(
    "options",
    [
        ["--threads", 1],
        ["--threads", 3, "--person-col", "customer"],
        ["--per", "month", "--max-basket", 3, "--ordered"],
        ["--anonymous", "reader-7", "--where", "time=2026-01*"],
    ],
    ids=str,
)
def test_partitioned_build_equals_whole_build(monkeypatch, options):
    rows = sorted(generate_rows(), key=lambda row: row[2])
    check_partitioned_build(monkeypatch, write_lines("a.csv", HEADER, *rows), *options)


def test_blocks_do_not_end_inside_quotes(monkeypatch):
    rows = [(basket, item, '"a\n""b""\nc,d"') for basket, item, *_ in generate_rows()]
    check_partitioned_build(monkeypatch, write_lines("a.csv", "basket,item,note", *rows))


def test_parquet_is_read_in_blocks(monkeypatch):
    table = pa.table(list(zip(*generate_rows(), strict=True)), HEADER.split(","))
    pq.write_table(table, "a.parquet", row_group_size=250)
    check_partitioned_build(monkeypatch, "a.parquet")


def test_blocks_report_an_outlier_basket_and_unmapped_copies(monkeypatch):
    rows = [(basket, item) for basket, item, *_ in generate_rows()]
    rows += [("robot", number % 30) for number in range(300)]
    write_lines("map.csv", "copy,title", *((copy, f"t{copy // 2}") for copy in range(30)))
    messages = build_and_describe(
        "whole.db", write_baskets("a.csv", *rows), "--item-map", "map.csv"
    )[0]
    assert any("basket robot has 300" in line for line in messages)
    use_small_partitions(monkeypatch)
    assert build_and_describe("rrw.db", "a.csv", "--item-map", "map.csv")[0] == messages


@pytest.mark.parametrize(
    "last_rows",
    [
        [("once", "x", "", "p"), *generate_rows(1), ("once", "y", "2026-01-01", "p")],
        [("Total", "600", "2026-01-01", "p")],
        [("Total", "x", "2026-01-01", "p")] * 60
        + generate_rows(1)
        + [("Total", "y", "2026-01-01", "p")],
    ],
    ids=["time in another block", "total row", "basket named Total"],
)
def test_rules_that_span_blocks_apply_as_to_the_whole_file(monkeypatch, last_rows):
    path = write_lines("a.csv", HEADER, *generate_rows(), *last_rows)
    check_partitioned_build(monkeypatch, path, uses_blocks=False)


@pytest.mark.parametrize("item", ["y", ""], ids=["on a stored row", "on a skipped row"])
def test_person_in_another_block_identifies_the_basket(monkeypatch, item):
    use_small_partitions(monkeypatch)
    rows = [("once", "x", "2026-01-01", ""), *generate_rows(), ("once", item, "2026-01-01", "ada")]
    run_cli("build-graph", write_lines("a.csv", HEADER, *rows))
    basket_count = read_status()["baskets"]
    run_cli("update", "--forget-baskets", write_lines("ids.txt", "ada"))
    assert read_status()["baskets"] == basket_count - 1


def test_date_order_is_inferred_from_all_blocks(monkeypatch):
    rows = [(basket, item, "02/03/2026") for basket, item, *_ in generate_rows()]
    path = write_lines("a.csv", "basket,item,time", *rows, ("reader-1", "x", "25/03/2026"))
    check_partitioned_build(monkeypatch, path, "--per", "month", uses_blocks=False)


def test_error_in_a_late_block_names_its_line(monkeypatch):
    use_small_partitions(monkeypatch)
    path = write_lines("a.csv", HEADER, *generate_rows(), "x,y,never,p")
    assert "line 602" in run_cli("build-graph", path, exit_code=1).stderr


def test_partitioned_edge_build_equals_whole_build(monkeypatch):
    rng = random.Random(0)
    rows = [
        (a, b, rng.choice([0, 1, 2, 2.5]))
        for a in range(60)
        for b in range(a)
        if rng.random() < 0.3
    ]
    check_partitioned_build(monkeypatch, write_edges("a.csv", *rows), uses_blocks=False)


def test_partitioned_rebuild_and_full_pass_equal_a_whole_build(monkeypatch):
    rows = generate_rows()
    expected = build_and_describe("whole.db", write_lines("all.csv", HEADER, *rows))[2]
    use_small_partitions(monkeypatch)
    build_and_describe("rrw.db", write_lines("a.csv", HEADER, *rows[:500]))
    run_cli("update", write_lines("b.csv", HEADER, *rows[500:550]), "--strategy", "incremental")
    run_cli("update", write_lines("c.csv", HEADER, *rows[550:590]), "--strategy", "full")
    run_cli("update", write_lines("d.csv", HEADER, *rows[590:]), "--strategy", "incremental")
    verify_in_process()
    run_cli("rebuild")
    assert read_exports() == expected


def test_spill_files_have_no_name_and_no_ids(monkeypatch):
    buffers = []
    map_spill_file = spill._map_spill_file

    def record_spill_file(byte_count, directory):
        names = os.listdir(directory)
        buffers.append(map_spill_file(byte_count, directory))
        assert (directory, os.listdir(directory)) == (Path("rrw.db"), names)
        return buffers[-1]

    use_small_partitions(monkeypatch)
    monkeypatch.setattr(spill, "_map_spill_file", record_spill_file)
    path = write_lines("a.csv", HEADER, *generate_rows())
    run_cli("build-graph", path, "--person-col", "customer", "--threads", 1)
    assert len(buffers) > 10
    assert not any(buffer.find(text) >= 0 for buffer in buffers for text in (b"reader", b"person"))


def test_full_disk_while_spilling_leaves_the_database_intact(library_database, monkeypatch):
    def fail_allocation(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    expected = read_exports()
    use_small_partitions(monkeypatch)
    monkeypatch.setattr(os, "posix_fallocate", fail_allocation)
    assert "No space left" in run_cli("rebuild", exit_code=None).stderr
    assert read_exports() == expected


@pytest.mark.parametrize(
    ("size", "expected"),
    [("500M", 5 * 10**8), ("1.5 gb", 15 * 10**8), ("2GiB", 2**31), (4 * 10**8, 4 * 10**8)],
)
def test_sizes_are_parsed(size, expected):
    assert memory_limit.parse_memory_size(size) == expected


@pytest.mark.parametrize("command", [["build-graph", "a.csv"], ["walk"], ["rebuild"], ["verify"]])
@pytest.mark.parametrize(
    ("size", "expected"), [("10M", "at least 300M"), ("much", "a size such as")]
)
def test_unusable_limit_is_refused(command, size, expected):
    error = run_cli(*command, "--max-memory", size, exit_code=2).stderr
    assert f"--max-memory must be {expected}" in error
    assert not Path("rrw.db").exists()


@pytest.mark.parametrize("command", ["walk", "rebuild"])
def test_limit_below_the_need_of_the_items_is_refused(library_database, monkeypatch, command):
    expected = read_exports()
    monkeypatch.setattr(memory_limit, "_BYTES_PER_ITEM", 3_000_000)
    error = run_cli(command, "--max-memory", "300M", exit_code=1).stderr
    assert "needs --max-memory of at least 610 MB, and it is 300 MB" in error
    assert read_exports() == expected
    run_cli(command, "--max-memory", "611M")
