"""The quality of groups against Leiden and mcl, and their stability under incremental updates."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
from datasets import list_real_datasets, prepare_real_dataset, write_csv
from harness import format_verdict, print_table, time_command, time_peer
from scipy import sparse

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.clusters.pairs import extract_edge_pairs
from rrw_cli.clusters.partition import count_common_pairs, count_intra_cluster_pairs
from rrw_cli.clusters.score_graph import build_score_graph
from rrw_cli.evaluation.metrics import DEFAULT_MAX_KEYWORD_FREQUENCY
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.stored import StoredGraphView

MIN_RATIO_TO_LEIDEN = 1.15
MIN_RETAINED_FRACTION = 0.95
MIN_RATIO_TO_RECOMPUTED = 0.97
UPDATE_COUNT = 20
MCL_DATASETS = ("beauty",)
"""mcl is too slow for the denser data sets."""


class Quality(NamedTuple):
    """The quality of a partition.

    Attributes:
        median_size: The median, over items, of the size of the item's cluster.
        clustered_fraction: The fraction of items that are not singletons.
        topical_precision: The mean fraction of an item's co-members that share a keyword with it,
            among the items that have keywords.
    """

    median_size: float
    clustered_fraction: float
    topical_precision: float


class PartitionEvaluator:
    """Scores partitions of the data set `dataset`, whose files are cached in `work_directory`."""

    def __init__(self, dataset: str, work_directory: Path) -> None:
        self.files = prepare_real_dataset(dataset, work_directory)
        self.ids = pa.array(sorted(set(read_table(self.files.baskets)["item"].to_pylist())))
        rows = read_table(self.files.keywords)
        rows = rows.filter(pc.is_in(rows["item"], self.ids))
        items = np.array(pc.index_in(rows["item"], self.ids))
        keywords = factorize_column(rows["keyword"])
        shape = len(self.ids), keywords.max() + 1
        matrix = sparse.csr_array((np.ones(len(keywords)), (items, keywords)), shape)
        max_frequency = 1 if dataset == "journey" else DEFAULT_MAX_KEYWORD_FREQUENCY
        is_retained = (matrix > 0).sum(axis=0) <= max_frequency * len(self.ids)
        self.keyword_matrix = matrix[:, np.flatnonzero(is_retained)]

    def cluster_items(self, database_path: Path, output_path: Path, *options: object) -> np.ndarray:
        """Run `rrw cluster`, and return each item's label, or -1 if the database lacks the item.

        Args:
            database_path: The database to cluster.
            output_path: The file that receives the command's output.
            options: Further arguments of the command.
        """
        time_command(database_path, "cluster", *options, output=output_path)
        rows = read_table(output_path, "\t")
        labels = np.full(len(self.ids), -1)
        labels[np.array(pc.index_in(rows["item"], self.ids))] = factorize_column(rows["cluster"])
        return labels

    def compute_quality(self, labels: np.ndarray) -> Quality:
        """Return the quality of the partition that gives the items these `labels`."""
        sizes = np.bincount(labels)[labels]
        entries = self.keyword_matrix.tocoo()
        # With a column for each (cluster, keyword), only items of one cluster can share a column.
        codes = labels[entries.row] * entries.shape[1] + entries.col
        _, columns = np.unique(codes, return_inverse=True)
        shape = len(labels), len(columns)
        matrix = sparse.csr_array((entries.data, (entries.row, columns)), shape)
        match_counts = np.diff((matrix @ matrix.T).indptr) - 1
        has_keywords = self.keyword_matrix.sum(axis=1) > 0
        co_member_counts = np.bincount(labels, has_keywords)[labels] - 1
        is_evaluable = has_keywords & (co_member_counts > 0)
        precisions = match_counts[is_evaluable] / co_member_counts[is_evaluable]
        return Quality(float(np.median(sizes)), float(np.mean(sizes > 1)), float(precisions.mean()))


def read_table(path: Path, delimiter: str = ",") -> pa.Table:
    """Read the delimited file at `path`, with ids, keywords and cluster names as strings."""
    column_types = dict.fromkeys(("basket", "item", "keyword", "cluster"), pa.string())
    return csv.read_csv(
        path,
        parse_options=csv.ParseOptions(delimiter=delimiter),
        convert_options=csv.ConvertOptions(column_types=column_types),
    )


def factorize_column(column: pa.ChunkedArray) -> np.ndarray:
    """Return an integer code for each cell of `column`, in order of first occurrence."""
    return np.array(pc.dictionary_encode(column.combine_chunks()).indices)


def build_database(baskets_path: Path, work_directory: Path) -> Path:
    """Build a database with walks from `baskets_path` in `work_directory`, and return its path."""
    database_path = work_directory / "groups.db"
    shutil.rmtree(database_path, ignore_errors=True)
    time_command(database_path, "build-graph", baskets_path)
    time_command(database_path, "walk")
    return database_path


def read_graphs(database_path: Path, expected_ids: list[str]) -> tuple[RaggedArray, RaggedArray]:
    """Return the count graph and the score graph of a database whose items are `expected_ids`."""
    with open_snapshot(database_path) as snapshot:
        graph_view = StoredGraphView(snapshot)
        assert decode_strings(graph_view.ids) == expected_ids
        rows = build_score_graph(graph_view.graph, graph_view.step_counts, "l+")
    score_graph = RaggedArray(rows.offsets, neighbour=rows["neighbour"], weight=rows["score"])
    return graph_view.graph.adjacency, score_graph


def run_leiden(adjacency: RaggedArray, median_size: float, work_directory: Path) -> np.ndarray:
    """Return Leiden's labels for `adjacency`, at the resolution that gives `median_size`."""
    a, b, weights = extract_edge_pairs(adjacency)
    edges_path = work_directory / "edges.npz"
    labels_path = work_directory / "leiden.npy"
    np.savez(edges_path, items=len(adjacency), a=a, b=b, weight=weights)
    time_peer("leiden_sized.py", edges_path, median_size, labels_path)
    return np.load(labels_path)


