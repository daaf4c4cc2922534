"""The comparison of clusterings with reference labels."""

from pathlib import Path

import pytest
from cluster_helpers import TOPICS, generate_topic_baskets, write_baskets
from helpers import run_cli, write_lines
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from rrw_cli import Database, RrwError

LABELS = {item: item[0] for topic in TOPICS[:4] for item in topic[1:]}


@pytest.fixture
def database():
    """A database of five topics without walks, beside `labels.csv` for most of its items."""
    run_cli("build-graph", write_baskets("baskets.csv", generate_topic_baskets(TOPICS[:5], 120)))
    write_lines("labels.csv", "item,label", *LABELS.items(), ("e0", ""), ("unknown", "a"))
    with Database("rrw.db") as database:
        yield database


def test_each_row_has_the_scores_of_the_corresponding_clusters(database):
    rows = list(database.evaluate_truth("labels.csv"))
    assert {row["method"] for row in rows} == {"flow", "groups", "component", "single", "complete"}
    database.walk()
    for row in rows:
        count = row["clusters"] if row["method"] == "flow" and row["cut"] != "default" else None
        result = database.cluster(method=row["method"], level=row["level"], count=count)
        clusters = {member["item"]: member["cluster"] for member in result}
        labellings = list(LABELS.values()), [clusters[item] for item in LABELS]
        assert row["clusters"] == len(set(clusters.values()))
        assert row["ari"] == pytest.approx(adjusted_rand_score(*labellings), abs=1e-4)
        assert row["nmi"] == pytest.approx(normalized_mutual_info_score(*labellings), abs=1e-4)


def test_the_command_prints_the_table_and_plots_each_method(database):
    result = run_cli("evaluate", "--truth", "labels.csv", "--plot", "truth.svg", "--to", "jsonl")
    assert result.records == list(database.evaluate_truth("labels.csv"))
    assert all(name in Path("truth.svg").read_text() for name in ("groups, default", "single"))


def test_other_column_names_give_the_same_table(database):
    path = write_lines("other.csv", "class,id", *((label, item) for item, label in LABELS.items()))
    assert list(database.evaluate_truth(path)) == list(database.evaluate_truth("labels.csv"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["item,colour", "a1,red"], "no column of labels"),
        (["item,label", "x,1", "y,2"], "fewer than two items"),
        (["item,label", "a1,1", "a1,2"], "is in two clusters"),
    ],
)
def test_unusable_labels_are_rejected(database, lines, message):
    with pytest.raises(RrwError, match=message):
        database.evaluate_truth(write_lines("bad.csv", *lines))
