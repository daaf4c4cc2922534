"""The GraphML export, as NetworkX reads it."""

import networkx as nx
import pyarrow as pa
import pytest
from cluster_helpers import build_from_edges
from helpers import run_cli

from rrw_cli import Database, RrwError


@pytest.mark.parametrize("options", [(), ("--count", 3), ("--level", 0.8)])
def test_graph_has_the_titles_clusters_and_weights(library_database, options):
    graph = nx.parse_graphml(run_cli("export", "graph", "--to", "graphml", *options).stdout)
    assert dict(graph.nodes(data=True)) == {
        row["item"]: {"cluster": row["cluster"], "title": row["title"], "label": row["title"]}
        for row in run_cli("cluster", *options, "--to", "jsonl").records
    }
    expected_edges = {(a, b, float(weight)) for a, b, weight in run_cli("export", "edges").rows}
    assert set(graph.edges(data="weight")) == expected_edges


def test_markup_and_control_characters_stay_text():
    ids = ['<a b="c">&amp;', "d\te\nf", "]]>ü\x1bx"]
    with Database("rrw.db") as database:
        database.build_graph(pa.table({"basket": ["1"] * 3, "item": ids}))
        database.export_graph("graph.graphml", count=1)
    assert set(nx.read_graphml("graph.graphml")) == {*ids[:2], "]]>ü\u241bx"}


def test_a_shorter_distance_has_a_higher_weight():
    build_from_edges({("a", "b"): 1, ("b", "c"): 5}, "--distance")
    graph = nx.parse_graphml(run_cli("export", "graph").stdout)
    near, far = graph["a"]["b"], graph["b"]["c"]
    assert (near["distance"], far["distance"]) == (1, 5)
    assert near["weight"] > far["weight"] > 0


@pytest.mark.parametrize("arguments", ["graph --to csv", "edges --to graphml", "edges --count 2"])
def test_options_of_another_table_are_rejected(arguments):
    assert "export graph" in run_cli("export", *arguments.split(), exit_code=2).stderr


def test_an_unwritable_path_is_reported(library_database):
    with pytest.raises(RrwError, match="cannot write the graph"):
        Database(library_database).export_graph("missing/graph.graphml")
