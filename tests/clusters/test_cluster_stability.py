"""The agreement of clusters between seeds."""

from itertools import combinations
from statistics import mean

import numpy as np
import pytest
from cluster_helpers import read_cluster_pairs
from helpers import SAMPLE_DIRECTORY, WEEK_PATHS, run_cli

from rrw_cli.clusters.methods import compute_partition
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.errors import UsageError
from rrw_cli.evaluation.group_sampler import GroupSampler
from rrw_cli.operations.stability import stability
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView

LEVEL = 0.75
MIN_AGREEMENT = 0.85


@pytest.fixture(autouse=True)
def build_deep_south(isolate_working_directory):
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv")


def compute_pairs(method, walks_per_item, seed):
    """Run the walks, and return the pairs of items that `method` puts together."""
    run_cli("walk", "--walks", walks_per_item, "--seed", seed)
    if method == "context":
        rows = run_cli("cluster", "--method", method, "--level", LEVEL).rows
        return {(item, member) for item, member, _ in rows}
    return read_cluster_pairs("--level", LEVEL)


def compute_agreement(pairs, other_pairs):
    return 2 * len(pairs & other_pairs) / (len(pairs) + len(other_pairs))


@pytest.mark.parametrize("method", ["component", "context"])
def test_agreement_equals_that_of_stored_walks(method):
    for row in stability("rrw.db", method=method, level=LEVEL, agreement=MIN_AGREEMENT):
        runs = [compute_pairs(method, row["walks"], seed) for seed in range(3)]
        expected = mean(compute_agreement(*run_pair) for run_pair in combinations(runs, 2))
        assert row["agreement"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", ["component", "context"])
def test_enough_marks_the_walk_count_that_reaches_the_agreement(method):
    rows = list(stability("rrw.db", method=method, level=LEVEL, agreement=MIN_AGREEMENT))
    (walk_count,) = (row["walks"] for row in rows if row["enough"])
    agreements = {row["walks"]: row["agreement"] for row in rows}
    assert agreements[walk_count - 1] < MIN_AGREEMENT <= agreements[walk_count]


def test_search_stops_at_max_walks():
    rows = stability("rrw.db", method="context", agreement=1, max_walks=3)
    assert [(row["walks"], row["enough"]) for row in rows] == [(1, False), (2, False), (3, False)]


def test_method_without_walks_is_rejected():
    with pytest.raises(UsageError, match="no walks"):
        stability("rrw.db", method="single")


@pytest.mark.parametrize("measure", ["l+", "step"])
def test_group_sampler_gives_the_groups_of_each_walk_count(measure):
    run_cli("build-graph", *WEEK_PATHS, "--db", "library.db")
    with open_snapshot("library.db") as snapshot:
        view = StoredGraphView(snapshot)
        graph = view.graph
    options = ClusteringOptions(measure=measure, max_size=6)
    sampler = GroupSampler(graph, options)
    for seed, walk_count in (0, 1), (1, 1), (0, 4), (0, 4), (0, 9), (0, 2):
        expected = compute_partition(GraphView(view.ids, graph, walk_count, seed), options).labels
        labels = sampler.compute_labels(seed, walk_count)
        assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)
