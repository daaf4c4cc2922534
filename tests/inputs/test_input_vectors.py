"""Vectors and their nearest neighbours."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
from input_helpers import list_edges, make_npy, make_parquet, read_content, read_error

from rrw_cli.inputs.forms.neighbours import find_nearest_pairs


def find_neighbours_naively(points, count, metric):
    def compute_distance(a, b):
        if metric == "euclidean":
            return math.dist(points[a], points[b])
        return -np.dot(points[a], points[b]) / math.hypot(*points[a]) / math.hypot(*points[b])

    return {
        (min(a, b), max(a, b)): abs(compute_distance(a, b))
        for a in points
        for b in sorted(set(points) - {a}, key=lambda b: (compute_distance(a, b), b))[:count]
    }


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
class TestNeighbourSearch:
    @pytest.fixture
    def points(self, metric):
        random = np.random.default_rng(0)
        values = random.random((60, 20)) if metric == "cosine" else random.integers(0, 3, (60, 2))
        return {f"p{index}": point for index, point in enumerate(values.tolist())}

    def read_points(self, entries, metric):
        text = "\n".join(",".join(map(str, [name, *point])) for name, point in entries)
        return read_content(text, form="vectors", neighbours=3, metric=metric)

    def test_matches_naive_search(self, points, metric):
        edges = list_edges(self.read_points(points.items(), metric))
        actual = {(a, b): weight for a, b, weight in edges}
        assert actual == pytest.approx(find_neighbours_naively(points, 3, metric))

    def test_is_independent_of_row_order(self, points, metric):
        expected = list_edges(self.read_points(points.items(), metric))
        assert list_edges(self.read_points(reversed(points.items()), metric)) == expected

    def test_only_euclidean_weights_are_distances(self, points, metric):
        options = self.read_points(points.items(), metric).resolved_options
        assert options.distance == (metric == "euclidean")


POINTS = [[0.5, 0], [3.5, 4], [3.5, 5]]


@pytest.mark.parametrize(
    "content",
    [
        make_npy(np.array(POINTS, np.float32)),
        ",0,1\n0,0.5,0\n1,3.5,4\n2,3.5,5\n",
        "x,y\n0.5,0\n3.5,4\n3.5,5\n",
        "x;y;item\n0,5;0;0\n3,5;4;1\n3,5;5;2\n",
        "0 0.5 0\n1 3.5 4\n2 3.5 5\n",
        make_parquet(id=[0, 1, 2], embedding=POINTS),
        "\n".join(json.dumps({"id": index, "vector": point}) for index, point in enumerate(POINTS)),
    ],
    ids=range(7),
)
def test_vector_layouts_give_same_edges(content):
    rows = read_content(content, form="vectors", neighbours=1, metric="euclidean")
    assert list_edges(rows) == [("0", "1", 5), ("1", "2", 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("p,1,2\nq,1,3\np,2,2\n", "line 3: 'p' has a second vector"),
        ("p,1,2\nq,0,0\n", "line 2: the vector of 'q' is zero"),
        ("p,1,2\nq,,1\n", "line 2: the vector of 'q' has a value that is missing"),
        ("x,y\n1,2\n3,4\n", "ids or a coordinate"),
        (make_npy(np.zeros(3)), "shape (3,)"),
        (make_npy(np.array([[{}]])), "cannot be read as an array"),
    ],
    ids=range(6),
)
def test_invalid_vectors_are_rejected(content, message):
    assert message in read_error(content, form="vectors")


def test_opposite_vectors_are_not_joined():
    rows = read_content("p,1,0\nq,-1,0\nr,2,0\n", form="vectors")
    assert (list_edges(rows), rows.skipped) == ([("p", "r", 1)], {"cosine not positive": 2})


def test_missing_scikit_learn_is_reported():
    script = """
import sys
sys.modules["sklearn"] = None
from rrw_cli.inputs.reader import InputOptions, read_input
read_input("-", InputOptions(form="vectors"))
"""
    result = subprocess.run([sys.executable, "-c", script], input=b"p,1\nq,2", capture_output=True)
    assert b"needs scikit-learn" in result.stderr


@pytest.mark.parametrize(
    ("text", "vector_cols"),
    [
        ("id,x,y,label\n0,0.5,0,9\n1,3.5,4,1\n2,3.5,5,9\n", None),
        ("x,y,label\n0.5,0,9\n3.5,4,1\n3.5,5,9\n", None),
        ("class,x,y\nbig,0.5,0\nsmall,3.5,4\nbig,3.5,5\n", None),
        ("id,x,age,y\n0,0.5,70,0\n1,3.5,1,4\n2,3.5,30,5\n", ("X", "4")),
    ],
)
def test_only_coordinates_are_compared(text, vector_cols):
    options = {"neighbours": 1, "metric": "euclidean", "vector_cols": vector_cols}
    rows = read_content(text, form="vectors", **options)
    assert list_edges(rows) == [("0", "1", 5), ("1", "2", 1)]
    assert (rows.columns["coordinates"], rows.input_row_count) == ("x, y", 3)


def test_unknown_vector_column_is_rejected():
    assert "no column 'z'" in read_error("id,x\np,1\n", form="vectors", vector_cols=("z",))


@pytest.mark.parametrize("dimension_count", [2, 20])
def test_many_copies_of_a_point_are_joined_to_the_first_copies(dimension_count):
    points = np.zeros((50_000, dimension_count))
    points[[1, 2], 1] = 5, 6
    first, second, distances = find_nearest_pairs(points, 2, "euclidean")
    expected = {(0, 1, 5), (0, 2, 6), (1, 2, 1), (0, 3, 0)}
    expected |= {(copy, row, 0) for copy in (0, 3) for row in range(4, len(points))}
    assert set(zip(first, second, distances, strict=True)) == expected
