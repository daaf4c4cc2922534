"""Files with one basket per line."""

import pandas as pd
import pytest
from input_helpers import list_pairs, make_workbook, read_content, read_error, read_pairs


@pytest.mark.parametrize(
    ("content", "has_header", "expected"),
    [
        (
            '"tea, green",milk\n12" record\n',
            None,
            [("1", "tea, green"), ("1", "milk"), ("2", '12" record')],
        ),
        (make_workbook(S=[["a", 7], ["b"]]), None, [("1", "a"), ("1", "7"), ("2", "b")]),
        ("first,second\na\n", True, [("2", "a")]),
    ],
    ids=["quoted", "workbook", "header"],
)
def test_each_line_is_a_basket(content, has_header, expected):
    assert read_pairs(content, form="lines", has_header=has_header) == expected


def test_ambiguous_line_separator_is_rejected():
    assert "--separator" in read_error("Doe, J.;Roe, R.\n", form="lines")


def test_table_is_rejected_as_lines():
    assert "--from table" in read_error("basket,item\n1,a\n", form="lines")


def test_lines_are_numbered_across_blocks():
    text = "".join(f"{line} x\n" for line in range(1, 150_001))
    assert all(basket == item for basket, item in read_pairs(text, form="lines", skip_cols=0)[::2])


@pytest.mark.parametrize(
    "text",
    ["['a', 'b']\n['c']\n[]\n", '["a","b"]\r\n["c"]', "{a,b}\n{c}\n", "[a, b]\n[c]\n"],
)
def test_bracketed_lines_are_read_as_lists(text):
    assert read_pairs(text, form="lines") == [("1", "a"), ("1", "b"), ("2", "c")]


def test_padding_with_marks_is_skipped_and_counted():
    rows = read_content("a,b,NA\nc,NA,\n", form="lines")
    assert list_pairs(rows) == [("1", "a"), ("1", "b"), ("2", "c")]
    assert rows.skipped == {"no item": 2}


NUMBERED_LINES = "".join(f"{line} 3{' 5' * (line % 2)}\n" for line in range(30))


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("tea,jam,rye\n1,1,0\n0,1,1\n", "--from onehot"),
        ("id,tea,jam\nx1,True,False\nx2,True,True\n", "--from onehot"),
        ("a,b,c,d\n0,0,2,7\n3,0,0,1\n", "--from onehot"),
        (pd.DataFrame({"tea": [1, 0, 1], "jam": [1, 1, 0]}), "--from onehot"),
        ("2,a,b,\n3,a,b,c\n1,c,,\n", "--skip-cols 1"),
        ("T1,a,b\nT2,a,c\nT3,b\n", "--skip-cols 1"),
        ("id,first,second\n7,a,b\n9,a,c\n12,b\n", "--skip-cols 1"),
        (NUMBERED_LINES, "--skip-cols 1"),
        ("id,goods\n1,a|b\n2,b|c\n", "two separators"),
        ("x\ta,b\ny\tb,c\n", "two separators"),
        ("x,['a','b']\ny,['b','c']\n", "brackets"),
    ],
)
def test_cells_that_are_not_items_are_rejected(content, remedy):
    assert remedy in read_error(content, form="lines")


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("T1,a,b\nT2\nT3,c\n", {"skip_cols": 1}),
        ("T1 2 a b\nT2 0\nT3 1 c\n", {"skip_cols": 2}),
        ("1,a|b\n2,\n3,c\n", {"skip_cols": 1, "item_separator": "|"}),
    ],
)
def test_leading_cells_are_skipped(text, arguments):
    assert read_pairs(text, form="lines", **arguments) == [("1", "a"), ("1", "b"), ("3", "c")]
