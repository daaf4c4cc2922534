"""One small file in the shape of each system that users export from."""

import json
from datetime import datetime

import pytest
from input_helpers import (
    list_pairs,
    make_timestamp,
    make_workbook,
    read_content,
    read_edges,
    read_error,
    read_pairs,
)

KOHA = """datetime,branch,type,itemnumber,biblionumber,borrowernumber
2025-03-01 10:00:00,CPL,issue,501,11,7
2025-03-01 10:01:00,CPL,renew,502,12,7
2025-03-02 09:00:00,CPL,return,503,13,7
2025-03-02 09:30:00,MPL,issue,504,11,NULL
2025-03-02 09:40:00,MPL,issue,505,12,
2025-03-02 09:50:00,MPL,issue,506,13,99
"""


def test_koha_keeps_loans_of_known_patrons():
    rows = read_content(KOHA, where=("type=issue", "type=renew"), anonymous=("99",))
    assert list_pairs(rows) == [("7", "11"), ("7", "12")]
    assert rows.columns == {"basket": "borrowernumber", "item": "biblionumber", "time": "datetime"}
    assert rows.skipped == {"left out by a condition": 1, "anonymous": 2, "no basket": 1}


KOHA_WEEK = (
    "2025-03-08 10:00:00\tCPL\tissue\t1\t21\t8\n2025-03-08 11:00:00\tCPL\treturn\t2\t22\t8\n"
)


@pytest.fixture(scope="module")
def koha_build():
    return read_content(KOHA, where=("type!=return",))


@pytest.fixture(scope="module")
def koha_week(koha_build):
    return read_content(KOHA_WEEK, after=koha_build, has_header=False, times=True)


def test_koha_headerless_file_uses_stored_header(koha_week):
    assert list_pairs(koha_week) == [("8", "21")]
    assert list(koha_week.times) == [make_timestamp(2025, 3, 8, 10)]


def test_koha_missing_header_is_stored(koha_week):
    assert read_pairs(KOHA_WEEK, after=koha_week, times=True) == [("8", "21")]


def test_koha_header_is_recognized_after_headerless_file(koha_build, koha_week):
    assert read_pairs(KOHA, after=koha_week, times=True) == list_pairs(koha_build)


def test_koha_headerless_file_needs_has_header(koha_build):
    assert "--no-header" in read_error(KOHA_WEEK, after=koha_build)


def test_koha_empty_report_has_no_rows():
    rows = read_content(
        "NO OUTPUT: 0 results from execute_query\n", after=read_content(KOHA), times=True
    )
    assert (list_pairs(rows), list(rows.times)) == ([], [])


KOHA_COPIES = "datetime,branch,type,itemnumber,borrowernumber\n2025-03-01,CPL,issue,501,7\n"


def test_koha_copies_are_named_in_summary():
    assert read_content(KOHA_COPIES).columns["item"] == "itemnumber (copies, not titles)"


def test_koha_itemnumber_is_selected_by_item_col():
    assert read_pairs(KOHA_COPIES, item_col="itemnumber") == [("7", "501")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_alma_export_skips_anonymous_patrons(encoding):
    text = (
        "Patron ID\tMMS Id\tLoan Date\r\n-1\t991\t3/14/2025\r\nNone\t992\t3/14/2025\r\n"
        "p1\t991234567890123456\t3/14/2025\r\np1\t-1\t3/1/2025\r\n"
    )
    rows = read_content(text.encode(encoding))
    assert list_pairs(rows) == [("p1", "991234567890123456"), ("p1", "-1")]
    assert list(rows.times) == [make_timestamp(2025, 3, 14), make_timestamp(2025, 3, 1)]


ROUNDED_IDS = "Patron ID,MMS Id\n-1,1e5\np1,9.91234E+17\n"


def test_rounded_id_is_rejected():
    assert "line 3: the id '9.91234E+17' was rounded by a spreadsheet" in read_error(ROUNDED_IDS)


def test_literal_ids_accepts_rounded_and_anonymous_ids():
    assert read_pairs(ROUNDED_IDS, literal_ids=True) == [("-1", "1e5"), ("p1", "9.91234E+17")]


def test_inexact_number_in_workbook_is_rejected():
    assert "spreadsheet" in read_error(make_workbook(Loans=[["basket", "item"], [1, 9.91234e17]]))


def test_folio_loans_are_read():
    user = "1d2c3b4a-0000-4000-8000-00000000000a"
    item = "9f8e7d6c-0000-4000-8000-00000000000b"
    loan = {"id": "x", "itemId": item, "loanDate": "2017-03-01T23:11:00-01:00", "status": {"a": 1}}
    rows = read_content(f"{json.dumps(loan)}\n{json.dumps(loan | {'userId': user})}\n")
    assert (list_pairs(rows), list(rows.times)) == (
        [(user, item)],
        [make_timestamp(2017, 3, 2, 0, 11)],
    )
    assert rows.skipped == {"no basket": 1}


def test_shopify_order_columns_apply_to_all_rows_of_order():
    text = """Name,Email,Financial Status,Created at,Lineitem name,Lineitem sku,Id
#1001,a@example.org,paid,2025-10-07 09:50:26 +0200,Gift card,,1
#1001,,,,"Tea, green",TEA,
#1002,b@example.org,refunded,2025-10-08 10:00:00 +0200,Tea,TEA,2
#1002,,,,Mug,MUG,
#1001,,,,Pot,POT,
"""
    for condition in ("Financial Status=paid", "financial status!=refunded"):
        rows = read_content(text, where=(condition,))
        assert list_pairs(rows) == [("#1001", "TEA"), ("#1001", "POT")]
        assert list(rows.times) == [make_timestamp(2025, 10, 7, 7, 50, 26)] * 2


def test_online_retail_cancellations_are_dropped_only_by_condition():
    header = ["InvoiceNo", "StockCode", "Description", "InvoiceDate", "CustomerID"]
    text = ",".join(header) + (
        '\n536365,85123A,7" CAFÉ SIGN £2,01-12-2010 08:26,17850\n536365,71053,,01-12-2010 08:26,'
        "\nC536379,D,Discount,13-12-2010 09:41,14527\n"
    )
    sheet = [
        header,
        [536365.0, "85123A", "SIGN", datetime(2010, 12, 1, 8, 26), 17850.0],
        [536365.0, 71053.0, None, datetime(2010, 12, 1, 8, 26), None],
        ["C536379", "D", "Discount", datetime(2010, 12, 13, 9, 41), 14527.0],
    ]
    for content in (text.encode("cp1252"), make_workbook(Retail=sheet)):
        rows = read_content(content, where=("InvoiceNo!=C*",), time_format="day-first")
        assert list_pairs(rows) == [("536365", "85123A"), ("536365", "71053")]
        assert list(rows.times) == [make_timestamp(2010, 12, 1, 8, 26)] * 2
        assert read_pairs(content)[2] == ("C536379", "D")


MOVIELENS_DATA = "196\t242\t3\t881250949\n22\t377\t1\t878887116\n"
MOVIELENS_CSV = "userId,movieId,rating,timestamp\n196,242,3.0,881250949\n22,377,1.0,878887116\n"
COLUMN_NUMBERS = {"basket_col": "1", "item_col": "2", "time_col": "4"}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (MOVIELENS_DATA, {"has_header": False, **COLUMN_NUMBERS}),
        (MOVIELENS_CSV, {}),
        (MOVIELENS_CSV, COLUMN_NUMBERS),
    ],
)
def test_movielens_ratings_are_read(text, arguments):
    rows = read_content(text, **arguments)
    assert list_pairs(rows) == [("196", "242"), ("22", "377")]
    assert list(rows.times) == [881250949, 878887116]


