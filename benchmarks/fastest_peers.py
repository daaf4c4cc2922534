"""Each main job against the fastest peer for it, as whole processes at catalogue size."""

import csv
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean, median

import datasets
import numpy as np
from comparison import COMPARISON_HEADER, format_speedup_row, format_time_ratio_row
from harness import (
    Row,
    Timing,
    aggregate_timings,
    copy_database,
    print_table,
    sum_timings,
    time_build_and_walk,
    time_command,
    time_interleaved,
    time_peer,
)
from workspace import BATCH_SIZE, Workspace

MIN_UPDATE_COUNT = 70
HUB_DEGREE = 50_000


def measure_first_model(workspace: Workspace) -> Iterator[Row]:
    """Compare the jobs that start from the log. This creates `workspace.db`, so it runs first."""
    db = workspace.db
    lists_path = workspace.directory / "lists.tsv"

    def time_jobs(log_path: Path) -> tuple[Timing, Timing, Timing]:
        shutil.rmtree(db, ignore_errors=True)
        build = time_command(db, "build-graph", log_path)
        lists = sum_timings(build, time_command(db, "recommend", "--all", output=lists_path))
        model = sum_timings(build, time_command(db, "walk"))
        return model, lists, sum_timings(model, time_command(db, "cluster"))

    time_jobs(workspace.write_batch(0, 20 * BATCH_SIZE))  # Compiles the kernels.
    time_refit = partial(time_peer, "topn_refit.py", workspace.log_path, workspace.directory)
    rounds = [(*time_jobs(workspace.log_path), time_refit()) for _ in range(3)]
    model, lists, clusters, refit = (
        aggregate_timings(timings, median) for timings in zip(*rounds, strict=True)
    )
    for job, timing in (("`walk`", model), ("`recommend --all`", lists)):
        job = f"`build-graph` and {job}"
        yield format_time_ratio_row(job, timing, "`sparse_dot_topn`", refit, max_ratio=1)
    plm = time_peer("plm_from_log.py", workspace.log_path)
    yield format_speedup_row("From the log to clusters", clusters, "`PLM`", plm, min_speedup=4)


def measure_single_basket(workspace: Workspace) -> Iterator[Row]:
    """Compare a cold update of one basket with a one-item query."""
    db = copy_database(workspace.db, workspace.scratch_db)
    batch_indices = count()

    def time_update() -> Timing:
        return time_command(db, "update", workspace.write_batch(next(batch_indices), 1))

    time_update()  # Compiles the kernels.
    with workspace.log_path.open() as file:
        item_id = next(csv.DictReader(file))["item"]
    timing, query = time_interleaved(
        15, time_update, partial(time_command, db, "recommend", item_id)
    )
    yield format_time_ratio_row("`update`, one basket", timing, "`recommend`", query, max_ratio=2)


def measure_weekly_updates(workspace: Workspace) -> Iterator[Row]:
    """Compare consecutive updates with SQLite's, until one of them compacts the database."""
    sqlite_path = workspace.directory / "counts.sqlite"
    sqlite_path.unlink(missing_ok=True)
    time_peer("sqlite_load.py", sqlite_path, workspace.log_path)
    workspace.time_update(workspace.db, workspace.write_batch(999))  # Compiles the kernels.
    db = copy_database(workspace.db, workspace.scratch_db)
    rounds = []
    while len(rounds) < MIN_UPDATE_COUNT or (db / "generation-1").exists():
        batch_path = workspace.write_batch(len(rounds))
        timing = time_command(db, "update", batch_path)
        rounds.append((timing, time_peer("sqlite_counts.py", sqlite_path, batch_path)))
    sqlite_path.unlink()
    timing, sqlite = (aggregate_timings(timings, mean) for timings in zip(*rounds, strict=True))
    job = f"`update`, {BATCH_SIZE:,} baskets, mean of {len(rounds)} with compaction"
    yield format_speedup_row(job, timing, "SQLite", sqlite, min_speedup=1.5)


def measure_hub_update(workspace: Workspace) -> Iterator[Row]:
    """Compare changing nine edges of a hub with building its graph."""
    directory = workspace.directory
    leaves = np.arange(1, HUB_DEGREE + 1)
    hub = np.zeros_like(leaves)
    edges_path = datasets.write_csv(directory / "hub.csv", a=hub, b=leaves, weight=leaves)
    batch_path = directory / "hub-batch.csv"
    datasets.write_csv(batch_path, a=hub[-9:], b=leaves[-9:], weight=leaves[-9:] * 2)
    db = directory / "hub.db"
    build, timing = time_interleaved(
        3,
        partial(time_build_and_walk, db, edges_path),
        partial(time_command, db, "update", batch_path, "--set"),
    )
    job = f"`update` beside a hub of {HUB_DEGREE:,} neighbours"
    yield format_time_ratio_row(job, timing, "new build", build, max_ratio=0.2)


MEASUREMENTS = (
    measure_first_model,
    measure_single_basket,
    measure_weekly_updates,
    measure_hub_update,
)


def main(work_directory: Path) -> None:
    """Print the rows of all `MEASUREMENTS`, with their files in `work_directory`."""
    workspace = Workspace(work_directory)
    print_table(COMPARISON_HEADER, (row for measure in MEASUREMENTS for row in measure(workspace)))
