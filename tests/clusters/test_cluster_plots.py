"""The files that `rrw cluster --plot` writes."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from cluster_helpers import build_from_baskets, build_from_edges
from helpers import run_cli, write_lines


def read_svg_texts(path):
    elements = ElementTree.parse(path).iterfind(".//{*}text")
    return [element.text.strip() for element in elements if element.text]


def test_dendrogram_shows_titles_verbatim():
    build_from_edges({("a", "b"): 2, ("b", "c"): 1})
    run_cli("annotate", write_lines("annotations.csv", "item,title", r"a,$\nonsense$ <b>"))
    run_cli("cluster", "--plot", "tree.svg")
    assert {r"$\nonsense$ <b>", "b", "c"} <= set(read_svg_texts("tree.svg"))


@pytest.mark.parametrize("method", ["groups", "component", "single", "complete"])
def test_graph_without_edges_is_plotted(method):
    build_from_baskets([["a"], ["b"]])
    run_cli("cluster", "--method", method, "--plot", "tree.png")
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")


def test_large_graph_is_plotted_as_sizes_by_level(library_database):
    run_cli("cluster", "--summary", "--plot", "sizes.svg")
    assert "size of the largest" in read_svg_texts("sizes.svg")


def test_large_graph_with_an_item_is_plotted_as_its_neighbourhood(library_database):
    run_cli("cluster", "b001", "--plot", "tree.svg")
    assert "The Sign of the Four / Arthur Conan Doyle" in read_svg_texts("tree.svg")


def test_missing_matplotlib_error_names_the_extra(monkeypatch):
    monkeypatch.setattr("rrw_cli.output.figure.find_spec", lambda name: None)
    assert "pip install '.[plot]'" in run_cli("cluster", "--plot", "tree.png", exit_code=2).stderr
    assert not Path("tree.png").exists()
