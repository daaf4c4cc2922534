"""What the service shows while a stream commits, and while it builds its indexes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import run_cli, write_lines
from web_helpers import build_database, read_files, write_baskets, write_csv

from rrw_cli.errors import UnknownItemError
from rrw_cli.ingestion.request_reader import read_change_request
from rrw_cli.operations.request import Batch
from rrw_cli.publishing.query_service import PublicQueryService
from rrw_cli.store.metadata import MAX_RECENT_CHANGE_COUNT, RECENT_CHANGE_FIELDS
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.store.writer import open_writer
from rrw_cli.updates.executor import execute_request
from rrw_cli.web.reloader import DatabaseReloader

MIN_BATCH = 6


def commit_followed(batch):
    with open_writer("rrw.db", "update") as writer, writer.open_snapshot() as snapshot:
        request = replace(read_change_request(snapshot, batch, False), is_followed=True)
        execute_request(writer, snapshot, request, "incremental")


def follow_baskets(baskets, id_prefix):
    commit_followed(Batch(add=[write_baskets(baskets, id_prefix)]))


def get_listed_ids(reloader, item_id="a"):
    reloader.try_reload()
    assert reloader.last_error is None
    return {summary["item"] for summary in reloader.query_service.recommend_items([item_id])}


def read_recent_keys():
    with open_snapshot("rrw.db") as snapshot:
        return np.frombuffer(snapshot.metadata.storage.recent_changes, RECENT_CHANGE_FIELDS)["key"]


@pytest.fixture
def reloader(monkeypatch):
    """A reloader that shows a with b and c. Three followed baskets of a and new are withheld."""
    monkeypatch.setattr("rrw_cli.web.reloader.BACKOFF_FACTOR", 0)
    build_database(["abc"] * 3 + ["xyz"] * 20)
    reloader = DatabaseReloader("rrw.db", min_batch=MIN_BATCH)
    follow_baskets([["a", "new"]] * 3, "f")
    return reloader


def test_rows_appear_with_exactly_min_batch_baskets(reloader):
    for index in range(3):
        assert get_listed_ids(reloader) == {"b", "c"}
        follow_baskets(["xy"], f"g{index}-")
    assert get_listed_ids(reloader) == {"b", "c", "new"}


def test_count_starts_again_after_a_batch(reloader):
    follow_baskets(["xy"] * 3, "g")
    assert "new" in get_listed_ids(reloader)
    follow_baskets([["a", "newer"]] * (MIN_BATCH - 1), "h")
    assert "newer" not in get_listed_ids(reloader)


def test_basket_that_changes_repeatedly_counts_once(reloader):
    for index in range(2 * MIN_BATCH):
        follow_baskets([[f"item{index}"]], "patron")
    assert get_listed_ids(reloader) == {"b", "c"}


def test_repeated_rows_do_not_count(reloader):
    follow_baskets(["abc"] * 3 + ["xyz"] * 10, "p")
    assert get_listed_ids(reloader) == {"b", "c"}


@pytest.mark.parametrize(
    "list_arguments",
    [
        lambda: ["annotate", write_lines("titles.csv", "item,title", "b,Bananas")],
        lambda: ["rebuild"],
        lambda: ["walk", "--seed", 1],
        lambda: ["update", write_baskets(["xy"] * 2, "q")],
        lambda: ["update", write_baskets(["xy"], "q"), "--strategy", "full"],
        lambda: ["update", "--remove-items", write_lines("removed.txt", "z")],
        lambda: ["update", "--merge-items", write_lines("merges.csv", "z,y")],
        lambda: ["update", "--forget-baskets", write_lines("forgotten.txt", "p9")],
    ],
)
def test_other_writes_do_not_reveal_withheld_rows(reloader, list_arguments):
    run_cli(*list_arguments())
    assert get_listed_ids(reloader) == {"b", "c"}
    follow_baskets(["xy"] * 3, "g")
    assert get_listed_ids(reloader) == {"b", "c", "new"}


def test_ordinary_update_counts_towards_the_batch(reloader):
    run_cli("update", write_baskets(["xy"] * 3, "q"))
    assert "new" in get_listed_ids(reloader)


def test_small_update_appears_when_no_followed_rows_are_pending(reloader):
    follow_baskets(["xy"] * 3, "g")
    reloader.try_reload()
    run_cli("update", write_baskets(["ad"] * 3, "q"))
    assert "d" in get_listed_ids(reloader)


def test_annotations_apply_while_rows_are_withheld(reloader):
    run_cli("annotate", write_lines("hidden.csv", "item,title,hidden", "b,Bananas,no", "c,C,yes"))
    assert get_listed_ids(reloader) == {"b"}
    assert reloader.query_service.search_items("bananas")[0]["item"] == "b"
    run_cli("annotate", write_lines("visible.csv", "item,hidden", "c,no"))
    assert get_listed_ids(reloader) == {"b", "c"}


def test_retracted_pair_leaves_while_rows_are_withheld(reloader):
    run_cli("update", "--retract", write_csv("retracted.csv", "basket,item", [("p0", "c")]))
    assert get_listed_ids(reloader) == {"b"}


def test_withheld_commits_cause_no_load(reloader):
    service = reloader.query_service
    reloader.try_reload()
    assert reloader.query_service is service


def test_next_batch_waits_for_the_pause_after_a_load(reloader, monkeypatch):
    monkeypatch.setattr("rrw_cli.web.reloader.BACKOFF_FACTOR", 1e9)
    follow_baskets(["xy"] * 3, "g")
    assert "new" in get_listed_ids(reloader)
    follow_baskets([["a", "newer"]] * MIN_BATCH, "h")
    assert "newer" not in get_listed_ids(reloader)


def test_min_batch_may_exceed_the_bounded_record(monkeypatch):
    build_database(["ab"] * 3)
    reloader = DatabaseReloader("rrw.db", min_batch=MAX_RECENT_CHANGE_COUNT + 10)
    follow_baskets(["ac"] * MAX_RECENT_CHANGE_COUNT, "f")
    assert get_listed_ids(reloader) == {"b"}
    follow_baskets(["ac"] * 10, "g")
    assert get_listed_ids(reloader) == {"b", "c"}
    assert len(read_recent_keys()) == MAX_RECENT_CHANGE_COUNT


def test_each_followed_edge_counts_once():
    run_cli("build-graph", write_csv("edges.csv", "a,b,weight", [("a", "b", 3)]), "--from", "edges")
    run_cli("walk")
    reloader = DatabaseReloader("rrw.db", min_batch=2)
    for other_id, weight in ("c", 3), ("c", 4), ("d", 3):
        assert get_listed_ids(reloader) == {"b"}
        commit_followed(
            Batch(
                add=[write_csv("new.csv", "a,b,weight", [("a", other_id, weight)])], weights="set"
            )
        )
        run_cli("rebuild")
    assert get_listed_ids(reloader) == {"b", "c", "d"}


@pytest.mark.parametrize("flag", ["--expire-before", "--anonymise-before"])
def test_erased_basket_leaves_no_key_on_disk(flag):
    header = "basket,item,time"
    run_cli(
        "build-graph", write_csv("log.csv", header, [("p", item, "2025-01-01") for item in "ab"])
    )
    commit_followed(Batch(add=[write_csv("old.csv", header, [("old", "a", "2020-01-01")])]))
    commit_followed(Batch(add=[write_csv("new.csv", header, [("new", "a", "2025-01-01")])]))
    old_key, new_key = read_recent_keys()
    run_cli("update", flag, "2022-01-01")
    assert read_recent_keys().tolist() == [new_key]
    assert not any(old_key.tobytes() in content for content in read_files("rrw.db").values())


def test_forgotten_basket_leaves_the_record(reloader):
    run_cli("update", "--forget-baskets", write_lines("forgotten.txt", "f0", "f2"))
    assert len(read_recent_keys()) == 1


def query_all_routes(service, item_id):
    return [
        service.recommend_items([item_id], level=0),
        service.compute_levels(item_id, 10),
        service.find_cluster_members(item_id),
        service.search_items("c"),
    ]


def test_new_lists_precede_the_indexes_and_the_previous_ones_fill_in(monkeypatch):
    monkeypatch.setattr("rrw_cli.web.reloader.MAX_ATOMIC_ITEM_COUNT", 0)
    build_database(["ab"] * 3)
    reloader = DatabaseReloader(Path("rrw.db"))
    previous_responses = query_all_routes(reloader.query_service, "a")
    run_cli("update", write_baskets(["ac"] * 3, "q"))
    with monkeypatch.context() as patches:
        patches.setattr(PublicQueryService, "build_indexes", None)
        reloader.try_reload()
    service = reloader.query_service
    assert len(service.recommend_items(["a"])) == 2
    assert query_all_routes(service, "a") == previous_responses
    assert query_all_routes(service, "c") == [[]] * 4
    with pytest.raises(UnknownItemError):
        service.find_cluster_members("unknown")
    reloader.try_reload()
    expected = query_all_routes(DatabaseReloader("rrw.db").query_service, "c")
    assert query_all_routes(reloader.query_service, "c") == expected
