"""Lists of ids, merges, annotations, and the options on a command line."""

import json

import click
import pytest
from input_helpers import (
    make_parquet,
    make_workbook,
    write_file,
)

from rrw_cli.cli.input_options import add_input_options
from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.lists import read_ids, read_merges, read_named_columns
from rrw_cli.inputs.options import InputOptions


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('007\r\n\r\n cafe\u0301 \r\n"a", b'.encode("utf-16"), ["007", "café", '"a", b']),
        (make_workbook(S=[[7], ["a, b"]]), ["7", "a, b"]),
        ("", []),
    ],
    ids=["text", "workbook", "empty"],
)
def test_each_line_is_an_id(tmp_path, content, expected):
    assert read_ids(write_file(tmp_path, content)) == expected


@pytest.mark.parametrize(
    "content",
    [
        '"p049"\r\n"p,""50"\r\n',
        'sep=;\np049;;\n;;\n"p,""50";\n',
        'borrowernumber,\n="p049",\n"p,""50",""\n',
        '{"patron": "p049"}\n{"patron": "p,\\"50"}\n',
        make_parquet(patron=["p049", 'p,"50']),
    ],
    ids=range(5),
)
def test_one_column_table_gives_plain_ids(tmp_path, content):
    assert read_ids(write_file(tmp_path, content)) == ["p049", 'p,"50']


def test_id_that_is_also_a_column_name_is_kept_among_words(tmp_path):
    assert read_ids(write_file(tmp_path, "basket\nhamper\n")) == ["basket", "hamper"]


def test_table_of_several_columns_is_no_list_of_ids(tmp_path):
    with pytest.raises(InputError, match="several cells"):
        read_ids(write_file(tmp_path, "p049,Smith\np050,Jones\n"))


@pytest.mark.parametrize(
    "text", ["barcode,biblionumber\n1,2\n", "Old SKU;New SKU\n1;2\n", "new_id,old_id\n2,1\n"]
)
def test_header_is_not_a_merge(tmp_path, text):
    assert read_merges(write_file(tmp_path, text)) == [("1", "2")]


@pytest.mark.parametrize("text", ["tea,chai\njam,jelly\n", "item1,item2\nitem3,item4\n"])
def test_first_merge_is_kept(tmp_path, text):
    assert len(read_merges(write_file(tmp_path, text))) == 2


@pytest.mark.parametrize("text", ["Exemplar,Titel\n1,2\n", "1,2\nold,new\n3,4\n"])
def test_doubtful_first_merge_is_rejected(tmp_path, text):
    with pytest.raises(InputError, match=r"line 1: .*`old,new`"):
        read_merges(write_file(tmp_path, text))


def test_exported_items_are_read_back(tmp_path):
    path = write_file(tmp_path, "item,baskets,neighbours,title\n'-1,2,1,'=1\nNA,2,1,'tis\n")
    table = read_named_columns(path, ["item"], ["title"])
    assert table.to_pydict() == {"item": ["-1", "NA"], "title": ["=1", "'tis"]}


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "Old;New\n1;2\n;\n3;4", "new\told\n2\t1\n4\t3\n"])
def test_merges_are_read_with_or_without_header(tmp_path, text):
    assert read_merges(write_file(tmp_path, text)) == [("1", "2"), ("3", "4")]


@pytest.mark.parametrize("text", ["1,2\n3,\n", "1,2\n3\n", "1,2\n3,4,5\n"])
def test_merge_without_two_ids_is_rejected(tmp_path, text):
    with pytest.raises(InputError, match="line 2"):
        read_merges(write_file(tmp_path, text))


@pytest.fixture
def annotations_path(tmp_path):
    return write_file(tmp_path, 'biblionumber,Title,Keywords,shelf\n007," Tea, green ",,A\n,,,\n')


def test_existing_optional_columns_are_returned(annotations_path):
    table = read_named_columns(annotations_path, ["item"], ["title", "url", "keyword"])
    assert table.to_pylist() == [{"item": "007", "title": "Tea, green", "keyword": ""}]


def test_item_col_selects_item_column(annotations_path):
    table = read_named_columns(annotations_path, ["item"], options=InputOptions(item_col="shelf"))
    assert table.to_pylist() == [{"item": "A"}]


def test_missing_required_column_is_rejected(annotations_path):
    with pytest.raises(InputError, match="no cluster column"):
        read_named_columns(annotations_path, ["cluster", "item"])


def test_json_key_after_sample_is_found(tmp_path):
    path = write_file(tmp_path, '{"item": 1}\n' * 500 + '{"item": 2, "hidden": true}\n')
    column = read_named_columns(path, ["item"], ["hidden"])["hidden"]
    assert column.to_pylist() == [""] * 500 + ["true"]


ESCAPED_ITEMS = ['"q"', "=1+1", "'x", "a\tb\\t"]


@pytest.mark.parametrize(
    "text",
    [
        'cluster\titem\nc\t"q"\nc\t=1+1\nc\t\'x\nc\ta\\tb\\\\t\n',
        'cluster,item\nc,"""q"""\nc,\'=1+1\nc,\'\'x\nc,a\tb\\t\n',
        "\n".join(json.dumps({"cluster": "c", "item": item}) for item in ESCAPED_ITEMS),
    ],
    ids=["tsv", "csv", "jsonl"],
)
def test_output_escapes_are_removed(tmp_path, text):
    table = read_named_columns(write_file(tmp_path, text), ["cluster", "item"], is_rrw_output=True)
    assert table["item"].to_pylist() == ESCAPED_ITEMS


def parse_flags(*arguments):
    command = click.command()(add_input_options(lambda options: options))
    return command(list(arguments), standalone_mode=False)


def test_no_flags_give_default_options():
    assert parse_flags() == InputOptions()


def test_flags_are_converted_to_options():
    options = parse_flags("--no-header", "--no-time", "--separator", "tab", "--where", "")
    assert options == InputOptions(has_header=False, time_col="", separator="\t", where=())


def test_flag_of_another_form_is_rejected():
    with pytest.raises(UsageError, match="table or edges"):
        parse_flags("--from", "lines", "--where", "a=b")
