"""Quality of the lists for histories and new items, on the splits of the published tables."""

import math
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from datasets import (
    EXTERNAL_DATA_DIRECTORY,
    list_real_datasets,
    prepare_real_dataset,
    read_journey_table,
)
from harness import Row, format_verdict, print_table
from pyarrow import csv

from rrw_cli import Database

JOURNEY_SPLIT_DATE = "2017-12-01"
HEADER = ("Data", "Measure", "rrw", "Must reach", "", "Aim", "")


class Targets(NamedTuple):
    """The recall and the NDCG to reach, and those to aim for."""

    required: tuple[float, float]
    aim: tuple[float, float]


TARGETS = {
    "beauty": Targets((0.097, 0.056), (0.105, 0.063)),
    "lastfm": Targets((0.095, 0.052), (0.115, 0.064)),
    "gowalla": Targets((0.183, 0.150), (0.192, 0.160)),
}


def main(work_directory: Path) -> None:
    """Print the published splits, the split by date and the new items."""
    if (EXTERNAL_DATA_DIRECTORY / "gowalla.train.csv.gz").exists():
        print_table(HEADER, measure_published_splits(work_directory))
    else:
        print("Skipping the published splits: set RRW_BENCH_DATA.", file=sys.stderr)
    header = ("Data", "Task", "Ranking", "Recall@10", "NDCG@10")
    print_table(header, measure_journey(work_directory))
    print_table(header, measure_new_items(work_directory))


def measure_published_splits(work_directory: Path) -> Iterator[Row]:
    """Yield the rows of the data sets that have targets."""
    for name in ("beauty", "lastfm"):
        yield from measure_next_items(name, work_directory)
    training_path = EXTERNAL_DATA_DIRECTORY / "gowalla.train.csv.gz"
    with create_database(work_directory, training_path) as database:
        lists = database.recommend(baskets=training_path, n=20).to_arrow()
    targets = csv.read_csv(EXTERNAL_DATA_DIRECTORY / "gowalla.test.csv.gz")
    yield from format_rows("gowalla", lists, targets, 20)


def measure_next_items(name: str, work_directory: Path) -> Iterator[Row]:
    """Predict each sequence's last item, from statistics without its last two items."""
    table = csv.read_csv(EXTERNAL_DATA_DIRECTORY / f"{name}.sequences.csv.gz")
    table = table.sort_by([("basket", "ascending"), ("time", "ascending")])
    baskets = table["basket"].to_numpy()
    later_counts = np.searchsorted(baskets, baskets, "right") - np.arange(len(baskets)) - 1
    queries = table.filter(later_counts >= 1)
    targets = table.filter(later_counts == 0)
    keywords_path = EXTERNAL_DATA_DIRECTORY / f"{name}.keywords.csv.gz"
    with create_database(work_directory, table.filter(later_counts >= 2), ordered=True) as database:
        lists = database.recommend(baskets=queries, next=True).to_arrow()
        if keywords_path.exists():
            for row in format_rows(name, lists, targets, 10):
                yield f"{name} without keywords", *row[1:3], "", "", "", ""
            database.annotate(keywords_path)
            lists = database.recommend(baskets=queries, next=True).to_arrow()
    yield from format_rows(name, lists, targets, 10)


def measure_journey(work_directory: Path) -> Iterator[Row]:
    """Yield the results of a split by date, with each household as a basket, paired by day."""
    columns = ["household_id", "product_id", "transaction_timestamp"]
    table = read_journey_table("transactions").select(columns)
    table = table.rename_columns(["basket", "item", "time"])
    with create_database(work_directory, table, per="day") as database:
        for next_items in (False, True):
            for repeats in (False, True):
                result = database.evaluate_personal(
                    next=next_items, repeats=repeats, split_at=JOURNEY_SPLIT_DATE
                )
                task = ("next" if next_items else "personal") + (", repeats" if repeats else "")
                yield from format_evaluation("journey", task, list(result))


def measure_new_items(work_directory: Path) -> Iterator[Row]:
    """Yield the results of hiding the baskets of a tenth of the items."""
    for name in list_real_datasets():
        paths = prepare_real_dataset(name, work_directory)
        with create_database(work_directory, paths.baskets) as database:
            database.annotate(paths.keywords)
            yield from format_evaluation(name, "new items", list(database.evaluate_new_items()))


def create_database(work_directory: Path, source: object, **options: object) -> Database:
    """Replace the benchmark's database with one built from `source` with `options`."""
    path = work_directory / "personal.db"
    shutil.rmtree(path, ignore_errors=True)
    database = Database(path)
    database.build_graph(source, **options)
    return database


def format_rows(name: str, lists: pa.Table, targets: pa.Table, n: int) -> Iterator[Row]:
    """Yield recall and NDCG at `n` with their 95% margins. They do not use rrw's own metrics."""
    expected_items = defaultdict(set)
    for row in targets.select(["basket", "item"]).to_pylist():
        expected_items[str(row["basket"])].add(str(row["item"]))
    hit_ranks = defaultdict(list)
    for row in lists.select(["basket", "rank", "related"]).to_pylist():
        if row["related"] in expected_items.get(row["basket"], ()):
            hit_ranks[row["basket"]].append(row["rank"])
    recalls = [len(hit_ranks[basket]) / len(items) for basket, items in expected_items.items()]
    gains = [
        sum_discounts(hit_ranks[basket]) / sum_discounts(range(1, min(len(items), n) + 1))
        for basket, items in expected_items.items()
    ]
    for measure, values, required, aim in zip(
        ("Recall", "NDCG"), (recalls, gains), *TARGETS[name], strict=True
    ):
        mean = fmean(values)
        value = f"{mean:.4f} ± {1.96 * stdev(values) / math.sqrt(len(values)):.4f}"
        verdicts = (required, format_verdict(mean >= required), aim, format_verdict(mean >= aim))
        yield name, f"{measure}@{n}", value, *verdicts


def sum_discounts(ranks: list[int] | range) -> float:
    """Return the discounted cumulative gain of hits at `ranks`."""
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def format_evaluation(name: str, task: str, rows: list[dict]) -> Iterator[Row]:
    """Yield one row for each ranking in the result `rows` of an evaluation."""
    cells_by_ranking = defaultdict(list)
    for row in rows:
        cells_by_ranking[row["ranking"]].append(
            f"{row['value']:.4f} ± {row['high'] - row['value']:.4f}"
        )
    for ranking, cells in cells_by_ranking.items():
        yield name, task, ranking, *cells
