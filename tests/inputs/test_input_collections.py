"""Lists of baskets, sparse matrices, and in-memory lists of ids and merges."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from input_helpers import read_content, read_edges, read_error, read_pairs, read_times
from scipy import sparse

from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.lists import read_ids, read_merges, read_named_columns
from rrw_cli.inputs.sources import get_source_name, list_sources

BASKETS = [["tea", 7], [], ["jam"]]
PAIRS = [("1", "tea"), ("1", "7"), ("3", "jam")]
FRAME = pd.DataFrame(PAIRS, columns=["basket", "item"])
BASKET_MATRIX = sparse.csr_array([[0, 1, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    "baskets",
    [
        BASKETS,
        ((" tea", np.int32(7)), (), {"jam"}),
        [np.array(["tea", "7"]), [""], frozenset(["jam"])],
        {1: ["tea", 7], -1: ["anonymous"], "3": {"jam"}},
    ],
)
def test_basket_collections_give_same_pairs(baskets):
    assert read_pairs(baskets) == PAIRS


@pytest.mark.parametrize(
    ("data", "form", "is_repeatable"),
    [
        (BASKETS, "lines", True),
        (BASKET_MATRIX, "lines", True),
        ({1: ["tea"]}, "table", False),
        (FRAME, "table", False),
    ],
)
def test_only_baskets_without_ids_are_repeatable(data, form, is_repeatable):
    rows = read_content(data)
    assert (rows.resolved_options.form, rows.is_repeatable) == (form, is_repeatable)


@pytest.mark.parametrize("update", [BASKETS, FRAME, FRAME.to_csv(index=False)])
@pytest.mark.parametrize(
    "build",
    [BASKETS, BASKET_MATRIX, {1: [2]}, pd.DataFrame({"user": [1], "sku": [2]}), "user;sku\n1;2\n"],
)
def test_any_baskets_update_any_build(build, update):
    assert read_pairs(update, after=read_content(build)) == PAIRS


@pytest.mark.parametrize("update", [BASKETS, FRAME])
def test_memory_baskets_update_lines(update):
    assert read_pairs(update, after=read_content("a,b\n", form="lines")) == PAIRS


def test_explicit_lines_update_list():
    assert read_pairs("tea 7\n\njam\n", form="lines", after=read_content(BASKETS)) == PAIRS


def test_required_times_default_to_current_time():
    assert read_times(BASKETS, times=True) == pytest.approx([time.time()] * 3, abs=60)


@pytest.mark.parametrize("matrix_type", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
def test_sparse_rows_are_baskets(matrix_type):
    assert read_pairs(matrix_type(BASKET_MATRIX)) == [("1", "1"), ("1", "2"), ("2", "0")]


def test_explicit_zero_is_no_entry():
    assert read_pairs(sparse.csr_array(([0, 5], [0, 1], [0, 2]))) == [("1", "1")]


def test_sparse_argument_is_not_modified():
    matrix = sparse.csr_array(([0, 5], [0, 1], [0, 2]))
    read_content(matrix)
    assert matrix.nnz == 2


@pytest.mark.parametrize("select_entries", [np.asarray, np.triu, np.tril])
def test_sparse_weights_give_each_pair_once(select_entries):
    matrix = sparse.coo_array(select_entries([[np.inf, 1.5, 0], [1.5, 0, 2], [0, 2, 0]]))
    assert read_edges(matrix, form="matrix") == [("0", "1", 1.5), ("1", "2", 2)]


def test_dense_array_is_read_as_vectors():
    edges = read_edges(np.array([[0, 0], [3, 4]]), form="vectors", metric="euclidean")
    assert edges == [("0", "1", 5)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[0, 1], [2, 0]], "row 1: the matrix is not symmetric"),
        ([[0, 0], [np.nan, 0]], "row 2: the value at index (1, 0) is not finite"),
        ([[0, 1]], "must be square"),
    ],
)
def test_invalid_sparse_weights_are_rejected(values, message):
    assert message in read_error(sparse.csr_array(values), form="matrix")


@pytest.mark.parametrize("item", ["x" * 5000, "\ud800"], ids=["long", "surrogate"])
def test_invalid_id_is_reported_with_its_basket(item):
    assert "<list>, row 3: the id" in read_error([["a", "b"], [], ["c", item]])


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([], []),
        ("-", ["standard input"]),
        (["a.csv", Path("b.csv")], ["a.csv", "b.csv"]),
        (iter([Path("a.csv")]), ["a.csv"]),
        (FRAME, ["<DataFrame>"]),
        ([FRAME, "a.csv", BASKETS], ["<DataFrame 1>", "a.csv", "<list 3>"]),
        (BASKETS, ["<list>"]),
        ([1, 2], ["<list>"]),
        ({"a", "b"}, ["<set>"]),
        (np.array(["a", "b"]), ["<ndarray>"]),
        (list_sources([1, 2], "files"), ["<list>"]),
    ],
)
def test_sources_are_listed(sources, expected):
    assert list(map(get_source_name, list_sources(sources, "files"))) == expected


@pytest.mark.parametrize(
    ("read_source", "data", "message"),
    [
        (read_content, 7, "not int"),
        (read_content, None, "not NoneType"),
        (read_content, b"a.csv", "not bytes"),
        (read_content, [1, 2], r"not int \(row 1\)"),
        (read_content, [["a"], "tea"], r"not str \(row 2\)"),
        (read_content, [["a", "b"], [1.5]], r"not float \(row 2\)"),
        (read_content, [[True]], "not bool"),
        (read_content, np.eye(2), "not a dense array"),
        (read_ids, FRAME, "width 2"),
        (read_ids, BASKETS, "not list"),
        (read_ids, {1: 2}, "not dict"),
        (read_merges, [1, 2], "not int"),
        (read_merges, [{1, 2}], "not set"),
        (lambda source: read_named_columns(source, ["item"]), BASKETS, "not list"),
    ],
)
def test_wrong_type_names_parameter(read_source, data, message):
    with pytest.raises(UsageError, match=f"^argument takes .*{message}"):
        read_source(*list_sources(data, "argument"))


@pytest.mark.parametrize(
    "ids",
    [
        [1, 2],
        [1, "2"],
        range(1, 3),
        {"2", "1"},
        np.array([1, 2]),
        np.array([1, np.nan, 2]),
        np.array(["1", "2"]),
        pd.Series([1, 2]).rename_axis("position"),
        pd.Index([1, 2]),
        pd.DataFrame({"anything": [1, None, 2]}),
        pl.Series([1, 2]),
        pa.array([1, 2]),
        pa.chunked_array([[1], [2]]),
    ],
)
def test_id_collections_give_same_ids(ids):
    assert read_ids(*list_sources(ids, "ids")) == ["1", "2"]


@pytest.mark.parametrize(
    "merges",
    [
        {1: "2", 3: 4},
        [(1, 2), ["3", "4"]],
        np.array([[1, 2], [3, 4]]),
        pd.DataFrame([(1, 2), (3, 4)]),
        pd.DataFrame({"from": [1, 3], "to": [2, 4]}).rename_axis("position"),
        pl.DataFrame({"New": [2, 4], "Old": [1, 3]}),
    ],
)
def test_merge_collections_give_same_pairs(merges):
    assert read_merges(*list_sources(merges, "merges")) == [("1", "2"), ("3", "4")]


@pytest.mark.parametrize("merges", [[(1, 2), (3,)], pd.DataFrame([(1, 2), (3, None)])])
def test_incomplete_merge_is_reported_with_its_row(merges):
    with pytest.raises(InputError, match="row 2"):
        read_merges(merges)


def test_named_columns_are_read_from_frame():
    frame = pd.DataFrame({"isbn": [7, None], "Title": [" Tea ", "Jam"]})
    table = read_named_columns(frame, ["item"], ["title", "url"])
    assert table.to_pylist() == [{"item": "7", "title": "Tea"}]


def test_listing_sources_imports_no_array_library():
    script = """
import sys
from rrw_cli.inputs.sources import list_sources
list_sources([[1]], "files")
print(*{"numpy", "pandas", "polars", "pyarrow", "scipy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
