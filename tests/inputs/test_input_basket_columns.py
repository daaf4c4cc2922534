"""Guessing the columns of baskets and persons, and cells that hold several items."""

import csv
import io
import json
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_helpers import list_pairs, make_parquet, read_content, read_error, read_pairs

from rrw_cli.items.ids import normalize_id

SPARSE_ORDERS = "order,item\no1,a\n,b\n,c\n"
POSITIONS = "album,order,item\nx,1,a\nx,2,b\ny,1,c\ny,2,d\n"


@pytest.mark.parametrize("text", [SPARSE_ORDERS, POSITIONS])
def test_implausible_basket_column_is_rejected(text):
    assert "--basket-col" in read_error(text)


@pytest.mark.parametrize(("text", "row_count"), [(SPARSE_ORDERS, 1), (POSITIONS, 4)])
def test_named_basket_column_is_not_questioned(text, row_count):
    assert len(read_pairs(text, basket_col="order")) == row_count


def test_rows_sorted_by_item_are_no_positions():
    assert len(read_pairs("order,item,title\n1,a,A\n2,a,A\n1,b,B\n2,b,B\n")) == 4


@pytest.mark.parametrize(
    "header", ["user_id:token,item_id:token", "TID,item", "Invoice No.,Product Name"]
)
def test_common_names_are_recognized(header):
    assert read_pairs(f"{header}\n1,a\n") == [("1", "a")]


NUMERIC_HEADER = "0,1,2\nu,tea,5\n"


def test_clash_of_name_and_number_is_rejected():
    message = read_error(NUMERIC_HEADER, has_header=True, basket_col="1", item_col="2")
    assert "'column 1' for the number" in message


def test_column_prefix_selects_by_number_in_later_files_too():
    built = read_content(
        NUMERIC_HEADER, has_header=True, basket_col="column 1", item_col="column 2"
    )
    assert list_pairs(built) == read_pairs(NUMERIC_HEADER, after=built) == [("u", "tea")]


def test_first_row_with_equal_cells_is_reported_as_data():
    assert "--no-header" in read_error("1,1,4\n1,6,3\n", basket_col="1", item_col="2")


def test_total_row_is_skipped():
    rows = read_content("order,item,date\no1,301,2025-01-01\nGrand Total,301,\n")
    assert (list_pairs(rows), rows.skipped) == ([("o1", "301")], {"total row": 1})


def test_basket_called_total_is_kept():
    assert len(read_pairs("user,item\ntotal,a\ntotal,b\n")) == 2


def test_decimal_ids_lose_only_trailing_zeros():
    ids = ["7", "0", "70", "1.5", "1234567890123456789012345678"]
    items = pa.array(map(Decimal, ids), pa.decimal128(38, 10))
    assert read_content(make_parquet(basket=[1] * 5, item=items)).items.to_pylist() == ids


ORDERS = "order_id,customer_id,sku\no1,c1,a\no1,,b\no2,NULL,a\no3,guest,a\n"


def test_order_is_basket_and_customer_is_person():
    rows = read_content(ORDERS, anonymous=("guest",))
    assert rows.columns == {"basket": "order_id", "item": "sku", "person": "customer_id"}
    assert rows.persons.to_pylist() == ["c1", "c1", "", ""]


def test_shopify_email_applies_to_its_order():
    text = "Name,Email,Lineitem sku\n#1,a@example.org,x\n#1,,y\n#2,,x\n"
    assert read_content(text).persons.to_pylist() == ["a@example.org", "a@example.org", ""]


@pytest.mark.parametrize("arguments", [{"person_col": ""}, {"basket_col": "customer_id"}])
def test_persons_are_absent_if_disabled_or_baskets(arguments):
    assert read_content(ORDERS, **arguments).persons is None


WITHOUT_PERSON = "order_id,sku,note\no4,a,x\n"


def test_inferred_person_column_may_be_missing_later():
    assert read_content(WITHOUT_PERSON, after=read_content(ORDERS)).persons is None


def test_named_person_column_is_required_later():
    built = read_content(ORDERS, person_col="customer_id")
    assert "--person-col" in read_error(WITHOUT_PERSON, after=built)


def test_person_column_is_found_if_build_stored_none():
    assert read_content(ORDERS, after=read_content(WITHOUT_PERSON)).persons[0].as_py() == "c1"


LISTS = {"basket": [1, 2, 3, 4], "items": [[7, 8], [], None, [9]]}
LIST_INPUTS = {
    "parquet": (make_parquet(**LISTS), None),
    "pandas": (pd.DataFrame(LISTS), None),
    "polars": (pl.DataFrame(LISTS), None),
    "json": (pl.DataFrame(LISTS).write_ndjson(), None),
    "json of mixed types": (
        '{"basket":1,"item":[7,"8"]}\n{"basket":2,"item":[]}\n{"basket":3}\n{"basket":4,"item":9}',
        None,
    ),
    "text": ("basket,item\n1,7 + 8\n2,\n3,NA\n4,9\n", "+"),
    "brackets": ("basket;item\n1;['7', 8]\n2;[]\n3;\n4;{9}\n", ","),
}


@pytest.mark.parametrize("variant", LIST_INPUTS)
def test_lists_are_expanded(variant):
    content, separator = LIST_INPUTS[variant]
    rows = read_content(content, item_separator=separator)
    assert list_pairs(rows) == [("1", "7"), ("1", "8"), ("4", "9")]
    assert rows.skipped == {"no item": 2}


def test_bracketed_lists_need_item_separator():
    assert "--item-separator ," in read_error("basket;item\n1;['a', 'b']\n")


def test_error_in_list_has_line_of_its_row():
    assert "line 3" in read_error("basket,item\n1,a|b|c\n2,d|1.5E+12\n", item_separator="|")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.text("ab ,'\"\\[]{}é😀\t", min_size=1, max_size=6).filter(normalize_id), min_size=1
    ),
    st.sampled_from([repr, json.dumps]),
)
def test_printed_list_round_trips(items, format_list):
    output = io.StringIO()
    csv.writer(output).writerows([("basket", "item"), (1, format_list(items))])
    rows = read_content(output.getvalue(), item_separator=",")
    assert rows.items.to_pylist() == list(map(normalize_id, items))


def test_long_basket_id_is_rejected_before_it_is_repeated():
    text = f"basket,item\n1,a\n2,b\n{'x' * 500_000},{'a|' * 500_000}\n"
    assert "line 4: the id" in read_error(text, item_separator="|")
