"""The flow linkage against its peers, on point sets and on LFR graphs."""

import csv
import gzip
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from datasets import EXTERNAL_DATA_DIRECTORY
from harness import Row, format_verdict, print_table, time_peer
from point_sets import generate_point_sets
from sklearn.metrics import adjusted_rand_score

from rrw_cli import Database, InputOptions

PEER_METHODS = ("genie", "single", "complete", "hdbscan")
MIN_COLLECTED_SCORES = (0.85, 0.80)
"""The targets with the count given, and with the automatic count."""
MIN_LEAD_OVER_HDBSCAN = 0.05
MIN_LFR_SCORES = {0.2: 0.98, 0.4: 0.90}
HELD_OUT_SEEDS = range(1000, 1005)
"""The constants were chosen on seeds below 200."""

type PointSet = tuple[str, np.ndarray, np.ndarray]


def read_collected_sets(path: Path) -> Iterator[PointSet]:
    """Yield the name, the points and the labels of each set in `path`. Label 0 is noise."""
    rows_by_set = defaultdict(list)
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            rows_by_set[row["set"]].append([row["label"], *row["coordinates"].split()])
    for name, rows in rows_by_set.items():
        values = np.array(rows, float)
        yield name, values[:, 1:], values[:, 0].astype(int)


def read_labels(database: Database, count: int | str) -> np.ndarray:
    """Return the cluster name of each item of `database`, whose ids are 0, 1, 2 and so on."""
    table = database.cluster(count=count).to_arrow()
    return np.array(table["cluster"])[np.argsort(np.array(table["item"]).astype(int))]


def score_point_sets(point_sets: Iterable[PointSet], work_directory: Path) -> dict[str, list]:
    """Return, by name, the adjusted Rand indices of both counts and then of `PEER_METHODS`."""
    point_sets = list(point_sets)
    problems = {}
    for index, (_, points, labels) in enumerate(point_sets):
        problems |= {f"points_{index}": points, f"count_{index}": labels.max()}
    sets_path = work_directory / "sets.npz"
    labels_path = work_directory / "labels.npz"
    np.savez(sets_path, **problems)
    time_peer("cluster_points.py", sets_path, labels_path, *PEER_METHODS)
    scores = defaultdict(list)
    options = InputOptions(form="vectors", metric="euclidean")
    for (name, points, labels), peers in zip(
        point_sets, np.load(labels_path).values(), strict=True
    ):
        with Database(work_directory / "points.db") as database:
            database.build_graph(points, options=options, force=True)
            results = [read_labels(database, labels.max()), read_labels(database, "auto"), *peers]
        is_scored = labels > 0
        scores[name].append([adjusted_rand_score(labels[is_scored], x[is_scored]) for x in results])
    return scores


def print_point_table(scores: dict[str, list]) -> np.ndarray:
    """Print the mean of `scores` for each name and for all, and return the latter."""
    means = {name: np.mean(rows, axis=0) for name, rows in scores.items()}
    means["mean"] = np.mean(list(means.values()), axis=0)
    print_table(
        ["Points", "`--count K`", "`--count auto`", "Genie", "Single", "Complete", "HDBSCAN"],
        ([name, *(f"{score:.3f}" for score in row)] for name, row in means.items()),
    )
    return means["mean"]


def score_lfr_graphs(mixing: float, work_directory: Path) -> Row:
    """Return the row of mean adjusted Rand indices on LFR graphs with this `mixing`."""
    scores = []
    for seed in HELD_OUT_SEEDS:
        time_peer("lfr_leiden.py", mixing, seed, work_directory / "lfr.npz")
        graph = np.load(work_directory / "lfr.npz")
        a, b = graph["edges"].T
        with Database(work_directory / "points.db") as database:
            database.build_graph(pa.table({"a": a, "b": b, "weight": np.ones(len(a))}), force=True)
            results = read_labels(database, "auto"), graph["leiden"]
        scores.append([adjusted_rand_score(graph["labels"], labels) for labels in results])
    score, leiden_score = np.mean(scores, axis=0)
    target = f"{MIN_LFR_SCORES[mixing]}: {format_verdict(score >= MIN_LFR_SCORES[mixing])}"
    return mixing, f"{score:.3f}", f"{leiden_score:.3f}", target


def main(work_directory: Path) -> None:
    """Print the tables, with temporary files in `work_directory`."""
    if (path := EXTERNAL_DATA_DIRECTORY / "points.csv.gz").exists():
        means = print_point_table(score_point_sets(read_collected_sets(path), work_directory))
        is_met = all(means[:2] >= MIN_COLLECTED_SCORES)
        print(f"\nTargets {MIN_COLLECTED_SCORES}: {format_verdict(is_met)}")
    scores = score_point_sets(generate_point_sets(HELD_OUT_SEEDS), work_directory)
    given, automatic, genie, _, _, hdbscan = print_point_table(scores)
    is_met = given >= genie and automatic >= hdbscan + MIN_LEAD_OVER_HDBSCAN
    print(f"\nLevel with Genie, {MIN_LEAD_OVER_HDBSCAN} ahead of HDBSCAN: {format_verdict(is_met)}")
    print_table(
        ["LFR mixing", "`--count auto`", "Leiden", "Target"],
        (score_lfr_graphs(mixing, work_directory) for mixing in MIN_LFR_SCORES),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
