"""How many planted bridges each score ranks at the top, in logs that also have bestsellers."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import Row, format_verdict, print_table
from scipy import sparse

from rrw_cli import Database
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.clusters.memberships import compute_bridges
from rrw_cli.clusters.methods import compute_partition
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.stored import StoredGraphView

MIN_RECALL = 0.9
BRIDGE_COUNT = 20
BESTSELLER_COUNT = 5
SEEDS = range(1000, 1003)


class Scenario(NamedTuple):
    """A log of baskets that each come from one topic.

    Attributes:
        topic_count: The number of topics.
        topic_size: The number of ordinary items in a topic.
        skew: The Zipf exponent of the popularity of topics, and of items within a topic.
        noise: The probability that a basket also has a random ordinary item.
    """

    topic_count: int
    topic_size: int
    skew: float
    noise: float


SCENARIOS = (
    Scenario(20, 25, 0, 0.1),
    Scenario(20, 25, 0.7, 0.5),
    Scenario(10, 100, 0.5, 0.2),
    Scenario(4, 30, 0.5, 0.2),
)


def generate_baskets(scenario: Scenario, seed: int) -> Iterator[list[str]]:
    """Yield baskets in which each bridge has two topics, and bestsellers go with every topic."""
    rng = np.random.default_rng(seed)
    topic_count, topic_size, skew, noise = scenario
    topics = [[f"{topic}-{item}" for item in range(topic_size)] for topic in range(topic_count)]
    for bridge in range(BRIDGE_COUNT):
        for topic in rng.choice(topic_count, 2, replace=False):
            topics[topic].insert(rng.integers(topic_size), f"bridge-{bridge}")

    def sample_ranks(size: int, count: int, *, replace: bool) -> np.ndarray:
        weights = np.arange(1.0, size + 1) ** -skew
        return rng.choice(size, count, replace, weights / weights.sum())

    for topic in sample_ranks(topic_count, 12 * topic_count * topic_size, replace=True):
        items = topics[topic]
        basket = [items[i] for i in sample_ranks(len(items), rng.integers(2, 7), replace=False)]
        basket += [f"bestseller-{i}" for i in np.flatnonzero(rng.random(BESTSELLER_COUNT) < 0.12)]
        if rng.random() < noise:
            basket.append(f"{rng.integers(topic_count)}-{rng.integers(topic_size)}")
        yield basket


def compute_shares(items: np.ndarray, clusters: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the matrix of `weights` by `items` and `clusters`, with rows that sum to 1."""
    totals = sparse.coo_array((weights, (items, clusters))).toarray()
    return totals / totals.sum(axis=1, keepdims=True)


def compute_scores(view: StoredGraphView) -> list[np.ndarray]:
    """Return each item's bridge score, a score from its walks, and its participation."""
    labels = compute_partition(view).labels
    walks = view.walks
    start_items = walks.compute_row_indices() // view.walks_per_item
    is_step = np.ones(walks.entry_count)
    is_step[walks.offsets[:-1]] = 0
    walk_shares = np.sort(compute_shares(start_items, labels[walks["item"]], is_step))
    edges = view.graph.adjacency
    shares = compute_shares(
        edges.compute_row_indices(), labels[edges["neighbour"]], edges["weight"]
    )
    return [
        compute_bridges(view.graph, labels).scores,
        walk_shares[:, -2] - walk_shares[:, -3],
        1 - np.square(shares).sum(axis=1),
    ]


def measure_recall(scenario: Scenario, work_directory: Path) -> Row:
    """Return the row of `scenario`: the share of bridges among each score's top items."""
    hit_counts = []
    for seed in SEEDS:
        with Database(work_directory / "bridges.db") as database:
            database.build_graph(list(generate_baskets(scenario, seed)), force=True)
            database.walk(walks=40)
            with open_snapshot(database) as snapshot:
                view = StoredGraphView(snapshot)
                is_bridge = np.char.startswith(decode_strings(view.ids), "bridge")
                rankings = [np.argsort(-scores, kind="stable") for scores in compute_scores(view)]
        hit_counts.append([is_bridge[ranking[:BRIDGE_COUNT]].sum() for ranking in rankings])
    means = np.sum(hit_counts, axis=0) / (BRIDGE_COUNT * len(SEEDS))
    target = f"{MIN_RECALL:.0%}: {format_verdict(means[0] >= MIN_RECALL)}"
    return *scenario, *(f"{mean:.0%}" for mean in means), target


def main(work_directory: Path) -> None:
    """Print the table, with a temporary database in `work_directory`."""
    print_table(
        ["Topics", "Size", "Skew", "Noise", "`--bridges`", "Walks", "Participation", "Target"],
        (measure_recall(scenario, work_directory) for scenario in SCENARIOS),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
