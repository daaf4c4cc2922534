"""The tables that `rrw cluster` prints and the options that it rejects."""

import pytest
from cluster_helpers import (
    build_from_baskets,
    build_from_edges,
    read_clusters,
    read_named_clusters,
)
from helpers import SAMPLE_DIRECTORY, run_cli, write_lines

PARTITION_METHODS = ["groups", "component", "single", "complete"]


@pytest.fixture
def annotated_graph():
    """Create `rrw.db` with the components a-b-c-d and x-y, one title and some keywords."""
    build_from_edges({("a", "b"): 5, ("b", "c"): 6, ("a", "c"): 4, ("d", "b"): 4, ("x", "y"): 5})
    rows = ["b,Bee,sea", "a,,sea", "a,,ships", "c,,sea", "c,,whales", "d,,zoo", "x,,ships"]
    run_cli("annotate", write_lines("annotations.csv", "item,title,keyword", *rows))


@pytest.fixture
def edgeless_graph():
    """Create `rrw.db` with the items a and b and no edge."""
    build_from_baskets([["a"], ["b"]])


def test_item_query_returns_its_rows_of_the_full_output(library_database):
    all_rows = run_cli("cluster").rows
    cluster_name = next(name for name, item, _ in all_rows if item == "b001")
    rows = run_cli("cluster", "b001", "-", stdin="b002\n").rows
    assert rows == [row for row in all_rows if row[0] == cluster_name]


@pytest.mark.parametrize(("known_ids", "expected_items"), [([], []), (["x"], ["x", "y"])])
def test_unknown_item_is_reported_with_the_other_rows(annotated_graph, known_ids, expected_items):
    result = run_cli("cluster", *known_ids, "nothing", exit_code=1)
    assert [row[1] for row in result.rows] == expected_items
    assert "unknown item: nothing" in result.stderr


def test_describe_lists_central_items_and_frequent_keywords(annotated_graph):
    rows = run_cli("cluster", "--describe", "--method", "single").rows
    assert [row[1:] for row in rows] == [
        ["4", "Bee; c; a", "sea; whales; zoo"],
        ["2", "x; y", "ships"],
    ]


def test_describe_with_an_item_lists_only_its_cluster(annotated_graph):
    assert [row[1] for row in run_cli("cluster", "y", "--describe").rows] == ["2"]


def test_summary_fraction_reproduces_its_row_as_a_cutoff(library_database):
    for row in run_cli("cluster", "--summary", "--to", "jsonl").records:
        sizes = [len(members) for members in read_clusters("--level", row["fraction"])]
        assert len(sizes) == row["clusters"]
        assert row["clustered"] == pytest.approx(1 - sizes.count(1) / sum(sizes), 1e-4)


@pytest.mark.parametrize("method", PARTITION_METHODS)
def test_items_without_edges_are_singletons(edgeless_graph, method):
    assert read_named_clusters("--method", method) == {"a": {"a"}, "b": {"b"}}


@pytest.mark.parametrize("method", PARTITION_METHODS)
def test_describe_lists_a_singleton(edgeless_graph, method):
    assert run_cli("cluster", "--method", method, "--describe").rows[0] == ["a", "1", "a", ""]


@pytest.mark.parametrize("options", ["--limit-walks --summary", "--method context"])
def test_level_tables_are_empty_without_edges(edgeless_graph, options):
    assert run_cli("cluster", *options.split()).rows == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--level high", "not a level"),
        ("--level 1/0", "not a level"),
        ("--level nan", "not a level"),
        ("--level -1", "the lowest is 0"),
        ("--level 3", "--measure step"),
        ("--method groups --level 0.5", "--max-size"),
        ("--method groups --summary", "no levels"),
        ("--method context --limit-walks", "component clusters"),
        ("--method context --describe", "overlap"),
        ("--changes", "--changes needs --since"),
        ("--summary --since previous.tsv", "omit --since"),
        ("--summary --describe", "--describe"),
        ("--summary a", "all items"),
        ("--plot tree.gif", ".png"),
    ],
)
def test_options_are_validated_before_the_database_is_opened(options, message):
    assert message in run_cli("cluster", *options.split(), exit_code=2).stderr


@pytest.mark.parametrize("options", [[], ["--level", "0.5"], ["--method", "context"]])
def test_missing_walks_error_names_the_walk_command(options):
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv")
    assert "rrw walk" in run_cli("cluster", *options, exit_code=3).stderr
