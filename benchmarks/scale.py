"""Building under a memory limit and at ten times catalogue size, compared with catalogue size."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import datasets
from comparison import COMPARISON_HEADER, format_size_row, format_time_ratio_row
from harness import Row, Timing, print_table, time_build_and_walk, time_command, time_interleaved

BASELINE_NAME = "catalogue size"


class ScaledDatabase:
    """A database of the synthetic catalogue at one scale."""

    def __init__(self, work_directory: Path, scale: float) -> None:
        self.path = work_directory / f"scale-{scale}.db"
        self._library = datasets.Library(scale)
        self._log_path = datasets.prepare_catalogue(work_directory, scale).baskets
        self._batch_path = work_directory / "basket.csv"

    def time_build(self, max_memory: str | None = None) -> Timing:
        """Time `build-graph` and `walk` on the full log, with the limit `max_memory`."""
        return time_build_and_walk(self.path, self._log_path, max_memory=max_memory)

    def time_update(self, session: int) -> Timing:
        """Time an update that adds the one basket of `session`."""
        datasets.write_csv(self._batch_path, **self._library.generate_log(session, 1))
        return time_command(self.path, "update", self._batch_path)


def measure_memory_limit(database: ScaledDatabase) -> Iterator[Row]:
    """Yield the rows that compare a build of `database` under a low limit with the default."""
    baseline, timing = time_interleaved(3, database.time_build, lambda: database.time_build("500M"))
    job = "`build-graph` and `walk` with `--max-memory 500M`"
    yield format_time_ratio_row(job, timing, "the default limit", baseline, max_ratio=2)
    yield format_size_row("… in anonymous memory", timing.anonymous_gigabytes, max_gigabytes=0.6)


def measure_scaling(small: ScaledDatabase, large: ScaledDatabase) -> Iterator[Row]:
    """Yield the rows that compare `large` with `small`."""
    baseline, timing = time_interleaved(2, small.time_build, lambda: large.time_build("4G"))
    job = "Ten times the size: `build-graph` and `walk` with `--max-memory 4G`"
    yield format_time_ratio_row(job, timing, BASELINE_NAME, baseline, max_ratio=12)
    yield format_size_row("… in anonymous memory", timing.anonymous_gigabytes, max_gigabytes=4)

    sessions = itertools.count(10**8)
    baseline, timing = time_interleaved(
        9, lambda: small.time_update(next(sessions)), lambda: large.time_update(next(sessions))
    )
    job = "… `update`, one basket"
    yield format_time_ratio_row(job, timing, BASELINE_NAME, baseline, max_ratio=1.25)


def main(work_directory: Path) -> None:
    """Print the table, then delete both databases from `work_directory`."""
    small = ScaledDatabase(work_directory, 1)
    large = ScaledDatabase(work_directory, 10)
    print_table(
        COMPARISON_HEADER,
        itertools.chain(measure_memory_limit(small), measure_scaling(small, large)),
    )
    shutil.rmtree(small.path)
    shutil.rmtree(large.path)
