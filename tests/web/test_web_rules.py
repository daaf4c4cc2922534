"""Filters, shelf rules and authors in the public outlets."""

import json

import pytest
from helpers import run_cli, write_lines
from web_helpers import (
    ITEM_ROUTES,
    build_database,
    read_files,
    read_published_lists,
    run_server,
)

from rrw_cli.recommendations.filters import parse_list_rules


@pytest.fixture(autouse=True)
def build_annotated_database(isolate_working_directory):
    """Build `rrw.db`, in which `a` to `d` are public pairs and `e` has no basket."""
    build_database(["abcd"] * 3)
    rows = [
        "a,A,Doe,children,Secret series,1,secret-main",
        "b,B,,adult,,,secret-main",
        "c,C,Roe,,,,secret-main",
        "d,D,,,,,secret-east",
        "e,E,,,Secret series,2,secret-main",
    ]
    header = "item,title,author,audience,series,volume,branch"
    run_cli("annotate", write_lines("catalogue.csv", header, *rows))


def test_published_and_served_lists_follow_the_rules():
    run_cli("publish", "site", "--filter", "branch=secret-main")
    published = read_published_lists("site")
    assert published["a"] == ["e", "c"]
    with run_server(rules=parse_list_rules("branch=secret-main", None, True)) as client:
        assert {item: client.fetch_ids("recommend", item=item) for item in published} == published
        assert client.fetch_ids("cluster", item="a") == ["c"]
        assert client.fetch_ids("search", q="D") == ["d"]


def test_entry_shows_its_author_and_whether_it_rests_on_annotations():
    with run_server() as client:
        summaries = client.fetch_summaries("recommend", item="a")
    assert summaries[0] == {"item": "e", "title": "E", "url": None, "evidence": "annotations"}
    assert {"item": "c", "title": "C", "url": None, "author": "Roe"} in summaries


def test_no_outlet_shows_an_attribute():
    run_cli("publish", "site", "--same", "branch")
    run_cli("report", "site/report.html")
    contents = list(read_files("site").values())
    with run_server() as client:
        contents += [json.dumps(client.fetch_json(r, item="a")).encode() for r in ITEM_ROUTES]
        assert client.fetch_ids("search", q="secret") == []
    assert b"secret" not in b"".join(contents).lower()
