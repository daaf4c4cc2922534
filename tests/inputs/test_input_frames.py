"""Data frames and Arrow tables give the same rows as the same data in CSV."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from input_helpers import list_edges, list_pairs, read_content, read_edges, read_error, read_pairs

COLUMNS = {"Order ID": [1, 1, 2], "sku": ["tea", " 007", "tea"]}
PAIRS = [("1", "tea"), ("1", "007"), ("2", "tea")]
TIMES = pd.to_datetime(["2024-02-29 23:30:05.7", "1969-12-31 23:59:59.5", "2024-03-01 00:00:00.0"])


def make_frame(**columns):
    return pd.DataFrame({"basket": [1, 2, 3], "item": ["a", "b", "c"]} | columns)


def summarize_rows(rows):
    times = None if rows.times is None else rows.times.tolist()
    return list_pairs(rows), times, rows.skipped, rows.columns, rows.resolved_options


@pytest.mark.parametrize(
    "make_table",
    [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch,
     lambda columns: pa.table(columns).to_reader(1)],
)  # fmt: skip
def test_each_table_type_is_read(make_table):
    assert read_pairs(make_table(COLUMNS)) == PAIRS


PANDAS_CASES = {
    "categorical": make_frame(item=pd.Categorical(["x", None, "y"])),
    "mixed categorical": make_frame(item=pd.Categorical(["x", 7, None])),
    "nullable integer": make_frame(item=pd.array([2**60 + 1, None, 7], "Int64")),
    "mixed objects": make_frame(item=[85123, "85123A", None], basket=[np.int64(1), "C2", 3]),
    "huge integer": make_frame(item=[2**70, 1, 2]),
    "sparse": make_frame(item=pd.arrays.SparseArray([0, 1, 2])),
    "anonymous": make_frame(basket=[-1, 2, 3]),
    "naive time": make_frame(time=TIMES),
    "zoned time": make_frame(time=TIMES.tz_localize("Asia/Tokyo")),
    "categorical time": make_frame(time=pd.Categorical(TIMES)),
    "date": make_frame(date=[date(2024, 2, 29)] * 3),
    "period": make_frame(date=TIMES.to_period("D")),
    "text time": make_frame(date=["13.01.2024", "01.02.2024", "02.02.2024"]),
    "missing time": make_frame(basket=[1, 1, 2], time=[TIMES[0], pd.NaT, TIMES[2]]),
    "date as basket": make_frame(basket=TIMES.normalize()),
    "unconvertible column": make_frame(extra=[object(), {"a": 1}, [1]], phase=[1j, 2j, 3j]),
    "filtered index": make_frame().iloc[[2, 0]],
    "no rows": make_frame().iloc[:0],
}


@pytest.mark.parametrize("case", PANDAS_CASES)
def test_pandas_frame_equals_csv(case):
    frame = PANDAS_CASES[case]
    expected = summarize_rows(read_content(frame.to_csv(index=False)))
    assert summarize_rows(read_content(frame)) == expected


POLARS_COLUMNS = {
    "categorical": pl.Series("item", ["x", None], pl.Categorical),
    "enum": pl.Series("item", ["y", "x"], pl.Enum(["x", "y"])),
    "unsigned": pl.Series("item", [2**63 + 1, None], pl.UInt64),
    "zoned time": pl.Series("time", [datetime(2024, 7, 1)] * 2).dt.replace_time_zone("Asia/Tokyo"),
    "date": pl.Series("time", [date(2024, 7, 1)] * 2),
}


@pytest.mark.parametrize("case", POLARS_COLUMNS)
def test_polars_frame_equals_csv(case):
    frame = pl.DataFrame({"basket": [1, 2], "item": [3, 4]}).with_columns(POLARS_COLUMNS[case])
    assert summarize_rows(read_content(frame)) == summarize_rows(read_content(frame.write_csv()))


@pytest.mark.parametrize("dtype", [pl.Object, pl.Int128])
def test_unused_polars_column_may_lack_an_arrow_type(dtype):
    assert read_pairs(pl.DataFrame(COLUMNS | {"extra": pl.Series([1, 2, 3], dtype=dtype)})) == PAIRS


@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
def test_whole_floats_are_integer_ids(dtype):
    frame = make_frame(item=np.array([7.0, np.nan, 819927.0], dtype))
    assert read_pairs(frame) == [("1", "7"), ("3", "819927")]


@pytest.mark.parametrize(
    "options",
    [
        {"where": ("paid=True",)},
        {"where": ("day=2024-03-01",)},
        {"anonymous": ("2",)},
        {"basket_col": "paid", "item_col": "1"},
        {"time_col": "day"},
    ],
)
def test_options_apply_as_to_csv(options):
    frame = make_frame(paid=[True, False, True], day=TIMES.normalize())
    expected = summarize_rows(read_content(frame.to_csv(index=False), **options))
    assert summarize_rows(read_content(frame, **options)) == expected


@pytest.mark.parametrize("index", ["Order ID", ["Order ID", "sku"]])
@pytest.mark.parametrize("drop", [True, False])
def test_named_index_is_a_column(index, drop):
    assert read_pairs(pd.DataFrame(COLUMNS).set_index(index, drop=drop)) == PAIRS


@pytest.mark.parametrize("options", [{"basket_col": "0", "item_col": "1"}, {"has_header": False}])
def test_integer_column_labels_are_supported(options):
    assert read_pairs(pd.DataFrame(PAIRS), **options) == PAIRS


def test_rows_are_baskets_in_form_lines():
    frame = pd.DataFrame([["a", "b"], ["c", None]])
    assert read_pairs(frame, form="lines") == [("1", "a"), ("1", "b"), ("2", "c")]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_edge_frame_is_recognized(dtype):
    frame = pd.DataFrame({"a": [1], "b": [2], "weight": np.array([0.1], dtype)})
    assert read_edges(frame) == [("1", "2", 0.1)]


@pytest.mark.parametrize("form", ["raw", "matrix"])
def test_edge_frame_overrides_stored_form(form):
    assert read_edges(pa.table({"a": [1], "b": [2], "weight": [3]}), form=form) == [("1", "2", 3)]


@pytest.mark.parametrize("form", ["matrix", "vectors"])
def test_unnamed_index_labels_matrix_and_vectors(form):
    frame = pd.DataFrame([[1, 0.5], [0.5, 1]], ["x", "y"], ["x", "y"])
    assert read_edges(frame, form=form) == list_edges(read_content(frame.to_csv(), form=form))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (make_frame(time=["2024-01-01", "soon", "2024-01-01"]), "<DataFrame>, row 2: 'soon' is"),
        (make_frame(basket=[None, 1, 2], item=[1, 2, 1e17]), "row 3: the id"),
        (make_frame(item=["a", "b", ["c"]]), "row 3: the item column needs one text"),
        (pd.DataFrame({"who": [1], "item": [2]}), "no basket column among 'who', 'item'"),
    ],
)
def test_invalid_frame_is_reported_with_its_row(frame, message):
    assert message in read_error(frame)
