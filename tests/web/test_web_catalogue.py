"""Items without a public pair: which can be found, and their lists from annotations."""

from contextlib import chdir

import pytest
from helpers import run_cli, write_lines
from web_helpers import build_database, read_files, read_published_lists, run_server, write_baskets

TITLED_IDS = ["a", "rare", "new", "hidden", "removed", "merged"]


def build_catalogue(rare_baskets):
    """Create `rrw.db`, in which a and b are the only public pair, and publish it to `site`."""
    build_database(["ab"] * 3 + [["removed", "merged"], *rare_baskets])
    rows = [(item, f"Roses {item}", "yes" if item == "hidden" else "") for item in TITLED_IDS]
    run_cli("annotate", write_lines("titles.csv", "item,title,hidden", *rows), "--db", "rrw.db")
    changes = ["--remove-items", write_lines("removed.txt", "removed")]
    changes += ["--merge-items", write_lines("merges.csv", "merged,new")]
    run_cli("update", *changes, "--db", "rrw.db")
    run_cli("publish", "site", "--db", "rrw.db")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("catalogue")
    with chdir(directory):
        build_catalogue([["rare", "a", "untitled", "hidden"]])
    return directory


@pytest.fixture(scope="module")
def client(directory):
    with run_server(directory / "rrw.db") as client:
        yield client


def test_search_finds_titled_items_unless_they_are_withdrawn(client):
    assert sorted(client.fetch_ids("search", q="roses")) == ["a", "new", "rare"]


@pytest.mark.parametrize("item_id", ["hidden", "removed", "untitled"])
def test_other_items_are_unknown(client, item_id):
    assert client.send_request("/api/item", item=item_id).status == 404


def test_list_without_a_public_pair_is_marked(client):
    summaries = client.fetch_summaries("recommend", item="rare")
    evidence = {summary["item"]: summary["evidence"] for summary in summaries}
    assert evidence == {"a": "annotations", "new": "annotations"}


def test_list_with_a_public_pair_is_not_filled(client):
    assert client.fetch_ids("recommend", item="a") == ["b"]


def test_several_items_without_a_public_pair_get_one_list(client):
    assert client.fetch_ids("recommend", item=["rare", "new"]) == ["a"]


def test_published_lists_equal_served_lists(client, directory):
    lists = read_published_lists(directory / "site")
    assert sorted(lists) == ["a", "b", "merged", "new", "rare"]
    assert lists == {item: client.fetch_ids("recommend", item=item) for item in lists}


def test_lists_from_annotations_depend_on_no_basket(directory):
    build_catalogue([["new"]] * 9)
    run_cli("update", write_baskets([["new", "b"]] * 2, "q"))
    run_cli("publish", "site")
    assert read_files("site") == read_files(directory / "site")


def test_a_second_service_does_not_reuse_the_indexes_of_changed_annotations():
    build_catalogue([])
    with run_server("rrw.db"):
        run_cli("annotate", write_lines("keywords.csv", "item,keyword", "rare,x", "new,x", "a,y"))
        with run_server("rrw.db") as client:
            assert client.fetch_ids("recommend", item="rare") == ["new", "a"]
