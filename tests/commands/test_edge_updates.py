"""Building and updating a database of weighted edges."""

import pytest
from command_helpers import read_edges, write_edges
from helpers import SAMPLE_DIRECTORY, run_cli, write_lines


def test_mirrored_edge_counts_once():
    run_cli("build-graph", write_edges("edges.csv", "x,y,2", "y,x,2"))
    assert read_edges() == {"xy": 2}


def test_self_loop_is_skipped():
    run_cli("build-graph", write_edges("edges.csv", "x,y,2", "z,z,1"))
    assert read_edges() == {"xy": 2}


@pytest.mark.parametrize("repeated_row", ["y,x,3", "x,y,2"])
def test_repeated_edge_is_rejected_with_both_line_numbers(repeated_row):
    run_cli("build-graph", write_edges("edges.csv", "x,y,2"))
    error = run_cli(
        "update", write_edges("batch.csv", "x,y,2", "x,z,1", repeated_row), exit_code=1
    ).stderr
    assert "line 2" in error
    assert "line 4" in error
    assert "--sum" in error


def test_sum_adds_repeated_edges():
    run_cli("build-graph", write_edges("edges.csv", "x,y,2"))
    run_cli("update", write_edges("batch.csv", "x,y,2", "x,z,1", "x,y,2"), "--sum")
    assert read_edges() == {"xy": 6, "xz": 1}


@pytest.mark.parametrize(("row", "hint"), [("A,B,-6", "--retract"), ("A,B,0.5", "--set")])
def test_negative_or_fractional_total_is_rejected_with_its_line_number(row, hint):
    run_cli("build-graph", SAMPLE_DIRECTORY / "seven-nodes.csv")
    expected = read_edges()
    error = run_cli("update", write_edges("batch.csv", "C,G,1", row), exit_code=1).stderr
    assert "batch.csv, line 3" in error
    assert hint in error
    assert read_edges() == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        pytest.param([], {"xy": 5, "yz": 3}, id="default"),
        pytest.param(["--add"], {"xy": 7, "xz": 1, "yz": 3}, id="add"),
    ],
)
def test_matrix_replaces_weights_unless_add_is_given(options, expected):
    write_lines("old.csv", ",x,y,z", "x,0,2,1", "y,2,0,0", "z,1,0,0")
    write_lines("new.csv", ",x,y,z", "x,0,5,0", "y,5,0,3", "z,0,3,0")
    run_cli("build-graph", "old.csv", "--from", "matrix")
    run_cli("update", "new.csv", *options)
    assert read_edges() == expected


def test_distances_are_exported_as_given():
    run_cli("build-graph", write_edges("distances.csv", "x,y,0.25", "y,z,0"), "--distance")
    assert read_edges() == {"xy": 0.25, "yz": 0}


def test_force_does_not_inherit_the_input_form():
    run_cli("build-graph", write_lines("matrix.csv", ",x,y", "x,0,2", "y,2,0"), "--from", "matrix")
    run_cli("build-graph", write_edges("distances.csv", "y,z,0.25"), "--distance", "--force")
    assert read_edges() == {"yz": 0.25}
