"""The responses of the JSON API to valid and invalid requests."""

from contextlib import chdir

import pytest
from helpers import run_cli, write_lines
from web_helpers import build_database, run_server

SUMMARY_A = {"item": "a", "title": "Apples", "url": "HTTPS://example.org/a"}
SUMMARY_B = {"item": "b", "title": None, "url": None}


def shorten_test_id(value):
    return str(value)[:40]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    directory = tmp_path_factory.mktemp("api")
    with chdir(directory):
        build_database(["ab"] * 3)
        rows = ["a,Apples,HTTPS://example.org/a", "b,,javascript:alert(1)//http://"]
        run_cli("annotate", write_lines("titles.csv", "item,title,url", *rows), "--db", "rrw.db")
    with run_server(directory / "rrw.db") as client:
        yield client


@pytest.mark.parametrize(
    ("route", "parameters", "expected"),
    [
        ("recommend", {"item": "b"}, {"recommendations": [SUMMARY_A]}),
        ("cluster", {"item": "b"}, {"members": [SUMMARY_A]}),
        ("search", {"q": "APPLE"}, {"results": [SUMMARY_A]}),
        ("keywords", {"item": "a"}, {"keywords": []}),
        ("item", {"item": "a"}, SUMMARY_A | {"levels": [0.5]}),
        ("health", {}, {"status": "ok"}),
    ],
)
def test_route_returns_exactly_the_documented_fields(client, route, parameters, expected):
    assert client.fetch_json(route, **parameters) == expected


def test_missing_title_and_non_http_url_are_null(client):
    assert client.fetch_summaries("recommend", item="a") == [SUMMARY_B]


def test_white_space_around_an_id_is_ignored(client):
    assert client.fetch_ids("recommend", item=" a ") == ["b"]


def test_cache_busting_parameter_is_ignored(client):
    assert client.fetch_ids("recommend", item="a", _=123) == ["b"]


def test_combined_list_excludes_the_query_items(client):
    assert client.fetch_ids("recommend", item=["a", "b"]) == []


@pytest.mark.parametrize(
    ("path", "status", "reason"),
    [
        ("recommend", 400, "name an item"),
        ("recommend?item=", 400, "name an item"),
        ("recommend?item=a&item=z", 404, "unknown item: z"),
        ("recommend?item=a&unknown=yes", 400, "skip or report"),
        ("recommend?item=%ff%00", 404, "unknown item"),
        ("recommend?item=a&n=1&n=2", 400, "only once"),
        ("recommend?item=a&min_shared=1", 400, "unknown parameter"),
        ("recommend?" + "item=a&" * 101, 400, "at most 100"),
        ("recommend?item=" + "a" * 20_000, 400, "longer than"),
        ("cluster?item=a&item=b", 400, "only once"),
        ("search?q=+", 400, "to search for"),
        ("search?q=" + "a" * 201, 400, "1 to 200"),
        ("nothing", 404, "Not Found"),
        ("../page.html", 404, "Not Found"),
    ],
    ids=shorten_test_id,
)
def test_invalid_request_returns_status_and_reason(client, path, status, reason):
    response = client.send_request(f"/api/{path}")
    assert response.status == status
    assert reason in response.json["error"]


@pytest.mark.parametrize(
    "limit", ["0", "101", "-1", "2.5", "", "²", "9" * 5000], ids=shorten_test_id
)
def test_invalid_limit_is_rejected(client, limit):
    response = client.send_request("/api/recommend", item="a", n=limit)
    assert response.status == 400
    assert "from 1 to 100" in response.json["error"]


@pytest.mark.parametrize("level", ["nan", "inf", "1.1", "-0.1", "1/0", ""])
def test_invalid_level_is_rejected(client, level):
    response = client.send_request("/api/recommend", item="a", level=level)
    assert response.status == 400
    assert "level" in response.json["error"]


def test_post_is_rejected(client):
    assert client.send_request("/api/recommend", method="POST", item="a").status == 405


@pytest.mark.parametrize(("item_ids", "expected"), [(["z", "a"], ["b"]), (["y", "z"], [])])
def test_unknown_items_can_be_skipped(client, item_ids, expected):
    assert client.fetch_ids("recommend", item=item_ids, unknown="skip") == expected