def run_mcl(adjacency: RaggedArray, work_directory: Path) -> np.ndarray:
    """Return the labels that `mcl -I 2` gives for `adjacency`."""
    edges_path = work_directory / "edges.abc"
    np.savetxt(edges_path, np.column_stack(extract_edge_pairs(adjacency)), "%d")
    command = "mcl", edges_path, "--abc", "-I", "2", "-o", "-"
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    labels = np.arange(len(adjacency))
    for line in output.splitlines():
        members = list(map(int, line.split()))
        labels[members] = members[0]
    return labels


def compare_methods(dataset: str, work_directory: Path) -> Iterator[list[object]]:
    """Yield the table rows of `dataset`: first that of `rrw cluster`, then one for each peer."""
    evaluator = PartitionEvaluator(dataset, work_directory)
    database_path = build_database(evaluator.files.baskets, work_directory)
    labels = evaluator.cluster_items(database_path, work_directory / "groups.tsv")
    groups = evaluator.compute_quality(labels)
    count_graph, score_graph = read_graphs(database_path, evaluator.ids.to_pylist())

    def format_row(method: str, quality: Quality, target: str = "") -> list[object]:
        return [
            dataset,
            method,
            f"{quality.median_size:g}",
            f"{quality.clustered_fraction:.1%}",
            f"{quality.topical_precision:.3f}",
            f"{groups.topical_precision / quality.topical_precision:.2f}",
            target,
        ]

    is_met = 8 <= groups.median_size <= 50
    yield format_row("`rrw cluster`", groups, f"median 8 to 50: {format_verdict(is_met)}")

    leiden = evaluator.compute_quality(run_leiden(count_graph, groups.median_size, work_directory))
    is_met = (
        groups.topical_precision >= MIN_RATIO_TO_LEIDEN * leiden.topical_precision
        and groups.clustered_fraction >= leiden.clustered_fraction
    )
    target = f"{MIN_RATIO_TO_LEIDEN}, as many clustered: {format_verdict(is_met)}"
    yield format_row("Leiden on counts", leiden, target)

    leiden = evaluator.compute_quality(run_leiden(score_graph, groups.median_size, work_directory))
    is_met = groups.topical_precision >= leiden.topical_precision
    yield format_row("Leiden on our scores", leiden, f"1.00: {format_verdict(is_met)}")

    if dataset in MCL_DATASETS and shutil.which("mcl"):
        mcl = evaluator.compute_quality(run_mcl(count_graph, work_directory))
        yield format_row("`mcl -I 2` on counts", mcl)


