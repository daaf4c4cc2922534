"""Each library system's export is read without options: by title, and from loans only."""

import json

import pytest
from input_helpers import list_pairs, make_timestamp, read_content, read_pairs

TIME = "2025-03-14 09:30:00"
LOAN = {"userId": "p", "itemId": "copy", "loanDate": TIME, "action": "checkedin", "item": {"a": 1}}
KOHA = (
    "datetime,type,borrowernumber,itemnumber,biblionumber\n"
    f"{TIME},return,q,1,2\n{TIME},onsite_checkout,p,copy,title\n{TIME},renew,q,1,2\n"
    f"{TIME},issue,q,NULL,NULL\n"
)
FOLIO_METADB = f"user_id,item_id,barcode,instance_id,loan_date\np,copy,1,title,{TIME}\n"
EXPORTS = {
    "Koha statistics": (KOHA, "title"),
    "Koha old_issues": (
        f"borrowernumber,itemnumber,timestamp,issuedate\np,copy,2025-05-01,{TIME}\n",
        "copy",
    ),
    "Koha pseudonymized": (
        "hashed_borrowernumber,title,datetime,transaction_type,itemnumber,biblionumber\n"
        f"p,Dr,{TIME},Issue,copy,title\nq,Dr,{TIME},return,1,2\n",
        "title",
    ),
    "Alma": (
        "User Primary Identifier,Barcode,Item ID,MMS Id,Loan Date,Loan Time,"
        "In House Loan Indicator\np,1,copy,title,3/14/2025,09:30:00,N\nq,1,2,3,3/14/2025,10:00,Y\n",
        "title",
    ),
    "FOLIO lines": (json.dumps(LOAN), "copy"),
    "FOLIO document": (json.dumps({"loans": [LOAN], "totalRecords": 1}, indent=2), "copy"),
    "FOLIO Metadb": (FOLIO_METADB, "title"),
    "FOLIO log": (
        "User barcode,Item barcode,Circ action,Date\n"
        'p,copy,Checked out through override,"3/14/2025, 9:30 AM"\nq,1,Checked in,3/14/2025\n',
        "copy",
    ),
    "Evergreen": (
        f"usr,target_copy,copy_bib_record,xact_start\np,copy,title,{TIME}+00\nq,1,-1,{TIME}\n"
        f",1,2,{TIME}\n",
        "title",
    ),
    "other system": (f"user_id,barcode,book_id,loan_date\np,copy,title,{TIME}\n", "title"),
}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("is_update", [False, True])
def test_export_is_read_without_options(export, is_update):
    text, item = EXPORTS[export]
    rows = read_content(text, after=read_content(text) if is_update else None)
    assert list_pairs(rows) == [("p", item)]
    assert list(rows.times) == [make_timestamp(2025, 3, 14, 9, 30)]


@pytest.mark.parametrize(
    ("header", "events", "expected_items"),
    [
        ("cardnumber,barcode,type", ["issue", "return", "renew", "localuse"], "0"),
        ("patron,item,Transaction Type", ["Check in", "Checkout", "Renewal", "other"], "13"),
        ("cardnumber,barcode,type", ["return"] * 150 + ["issue"], ["150"]),
        ("cardnumber,barcode,type", ["sale", "return"], "01"),
        ("cardnumber,barcode,type", ["payment", "return"], "01"),
    ],
)
def test_report_with_other_id_columns_loses_only_library_events(header, events, expected_items):
    lines = [header, *(f"p,{item},{event}" for item, event in enumerate(events))]
    rows = read_content("\n".join(lines), item_col="2")
    assert list_pairs(rows) == [("p", item) for item in expected_items]


def test_summary_names_the_loans():
    rows = read_content(KOHA)
    assert rows.columns["loans"] == "rows whose type is 'issue' or 'onsite_checkout'"
    assert rows.skipped == {"not a loan": 2, "no item": 1}


def test_condition_on_event_column_replaces_default():
    assert read_pairs(KOHA, where=("type=renew",)) == [("q", "2")]


def test_condition_on_other_column_keeps_default():
    assert read_pairs(KOHA, where=("itemnumber!=9",)) == [("p", "title")]


def test_stored_copy_column_is_not_replaced_by_title():
    built = read_content(f"user_id,item_id,loan_date\np,copy,{TIME}\n")
    assert read_pairs(FOLIO_METADB, after=built) == [("p", "copy")]