def test_numeric_first_row_needs_has_header():
    assert "--no-header" in read_error(MOVIELENS_DATA, **COLUMN_NUMBERS)


GROCERIES = "whole milk,rolls/buns,,\r\nsoda,,,\r\n"


def test_fimi_lines_are_split_at_spaces():
    expected = [("1", "1"), ("1", "2"), ("1", "3"), ("3", "2"), ("3", "4")]
    assert read_pairs("1 2  3 \n\n2 4 \n", form="lines") == expected


def test_arules_lines_are_split_at_commas():
    expected = [("1", "whole milk"), ("1", "rolls/buns"), ("2", "soda")]
    assert read_pairs(GROCERIES, form="lines") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("whole milk\n", ["whole milk"]), ("1 2\n", ["1", "2"]), ("1;2\n", ["1", "2"])],
)
def test_stored_line_separator_applies_unless_file_shows_another(text, expected):
    built = read_content(GROCERIES, form="lines")
    assert read_content(text, after=built).items.to_pylist() == expected


@pytest.mark.parametrize("separator", [" ", "\t", "   "])
def test_mcl_abc_weight_is_optional_per_line(separator):
    text = "# from mcxdump\na b\nb a 1\nb c 0.5\nc c 2\n".replace(" ", separator).replace(
        "#\t", "# "
    )
    expected = [("a", "b", 1), ("b", "a", 1), ("b", "c", 0.5), ("c", "c", 2)]
    assert read_edges(text, form="edges") == expected


FIRST_RAW_BASKET = "17§BLB_OPAC := {12}\n17§UBKA_OPAC := {4}\nID := {90§BLB_OPAC}"
SECOND_RAW_BASKET = "90§BLB_OPAC:={ 12 }\r\n\r\nID := {17§BLB_OPAC}\r\n"
RAW_EDGES = [
    ("90§BLB_OPAC", "17§BLB_OPAC", 12),
    ("90§BLB_OPAC", "17§UBKA_OPAC", 4),
    ("17§BLB_OPAC", "90§BLB_OPAC", 12),
]


@pytest.fixture
def raw_directory(tmp_path):
    (tmp_path / "a").write_bytes(FIRST_RAW_BASKET.encode("latin-1"))
    (tmp_path / "b").write_bytes(SECOND_RAW_BASKET.encode())
    (tmp_path / ".DS_Store").write_bytes(b"\0\0")
    return tmp_path


def test_raw_file_with_one_basket_is_read():
    assert read_edges(FIRST_RAW_BASKET, form="raw") == RAW_EDGES[:2]


def test_raw_file_with_several_baskets_is_read():
    assert read_edges(f"{FIRST_RAW_BASKET}\n{SECOND_RAW_BASKET}", form="raw") == RAW_EDGES


def test_raw_directory_is_read_without_hidden_files(raw_directory):
    assert read_edges(raw_directory, form="raw") == RAW_EDGES


def test_raw_edge_is_located_in_its_file(raw_directory):
    assert read_content(raw_directory, form="raw").locate_row(2) == (str(raw_directory / "b"), 1)


def test_truncated_raw_file_is_rejected(raw_directory):
    (raw_directory / "a").write_bytes(FIRST_RAW_BASKET.encode()[:42])
    assert "a, line 2: no line `ID" in read_error(raw_directory, form="raw")
