"""Square matrices in files."""

import math

import numpy as np
import pytest
from input_helpers import make_workbook, read_content, read_edges, read_error


@pytest.mark.parametrize(
    "content",
    [
        ",x,y,z\nx,0,1.5,0\ny,1.5,0,2\nz,0,2,0\n",
        "Distances\n\nfrom/to;x;y;z\nz;0;2;-\nx;-;1,5;0\ny;1,5;-;2\n",
        '"x" "y" "z"\n"x" NA 1.5 0\n"y" 1.5 NA 2\n"z" 0 2 NA\n',
        "  x   y z\nx 0 1.5 0\ny 1.5 0 2\nz 0   2 0\n",
        ",x,y,z\nx,inf,,\ny,1.5,inf,\nz,0,2,inf\n",
        make_workbook(M=[[None, "x", "y", "z"], ["x", None, 1.5, 0], ["y", None, None, 2], ["z"]]),
    ],
    ids=range(6),
)
def test_matrix_layouts_give_same_edges(content):
    assert read_edges(content, form="matrix") == [("x", "y", 1.5), ("x", "z", 0), ("y", "z", 2)]


def test_empty_matrix_cell_is_nan():
    rows = read_content(",x,y,z\nx,,,1\ny,,,1\nz,1,1,\n", form="matrix")
    assert np.array_equal(rows.weights, [math.nan, 1, 1], equal_nan=True)


def test_canonical_edge_list_updates_matrix():
    built = read_content(",x,y\nx,0,1\ny,1,0\n", form="matrix")
    assert read_edges("a,b,weight\nx,y,2\n", after=built) == [("x", "y", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",x,y\nx,0,1\ny,2,0\n", "line 2: the matrix is not symmetric: row 'x', column 'y' is 1,"),
        (",x,y\nx,0,1\n", "the column 'y' has no row"),
        (",x,y\nx,0,1\nz,1,0\n", "line 3: the row 'z' has no column"),
        (",x,x\nx,0,1\nx,1,0\n", "'x' labels 2 columns"),
        (",x,y\nx,0,far\ny,1,0\n", "line 2: the value in column 3, 'far'"),
        (",x,y\nx,0,inf\ny,inf,0\n", "not finite"),
    ],
)
def test_invalid_matrix_is_rejected(text, message):
    assert message in read_error(text, form="matrix")


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("1,0.7,0.2\n0.7,1,0.3\n0.2,0.3,1\n", None),
        ("0 0.7 0.2\n0.7 0 0.3\n0.2 0.3 0\n", None),
        ("1,,\n0.7,1,\n0.2,0.3,1\n", None),
        (",0.7,0.2\n,,0.3\nNA,NA,NA\n", False),
        ("0,1,2\n1,0.7,0.2\n0.7,1,0.3\n0.2,0.3,1\n", True),
    ],
)
def test_matrix_without_row_labels_keeps_its_first_column(text, has_header):
    edges = read_edges(text, form="matrix", has_header=has_header)
    assert edges == [("0", "1", 0.7), ("0", "2", 0.2), ("1", "2", 0.3)]


def test_labels_along_the_top_name_the_rows_too():
    assert read_edges("x,y\n0,2\n2,0\n", form="matrix") == [("x", "y", 2)]


def test_first_row_that_may_be_labels_or_values_is_rejected():
    assert "--header or --no-header" in read_error("0,1,2\n1,0,5\n2,5,0\n", form="matrix")
