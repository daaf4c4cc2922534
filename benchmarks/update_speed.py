"""The rows of the speed table that measure `update`."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import datasets
import numpy as np
import pyarrow.compute as pc
from comparison import format_speedup_row, format_time_ratio_row
from harness import (
    Row,
    aggregate_timings,
    copy_database,
    time_build_and_walk,
    time_command,
    time_interleaved,
)
from pyarrow import csv
from workspace import BATCH_SIZE, Workspace

MIN_UPDATE_COUNT = 20
INCREASED_EDGE_COUNT = 5000
LARGE_BATCH_SIZES = (25_000, 100_000, 2_600_000)


def measure_additions(workspace: Workspace) -> Iterator[Row]:
    """Compare consecutive updates with a refit, until one of them compacts the database."""
    workspace.time_update(workspace.db, workspace.write_batch(99))  # Compiles the kernels.
    db = copy_database(workspace.db, workspace.scratch_db)
    updates = []
    refits = []
    while len(updates) < MIN_UPDATE_COUNT or (db / "generation-1").exists():
        if len(updates) in {0, 7, 14}:
            refits.append(workspace.time_refit())
        updates.append(time_command(db, "update", workspace.write_batch(len(updates))))
    median_refit = sorted(refits)[len(refits) // 2]
    first_job = f"`update`, {BATCH_SIZE:,} new baskets, mean of {MIN_UPDATE_COUNT}"
    second_job = f"… mean of {len(updates)}, up to and including compaction"
    for job, timings in ((first_job, updates[:MIN_UPDATE_COUNT]), (second_job, updates)):
        timing = aggregate_timings(timings, mean)
        yield format_speedup_row(job, timing, "refit", median_refit, min_speedup=3)


def measure_removals(workspace: Workspace) -> Iterator[Row]:
    """Compare retracting and expiring a batch with adding one."""
    directory = workspace.directory
    library = workspace.library
    log = library.generate_log(0, library.session_count)
    is_old = log["basket"] < log["basket"][0] + BATCH_SIZE
    log["time"] = np.where(is_old, 1_600_000_000, 1_700_000_000 + log["basket"] % 10**7)
    db = directory / "timed.db"
    time_build_and_walk(db, datasets.write_csv(directory / "timed.csv", **log))

    old_rows = {name: column[is_old] for name, column in log.items()}
    old_path = datasets.write_csv(directory / "old.csv", **old_rows)
    new_rows = library.generate_log(library.session_count, BATCH_SIZE)
    new_rows["time"] = np.full_like(new_rows["basket"], 1_750_000_000)
    new_path = datasets.write_csv(directory / "new.csv", **new_rows)
    addition, retraction, expiry = time_interleaved(
        3,
        lambda: workspace.time_update(db, new_path),
        lambda: workspace.time_update(db, "--retract", old_path),
        lambda: workspace.time_update(db, "--expire-before", "2021-01-01"),
    )
    shutil.rmtree(db)
    for action, timing in (("retracted", retraction), ("expired", expiry)):
        job = f"`update`, {BATCH_SIZE:,} baskets {action}"
        yield format_time_ratio_row(job, timing, "adding", addition, max_ratio=1.25)


def measure_weight_increases(workspace: Workspace) -> Iterator[Row]:
    """Compare increasing random weights in a database of edges with a refit."""
    edges_path = workspace.directory / "edges.tsv"
    time_command(workspace.db, "export", "edges", output=edges_path)
    db = workspace.directory / "edges.db"
    time_build_and_walk(db, edges_path)

    edges = csv.read_csv(edges_path, parse_options=csv.ParseOptions(delimiter="\t"))
    rng = np.random.default_rng(0)
    sample = edges.take(rng.choice(len(edges), INCREASED_EDGE_COUNT, replace=False))
    increments = rng.integers(1, 11, INCREASED_EDGE_COUNT)
    batch_path = workspace.directory / "increments.csv"
    datasets.write_csv(batch_path, a=sample["a"], b=sample["b"], weight=increments)
    timing, refit = time_interleaved(
        3, lambda: workspace.time_update(db, batch_path), workspace.time_refit
    )
    shutil.rmtree(db)
    job = f"`update`, {INCREASED_EDGE_COUNT:,} edges raised by 1 to 10"
    yield format_speedup_row(job, timing, "refit", refit, min_speedup=2)


def measure_large_batches(workspace: Workspace) -> Iterator[Row]:
    """Compare updates of `LARGE_BATCH_SIZES` baskets with a new build."""
    for basket_count in LARGE_BATCH_SIZES:
        batch_path = workspace.write_batch(0, basket_count)
        name = f"{basket_count:,} new baskets"
        yield _compare_with_build(
            workspace, name, workspace.db, workspace.log_path, batch_path, 1.1
        )


def measure_journey_week(workspace: Workspace) -> Iterator[Row]:
    """Compare adding week 52 of The Complete Journey with a new build."""
    transactions = datasets.read_journey_table("transactions")
    log_path = workspace.directory / "journey-old.csv"
    batch_path = workspace.directory / "journey-new.csv"
    datasets.write_journey_baskets(log_path, transactions.filter(pc.field("week") < 52))
    datasets.write_journey_baskets(batch_path, transactions.filter(pc.field("week") == 52))
    db = workspace.directory / "journey.db"
    time_build_and_walk(db, log_path)
    name = "a week of The Complete Journey"
    yield _compare_with_build(workspace, name, db, log_path, batch_path, 0.5)


def _compare_with_build(
    workspace: Workspace, name: str, db: Path, log_path: Path, batch_path: Path, max_ratio: float
) -> Row:
    """Compare adding `batch_path` to `db` with building from `log_path` and `batch_path`."""
    timing, build = time_interleaved(
        3,
        lambda: workspace.time_update(db, batch_path),
        lambda: time_build_and_walk(workspace.scratch_db, log_path, batch_path),
    )
    return format_time_ratio_row(f"`update`, {name}", timing, "new build", build, max_ratio)
