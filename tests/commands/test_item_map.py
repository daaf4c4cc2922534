"""`--item-map`: inputs name copies, and the database counts their titles."""

import pandas as pd
import pytest
from command_helpers import read_edges, write_baskets, write_edges, write_timed_baskets
from helpers import SAMPLE_DIRECTORY, WEEK_PATHS, run_cli, write_lines

from rrw_cli import Batch, Database

KOHA_DIRECTORY = SAMPLE_DIRECTORY / "koha"
FIRST_LOANS = ("1,c1,2026-01-05", "1,c2,2026-01-06")


def write_map(*rows):
    return write_lines("map.csv", "copy,title", *rows)


@pytest.fixture
def mapped_database():
    """Basket 1 holds the copies c1 and c2 of the titles x and y."""
    loans = write_timed_baskets("first.csv", *FIRST_LOANS)
    run_cli("build-graph", loans, "--item-map", write_map("c1,x", "c2,y", "c3,y", "c4,z"))


def test_map_is_a_lookup_without_chains():
    loans = write_baskets("loans.csv", "p,1", "p,2", "q,3", "q,1")
    run_cli("build-graph", loans, "--item-map", write_map("1,2", "2,3", "3,1"))
    assert read_edges() == {"23": 1, "12": 1}


@pytest.mark.parametrize(
    "lines",
    [
        ("c1,x", "c2,y"),
        ("biblionumber;title;barcode", "x;Emma;c1", "y;Kim;c2", "z;Lost;NULL"),
        ("item,title", "c1,x", "c2,y", "c2,y"),
    ],
)
def test_map_columns_are_found_by_name_or_position(lines):
    loans = write_timed_baskets("loans.csv", *FIRST_LOANS)
    run_cli("build-graph", loans, "--item-map", write_lines("map.csv", *lines))
    assert read_edges() == {"xy": 1}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("foo,bar", "c1,x"), "Name them copy,title"),
        (("copy,title",), "links no copy"),
        (("copy,title", "c1,x", "c1,y"), "c1 is linked to both x and y"),
    ],
)
def test_invalid_map_is_refused(mapped_database, lines, message):
    result = run_cli("update", "--item-map", write_lines("bad.csv", *lines), exit_code=1)
    assert message in result.stderr


@pytest.mark.parametrize("command", [("rebuild",), ("build-graph", "first.csv", "--force")])
def test_map_is_remembered(mapped_database, command):
    run_cli(*command)
    run_cli("update", write_timed_baskets("next.csv", "2,c1,2026-01-12", "2,c3,2026-01-12"))
    assert read_edges() == {"xy": 2}


@pytest.mark.parametrize("times", [(), ("--time-col", "")])
def test_relinked_copy_counts_each_loan_under_one_title(times):
    loans = write_timed_baskets("first.csv", *FIRST_LOANS)
    run_cli("build-graph", loans, "--item-map", write_map("c1,x", "c2,y"), *times)
    loans = write_timed_baskets("next.csv", *FIRST_LOANS, "2,c1,2026-01-12", "2,c2,2026-01-12")
    for _ in range(2):
        run_cli("update", loans, "--item-map", write_map("c2,z"))
        assert read_edges() == {"xy": 1, "xz": 1}


def test_retraction_finds_the_earlier_title_of_a_relinked_copy(mapped_database):
    run_cli("update", "--item-map", write_map("c2,z"))
    run_cli("update", "--retract", write_baskets("retract.csv", "1,c2"))
    assert read_edges() == {}


@pytest.mark.parametrize("scope", ["global", "file"])
def test_loans_of_unmapped_copies_are_named_and_can_be_sent_again(scope):
    loans = write_timed_baskets("loans.csv", *FIRST_LOANS, "1,c9,2026-01-05")
    item_map = write_map("c1,x", "c2,y")
    result = run_cli("build-graph", loans, "--item-map", item_map, "--basket-scope", scope)
    assert "1 (unmapped copy)" in result.stderr
    assert "not in the item map: c9" in result.stderr
    run_cli("update", loans, "--item-map", write_map("c9,z"))
    assert read_edges() == {"xy": 1, "xz": 1, "yz": 1}


