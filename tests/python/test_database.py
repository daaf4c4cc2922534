"""`Database`, the Python interface, against the command line on the same data."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
import scipy.sparse
from helpers import WEEK_PATHS, read_exports, run_cli, run_cli_process, write_lines

from rrw_cli import Batch, Database, InputOptions, RrwError

BASKETS = [[1, 2, 3], [1, 2], [2, 3, 4], [4, 5]]


@pytest.fixture
def database():
    with Database("memory.db") as database:
        database.build_graph(BASKETS)
        database.walk()
        yield database


def read_weights(database):
    return {(row["a"], row["b"]): row["weight"] for row in database.export_edges()}


def list_mapped_data_files():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return [line for line in lines if os.getcwd() in line and "data.mdb" in line]


requires_proc = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_frames_give_the_database_of_the_same_files(read_csv):
    run_cli("build-graph", *WEEK_PATHS[:2])
    run_cli("walk")
    run_cli("update", WEEK_PATHS[2])
    with Database("frames.db") as database:
        database.build_graph([read_csv(path) for path in WEEK_PATHS[:2]])
        database.walk()
        database.update(read_csv(WEEK_PATHS[2]))
    assert read_exports("frames.db") == read_exports()


def test_baskets_without_ids_count_each_time(database):
    database.update([[1, 2]])
    database.update([[1, 2]])
    assert read_weights(database)["1", "2"] == 4


def test_sparse_rows_count_like_lists(database):
    matrix = scipy.sparse.lil_array((len(BASKETS), 6))
    for row, basket in enumerate(BASKETS):
        matrix[row, basket] = 1
    with Database("sparse.db") as sparse_database:
        sparse_database.build_graph(matrix.tocsr())
        assert read_weights(sparse_database) == read_weights(database)


def test_batch_takes_ids_in_memory(database):
    database.update(Batch(merge_items={5: 1}, remove_items=[3]))
    assert read_weights(database) == {("1", "2"): 2, ("1", "4"): 1, ("2", "4"): 1}


def test_annotate_takes_a_frame(database):
    database.annotate(pd.DataFrame({"item": [1, 2], "title": ["Tea", "Milk"]}))
    assert [row["item"] for row in database.search("milk")] == ["2"]


@pytest.mark.parametrize(
    "make_ids", [lambda: [2], lambda: np.array([2]), lambda: pd.Series([2]), lambda: iter([2])]
)
def test_integer_ids_equal_their_strings(database, make_ids):
    expected = list(database.recommend(["2"]))
    assert expected
    assert list(database.recommend(make_ids())) == expected


def test_numpy_integer_is_stored_as_a_setting(database):
    assert database.walk(np.int64(3), seed=np.uint8(7)).walks.seed == 7


def test_to_scipy_equals_the_product_of_the_incidence_matrix(database):
    incidence = np.array([[item in basket for item in range(1, 6)] for basket in BASKETS], int)
    expected = incidence.T @ incidence
    np.fill_diagonal(expected, 0)
    matrix, item_ids = database.to_scipy()
    assert item_ids == ["1", "2", "3", "4", "5"]
    assert np.array_equal(matrix.toarray(), expected)


@pytest.mark.parametrize(
    ("parameter", "call"),
    [
        ("items", lambda database: database.recommend([1.5])),
        ("n", lambda database: database.recommend([1], n="5")),
        ("rank", lambda database: database.recommend([1], rank="best")),
        ("exclude", lambda database: database.recommend([1], exclude=[None])),
        ("level", lambda database: database.cluster(level="high")),
        ("text", lambda database: database.search(7)),
        ("walks", lambda database: database.walk(2.5)),
        ("files", lambda database: database.build_graph(7, force=True)),
        ("options", lambda database: database.build_graph(BASKETS, {"form": "lines"})),
        ("where", lambda database: database.build_graph(BASKETS, InputOptions(where="a=b"))),
        ("batch", lambda database: database.update(7.5)),
        ("strategy", lambda database: database.update(BASKETS, strategy="quick")),
        ("expire_before", lambda database: database.update(Batch(expire_before=2026))),
        ("target", lambda database: database.backup(None)),
        ("path", lambda database: Database(7)),
    ],
)
def test_wrong_type_names_the_parameter(database, parameter, call):
    with pytest.raises(RrwError, match=rf"^{parameter}\b"):
        call(database)


def test_error_names_python_parameters_and_no_flags(database):
    with pytest.raises(RrwError, match=r"Extend it with update\(\), or give force=True"):
        database.build_graph(BASKETS)


@pytest.mark.parametrize("strategy", ["incremental", "full"])
def test_open_database_sees_commit_of_another_process(database, strategy):
    assert read_weights(database)["4", "5"] == 1
    write_lines("new.txt", "4 5")
    run_cli_process(
        "update", "new.txt", "--from", "lines", "--strategy", strategy, "--db", database
    )
    assert read_weights(database)["4", "5"] == 2


def test_threads_share_one_database(database):
    def update_and_query(_):
        database.update([[4, 5]])
        return next(iter(database.recommend([5])))["related"]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(update_and_query, range(12))) == {"4"}
    assert read_weights(database)["4", "5"] == 13


def test_database_survives_change_of_working_directory(database, monkeypatch):
    monkeypatch.chdir("/")
    assert database.status()[0]["items"] == 5


def test_pickled_database_names_the_same_directory(database):
    with pickle.loads(pickle.dumps(database)) as copy:
        assert read_weights(copy) == read_weights(database)


@requires_proc
def test_environment_stays_open_until_close(database):
    database.status()
    assert list_mapped_data_files()
    database.close()
    assert not list_mapped_data_files()


@requires_proc
def test_rebuild_releases_the_deleted_generation(database):
    database.rebuild()
    assert not [line for line in list_mapped_data_files() if "deleted" in line]


def test_query_imports_no_optional_or_slow_library(database):
    program = (
        "import sys; from rrw_cli import Database; list(Database('memory.db').recommend([1])); "
        "print(*{'llvmlite', 'pandas', 'polars', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
