"""Hidden, removed and merged ids, in the published files and while the server reloads."""

import threading
from pathlib import Path

import pytest
from helpers import run_cli, write_lines
from web_helpers import (
    ITEM_ROUTES,
    TIMEOUT_SECONDS,
    build_database,
    read_files,
    read_published_lists,
    run_server,
    wait_until,
    write_baskets,
)

from rrw_cli.publishing.query_service import PublicQueryService


def hide_item(item_id):
    run_cli("annotate", write_lines("hidden.csv", "item,hidden", f"{item_id},yes"))


def remove_item(item_id):
    run_cli("update", "--remove-items", write_lines("removed.txt", item_id))


def merge_item(item_id, survivor_id="a"):
    run_cli("update", "--merge-items", write_lines("merges.csv", f"{item_id},{survivor_id}"))


@pytest.fixture
def client(monkeypatch):
    """A client of a server that polls quickly. All pairs of a, b and secret are public."""
    monkeypatch.setattr("rrw_cli.web.reloader.POLL_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr("rrw_cli.web.reloader.WITHDRAWAL_POLL_INTERVAL_SECONDS", 0.02)
    build_database([["a", "b", "secret"]] * 3)
    rows = ["a,Apples,fruit", "b,Bananas,fruit", "secret,A secret,secrets;fruit"]
    run_cli("annotate", write_lines("titles.csv", "item,title,keyword", *rows))
    with run_server() as client:
        yield client


def find_mentions(client):
    """Return the routes whose response for a or b contains the word `secret`."""
    requests = [(route, {"item": "b"}) for route in ITEM_ROUTES]
    requests += [("recommend", {"item": ["a", "b"]}), ("recommend", {"item": "a", "level": 0})]
    requests += [("search", {"q": "secret"})]
    return {
        route for route, query in requests if "secret" in str(client.fetch_json(route, **query))
    }


@pytest.mark.parametrize("withdraw_item", [hide_item, remove_item, merge_item])
def test_withdrawal_applies_although_the_reload_fails(client, monkeypatch, withdraw_item):
    assert find_mentions(client) == {"recommend", "cluster", "keywords", "search"}
    monkeypatch.setattr("rrw_cli.web.reloader.PublicQueryService", None)
    withdraw_item("secret")
    wait_until(lambda: client.send_request("/api/health").status == 503)
    wait_until(lambda: not find_mentions(client))
    assert b"secret" not in client.send_request("/api/item", item="a").body
    expected_status = 200 if withdraw_item is merge_item else 404
    assert client.send_request("/api/item", item="secret").status == expected_status


def test_withdrawal_during_a_reload_applies_before_and_after_its_end(client, monkeypatch):
    has_started = threading.Event()
    permits = threading.Semaphore(0)

    def create_service_slowly(*arguments):
        has_started.set()
        permits.acquire(timeout=TIMEOUT_SECONDS)
        return PublicQueryService(*arguments)

    monkeypatch.setattr("rrw_cli.web.reloader.PublicQueryService", create_service_slowly)
    run_cli("update", write_baskets(["ac"] * 3, "q"))
    assert has_started.wait(TIMEOUT_SECONDS)
    hide_item("secret")
    wait_until(lambda: not find_mentions(client))
    permits.release()
    wait_until(lambda: "c" in client.fetch_ids("recommend", item="a"))
    assert not find_mentions(client)
    permits.release()


@pytest.fixture
def merged_database():
    """x is merged into the public a, y into the rare r, and z into the hidden h."""
    build_database(["ab", "xc", "zb", "hb"] * 3 + ["ry"])
    for item_id, survivor_id in "xa", "yr", "zh":
        merge_item(item_id, survivor_id)
    hide_item("h")


def test_merged_id_gets_the_responses_of_its_survivor(merged_database):
    with run_server() as client:
        for route in ITEM_ROUTES:
            assert client.fetch_json(route, item="x") == client.fetch_json(route, item="a")


@pytest.mark.parametrize("item_id", ["y", "z"])
def test_merged_id_of_a_non_public_survivor_is_unknown(merged_database, item_id):
    with run_server() as client:
        response = client.send_request("/api/recommend", item=item_id)
    assert response.json == {"error": f"unknown item: {item_id}", "unknown": [item_id]}


def test_only_merged_ids_of_public_survivors_are_published(merged_database):
    run_cli("publish", "site")
    lists = read_published_lists("site")
    lines = Path("site/recommendations.tsv").read_text().splitlines()
    assert sorted(lists) == ["a", "b", "c", "x"]
    assert lists["x"] == lists["a"] == [line.split("\t")[2] for line in lines if line[0] == "x"]
    assert len(read_files("site/lists")) == len(lists)