def write_batches(baskets_path: Path, work_directory: Path) -> list[Path]:
    """Split `baskets_path` at random into an initial file and updates that each add 1%."""
    rows = read_table(baskets_path)
    basket_indices = factorize_column(rows["basket"])
    basket_count = basket_indices.max() + 1
    quantiles = np.random.default_rng(0).permutation(basket_count)[basket_indices] / basket_count
    bounds = [0, *(1.01**exponent for exponent in range(-UPDATE_COUNT, 1))]
    batches = (
        rows.filter((low <= quantiles) & (quantiles < high)) for low, high in pairwise(bounds)
    )
    return [
        write_csv(work_directory / f"step-{index}.csv", basket=batch["basket"], item=batch["item"])
        for index, batch in enumerate(batches)
    ]


def compute_retained_fraction(previous_labels: np.ndarray, labels: np.ndarray) -> float:
    """Return the fraction of intra-cluster pairs of `previous_labels` that `labels` retains."""
    existed = previous_labels >= 0
    retained_count = count_common_pairs(previous_labels[existed], labels[existed])
    return retained_count / count_intra_cluster_pairs(previous_labels[existed])


def measure_stability(dataset: str, work_directory: Path) -> list[object]:
    """Cluster `dataset` with `--since` after each update, and return its table row."""
    evaluator = PartitionEvaluator(dataset, work_directory)
    initial_path, *update_paths = write_batches(evaluator.files.baskets, work_directory)
    database_path = build_database(initial_path, work_directory)
    previous_path = work_directory / "groups.tsv"
    output_path = work_directory / "next.tsv"
    history = [evaluator.cluster_items(database_path, output_path)]
    for update_path in update_paths:
        output_path.replace(previous_path)
        time_command(database_path, "update", update_path)
        if len(history) == 1:
            labels = evaluator.cluster_items(database_path, output_path)
            fraction_without_since = compute_retained_fraction(history[0], labels)
        labels = evaluator.cluster_items(database_path, output_path, "--since", previous_path)
        history.append(labels)
    fractions = [compute_retained_fraction(*label_pair) for label_pair in pairwise(history)]
    refined = evaluator.compute_quality(history[-1])
    recomputed = evaluator.compute_quality(evaluator.cluster_items(database_path, output_path))
    ratio = refined.topical_precision / recomputed.topical_precision
    return [
        dataset,
        f"{fraction_without_since:.1%}",
        f"{np.mean(fractions):.1%}",
        f"{min(fractions):.1%}",
        f"{ratio:.3f}",
        format_verdict(
            min(fractions) >= MIN_RETAINED_FRACTION and ratio >= MIN_RATIO_TO_RECOMPUTED
        ),
    ]


def main(work_directory: Path) -> None:
    """Print the quality table and the stability table, with data files in `work_directory`."""
    print_table(
        ["Data", "Method", "Median size", "Clustered", "Topical", "Ours / theirs", "Target"],
        (
            row
            for dataset in list_real_datasets()
            for row in compare_methods(dataset, work_directory)
        ),
    )
    print_table(
        [
            "Data",
            "Pairs kept, plain",
            "With `--since`, mean",
            "Worst step",
            f"Topical after {UPDATE_COUNT} steps / fresh",
            f"Targets {MIN_RETAINED_FRACTION:.0%} and {MIN_RATIO_TO_RECOMPUTED}",
        ],
        (measure_stability(dataset, work_directory) for dataset in list_real_datasets()),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
