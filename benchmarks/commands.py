"""Every command on a tiny and a large database, the Python functions, and extreme graphs."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import datasets
import graph_shapes
from comparison import COMPARISON_HEADER, format_speedup_row
from harness import (
    Row,
    Timing,
    format_verdict,
    print_table,
    time_build_and_walk,
    time_command,
    time_interleaved,
    time_process,
)

from rrw_cli.operations.cluster import cluster
from rrw_cli.operations.export import export_items
from rrw_cli.operations.keywords import keywords
from rrw_cli.operations.recommend import recommend
from rrw_cli.operations.result import Result
from rrw_cli.operations.search import search

SAMPLE_DIRECTORY = Path(__file__).parent.parent / "sample_data" / "library"
EVALUATIONS = ("evaluate", "evaluate --stability --max-walks 10")
"""Their targets refer to the `rrw` of commit 5d378d5, which `RRW_BASELINE_EXECUTABLE` names."""
COMMANDS = (
    "annotate KEYWORDS",
    "recommend HUB --explain",
    "recommend HUB --rank level",
    "recommend HUB ITEM --together",
    "recommend --all",
    "recommend --all --to jsonl",
    "recommend --all --to csv",
    "recommend --all --rank level",
    "keywords HUB",
    "keywords --missing",
    "keywords --missing --significance C+",
    "search ITEM",
    "cluster",
    "cluster ITEM",
    "cluster --since PREVIOUS",
    "cluster --describe",
    "cluster --summary",
    "cluster --level 0.8",
    "cluster --limit-walks",
    "cluster --method single --level 3",
    "cluster ITEM --method complete --level 1",
    "cluster HUB --method context",
    "cluster --method context --level 0.75",
    "cluster --plot PLOT",
    *EVALUATIONS,
    "export items",
    "export edges",
    "export walks",
    "export levels",
    "export linkage",
    "verify",
    "backup COPY --force",
    "rebuild",
)


class CommandRunner:
    """Builds a database, and times command lines on it.

    Attributes:
        db: The path of the database.
        hub: The id of the item with the most neighbours.
        median_item: The id of an item with the median number of neighbours.
    """

    def __init__(self, db: Path, log_paths: list[Path], annotations_path: Path) -> None:
        time_build_and_walk(db, *log_paths)
        time_command(db, "cluster", output=db.with_suffix(".tsv"))
        shutil.rmtree(db.with_suffix(".copy"), ignore_errors=True)
        items = sorted(export_items(db), key=lambda row: row["neighbours"])
        self.db = db
        self.hub = items[-1]["item"]
        self.median_item = items[len(items) // 2]["item"]
        self._placeholders = {
            "HUB": self.hub,
            "ITEM": self.median_item,
            "KEYWORDS": annotations_path,
            "PREVIOUS": db.with_suffix(".tsv"),
            "PLOT": db.with_suffix(".png"),
            "COPY": db.with_suffix(".copy"),
        }

    def time_command(self, command: str) -> Timing:
        """Time `command`, with the upper-case placeholders of `COMMANDS` filled in."""
        return time_command(
            self.db, *(self._placeholders.get(word, word) for word in command.split())
        )


def measure_commands(tiny: CommandRunner, large: CommandRunner) -> Iterator[Row]:
    """Time each of `COMMANDS` three times on `tiny` and once on `large`."""
    for command in COMMANDS:
        [tiny_timing] = time_interleaved(3, partial(tiny.time_command, command))
        yield f"`{command}`", f"{tiny_timing.seconds:.2f} s", large.time_command(command)


def measure_functions(runner: CommandRunner) -> Iterator[Row]:
    """Time the query functions on the database of `runner`, without start-up."""
    db = runner.db
    hub = runner.hub
    for name, query, max_milliseconds in (
        ("`recommend`, a median item", partial(recommend, db, [runner.median_item]), 20),
        ("`recommend`, the largest hub", partial(recommend, db, [hub]), 20),
        ("`cluster`, that hub's context", partial(cluster, db, [hub], method="context"), 200),
        ("`keywords`, that hub", partial(keywords, db, [hub]), None),
        ("`search`", partial(search, db, runner.median_item), None),
    ):
        milliseconds = _measure_milliseconds(query)
        target_cells = ("", "")
        if max_milliseconds:
            is_met = milliseconds < max_milliseconds
            target_cells = (f"under {max_milliseconds} ms", format_verdict(is_met))
        yield name, f"{milliseconds:.0f} ms", *target_cells


def _measure_milliseconds(query: Callable[[], Result]) -> float:
    """Return the median time of calling `query` and reading its rows."""
    durations = []
    for _ in range(21):
        start_time = time.perf_counter()
        list(query())
        durations.append(time.perf_counter() - start_time)
    return 1000 * median(durations)


def compare_bulk_queries(runner: CommandRunner) -> Row:
    """Compare proposing all missing keywords with recommending for all items."""
    keywords_timing, recommend_timing = time_interleaved(
        3,
        partial(runner.time_command, "keywords --missing"),
        partial(runner.time_command, "recommend --all"),
    )
    ratio = keywords_timing.seconds / recommend_timing.seconds
    name = "`keywords --missing` against `recommend --all`"
    return name, f"{ratio:.2f}x", "at most 2x", format_verdict(ratio <= 2)


def compare_evaluations(runner: CommandRunner, paths: datasets.DatasetPaths) -> Iterator[Row]:
    """Compare the evaluations with those of an earlier `rrw`, on its own database of `paths`."""
    executable = os.environ.get("RRW_BASELINE_EXECUTABLE")
    if not executable:
        print("Skipping the baseline: set RRW_BASELINE_EXECUTABLE.", file=sys.stderr)
        return
    db = runner.db.with_name("baseline.db")
    shutil.rmtree(db, ignore_errors=True)

    def time_baseline(*arguments: object) -> Timing:
        return time_process("env", "-u", "PYTHONPATH", executable, *arguments, "--db", db, "-q")

    for arguments in ("build-graph", paths.baskets), ("walk",), ("annotate", paths.keywords):
        time_baseline(*arguments)
    for command in EVALUATIONS:
        timing = runner.time_command(command)
        baseline = time_baseline(*command.split())
        yield format_speedup_row(f"`{command}`", timing, "baseline", baseline, min_speedup=3)
    shutil.rmtree(db)


def main(work_directory: Path) -> None:
    """Print the tables, with their files in `work_directory`."""
    week_paths = sorted(SAMPLE_DIRECTORY.glob("week-*.csv"))
    tiny = CommandRunner(work_directory / "tiny.db", week_paths, SAMPLE_DIRECTORY / "catalogue.csv")
    paths = datasets.prepare_catalogue(work_directory)
    large = CommandRunner(work_directory / "catalogue.db", [paths.baskets], paths.keywords)
    print_table(("Command", "96 items", "Catalogue size"), measure_commands(tiny, large))
    rows = [*measure_functions(large), compare_bulk_queries(large)]
    print_table(("Warm, at catalogue size", "Time", "Target", ""), rows)
    print_table(COMPARISON_HEADER, compare_evaluations(large, paths))
    graph_shapes.main(work_directory)