def test_export_with_another_kind_of_id_is_refused(mapped_database):
    loans = write_timed_baskets("next.csv", *((2, copy, "2026-01-12") for copy in range(30)))
    assert "none of its copies" in run_cli("update", loans, exit_code=1).stderr


def test_copy_column_of_the_map_takes_precedence():
    header = "borrowernumber,biblionumber,barcode,itemnumber"
    loans = write_lines("loans.csv", header, "1,7,2,1", "1,8,3,2")
    item_map = write_lines("map.csv", "itemnumber,biblionumber", "1,x", "2,y", "3,z")
    run_cli("build-graph", loans, "--item-map", item_map)
    assert read_edges() == {"xy": 1}


def test_database_of_titles_can_switch_to_copies():
    run_cli("build-graph", write_lines("a.csv", "borrowernumber,biblionumber", "1,x", "1,y"))
    run_cli("update", "--item-map", write_map("c1,x", "c2,y"))
    run_cli("update", write_lines("b.csv", "borrowernumber,barcode", "2,c1", "2,c2"))
    run_cli("update", write_lines("c.csv", "borrowernumber,biblionumber", "3,x", "3,y"))
    assert read_edges() == {"xy": 3}


def test_undo_takes_back_a_map():
    run_cli("build-graph", write_baskets("a.csv", "1,x", "1,y"))
    run_cli("update", "--item-map", write_map("x,z"))
    run_cli("undo")
    run_cli("update", write_baskets("b.csv", "2,x", "2,y"))
    assert read_edges() == {"xy": 2}


def test_map_is_refused_for_edges():
    edges = write_edges("edges.csv", "x,y,1")
    result = run_cli("build-graph", edges, "--item-map", write_map("c1,x"), exit_code=2)
    assert "--item-map is for baskets" in result.stderr


@pytest.mark.parametrize(("flag", "expected"), [("--only", ["y"]), ("--exclude", ["z"])])
def test_filters_name_copies(mapped_database, flag, expected):
    run_cli("update", write_timed_baskets("next.csv", "1,c4,2026-01-12"))
    run_cli("walk")
    result = run_cli("recommend", "x", flag, write_lines("ids.txt", "c3", "z"), "--copies")
    assert [row[2] for row in result.rows] == expected
    assert "not in the item map: 1, such as z" in result.stderr


def test_query_baskets_name_copies(mapped_database):
    run_cli("walk")
    result = run_cli("recommend", "--baskets", write_baskets("query.csv", "p,c3", "p,x"))
    assert [row[2] for row in result.rows] == ["x"]


@pytest.mark.parametrize(
    "item_map", [{"c3": "z"}, [("c3", "z")], pd.DataFrame({"title": ["z"], "copy": ["c3"]})]
)
def test_python_takes_a_map_in_memory(mapped_database, item_map):
    with Database("rrw.db") as database:
        loans = write_timed_baskets("next.csv", "2,c1,2026-01-12", "2,c3,2026-01-12")
        database.update(Batch(add=loans, item_map=item_map))
    assert read_edges() == {"xy": 1, "xz": 1}


def test_marc_holdings_give_the_database_of_the_titles():
    loans = KOHA_DIRECTORY / "loans-1.csv"
    run_cli("build-graph", loans, "--item-map", KOHA_DIRECTORY / "catalogue.mrc")
    run_cli("build-graph", WEEK_PATHS[0], "--db", "titles.db")
    rows = run_cli("export", "edges", "--db", "titles.db").rows
    expected = {(frozenset((int(a[1:]), int(b[1:]))), weight) for a, b, weight in rows}
    rows = run_cli("export", "edges").rows
    assert {(frozenset((int(a), int(b))), weight) for a, b, weight in rows} == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("Barcode,branch", "c1,east", "c2,main", "c3,east", "x,store"), ["east", "east;main"]),
        (("barcode,biblionumber,branch", "c1,y,main"), ["", "main"]),
        (("barcode,branch", "c9,main", "c4,east"), ["", ""]),
    ],
)
def test_annotations_of_copies_go_to_their_titles(mapped_database, lines, expected):
    run_cli("annotate", write_lines("shelves.csv", *lines))
    with Database("rrw.db") as database:
        assert database.export_items().to_pandas()["branch"].fillna("").tolist() == expected
