"""Kills at random times, damage to random pages, and four years of a sliding window."""

import hashlib
import random
import subprocess
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import datasets
import numpy as np
from harness import (
    RRW_EXECUTABLE,
    Row,
    copy_database,
    format_verdict,
    measure_disk_gigabytes,
    print_table,
    time_build_and_walk,
    time_command,
)

from rrw_cli.operations.export import export_edges, export_items, export_levels, export_walks
from rrw_cli.operations.formats import render
from rrw_cli.operations.request import Batch
from rrw_cli.operations.update import update

TRIAL_COUNT = 200
UPDATE_COUNT = 200
WINDOW_WEEKS = 104
SESSIONS_PER_WEEK = 500
SECONDS_PER_WEEK = 7 * 86400
START_TIME = 1_600_000_000
MAX_SIZE_RATIO = 2.5
LIBRARY = datasets.Library(0.02)


class WriteCase(NamedTuple):
    """A writing command, its duration, and the hash of the exports after it."""

    command: tuple[object, ...]
    seconds: float
    expected_hash: str


def write_week(directory: Path, week_index: int) -> Path:
    """Write the sessions of week `week_index` to a file in `directory`, and return its path."""
    columns = LIBRARY.generate_log(week_index * SESSIONS_PER_WEEK, SESSIONS_PER_WEEK)
    times = np.full(len(columns["item"]), START_TIME + week_index * SECONDS_PER_WEEK)
    return datasets.write_csv(directory / f"week-{week_index}.csv", **columns, time=times)


def format_week_start(week_index: int) -> str:
    """Return the time of the sessions of week `week_index` in ISO 8601."""
    return datetime.fromtimestamp(START_TIME + week_index * SECONDS_PER_WEEK, UTC).isoformat()


def build_window(db: Path, first_week: int) -> None:
    """Build `db` from `WINDOW_WEEKS` weeks, starting at `first_week`."""
    weeks = range(first_week, first_week + WINDOW_WEEKS)
    time_build_and_walk(db, *(write_week(db.parent, week_index) for week_index in weeks))


def hash_exports(db: Path) -> str:
    """Return a hash of all exports of `db`."""
    digest = hashlib.sha256()
    for export in (export_items, export_edges, export_walks, export_levels):
        for chunk in render(export(db), "tsv"):
            digest.update(chunk)
    return digest.hexdigest()


def run_command(db: Path, *arguments: object, timeout: float | None = None) -> tuple[int, bytes]:
    """Return the exit code and stdout of a command on `db`, which gets SIGKILL at `timeout`."""
    command = list(map(str, (RRW_EXECUTABLE, *arguments, "--db", db, "-q")))
    process = subprocess.run(command, capture_output=True, timeout=timeout, check=False)
    return process.returncode, process.stdout


def prepare_write_cases(db: Path, scratch_db: Path) -> Iterator[WriteCase]:
    """Run each kind of write to completion on a copy of `db` at `scratch_db`."""
    directory = db.parent
    batch_path = write_week(directory, 200)
    basket_ids_path = directory / "basket-ids"
    basket_ids_path.write_text("100000001\n100000002\n")
    week_paths = [write_week(directory, week_index) for week_index in range(50)]
    expiry_time = format_week_start(1)
    for command in (
        ("update", batch_path, "--expire-before", expiry_time, "--strategy", "incremental"),
        ("update", batch_path, "--strategy", "full"),
        ("update", "--forget-baskets", basket_ids_path),
        ("walk", "--seed", 1),
        ("rebuild", "--max-basket", 10),
        ("build-graph", *week_paths, "--force"),
    ):
        timing = time_command(copy_database(db, scratch_db), *command)
        yield WriteCase(command, timing.seconds, hash_exports(scratch_db))


