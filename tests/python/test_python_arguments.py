"""Arguments in the forms that a notebook produces."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rrw_cli import Database, InputOptions
from rrw_cli.errors import RrwError

ORDERS = pd.DataFrame({"order_id": [1, 1, 2, 2], "sku": [5, 6, 6, 7]})
BASKETS = [[5, 6], [6, 7]]


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path / "db") as opened:
        yield opened


def list_edges(database):
    return [(row["a"], row["b"]) for row in database.export_edges()]


@pytest.mark.parametrize("make_column", [pd.Series, pl.Series, pa.array])
def test_column_of_lists_holds_baskets(database, make_column):
    database.build_graph(make_column(BASKETS))
    assert list_edges(database) == [("5", "6"), ("6", "7")]


@pytest.mark.parametrize(
    "data",
    [ORDERS.to_dict("list"), ORDERS.to_dict("records"), list(ORDERS.itertuples(index=False))],
)
def test_named_columns_are_not_read_as_baskets(database, data):
    with pytest.raises(RrwError, match="data frame"):
        database.build_graph(data)


def test_open_file_is_not_a_list_of_paths(database):
    with pytest.raises(RrwError, match=r"files takes .* not StringIO"):
        database.build_graph(io.StringIO("basket,item\n1,2\n"))


@pytest.mark.parametrize("anonymous", [1, [1], {"1"}, np.array([1])])
def test_anonymous_ids_may_be_integers(database, anonymous):
    database.build_graph(ORDERS, InputOptions(anonymous=anonymous))
    assert list_edges(database) == [("6", "7")]


@pytest.mark.parametrize(
    ("name", "value"), [("form", "edge"), ("metric", "l2"), ("separator", "comma")]
)
def test_unknown_choice_names_its_option(database, name, value):
    with pytest.raises(RrwError, match=f"{name} must be one"):
        database.build_graph(ORDERS, InputOptions(**{name: value}))


def test_ids_may_be_an_arrow_array(database):
    database.build_graph(ORDERS)
    assert [row["item"] for row in database.recommend(pa.array([5]), n=1)] == ["5"]


def test_table_is_not_a_list_of_ids(database):
    database.build_graph(ORDERS)
    with pytest.raises(RrwError, match="items takes one column"):
        database.recommend(ORDERS)


@pytest.mark.parametrize("name", ["anonymous", "where"])
def test_option_that_is_not_utf8_is_refused(name):
    with pytest.raises(RrwError, match=f"{name} must be UTF-8"):
        InputOptions(**{name: ("sku!=\udcff",)})
