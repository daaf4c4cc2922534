"""The ledger keeps a file that adds to weights from counting twice."""

import gzip
from pathlib import Path

import pytest
from command_helpers import read_edges, write_edges
from helpers import run_cli, write_lines

ADDITIVE_INPUTS = {
    "lines": (["--from", "lines"], ["x y"]),
    "file scope": (["--basket-scope", "file"], ["basket,item", "1,x", "1,y"]),
    "edges": ([], ["a,b,weight", "x,y,1"]),
}


@pytest.fixture(params=ADDITIVE_INPUTS)
def repeated_file(request):
    """A compressed copy of the file that `rrw.db` was built from."""
    options, lines = ADDITIVE_INPUTS[request.param]
    run_cli("build-graph", write_lines("original", *lines), *options)
    Path("copy.gz").write_bytes(gzip.compress(Path("original").read_bytes()))
    return "copy.gz"


def test_repeated_file_is_skipped_with_a_warning(repeated_file):
    assert "--batch-id" in run_cli("update", repeated_file, "-q").stderr
    assert read_edges() == {"xy": 1}


def test_repeated_file_counts_once_per_batch_id(repeated_file):
    for _ in range(2):
        run_cli("update", repeated_file, "--batch-id", "week 2")
        assert read_edges() == {"xy": 2}


def test_repeated_retraction_keeps_the_additions_of_the_same_call():
    run_cli("build-graph", write_edges("edges.csv", "x,y,9", "x,z,1", "y,z,1"))
    write_edges("added.csv", "y,x,2")
    write_lines("retracted.csv", "a,b", "x,y", "x,z")
    for _ in range(2):
        run_cli("update", "added.csv", "--retract", "retracted.csv")
        assert read_edges() == {"xy": 2, "yz": 1}
