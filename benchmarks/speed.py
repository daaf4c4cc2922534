"""The main speed table: whole processes at catalogue size, interleaved with the peers."""

import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import datasets
import update_speed
from comparison import (
    COMPARISON_HEADER,
    format_size_row,
    format_speedup_row,
    format_time_ratio_row,
)
from harness import (
    RRW_EXECUTABLE,
    Row,
    Timing,
    format_verdict,
    measure_disk_gigabytes,
    print_table,
    sum_timings,
    time_build_and_walk,
    time_command,
    time_interleaved,
    time_peer,
    time_process,
)
from workspace import Workspace

from rrw_cli.operations.export import export_items
from rrw_cli.parallel import use_threads
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.stored import StoredGraphView
from rrw_cli.walks.simulation import run_walk_chunks


def measure_build(workspace: Workspace) -> Iterator[Row]:
    """Compare a build with a refit. This creates `workspace.db`, so it must run first."""
    time_build_and_walk(workspace.db, workspace.write_batch(0))  # Compiles the kernels.
    timing, refit = time_interleaved(
        3, lambda: time_build_and_walk(workspace.db, workspace.log_path), workspace.time_refit
    )
    yield format_time_ratio_row("`build-graph` and `walk`", timing, "refit", refit, max_ratio=2.5)
    yield format_size_row("… in memory", timing.gigabytes, max_gigabytes=3)
    yield format_size_row("… on disk", measure_disk_gigabytes(workspace.db), max_gigabytes=1.5)


def measure_clustering(workspace: Workspace) -> Iterator[Row]:
    """Compare the time from a log to clusters with Leiden's and with that of `mcl`."""
    db = workspace.scratch_db

    def time_clustering(log_path: Path) -> Timing:
        return sum_timings(time_build_and_walk(db, log_path), time_command(db, "cluster"))

    leiden = time_peer("leiden_from_log.py", workspace.log_path)
    [timing] = time_interleaved(3, partial(time_clustering, workspace.log_path))
    yield format_speedup_row("From the log to clusters", timing, "Leiden", leiden, min_speedup=4)

    if "beauty" not in datasets.list_real_datasets() or not shutil.which("mcl"):
        yield "… on beauty", "needs that data and `mcl`", "", "", "", ""
        return
    beauty_path = datasets.prepare_real_dataset("beauty", workspace.directory).baskets
    [timing] = time_interleaved(3, partial(time_clustering, beauty_path))
    mcl = _time_mcl(db, workspace.directory / "beauty.abc")
    yield format_speedup_row("… on beauty", timing, "`mcl -I 2`", mcl, min_speedup=15)


def _time_mcl(db: Path, edges_path: Path) -> Timing:
    """Export the edges of `db` to `edges_path` without the header, and time `mcl` on them."""
    time_command(db, "export", "edges", output=edges_path)
    edges_path.write_bytes(edges_path.read_bytes().partition(b"\n")[2])
    return time_process("mcl", edges_path, "--abc", "-I", 2, "-q", "x", "-V", "all", "-o", "-")


def measure_walks(workspace: Workspace) -> Iterator[Row]:
    """Measure the steps per second of the walks alone, on one thread and on two."""
    with open_snapshot(workspace.db) as snapshot:
        graph = StoredGraphView(snapshot).graph

    def measure_rate(thread_count: int) -> float:
        """Return millions of steps per second."""
        with use_threads(thread_count):
            start_time = time.perf_counter()
            chunks = run_walk_chunks(graph.adjacency, graph.hashes, 10, 0)
            step_count = sum(chunk.entry_count - len(chunk) for chunk in chunks)
            return step_count / (time.perf_counter() - start_time) / 1e6

    rounds = [(measure_rate(1), measure_rate(2)) for _ in range(5)]
    serial_rate, parallel_rate = map(median, zip(*rounds, strict=True))
    result = f"{parallel_rate:.0f}M steps/s"
    yield "Walks, two cores", result, "", "", "15M", format_verdict(parallel_rate >= 15)
    speedup = parallel_rate / serial_rate
    baseline = f"{serial_rate:.0f}M steps/s"
    result = f"{speedup:.2f}x faster"
    yield "… against one core", "", baseline, result, "1.7x", format_verdict(speedup >= 1.7)


def measure_queries(workspace: Workspace) -> Iterator[Row]:
    """Compare `recommend` for one item with a cold query, and for all items with a refit."""
    items = sorted(export_items(workspace.db), key=lambda row: row["baskets"])
    query_items = {"a median item": items[len(items) // 2], "the most popular item": items[-1]}
    for name, row in query_items.items():
        timing, cold_query = time_interleaved(
            15,
            partial(time_command, workspace.db, "recommend", row["item"]),
            partial(time_peer, "query.py", workspace.directory, row["item"]),
        )
        job = f"One cold `recommend`, {name}"
        yield format_speedup_row(job, timing, "cold query", cold_query, min_speedup=3)

    output_path = workspace.directory / "lists.tsv"
    timing, refit = time_interleaved(
        3,
        lambda: time_command(workspace.db, "recommend", "--all", output=output_path),
        workspace.time_refit,
    )
    yield format_time_ratio_row("`recommend --all` to a file", timing, "refit", refit, max_ratio=2)


def measure_startup(workspace: Workspace) -> Iterator[Row]:
    """Compare the two lightest commands with importing click."""
    baseline, help_timing, status_timing = time_interleaved(
        25,
        lambda: time_process(sys.executable, "-c", "import click"),
        lambda: time_process(RRW_EXECUTABLE, "--help"),
        lambda: time_command(workspace.db, "status"),
    )
    for job, timing in (("`rrw --help`", help_timing), ("`rrw status`", status_timing)):
        yield format_time_ratio_row(job, timing, "`import click`", baseline, max_ratio=1.5)


MEASUREMENTS = (
    measure_build,
    update_speed.measure_additions,
    update_speed.measure_removals,
    update_speed.measure_weight_increases,
    update_speed.measure_large_batches,
    update_speed.measure_journey_week,
    measure_clustering,
    measure_walks,
    measure_queries,
    measure_startup,
)


def main(work_directory: Path) -> None:
    """Print the rows of all `MEASUREMENTS`, with their files in `work_directory`."""
    workspace = Workspace(work_directory)
    print_table(COMPARISON_HEADER, (row for measure in MEASUREMENTS for row in measure(workspace)))
