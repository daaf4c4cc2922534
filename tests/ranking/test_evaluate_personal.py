"""The evaluation of lists for histories and for new items."""

import math
from collections import defaultdict
from datetime import date
from statistics import fmean

import pytest
from helpers import run_cli
from history_model import generate_log, write_log
from ranking_model import annotate_keywords, build_database, build_from_edges

from rrw_cli.operations.evaluate import evaluate_new_items, evaluate_personal
from rrw_cli.operations.recommend import recommend

LOG = list({row[:2]: row for row in generate_log(1)}.values())
"""Each pair occurs once, so the stored times are those of the log."""
SPLIT_DATE = date(2026, 1, 9)


def get_values(result):
    return {(row["measure"], row["ranking"]): row["value"] for row in result}


def measure_directly(is_held_out, next_items):
    """Return recall and NDCG of `recommend` on a database without the rows `is_held_out`."""
    path = write_log("training.csv", [row for row in LOG if not is_held_out(row)])
    run_cli("build-graph", path, "--ordered", "--db", "training.db")
    lists = defaultdict(list)
    for row in recommend("training.db", n=5, baskets=path, next=next_items):
        lists[row["basket"]].append(row["related"])
    recalls = []
    gains = []
    for basket, items in lists.items():
        times = {row[1]: row[2] for row in LOG if row[0] == basket and is_held_out(row)}
        targets = {item for item in times if not next_items or times[item] == min(times.values())}
        if targets:
            discounts = [1 / math.log2(rank + 2) for rank in range(5)]
            hits = [item in targets for item in items]
            recalls.append(sum(hits) / len(targets))
            gains.append(math.sumprod(hits, discounts) / sum(discounts[: len(targets)]))
    return pytest.approx((fmean(recalls), fmean(gains)), abs=1e-4)


@pytest.mark.parametrize("ranking", ["personal", "next"])
def test_split_by_date_matches_lists_of_earlier_database(ranking):
    run_cli("build-graph", write_log("log.csv", LOG))
    result = evaluate_personal("rrw.db", 5, next=ranking == "next", split_at=str(SPLIT_DATE))
    values = get_values(result)
    expected = measure_directly(lambda row: row[2] >= SPLIT_DATE, ranking == "next")
    assert (values["recall", ranking], values["ndcg", ranking]) == expected


def test_next_holds_out_latest_items_of_each_basket():
    run_cli("build-graph", write_log("log.csv", LOG))
    latest_times = {basket: time for basket, _, time in sorted(LOG, key=lambda row: row[2])}
    values = get_values(evaluate_personal("rrw.db", 5, next=True))
    expected = measure_directly(lambda row: row[2] == latest_times[row[0]], True)
    assert (values["recall", "next"], values["ndcg", "next"]) == expected


def test_held_out_item_is_not_in_training_data():
    build_database([{f"a{index}", f"b{index}"} for index in range(20)])
    assert set(get_values(evaluate_personal("rrw.db", 1)).values()) == {0}


def test_leave_one_out_is_independent_of_key_and_row_order():
    outputs = set()
    for name, rows in (("first", LOG), ("second", LOG[::-1])):
        run_cli("build-graph", write_log("log.csv", rows), "--db", name)
        outputs.add(run_cli("evaluate", "--personal", "--db", name).stdout)
    assert len(outputs) == 1


def test_new_items_are_found_by_keywords_that_match_baskets():
    topics = [{f"t{topic}-{index}" for index in range(6)} for topic in range(10)]
    build_database(topics)
    annotate_keywords({item: [item[:2]] for topic in topics for item in topic})
    values = get_values(evaluate_new_items("rrw.db", 5))
    assert values["recall", "annotations"] == 1
    assert values["recall", "popularity"] < 0.5


@pytest.mark.parametrize("flag", ["--personal", "--next", "--new-items"])
def test_database_of_edges_is_refused(flag):
    build_from_edges([("a", "b", 1)])
    assert "holds edges" in run_cli("evaluate", flag, exit_code=2).stderr
