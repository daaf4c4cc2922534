"""What the privacy threshold counts, and where it cannot apply."""

import random
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import pytest
from helpers import run_cli, write_lines
from web_helpers import read_files, read_published_lists, write_baskets, write_csv


def publish_pairs(*options):
    run_cli("publish", "site", "-n", 100, *options)
    lists = read_published_lists("site")
    return {(item, related) for item, entries in lists.items() for related in entries}


@pytest.mark.parametrize("options", [[], ["--distance"]])
@pytest.mark.parametrize("command", [["publish", "site"], ["serve", "--port", 0]])
def test_threshold_on_fractional_weights_is_refused(command, options):
    edges_path = write_csv("edges.csv", "a,b,weight", [("a", "b", 0.5)])
    run_cli("build-graph", edges_path, "--from", "edges", *options)
    run_cli("walk")
    assert "--min-shared 10 counts" in run_cli(*command, "--min-shared", 10, exit_code=2).stderr
    assert not Path("site").exists()


def test_hidden_item_does_not_count_towards_the_basket_limit():
    run_cli("build-graph", write_baskets(["abc"] * 3 + ["abde"] * 3), "--max-basket", 3)
    run_cli("walk")
    run_cli("publish", "expected", "-n", 100)
    run_cli("update", write_baskets(["h"]))
    run_cli("annotate", write_lines("hidden.csv", "item,hidden", "h,yes"))
    assert publish_pairs() == set(permutations("abc", 2))
    assert read_files("site") == read_files("expected")


@pytest.mark.parametrize(
    ("persons", "is_public"),
    [("xxx", False), ("xxy", False), ("xyz", True), (["x", "", ""], True), (["x", "x", ""], False)],
)
def test_threshold_counts_different_people(persons, is_public):
    rows = [(order, person, item) for order, person in enumerate(persons) for item in "ab"]
    run_cli("build-graph", write_csv("orders.csv", "basket,who,item", rows), "--person-col", "who")
    run_cli("walk")
    assert bool(publish_pairs()) == is_public


@pytest.mark.parametrize("has_periods", [False, True])
def test_public_pairs_equal_a_direct_count_of_people(has_periods):
    generator = random.Random(0)
    rows = [
        (order, f"person-{order % 3}", f"i{generator.randrange(12)}", f"2026-0{month}-01")
        for order in range(60)
        for month in generator.choices([1, 2], k=generator.randint(2, 7))
    ]
    pairing_sets = defaultdict(set)
    for order, person, item, date in rows:
        pairing_sets[order, person, has_periods and date].add(item)
    persons_by_pair = defaultdict(set)
    for (_, person, _), items in pairing_sets.items():
        if len(visible_items := items - {"i0"}) <= 3:
            for pair in permutations(visible_items, 2):
                persons_by_pair[pair].add(person)
    expected = {pair for pair, persons in persons_by_pair.items() if len(persons) >= 2}

    options = ["--person-col", "who", "--max-basket", 3, *(["--per", "month"] * has_periods)]
    run_cli("build-graph", write_csv("orders.csv", "basket,who,item,time", rows), *options)
    run_cli("walk")
    run_cli("annotate", write_lines("hidden.csv", "item,hidden", "i0,yes"))
    assert 0 < len(expected) < len(persons_by_pair)
    assert publish_pairs("--min-shared", 2) == expected
