"""The time of the flow linkage and of cached cluster queries, as whole processes."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from comparison import COMPARISON_HEADER, format_time_ratio_row
from harness import (
    Row,
    Timing,
    print_table,
    sum_timings,
    time_build_and_walk,
    time_command,
    time_interleaved,
    time_peer,
)
from workspace import Workspace

from rrw_cli.operations.export import export_items

POINT_COUNT = 1_000_000
BLOB_COUNT = 10


def time_uncached_clustering(db: Path, *arguments: object) -> Timing:
    """Delete the cached partitions of `db`, then time `cluster` with `arguments`."""
    for path in db.glob("*/cache-partition-*"):
        path.unlink()
    return time_command(db, "cluster", *arguments)


def measure_catalogue(workspace: Workspace) -> Iterator[Row]:
    """Compare `--count` with the default groups, and a cached query with a recommendation."""
    db = workspace.scratch_db
    time_build_and_walk(db, workspace.log_path)
    flow, groups = time_interleaved(
        3,
        lambda: time_uncached_clustering(db, "--count", 100),
        lambda: time_uncached_clustering(db),
    )
    yield format_time_ratio_row("`cluster --count 100`", flow, "`cluster`", groups, max_ratio=2)
    item = next(iter(export_items(db)))["item"]
    lookup, recommendation = time_interleaved(
        9, lambda: time_command(db, "cluster", item), lambda: time_command(db, "recommend", item)
    )
    job = "`cluster ITEM`, cached"
    yield format_time_ratio_row(job, lookup, "`recommend ITEM`", recommendation, max_ratio=2)


def measure_points(work_directory: Path) -> Row:
    """Compare the time from a file of Gaussian blobs to clusters with that of Genie."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 30, (BLOB_COUNT, 3))
    points = rng.normal(rng.choice(centres, POINT_COUNT))
    points_path = work_directory / "points.npy"
    sets_path = work_directory / "sets.npz"
    np.save(points_path, points)
    np.savez(sets_path, points_0=points, count_0=BLOB_COUNT)
    db = work_directory / "points.db"

    def time_clustering() -> Timing:
        shutil.rmtree(db, ignore_errors=True)
        options = "--from", "vectors", "--metric", "euclidean"
        build = time_command(db, "build-graph", points_path, *options)
        return sum_timings(build, time_command(db, "cluster", "--count", BLOB_COUNT))

    timing, genie = time_interleaved(
        3,
        time_clustering,
        lambda: time_peer("cluster_points.py", sets_path, work_directory / "labels.npz", "genie"),
    )
    job = "A million points in 3 dimensions, to clusters"
    return format_time_ratio_row(job, timing, "genieclust", genie, max_ratio=5)


def main(work_directory: Path) -> None:
    """Print the table, with data files in `work_directory`."""
    rows = [*measure_catalogue(Workspace(work_directory)), measure_points(work_directory)]
    print_table(COMPARISON_HEADER, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
