"""`update --follow` at catalogue size: the latency of a basket, a burst, and what they leave."""

import csv
import io
import itertools
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from comparison import COMPARISON_HEADER, format_time_ratio_row
from harness import (
    RRW_EXECUTABLE,
    Row,
    Timing,
    copy_database,
    format_verdict,
    measure_disk_gigabytes,
    print_table,
    time_build_and_walk,
    time_command,
    time_interleaved,
    time_peer,
    time_process,
)
from workspace import Workspace

COMMIT_COUNT = 20_000
BURST_BASKET_COUNT = 100_000
REFIT_INTERVAL = 5000
"""The peer is timed after this many commits, so that both meet the same state of the machine."""


def generate_basket_texts(workspace: Workspace) -> list[bytes]:
    """Return the CSV rows of each of `COMMIT_COUNT` new baskets."""
    rows = workspace.write_batch(0, COMMIT_COUNT).read_bytes().splitlines(keepends=True)[1:]
    baskets = itertools.groupby(rows, lambda row: row.partition(b",")[0])
    return [b"".join(basket_rows) for _, basket_rows in baskets]


def measure_latency(workspace: Workspace, db: Path) -> Iterator[Row]:
    """Send one basket at a time, and time each until its line."""
    time_refit = partial(time_peer, "topn_refit.py", workspace.log_path, workspace.directory)
    command = [RRW_EXECUTABLE, "update", "--follow", "-", "--to", "jsonl", "--db", db, "-q"]
    latencies = []
    refit_seconds = []
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        lines = io.BufferedReader(process.stdout)
        process.stdin.write(b"basket,item\n")
        for index, text in enumerate(generate_basket_texts(workspace)):
            if index % REFIT_INTERVAL == 0 and not list(db.glob("compaction-*")):
                refit_seconds.append(time_refit().seconds)
            start_time = time.perf_counter()
            process.stdin.write(text)
            lines.readline()
            latencies.append(time.perf_counter() - start_time)
        process.stdin.close()
        process.wait()
    refit = median(refit_seconds)
    compaction_count = int(next(db.glob("generation-*")).name.partition("-")[2]) - 1
    for label, percentile, min_ratio in (("median", 50, 250), ("99th percentile", 99, 20)):
        seconds = np.percentile(latencies, percentile)
        yield (
            f"One basket until its line, {label} of {len(latencies):,}",
            f"{seconds * 1000:.1f} ms",
            f"`sparse_dot_topn`: {refit:.3g} s",
            f"1/{refit / seconds:.0f} of the time",
            f"1/{min_ratio}",
            format_verdict(refit / seconds >= min_ratio),
        )
    job = f"… the slowest after the first, with {compaction_count} compactions"
    yield job, f"{max(latencies[1:]) * 1000:.0f} ms", "", "", "", ""


def measure_aged_database(workspace: Workspace, db: Path) -> Iterator[Row]:
    """Compare `db`, after its commits, with a new build of the same rows."""
    fresh_db = workspace.directory / "fresh.db"
    time_build_and_walk(fresh_db, workspace.log_path, workspace.write_batch(0, COMMIT_COUNT))
    with workspace.log_path.open() as file:
        item_id = next(csv.DictReader(file))["item"]
    timing, fresh = time_interleaved(
        15, *(partial(time_command, path, "recommend", item_id) for path in (db, fresh_db))
    )
    yield format_time_ratio_row("Then `recommend`", timing, "new build", fresh, max_ratio=1.5)
    size, fresh_size = map(measure_disk_gigabytes, (db, fresh_db))
    shutil.rmtree(fresh_db)
    measurement = (f"{size:.3g} GB", f"new build: {fresh_size:.3g} GB", f"{size / fresh_size:.2f}x")
    yield (
        "… the size on disk",
        *measurement,
        "at most 2.5x",
        format_verdict(size <= 2.5 * fresh_size),
    )


def measure_burst(workspace: Workspace) -> Iterator[Row]:
    """Compare piping a large file in with one update of it."""
    path = workspace.write_batch(0, BURST_BASKET_COUNT)

    def time_stream() -> Timing:
        db = copy_database(workspace.db, workspace.scratch_db)
        script = 'cat "$1" | "$2" update --follow - --db "$3" -q'
        return time_process("/bin/sh", "-c", script, "sh", path, RRW_EXECUTABLE, db)

    timing, update = time_interleaved(
        3, time_stream, partial(workspace.time_update, workspace.db, path)
    )
    job = f"{BURST_BASKET_COUNT:,} baskets piped in at once"
    yield format_time_ratio_row(job, timing, "one `update`", update, max_ratio=1.5)


def measure_streams(workspace: Workspace) -> Iterator[Row]:
    """Yield all rows. This creates `workspace.db`."""
    time_build_and_walk(workspace.db, workspace.log_path)
    yield from measure_burst(workspace)
    db = copy_database(workspace.db, workspace.scratch_db)
    yield from measure_latency(workspace, db)
    yield from measure_aged_database(workspace, db)


def main(work_directory: Path) -> None:
    """Print the table, with its files in `work_directory`."""
    print_table(COMPARISON_HEADER, measure_streams(Workspace(work_directory)))