def run_kill_trials(db: Path, scratch_db: Path, rng: random.Random) -> Iterator[str]:
    """Kill random writes to copies of `db` without end, and yield each outcome."""
    old_hash = hash_exports(db)
    cases = list(prepare_write_cases(db, scratch_db))
    while True:
        case = rng.choice(cases)
        timeout = rng.uniform(0.5, 1) * case.seconds  # The first half of a run is mostly imports.
        try:
            run_command(copy_database(db, scratch_db), *case.command, timeout=timeout)
        except subprocess.TimeoutExpired:
            state_names = {old_hash: "the old state", case.expected_hash: "the new state"}
            state_name = state_names.get(hash_exports(scratch_db), "**a mixture**")
            rerun_outcome = "finished" if _check_rerun(scratch_db, case) else "**failed**"
            yield f"{state_name}; a second run {rerun_outcome}"


def _check_rerun(db: Path, case: WriteCase) -> bool:
    """Return whether running `case` again gives the expected exports and no stale generation."""
    exit_code, _ = run_command(db, *case.command)
    generation_count = len(list(db.glob("generation-*")))
    return exit_code == 0 and hash_exports(db) == case.expected_hash and generation_count == 1


def run_damage_trials(db: Path, scratch_db: Path, rng: random.Random) -> Iterator[str]:
    """Overwrite random bytes in a copy of `db` without end, and yield each outcome."""
    queries = [("recommend", "--all"), ("cluster", "--level", 0.7), ("export", "walks")]
    expected_outputs = {query: run_command(db, *query)[1] for query in queries}
    data_path = next(copy_database(db, scratch_db).glob("*/data.mdb"))
    intact_data = data_path.read_bytes()
    while True:
        size = rng.choice([1, 64, 4096])
        offset = rng.randrange(len(intact_data) // size) * size
        replacement = rng.choice([bytes(size), rng.randbytes(size)])
        data_path.write_bytes(intact_data[:offset] + replacement + intact_data[offset + size :])
        query = rng.choice(queries)
        exit_code, output = run_command(scratch_db, *query)
        if exit_code:
            outcome = f"exit {exit_code}"
        else:
            outcome = "correct" if output == expected_outputs[query] else "**wrong**"
        verify_exit_code, _ = run_command(scratch_db, "verify")
        yield f"query {outcome}; `verify` exit {verify_exit_code}"


def measure_growth(db: Path, scratch_db: Path) -> Row:
    """Slide the window of `db` by `UPDATE_COUNT` weeks, and compare it with a new build."""
    peak_gigabytes = 0.0
    for update_index in range(UPDATE_COUNT):
        week_path = write_week(db.parent, WINDOW_WEEKS + update_index)
        update(db, Batch(add=[week_path], expire_before=format_week_start(update_index + 1)))
        peak_gigabytes = max(peak_gigabytes, measure_disk_gigabytes(db))
    build_window(scratch_db, first_week=UPDATE_COUNT)
    ratio = peak_gigabytes / measure_disk_gigabytes(scratch_db)
    is_equal = hash_exports(db) == hash_exports(scratch_db)
    return (
        f"{ratio:.2f}x",
        is_equal,
        f"at most {MAX_SIZE_RATIO}x",
        format_verdict(ratio <= MAX_SIZE_RATIO),
    )


def main(work_directory: Path) -> None:
    """Print the outcomes of all trials, with their files in a subdirectory of `work_directory`."""
    directory = work_directory / "reliability"
    directory.mkdir(exist_ok=True)
    db = directory / "rrw.db"
    scratch_db = directory / "scratch.db"
    build_window(db, first_week=0)
    rng = random.Random(0)
    for title, run_trials in (
        ("A kill left", run_kill_trials),
        ("After damage", run_damage_trials),
    ):
        outcome_counts = Counter(islice(run_trials(db, scratch_db, rng), TRIAL_COUNT))
        print_table((title, "Trials"), outcome_counts.most_common())
    title = f"{UPDATE_COUNT} weekly updates: largest size against a new build"
    print_table((title, "Equal to that build", "Target", ""), [measure_growth(db, scratch_db)])
