"""Edge lists."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_helpers import make_parquet, make_workbook, read_content, read_edges, read_error

from rrw_cli.output.escaping import format_cell

EDGES = [("x", "y", 1.5), ("y", "z", 1200)]


@pytest.mark.parametrize(
    "content",
    [
        "a,b,weight\nx,y,1.5\ny,z,1200\n",
        "Report\n\nWeight;B;A\n1,5;y;x\n1200;z;y\n",
        "x;y;1,5\ny;z;1200\n",
        "x,y,1.5,\ny,z,1.2e3,\n",
        "left|right|strength\nx|y|1.5\ny|z|1200\n",
        "Source,Target,Type,Weight\nx,y,Undirected,1.5\ny,z,Undirected,1200\n",
        '"from" "to" "w"\n"x" "y" 1.5\n"y" "z" 1200\n',
        "x y 1,5\ny z 1200\n",
        '{"a": "x", "b": "y", "weight": 1.5}\n{"a": "y", "b": "z", "weight": 1200}\n',
        make_parquet(a=["x", "y"], b=["y", "z"], weight=[1.5, 1200]),
        make_workbook(Edges=EDGES),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("is_update", [False, True])
def test_edge_list_layouts_give_same_edges(content, is_update):
    arguments = {"after": read_content("a,b,weight\n")} if is_update else {"form": "edges"}
    assert read_edges(content, **arguments) == EDGES


def test_canonical_edge_list_updates_raw_baskets():
    built = read_content("x := {1}\nID := {y}\n", form="raw")
    assert read_edges("a,b,weight\nx,y,2\n", after=built) == [("x", "y", 2)]


def test_canonical_header_implies_edges():
    assert read_content("a,b,weight\nx,y,1\n").resolved_options.form == "edges"


def test_headerless_edges_need_a_form():
    assert "--from" in read_error("x,y,1\n")


@pytest.mark.parametrize("text", ["from,to\nb,c\n", "source\ttarget\nb\tc\n", "b,c\n", "b c"])
def test_missing_weight_defaults_to_one(text):
    assert read_edges(text, form="edges") == [("b", "c", 1)]


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("a,b,weight\na,b,2\n", {}, [("a", "b", 2)]),
        ("a;b;weight\na;b;weight\na;b;2\n", {}, [("a", "b", 2)]),
        ("a,b\na,b\n", {"form": "edges"}, [("a", "b", 1)]),
        ("a,b,2\nb,c,3\n", {"form": "edges"}, [("a", "b", 2), ("b", "c", 3)]),
        ("a\tb\nb\tc\n", {"form": "edges"}, [("a", "b", 1), ("b", "c", 1)]),
        ("x,y\na,b\nb,c\n", {"form": "edges"}, [("x", "y", 1), ("a", "b", 1), ("b", "c", 1)]),
        ("a,b\nb,c\n", {"form": "edges", "has_header": False}, [("a", "b", 1), ("b", "c", 1)]),
        ("a,b\nb,c\n", {"form": "edges", "has_header": True}, [("b", "c", 1)]),
    ],
)
def test_items_named_a_and_b_are_distinguished_from_header(text, arguments, expected):
    assert read_edges(text, **arguments) == expected


def test_ambiguous_first_row_is_rejected():
    assert "--header or --no-header" in read_error("a,b\nb,c\n", form="edges")


def test_stored_header_resolves_ambiguous_first_row():
    assert read_edges("a,b\nb,c\n", after=read_content("a,b,weight\n")) == [("b", "c", 1)]


TWO_NUMERIC_COLUMNS = "source,target,age,loans\nx,y,2024,3\n"


def test_ambiguous_weight_column_is_rejected():
    assert "'age', 'loans'" in read_error(TWO_NUMERIC_COLUMNS, form="edges")


@pytest.mark.parametrize(("weight_col", "expected"), [("loans", 3), ("", 1)])
def test_weight_col_selects_weight(weight_col, expected):
    edges = read_edges(TWO_NUMERIC_COLUMNS, form="edges", weight_col=weight_col)
    assert edges == [("x", "y", expected)]


def test_edges_are_located_past_skipped_rows():
    rows = read_content('Title\na,b,weight\n\n"x\nx",y,1\n,,\n \n,y,1\r\ny,z,-2\n')
    assert [rows.locate_row(row)[1] for row in (0, 1)] == [4, 9]


PATH_EDGES = [("41", "42", 1), ("42", "43", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Id\n41,42,0\n42,43,1\n",
        "id,u,v\n0,41,42\n1,42,43\n",
        "from,to,timestamp\n41,42,5\n42,43,6\n",
        "41 42 1082040961\n42 43 1082155839\n",
        "41,42,1082040961000\n42,43,1082155839000\n",
        "% sym\n41 42 1 1082040961\n42 43 1 1082155839\n",
        ",0,1\n0,41,42\n1,42,43\n",
        "#Toy network\n#Nodes: 3\n41 42\n#More\n42 43\n",
        "%Toy, network\n41,42\n42,43\n",
        "# source, target, id\n41, 42, 7\n42, 43, 8\n",
        "41::42\n42::43\n",
        "41,42\nNULL,42\n42,43\n43,NA\n",
    ],
)
def test_ids_times_and_comments_are_not_data(text):
    assert read_edges(text, form="edges") == PATH_EDGES


@pytest.mark.parametrize("text", ["#tea #jam\nrye #tea\n", "#tea ann\n#jam bob\n", "#1 x\ny z\n"])
def test_ids_that_start_with_a_hash_are_kept(text):
    assert len(read_edges(text, form="edges")) == 2


@pytest.mark.parametrize("header", ["Source,Target", "from\tto", "source target"])
def test_endpoint_names_imply_edges(header):
    separator = next(character for character in header if not character.isalpha())
    assert read_edges(f"{header}\nx{separator}y\n") == [("x", "y", 1)]


def test_third_column_with_an_unknown_name_is_rejected():
    assert "--weight-col" in read_error("source,target,cost\nx,y,3\n")


@pytest.mark.parametrize(("name", "expected"), [("Distance (km)", True), ("weight", False)])
def test_column_name_determines_distance(name, expected):
    assert read_content(f"from,to,{name}\nx,y,3\n").resolved_options.distance is expected


def test_distances_do_not_update_weights():
    built = read_content("a,b,weight\nx,y,1\n")
    assert "holds distances" in read_error("a,b,distance\nx,y,3\n", after=built)


def test_absent_weight_column_is_not_reported():
    assert read_content("x y\ny z\n", form="edges").columns.keys() == {"a", "b"}


@pytest.mark.parametrize(("output_format", "separator"), [("csv", ","), ("tsv", "\t")])
@settings(derandomize=True, max_examples=60, deadline=None)
@given(ids=st.lists(st.text("=+-@'\"\\\t\n,;tn#\uff1d", min_size=1, max_size=4), max_size=4))
def test_exported_edges_are_read_back(output_format, separator, ids):
    expected = [(item.strip(), "x", 1) for item in ids if item.strip()]
    rows = [("a", "b", "weight"), *expected]
    lines = (separator.join(format_cell(cell, output_format) for cell in row) for row in rows)
    assert read_edges("\n".join(lines)) == expected


@pytest.mark.parametrize("text", ["from\tto\nC:\\temp\t'-1\n", "A,B,weight\nC:\\temp,'-1,1\n"])
def test_escapes_are_plain_text_under_other_headers(text):
    assert read_edges(text) == [("C:\\temp", "'-1", 1)]
