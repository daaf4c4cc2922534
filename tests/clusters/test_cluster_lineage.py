"""Continuing from a previous output with `rrw cluster --since`."""

from pathlib import Path

import pytest
from cluster_helpers import (
    TOPICS,
    build_from_baskets,
    freeze_clusters,
    generate_ring_baskets,
    generate_topic_baskets,
    read_cluster_pairs,
    read_clusters,
    read_named_clusters,
    write_baskets,
)
from helpers import run_cli, write_lines


def save_clusters(*options, path="previous.tsv"):
    """Write the output of `rrw cluster` to `path`, and return `path`."""
    Path(path).write_text(run_cli("cluster", *options).stdout)
    return path


def write_clusters(**clusters):
    """Write a table of `cluster` and `item`, and return its path."""
    rows = ((name, item) for name, members in clusters.items() for item in members)
    return write_lines("previous.csv", "cluster,item", *rows)


def read_changes(previous_path):
    """Return {item: (change, previous cluster, current cluster)}."""
    rows = run_cli("cluster", "--since", previous_path, "--changes").rows
    return {item: (change, previous, current) for change, current, item, previous in rows}


def read_cluster_names(previous_path):
    """Return {item: cluster name}."""
    return {item: name for name, item in run_cli("cluster", "--since", previous_path).rows}


@pytest.fixture
def ring_clusters_path():
    """Create `rrw.db` from baskets on a ring, and return the path of its saved groups."""
    build_from_baskets(generate_ring_baskets(3000))
    return save_clusters()


@pytest.fixture
def outdated_clusters_path():
    """Create `rrw.db` with six topics, and return clusters that need every kind of change."""
    a, b, c, d, e = TOPICS[:5]
    build_from_baskets(generate_topic_baskets(TOPICS[:6], 900))
    return write_clusters(A=a[:8], A2=a[8:], BC=b + c[:11], D=[*d, e[0], "deleted"], E=e[1:])


def test_unchanged_data_reproduces_the_previous_output(ring_clusters_path):
    output = run_cli("cluster", "--since", ring_clusters_path).stdout
    assert output == Path(ring_clusters_path).read_text()


def test_refined_groups_are_a_fixed_point(ring_clusters_path):
    run_cli("update", write_baskets("more.csv", generate_ring_baskets(600, seed=1)))
    assert read_changes(ring_clusters_path)
    assert not read_changes(save_clusters("--since", ring_clusters_path, path="next.tsv"))


def test_one_percent_more_baskets_retain_nearly_all_pairs(ring_clusters_path):
    previous_pairs = read_cluster_pairs()
    run_cli("update", write_baskets("more.csv", generate_ring_baskets(30, seed=1)))
    retained_with_since = previous_pairs & read_cluster_pairs("--since", ring_clusters_path)
    retained_without_since = previous_pairs & read_cluster_pairs()
    assert len(retained_with_since) >= 0.95 * len(previous_pairs) > len(retained_without_since)


def test_outdated_groups_are_corrected(outdated_clusters_path):
    assert read_clusters("--since", outdated_clusters_path) == freeze_clusters(TOPICS[:6])


def test_name_follows_the_majority_of_its_members(outdated_clusters_path):
    names = read_cluster_names(outdated_clusters_path)
    assert [names[item] for item in ("a0", "b0", "d0", "e0")] == ["A", "BC", "D", "E"]


def test_changes_lists_every_kind_of_change(outdated_clusters_path):
    a, _, c, _, e, f = TOPICS[:6]
    names = read_cluster_names(outdated_clusters_path)
    assert read_changes(outdated_clusters_path) == {
        **dict.fromkeys(a[8:], ("merged", "A2", "A")),
        **dict.fromkeys(c[:11], ("split", "BC", names[c[0]])),
        **dict.fromkeys(f, ("born", "", names[f[0]])),
        c[11]: ("added", "", names[c[0]]),
        e[0]: ("moved", "D", "E"),
        "deleted": ("removed", "D", ""),
    }


def test_new_cluster_never_takes_a_previous_name():
    build_from_baskets([["a", "b", "c"], ["x"], ["x~2"]])
    clusters = read_named_clusters("--since", write_clusters(x="abcx"))
    assert clusters == {"x": set("abc"), "x~2": {"x~2"}, "x~3": {"x"}}


def test_lower_max_size_splits_previous_groups():
    build_from_baskets(generate_topic_baskets(TOPICS, 1500))
    assert max(map(len, read_clusters("--since", save_clusters(), "--max-size", 5))) == 5


@pytest.mark.parametrize("output_format", ["tsv", "csv", "jsonl"])
def test_ids_with_special_characters_round_trip(output_format):
    ids = ["=1+1", "back\\slash", "-7", '"say ""x"""', '"a,b"', "007", "'tis", "é"]
    build_from_baskets([ids[:4], ids[4:]] * 2)
    assert not read_changes(save_clusters("--to", output_format, path=f"previous.{output_format}"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["cluster,item", "A,a", "B,a"], "'a' is in two clusters"),
        (["cluster,item", "A,a", ",b"], "'b' has no cluster"),
        (["item,member", "a,b"], "cluster"),
        ([], "empty"),
    ],
)
def test_invalid_previous_file_is_rejected(lines, message):
    build_from_baskets([["a", "b"]])
    stderr = run_cli("cluster", "--since", write_lines("previous.csv", *lines), exit_code=1).stderr
    assert "previous.csv" in stderr
    assert message in stderr


@pytest.mark.parametrize("clusters", [{}, {"A": "xy"}])
def test_unrelated_previous_file_is_ignored_with_a_warning(clusters):
    build_from_baskets(generate_ring_baskets(600))
    result = run_cli("cluster", "-q", "--since", write_clusters(**clusters))
    assert "names no item" in result.stderr
    assert result.stdout == run_cli("cluster").stdout
