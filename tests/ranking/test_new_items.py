"""Lists from annotations: for items without baskets, and to fill short lists."""

import math

import pytest
from helpers import run_cli, write_lines
from history_model import generate_log, read_scores, write_log
from ranking_model import annotate_keywords, build_database

from rrw_cli.operations.recommend import recommend

KEYWORDS = {
    "a": ["sea", "war"],
    "b": ["sea"],
    "c": ["war", "love"],
    "d": ["cooking"],
    "new": ["sea", "war"],
}


@pytest.fixture
def database():
    build_database([{"a", "d"}, {"b", "c"}, {"b", "c"}])
    annotate_keywords(KEYWORDS)


def list_evidence(*item_ids, **options):
    rows = recommend("rrw.db", item_ids, explain=True, **options)
    return [(row["related"], row["evidence"]) for row in rows]


def test_scores_of_new_item_are_idf_cosines(database):
    def compute_vector(item):
        counts = {"sea": 3, "war": 3, "love": 1}
        weights = [math.log(6 / counts[word]) * (word in KEYWORDS[item]) for word in counts]
        return [weight / math.hypot(*weights) for weight in weights]

    expected = {
        item: math.sumprod(compute_vector("new"), compute_vector(item)) * (count + 1) ** (1 / 16)
        for item, count in {"a": 1, "b": 2, "c": 2}.items()
    }
    assert read_scores("new") == pytest.approx(expected, rel=0.01)


def test_annotations_fill_short_list_after_evidence_from_baskets(database):
    filled = [(item, "annotations") for item in ("new", "b", "c")]
    assert list_evidence("a") == [("d", "baskets"), *filled]


def test_list_with_min_shared_is_not_filled(database):
    assert list_evidence("a", min_shared=1) == [("d", "baskets")]
    assert list_evidence("new", min_shared=1) == []


@pytest.mark.parametrize("options", [[], ["--explain"], ["--rank", "level"]], ids=str)
def test_single_lists_match_all_lists(database, options):
    expected = [row for item in KEYWORDS for row in run_cli("recommend", item, *options).rows]
    assert run_cli("recommend", "--all", *options).rows == expected


def test_history_of_new_items_gets_similar_items(database):
    rows = recommend("rrw.db", baskets=[["new"]])
    assert [(row["related"], row["item"]) for row in rows] == [(item, "new") for item in "abc"]


def test_title_words_relate_items_without_keywords():
    build_database([{"a", "b"}])
    titles = ["a,Dune / Frank Herbert", "b,Emma / Jane Austen", "new,Persuasion / JANE AUSTEN"]
    run_cli("annotate", write_lines("titles.csv", "item,title", *titles))
    assert list(read_scores("new")) == ["b"]


@pytest.mark.parametrize(
    "command",
    [
        ["update", "--remove-items", "b"],
        ["update", "--merge-items", "b,c"],
        ["annotate", "item,hidden\nb,yes"],
    ],
    ids=["removed", "merged", "hidden"],
)
def test_retired_id_is_in_no_list(database, command):
    run_cli(*command[:-1], write_lines("input.csv", command[-1]))
    related = {row[2] for row in run_cli("recommend", "--all").rows}
    assert "new" in related
    assert "b" not in related


def test_removed_id_stays_unknown(database):
    run_cli("update", "--remove-items", write_lines("removed.txt", "b"))
    assert recommend("rrw.db", "b").unknown == ["b"]


def test_new_item_can_come_next():
    run_cli("build-graph", write_log("log.csv", generate_log(1)), "--ordered")
    annotate_keywords({"i29": ["sequel"], "new": ["sequel"]})
    assert read_scores("i29", "--next", "-n", 100)["new"] == pytest.approx(0.05 * 8 / 16)
