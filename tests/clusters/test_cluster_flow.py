"""The flow linkage: its flows, its merges, and its cuts by count."""

import random
import re
from collections import defaultdict
from itertools import combinations
from math import sqrt
from pathlib import Path

import numpy as np
import pytest
from cluster_helpers import (
    TOPICS,
    build_from_baskets,
    build_from_edges,
    build_incrementally,
    freeze_clusters,
    generate_topic_baskets,
    make_topic,
    read_clusters,
    write_edges,
)
from helpers import run_cli
from scipy.cluster.hierarchy import fcluster, is_valid_linkage

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.clusters import flow_linkage
from rrw_cli.clusters.flow_graph import create_item_graph
from rrw_cli.clusters.score_graph import symmetrize_rows
from rrw_cli.clusters.walk_flow import _argsort_weights, compute_walk_flows
from rrw_cli.output.figure import COLOURS

RINGS = freeze_clusters(map(str, range(start, start + 300)) for start in (0, 300))


def generate_random_edges(item_count, max_weight, seed):
    rng = random.Random(seed)
    pairs = combinations(range(item_count), 2)
    return {pair: float(rng.randint(1, max_weight)) for pair in pairs if rng.random() < 0.4}


def convert_to_rows(edges, item_count):
    """Return the ascending `edges` as rows that hold each edge at its lower endpoint."""
    a, b = np.array(list(edges), np.int32).T
    offsets = compute_offsets(np.bincount(a, minlength=item_count))
    return RaggedArray(offsets, neighbour=b.copy(), score=np.array(list(edges.values())))


def enumerate_traversals(edges):
    """Return the probability, step number and walk length of each traversal in any walk."""
    weights = edges | {(b, a): weight for (a, b), weight in edges.items()}
    traversals = defaultdict(list)

    def extend_walk(item, path, probability):
        min_weight = weights[path[-1]] if path else 0
        successors = [edge for edge in weights if edge[0] == item and weights[edge] > min_weight]
        for edge in successors:
            extend_walk(edge[1], [*path, edge], probability / len(successors))
        for step, edge in enumerate([] if successors else path, 1):
            traversals[edge].append((probability, step, len(path)))

    for item in {a for a, _ in weights}:
        extend_walk(item, [], 1.0)
    return traversals


def merge_greedily(edges, item_count):
    """Return the levels of the linkage, by merging the best pair of clusters one at a time."""
    flows = np.zeros((item_count, item_count))
    flows[*np.array(list(edges)).T] = list(edges.values())
    flows += flows.T
    levels = []
    while (scores := np.triu(flows / np.outer(flows.sum(0), flows.sum(0)), 1)).any():
        a, b = np.unravel_index(scores.argmax(), scores.shape)
        levels.append(scores[a, b] * flows.sum())
        flows[a] += flows[b]
        flows[:, a] += flows[:, b]
        flows = np.delete(np.delete(flows, b, 0), b, 1)
    return levels


