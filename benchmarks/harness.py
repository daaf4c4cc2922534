"""Timing whole processes, and printing Markdown tables."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

BENCHMARK_DIRECTORY = Path(__file__).parent
RRW_EXECUTABLE = Path(sys.executable).parent / "rrw"

type Row = tuple[object, ...]


class Timing(NamedTuple):
    """Wall-clock seconds and peak resident memory, with and without mapped files."""

    seconds: float
    gigabytes: float
    anonymous_gigabytes: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.gigabytes:.2g} GB"


def get_peers_python() -> str:
    """Return the interpreter of the peers' environment, which `make bench` sets up."""
    default = BENCHMARK_DIRECTORY.parent / ".venv-peers" / "bin" / "python"
    return os.environ.get("RRW_PEERS_PYTHON", str(default))


def time_process(*command: object, output: Path | str = os.devnull) -> Timing:
    """Time `command`, which must succeed, with its stdout redirected to `output`.

    A child's peak memory starts at its parent's, so a small intermediate process launches it.
    """
    launcher = [sys.executable, "-S", BENCHMARK_DIRECTORY / "stopwatch.py", output, *command]
    return Timing(*map(float, subprocess.check_output(list(map(str, launcher))).split()))


def time_command(db: Path, *arguments: object, output: Path | str = os.devnull) -> Timing:
    """Time a quiet `rrw` command on `db`, with its stdout redirected to `output`."""
    return time_process(RRW_EXECUTABLE, *arguments, "--db", db, "-q", output=output)


def time_peer(script: str, *arguments: object) -> Timing:
    """Time `script`, a file in `peers/`, in the peers' environment."""
    return time_process(get_peers_python(), BENCHMARK_DIRECTORY / "peers" / script, *arguments)


def time_build_and_walk(db: Path, *arguments: object, max_memory: str | None = None) -> Timing:
    """Delete `db`, then time `build-graph` with `arguments` and `walk`, under `max_memory`."""
    shutil.rmtree(db, ignore_errors=True)
    os.sync()
    limit = ("--max-memory", max_memory) if max_memory else ()
    return sum_timings(
        time_command(db, "build-graph", *arguments, *limit), time_command(db, "walk", *limit)
    )


def time_interleaved(round_count: int, *jobs: Callable[[], Timing]) -> list[Timing]:
    """Run `jobs` in turn `round_count` times. Return each job's median time and highest peak."""
    rounds = [[job() for job in jobs] for _ in range(round_count)]
    return [aggregate_timings(timings, median) for timings in zip(*rounds, strict=True)]


def aggregate_timings(
    timings: Sequence[Timing], aggregate: Callable[[list[float]], float]
) -> Timing:
    """Return the `aggregate` of the seconds of `timings`, and their highest peak."""
    seconds = aggregate([timing.seconds for timing in timings])
    gigabytes = max(timing.gigabytes for timing in timings)
    return Timing(seconds, gigabytes, max(timing.anonymous_gigabytes for timing in timings))


def sum_timings(*timings: Timing) -> Timing:
    """Return the timing of processes that run one after another."""
    return aggregate_timings(timings, sum)


def copy_database(source: Path, destination: Path) -> Path:
    """Replace `destination` with a copy of the idle database `source`, flushed to disk."""
    shutil.rmtree(destination, ignore_errors=True)
    shutil.copytree(source, destination)
    os.sync()
    return destination


def measure_disk_gigabytes(db: Path) -> float:
    """Return the size of the database directory `db`."""
    return sum(path.stat().st_size for path in db.rglob("*")) / 1e9


def format_verdict(is_met: bool) -> str:
    """Return the last cell of a row that has a target."""
    return "met" if is_met else "**missed**"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each of `rows` as soon as it is produced."""
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
