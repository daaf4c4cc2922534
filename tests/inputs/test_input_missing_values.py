"""Marks for a missing value, and inputs in which every row is skipped."""

import pytest
from input_helpers import list_edges, list_pairs, read_content, read_error, read_pairs, write_file

from rrw_cli.errors import InputError
from rrw_cli.ingestion.loader import count_rows, read_source
from rrw_cli.inputs.options import InputOptions

MARKS = ["NULL", "null", "\\N", "None", "NA", "N/A", "#N/A", "nan", "NaN"]


@pytest.mark.parametrize("mark", MARKS)
def test_marked_baskets_and_items_are_skipped(mark):
    rows = read_content(f"basket,item\n{mark},a\n1,{mark}\n1,banana\n")
    assert (list_pairs(rows), rows.skipped) == ([("1", "banana")], {"anonymous": 1, "no item": 1})


@pytest.mark.parametrize("mark", MARKS)
def test_marked_edge_endpoints_are_skipped(mark):
    rows = read_content(f"a,b,weight\nx,{mark},1\nx,y,2\n")
    assert (list_edges(rows), rows.skipped) == ([("x", "y", 2)], {"no item": 1})


def test_literal_ids_keeps_marks():
    assert read_pairs("basket,item\nNA,NULL\n", literal_ids=True) == [("NA", "NULL")]


def test_nul_byte_in_id_is_rejected():
    assert "row 2: the id 'b\\x00c' contains a NUL" in read_error([["a"], ["b\0c"]])


HEADER = "borrowernumber,biblionumber,type\n"


def load_text(directory, text, **option_values):
    options = InputOptions(**option_values).apply_defaults(InputOptions())
    return read_source(write_file(directory, text), options, times=False)


UNEXPLAINED_FILES = [
    (HEADER + ",1,issue\n,2,issue\n7,3,return\n", {}, "2 with no basket"),
    (HEADER + "7,,issue\n7,NULL,issue\n", {}, "2 with no item"),
    (HEADER + "7,1,loan\n7,2,return\n7,3,lend\n", {}, "has 'loan', 'lend', where 'issue'"),
    ("basket,item,kind\n7,1,sale\n", {"where": ("kind=order",)}, "has 'sale', where 'order'"),
    ("a,b,weight,kind\nx,y,1,old\n", {"where": ("kind=new",)}, "has 'old', where 'new'"),
    ("a,b,weight\nx,,1\n", {}, "1 with no item"),
]


@pytest.mark.parametrize(("text", "arguments", "message"), UNEXPLAINED_FILES)
def test_file_without_usable_rows_is_rejected(tmp_path, text, arguments, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text, **arguments)


@pytest.mark.parametrize(("text", "arguments"), [case[:2] for case in UNEXPLAINED_FILES])
def test_allow_empty_accepts_file_without_usable_rows(tmp_path, text, arguments):
    assert count_rows(load_text(tmp_path, text, allow_empty=True, **arguments)) == 0


@pytest.mark.parametrize(
    ("text", "where"),
    [
        (HEADER, None),
        (HEADER + "7,1,return\n,2,renew\n", None),
        (HEADER + "7,1,Return\n7,2,localuse\n", ("type=issue",)),
        (HEADER + "NULL,1,issue\n-1,2,issue\n", None),
        ("basket,item,kind\n7,1,return\n", ("kind=loan",)),
        ("basket,item,kind\n7,1,test\n", ("kind!=test",)),
    ],
)
def test_file_with_only_explained_rows_is_accepted(tmp_path, text, where):
    assert count_rows(load_text(tmp_path, text, where=where)) == 0


def test_allow_empty_is_not_stored():
    assert InputOptions(allow_empty=True).to_record() == {}


@pytest.mark.parametrize("condition", ["kind=prêt", "kind=PR*", "kind!=RETOUR"])
def test_conditions_ignore_letter_case(condition):
    text = "basket,item,kind\n1,a,PRÊT\n1,b,Retour\n"
    assert read_pairs(text, where=(condition,)) == [("1", "a")]
