"""Queries give identical results compiled and interpreted, and start Numba only for much work."""

import os
import random
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pytest
from helpers import run_cli, run_cli_process
from ranking_model import annotate_keywords, build_database, build_from_edges, generate_baskets

from rrw_cli.jit.policy import force_mode
from rrw_cli.keywords.options import KeywordOptions
from rrw_cli.keywords.proposer import KeywordProposer
from rrw_cli.recommendations.options import RecommendationOptions
from rrw_cli.recommendations.recommender import Recommender
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.stored import StoredGraphView

ITEM_COUNT = 180
QUERY_IDS = [f"i{index}" for index in range(100)]
KEYWORDS = {f"i{index}": [f"k{index % 7}", f"k{index % 11}"] for index in range(0, ITEM_COUNT, 2)}

QUERY_LOOP_SCRIPT = """
import sys
from rrw_cli.operations.recommend import recommend

for query_count in range(1, 1001):
    list(recommend(sys.argv[1], "i0"))
    if "llvmlite" in sys.modules:
        print(query_count)
        break
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A directory with `baskets.db` and `distances.db`, which both have keywords."""
    path = tmp_path_factory.mktemp("modes")
    generator = random.Random(8)
    edges = [
        (f"i{index}", f"i{neighbour}", generator.random())
        for index in range(20, ITEM_COUNT)
        for neighbour in generator.sample(range(index), 20)
    ]
    with chdir(path):
        build_database(
            generate_baskets(7, item_count=ITEM_COUNT, basket_count=400, max_size=30),
            "--db",
            "baskets.db",
        )
        build_from_edges(edges, "--distance", db="distances.db")
        for name in ("baskets.db", "distances.db"):
            annotate_keywords(KEYWORDS, "--db", name)
    return path


@pytest.fixture(params=["baskets.db", "distances.db"])
def view(request, directory):
    with open_snapshot(directory / request.param) as snapshot:
        yield StoredGraphView(snapshot)


def assert_modes_agree(compute_rows):
    """Assert that `compute_rows()` returns the same bytes in both modes."""
    contents = []
    for mode in ("compiled", "interpreted"):
        with force_mode(mode):
            rows = compute_rows()
        assert rows.entry_count
        arrays = rows.columns | {"offsets": rows.offsets}
        contents.append({name: array.tobytes() for name, array in arrays.items()})
    assert contents[0] == contents[1]


def find_imported_packages(directory, *arguments):
    """Run a command on `baskets.db` in a new process, and return the packages that it imports."""
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run_cli_process(*arguments, "--db", directory / "baskets.db", env=environment)
    assert result.rows
    return {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    "options",
    [{}, {"n": 500, "novelty": 0.9}, {"rank": "level"}, {"level": 0.3}, {"min_shared": 2}],
    ids=str,
)
def test_lists_are_identical_in_both_modes(directory, options):
    with open_snapshot(directory / "baskets.db") as snapshot:
        view = StoredGraphView(snapshot)
        items = np.arange(len(view))
        assert_modes_agree(
            lambda: Recommender(view).rank_per_item(items, RecommendationOptions(**options))
        )


def test_combined_list_is_identical_in_both_modes(view):
    options = RecommendationOptions(n=100)
    assert_modes_agree(lambda: Recommender(view).rank_combined(np.arange(30), options))


@pytest.mark.parametrize("options", [{}, {"level": 0.3}, {"significance": "C+"}], ids=str)
def test_proposals_are_identical_in_both_modes(view, options):
    items = np.arange(len(view))
    assert_modes_agree(
        lambda: KeywordProposer(view).propose_keywords(items, KeywordOptions(**options))
    )


@pytest.mark.parametrize("database_name", ["baskets.db", "distances.db"])
def test_explanations_are_identical_in_both_modes(directory, database_name):
    command = ["recommend", *QUERY_IDS, "--explain", "--db", directory / database_name]
    with force_mode("compiled"):
        expected = run_cli(*command).rows
    with force_mode("interpreted"):
        assert run_cli(*command).rows == expected


@pytest.mark.parametrize(
    "arguments",
    [
        ["recommend", "i1", "--explain", "--level", "0.5"],
        ["recommend", "i1", "--rank", "level"],
        ["recommend", "--explain", *QUERY_IDS[:2]],
        ["keywords", "i1", "--level", "0.5"],
        ["cluster", "i1", "--method", "context"],
        ["search", "i1"],
    ],
    ids=lambda arguments: " ".join(arguments[:5]),
)
def test_small_query_imports_neither_llvm_nor_arrow(directory, arguments):
    packages = find_imported_packages(directory, *arguments)
    assert packages & {"numpy", "llvmlite", "pyarrow"} == {"numpy"}


@pytest.mark.parametrize("command", ["recommend", "keywords"])
def test_large_query_is_compiled(directory, command):
    assert "llvmlite" in find_imported_packages(directory, command, "--all")


def test_loop_of_small_queries_switches_to_compiled_code(directory):
    command = [sys.executable, "-c", QUERY_LOOP_SCRIPT, directory / "baskets.db"]
    query_count = int(subprocess.check_output(command))
    assert query_count > 10
