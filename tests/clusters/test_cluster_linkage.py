"""Single and complete linkage, and the linkage matrix against SciPy."""

import random
from contextlib import chdir
from itertools import combinations

import numpy as np
import pytest
from cluster_helpers import (
    build_from_baskets,
    build_from_edges,
    build_incrementally,
    freeze_clusters,
    read_clusters,
)
from cluster_reference import compute_components, compute_step_levels, graphs, measures
from helpers import run_cli
from hypothesis import given, settings
from scipy.cluster import hierarchy

from rrw_cli.operations.linkage import linkage

MATRIX_COLUMNS = ("left", "right", "distance", "size")


def build_matrix(rows):
    return np.array([[row[column] for column in MATRIX_COLUMNS] for row in rows])


def cut_with_scipy(rows, max_distance):
    """Return SciPy's flat clusters of the linkage `rows`, as sets of item ids."""
    ids = {row[side]: row[f"{side}_item"] for row in rows for side in ("left", "right")}
    labels = hierarchy.fcluster(build_matrix(rows), max_distance, "distance")
    return freeze_clusters(
        [ids[leaf] for leaf in np.flatnonzero(labels == label)] for label in labels
    )


@pytest.fixture(params=range(3))
def distances(request):
    """Create `rrw.db` from random distances between 14 items, and return them in SciPy's order."""
    rng = random.Random(request.param)
    items = [f"i{index:02}" for index in range(14)]
    edges = {pair: rng.random() for pair in combinations(items, 2)}
    build_from_edges(edges, "--distance")
    return list(edges.values())


@pytest.fixture(scope="module")
def large_database_path(tmp_path_factory):
    """Return a database too large for complete linkage: a path graph plus the triangle n7-x-y."""
    directory = tmp_path_factory.mktemp("large")
    path_edges = {(f"n{index}", f"n{index + 1}"): 1 for index in range(10_000)}
    triangle_edges = {("n7", "x"): 3, ("n7", "y"): 3, ("x", "y"): 2}
    with chdir(directory), pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delenv("RRW_DB", raising=False)
        build_from_edges(path_edges | triangle_edges, walks_per_item=1)
    return directory / "rrw.db"


@settings(max_examples=15)
@given(graphs, measures)
def test_scipy_accepts_the_linkage_matrix(edges, measure):
    items, _ = build_incrementally(edges)
    matrix = build_matrix(linkage("rrw.db", measure=measure))
    assert hierarchy.is_valid_linkage(matrix)
    assert hierarchy.is_monotonic(matrix)
    assert sorted(hierarchy.dendrogram(matrix, no_plot=True)["leaves"]) == list(range(len(items)))
    assert hierarchy.to_tree(matrix).count == len(items)


@settings(max_examples=15)
@given(graphs, measures)
def test_scipy_cuts_the_linkage_into_the_components(edges, measure):
    items, walks = build_incrementally(edges)
    levels = compute_step_levels(walks, measure)
    rows = list(linkage("rrw.db", measure=measure))
    max_level = max(levels.values()) if measure == "step" else 1
    for level in set(levels.values()):
        actual = cut_with_scipy(rows, max_level - float(level))
        assert actual == compute_components(items, levels, level)


def test_disconnected_items_merge_above_the_maximum_distance():
    build_from_baskets([["a"], ["b"]])
    assert [row["distance"] for row in linkage("rrw.db")] == [1.1]


@pytest.mark.parametrize("method", ["single", "complete"])
def test_linkage_of_distances_matches_scipy(distances, method):
    rows = [list(row.values())[:4] for row in linkage("rrw.db", method=method)]
    assert rows == hierarchy.linkage(distances, method).tolist()


@pytest.mark.parametrize("method", ["single", "complete"])
def test_distance_cutoff_matches_scipy(distances, method):
    rows = list(linkage("rrw.db", method=method))
    cutoff = rows[8]["distance"]
    assert read_clusters("--method", method, "--level", cutoff) == cut_with_scipy(rows, cutoff)


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], ["ab", "cd"]), (["--level", 3], ["ab", "c", "d"]), (["--max-size", 1], "abcd")],
)
def test_complete_linkage_merges_only_cliques_within_the_limits(options, expected):
    build_from_edges({("a", "b"): 5, ("b", "c"): 4, ("a", "c"): 1, ("c", "d"): 2})
    assert read_clusters("--method", "complete", *options) == freeze_clusters(expected)


def test_complete_linkage_rejects_a_large_graph(large_database_path):
    result = run_cli("cluster", "--method", "complete", "--db", large_database_path, exit_code=2)
    assert "at most 10,000 items" in result.stderr


def test_complete_linkage_clusters_one_neighbourhood_of_a_large_graph(large_database_path):
    clusters = read_clusters("x", "--method", "complete", "--db", large_database_path)
    assert clusters == freeze_clusters([["n7", "x", "y"]])
