"""Speed of the lists for histories: all of Gowalla, and one history at catalogue size."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import datasets
from comparison import COMPARISON_HEADER, format_speedup_row, format_time_ratio_row
from harness import (
    Row,
    Timing,
    print_table,
    sum_timings,
    time_command,
    time_interleaved,
    time_peer,
)
from pyarrow import csv

HISTORY_LENGTH = 20


def measure_gowalla(work_directory: Path) -> Iterator[Row]:
    """Compare the time from the log to all lists with that of `implicit`'s ALS."""
    log_path = datasets.EXTERNAL_DATA_DIRECTORY / "gowalla.train.csv.gz"
    if not log_path.exists():
        print("Skipping Gowalla: set RRW_BENCH_DATA.", file=sys.stderr)
        return
    db = work_directory / "gowalla.db"

    def time_all_lists() -> Timing:
        shutil.rmtree(db, ignore_errors=True)
        return sum_timings(
            time_command(db, "build-graph", log_path),
            time_command(db, "recommend", "--baskets", log_path, "-n", 20),
        )

    timing, baseline = time_interleaved(
        3, time_all_lists, lambda: time_peer("als_lists.py", log_path, work_directory / "als.npy")
    )
    job = "Gowalla, from the log to all lists"
    yield format_speedup_row(job, timing, "`implicit` ALS", baseline, min_speedup=2)
    shutil.rmtree(db)


def measure_cold_history(work_directory: Path) -> Iterator[Row]:
    """Compare a process that ranks for one history with one that ranks for one item."""
    db = work_directory / "history.db"
    shutil.rmtree(db, ignore_errors=True)
    log_path = datasets.prepare_catalogue(work_directory).baskets
    time_command(db, "build-graph", log_path)
    # The first rows of the log are a sample of the items in proportion to their popularity.
    first_rows = csv.open_csv(log_path).read_next_batch()
    items = first_rows["item"].unique().to_pylist()[:HISTORY_LENGTH]
    path = datasets.write_csv(work_directory / "history.csv", basket=[1] * len(items), item=items)
    baseline, together, from_file = time_interleaved(
        9,
        lambda: time_command(db, "recommend", items[0]),
        lambda: time_command(db, "recommend", *items, "--together"),
        lambda: time_command(db, "recommend", "--baskets", path),
    )
    for flag, timing in (("--together", together), ("--baskets", from_file)):
        job = f"One history of {HISTORY_LENGTH} items, cold, with `{flag}`"
        yield format_time_ratio_row(job, timing, "one item", baseline, max_ratio=2)
    shutil.rmtree(db)


def main(work_directory: Path) -> None:
    """Print the table. Databases are built in `work_directory`, and deleted afterwards."""
    rows = (*measure_gowalla(work_directory), *measure_cold_history(work_directory))
    print_table(COMPARISON_HEADER, rows)
