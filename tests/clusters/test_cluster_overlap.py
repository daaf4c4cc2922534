"""Memberships and bridges."""

import random
from collections import Counter
from math import sqrt

import pytest
from cluster_helpers import build_from_baskets, make_topic, read_named_clusters
from helpers import run_cli

from rrw_cli.clusters import memberships


def generate_bridged_baskets(topic_size):
    """Return baskets of six topics, with a bridge between a and b and one between c and d."""
    rng = random.Random(0)
    topics = [make_topic(prefix, topic_size) for prefix in "abcdef"]
    for topic, bridge in zip(topics, ["x-ab", "x-ab", "x-cd", "x-cd"], strict=False):
        topic.append(bridge)
    return [
        rng.sample(rng.choice(topics), 4) + ["x-bestseller"] * (index % 2)
        for index in range(70 * topic_size)
    ]


def test_shares_follow_the_documented_formula():
    baskets = [*generate_bridged_baskets(5), ["alone"]]
    build_from_baskets(baskets)
    names = {item: name for name, items in read_named_clusters().items() for item in items}
    popularity = Counter(item for basket in baskets for item in basket)
    sums = Counter()
    for basket in (basket for basket in baskets if "x-ab" in basket):
        for other in set(basket) - {"x-ab"}:
            sums[names[other]] += 1 / len(basket) / sqrt(popularity[other])
    expected = [
        {"item": "x-ab", "cluster": name, "share": pytest.approx(value / sums.total(), 1e-3)}
        for name, value in sums.most_common()
    ]
    expected.append({"item": "alone", "cluster": "alone", "share": 1})
    assert run_cli("cluster", "x-ab", "alone", "--memberships", "--to", "jsonl").records == expected


@pytest.mark.parametrize("topic_size", [12, 25, 70])
def test_bridges_score_far_above_a_bestseller_and_all_other_items(topic_size):
    build_from_baskets(generate_bridged_baskets(topic_size))
    clusters = read_named_clusters()
    rows = run_cli("cluster", "--bridges", "--to", "jsonl").records

    def find_topic(name):
        return Counter(item[0] for item in clusters[name]).most_common(1)[0][0]

    topics = {
        row["item"]: set(map(find_topic, (row["cluster"], row["other_cluster"])))
        for row in rows[:2]
    }
    assert topics == {"x-ab": {"a", "b"}, "x-cd": {"c", "d"}}
    assert all(row["score"] < rows[1]["score"] / 3 for row in rows[2:])


def test_unconnected_clusters_have_no_bridges():
    build_from_baskets([["a", "b"], ["c"]])
    assert run_cli("cluster", "--bridges").stdout == "item\tscore\tcluster\tother_cluster\n"


def test_a_bridge_between_the_only_two_topics_is_found():
    build_from_baskets([basket[:4] for basket in generate_bridged_baskets(12) if min(basket) < "c"])
    assert [row[0] for row in run_cli("cluster", "--bridges", "--count", 2).rows] == ["x-ab"]


def test_bridges_do_not_depend_on_the_chunk_size(monkeypatch):
    build_from_baskets([*generate_bridged_baskets(12), ["alone"]])
    expected = run_cli("cluster", "--bridges").stdout
    monkeypatch.setattr(memberships, "_CHUNK_SIZE", 50)
    assert run_cli("cluster", "--bridges").stdout == expected


def test_two_tables_are_rejected_under_their_own_flags():
    message = run_cli("cluster", "--bridges", "--memberships", exit_code=2).stderr
    assert "rrw: --memberships and --bridges are different tables" in message