def build_from_rings():
    """Create `rrw.db`, without walks, from two concentric rings that some edges connect."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 4 * np.pi, 600, endpoint=False)
    radii = np.repeat([1.0, 1.35], 300) + rng.uniform(-0.08, 0.08, 600)
    np.save("rings.npy", np.c_[radii * np.cos(angles), radii * np.sin(angles)])
    run_cli("build-graph", "rings.npy", "--from", "vectors", "--metric", "euclidean")


def generate_community_edges(communities):
    rng = random.Random(0)
    labels = {item: label for label, members in enumerate(communities) for item in members}
    pairs = combinations(labels, 2)
    return {(a, b): 1 for a, b in pairs if rng.random() < (0.5 if labels[a] == labels[b] else 0.04)}


@pytest.mark.parametrize("max_weight", [4, 1000])
def test_flows_equal_those_of_all_enumerated_walks(max_weight):
    edges = generate_random_edges(10, max_weight, seed=0)
    directed_flows = {}
    for edge, traversals in enumerate_traversals(edges).items():
        probabilities, steps, lengths = np.array(traversals).T
        step, length = (np.average(values, weights=probabilities) for values in (steps, lengths))
        directed_flows[edge] = probabilities.sum() * (step / (length + 1)) ** 4
    expected = [sqrt(directed_flows[a, b] * directed_flows[b, a]) for a, b in edges]
    assert compute_walk_flows(convert_to_rows(edges, 10), "l+") == pytest.approx(expected, 1e-5)


def test_merging_in_rounds_equals_merging_one_pair_at_a_time():
    edges = generate_random_edges(40, 10**6, seed=1)
    graph = create_item_graph(symmetrize_rows(convert_to_rows(edges, 40)))
    levels = flow_linkage.compute_flow_merges(graph).levels
    assert levels == pytest.approx(merge_greedily(edges, 40))


@pytest.mark.parametrize("options", [(), ("--count", 2), ("--count", "auto")])
def test_concentric_rings_are_separated_without_stored_walks(options):
    build_from_rings()
    assert len(read_clusters("--method", "single")) == 1
    assert read_clusters(*options) == RINGS


def test_approximate_rounds_separate_the_rings(monkeypatch):
    monkeypatch.setattr(flow_linkage, "_MAX_EXACT_CLUSTER_COUNT", 50)
    build_from_rings()
    assert read_clusters("--count", 2) == RINGS


def test_planar_points_are_plotted_in_the_colours_of_their_clusters():
    build_from_rings()
    run_cli("cluster", "--plot", "rings.svg")
    fills = re.findall(r'<use [^>]*x="([.\d]+)"[^>]*fill: (#\w+)', Path("rings.svg").read_text())
    inner, outer = sorted(
        ([float(x) for x, fill in fills if fill == colour] for colour in COLOURS[:2]), key=np.ptp
    )
    assert len(inner) == len(outer) == 300
    assert np.ptp(outer) / np.ptp(inner) == pytest.approx(1.43 / 1.08, 0.02)


@pytest.mark.parametrize("change_file", [Path.unlink, lambda path: np.save(path, np.eye(2))])
def test_the_hierarchy_is_plotted_without_the_original_points(change_file):
    build_from_rings()
    change_file(Path("rings.npy"))
    assert "rings.npy is missing or has changed" in run_cli("cluster", "--plot", "rings.svg").stderr
    assert "Flow linkage" in Path("rings.svg").read_text()


def test_a_size_limit_selects_groups_for_vectors():
    build_from_rings()
    run_cli("walk")
    assert read_clusters("--max-size", 40) == read_clusters("--method", "groups") != RINGS


def test_sparse_clusters_are_separated_beside_a_very_dense_one():
    rng = np.random.default_rng(0)
    sparse = [rng.uniform((x, 0), (x + 1, 1), (150, 2)) for x in (5, 6.15)]
    np.save("points.npy", np.vstack([*sparse, rng.uniform(0, 1e-3, (900, 2))]))
    run_cli("build-graph", "points.npy", "--from", "vectors", "--metric", "euclidean")
    bounds = (0, 150), (150, 300), (300, 1200)
    expected = freeze_clusters(map(str, range(start, stop)) for start, stop in bounds)
    assert read_clusters("--count", 3) == expected


def test_exported_linkage_cuts_into_the_same_clusters():
    build_from_rings()
    rows = run_cli("export", "linkage", "--to", "jsonl").records
    matrix = np.array([[row[key] for key in ("left", "right", "distance", "size")] for row in rows])
    assert is_valid_linkage(matrix)
    labels = fcluster(matrix, 7, "maxclust")
    ids = np.array(sorted(map(str, range(600))))
    expected = freeze_clusters(ids[labels == label] for label in set(labels))
    assert read_clusters("--count", 7) == expected


@pytest.mark.parametrize("count", [len(TOPICS), "auto"])
def test_topics_are_found_in_baskets(count):
    build_from_baskets(generate_topic_baskets(TOPICS, 1500))
    assert read_clusters("--count", count) == freeze_clusters(TOPICS)


def test_communities_are_found_in_an_unweighted_graph():
    communities = [make_topic(prefix, 20 + 10 * index) for index, prefix in enumerate("abcd")]
    build_from_edges(generate_community_edges(communities))
    assert read_clusters("--count", "auto") == freeze_clusters(communities)


def test_small_components_share_one_cluster():
    topics = [make_topic(prefix, 30) for prefix in "abc"]
    fragments = make_topic("x", 20)
    pairs = [fragments[index : index + 2] for index in range(0, 20, 2)]
    build_from_baskets(generate_topic_baskets(topics, 1000) + pairs)
    assert read_clusters("--count", 4) == freeze_clusters([*topics, fragments])


@pytest.mark.parametrize(
    "baskets",
    [
        [["a", "b"], ["c"], ["d"]],
        [make_topic("a", 7), make_topic("b", 2), ["c"]],
        [*generate_topic_baskets([make_topic("a", 20)], 30), ["x"], ["y"], ["z"]],
    ],
)
def test_every_count_gives_exactly_that_many_clusters(baskets):
    build_from_baskets(baskets)
    counts = list(range(1, len({item for basket in baskets for item in basket}) + 1))
    assert [len(read_clusters("--count", count)) for count in counts] == counts


@pytest.mark.parametrize("max_weight", [1, 5])
def test_clusters_do_not_depend_on_updates_or_threads(max_weight):
    random_edges = generate_random_edges(30, max_weight, seed=2)
    edges = {(f"n{a}", f"n{b}"): weight for (a, b), weight in random_edges.items()}
    build_incrementally(edges)
    updated = run_cli("cluster", "--count", 5, "--threads", 1).stdout
    run_cli("build-graph", write_edges("all.csv", edges), "--force")
    assert run_cli("cluster", "--count", 5).stdout == updated


def test_flow_clusters_are_described_and_plotted(library_database):
    assert len(run_cli("cluster", "--count", 4, "--describe", "--plot", "flow.svg").rows) == 4
    assert "Flow linkage" in Path("flow.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--count 0", "at least 1"),
        ("--count many", "neither a whole number nor auto"),
        ("--count 1000", "there are only"),
        ("--count 3 --level 0.5", "omit --level"),
        ("--count 3 --max-size 5", "omit --max-size"),
        ("--count 3 --method single", "omit --method"),
    ],
)
def test_an_invalid_count_is_rejected(library_database, options, message):
    assert message in run_cli("cluster", *options.split(), exit_code=2).stderr


def test_weights_that_differ_in_their_last_bits_are_sorted_stably():
    rng = np.random.default_rng(0)
    weights = rng.choice([-2.5, -0.0, 0.0, 1.0], 5000) * (1 + rng.integers(0, 99, 5000) * 2.0**-52)
    order, tie_offsets = _argsort_weights(weights)
    assert order.tolist() == sorted(range(len(weights)), key=weights.__getitem__)
    assert np.diff(tie_offsets).tolist() == np.unique(weights, return_counts=True)[1].tolist()


def test_a_build_from_vectors_advises_clustering():
    Path("points.csv").write_text("item,x,y\na,0,0\nb,1,1\n")
    message = run_cli("build-graph", "points.csv", "--from=vectors", "--metric=euclidean").stderr
    assert "Next, run `rrw cluster`." in message
    assert "2 items in 1 cluster:" in run_cli("cluster").stderr
