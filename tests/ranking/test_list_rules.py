"""Filters, shelf rules, pins and blocks, against lists that are filtered afterwards."""

import random
import subprocess
import sys
from itertools import groupby
from operator import itemgetter

import pytest
from helpers import run_cli, write_lines

from rrw_cli import Database
from rrw_cli.recommendations import pair_rules

ITEMS = [f"i{number:02}" for number in range(40)]
LIST_KINDS = {
    "together": ["--together", "i00", "i06"],
    "next": ["--next", "i00", "i06"],
    "baskets": ["--baskets", "histories.csv"],
    "level": ["i00", "--rank", "level"],
    "lift": ["i00", "--rank", "lift", "--min-shared", "1"],
    "public": ["i00", "--public"],
    "public together": ["--together", "i00", "i06", "--public"],
}
"""Queries whose items are all children's titles of one branch."""


def get_audience(item):
    return ("children", "adult", "teen")[int(item[1:]) % 3]


def get_branch(item):
    return ("main", "east")[int(item[1:]) % 2]


@pytest.fixture(autouse=True)
def build_library(isolate_working_directory):
    """Build `rrw.db` on `ITEMS`, with attributes, and with the unused titles `i40` to `i49`."""
    generator = random.Random(0)
    rows = [
        (basket, item, f"2026-01-{day:02}")
        for basket in range(150)
        for day, item in enumerate(generator.sample(ITEMS, 6), 1)
    ]
    run_cli("build-graph", write_lines("log.csv", "basket,item,time", *rows), "--ordered")
    run_cli("walk")
    ids = [f"i{number:02}" for number in range(50)]
    rows = [(item, item, "shared", get_audience(item), get_branch(item)) for item in ids]
    annotate("item,title,keyword,audience,Home Branch", *rows)
    write_lines("histories.csv", "basket,item", "h,i00", "h,i06")


def annotate(*lines):
    run_cli("annotate", write_lines("attributes.csv", *lines))


def annotate_pairs(*rows):
    return run_cli("annotate", "--pairs", write_lines("pairs.csv", "item,related,action", *rows))


def list_related(*arguments):
    return [record["related"] for record in read_records(*arguments)]


def read_records(*arguments):
    return run_cli("recommend", *arguments, "--to", "jsonl").records


def read_lists(*arguments):
    groups = groupby(read_records(*arguments), itemgetter("item"))
    return {item: [record["related"] for record in records] for item, records in groups}


@pytest.mark.parametrize("public", [[], ["--public"]], ids=["staff", "public"])
@pytest.mark.parametrize(
    ("arguments", "is_permitted"),
    [
        ([], lambda a, b: (get_audience(a), get_audience(b)) != ("children", "adult")),
        (["--filter", "home_branch=EAST"], lambda _, b: get_branch(b) == "east"),
        (["--filter", "audience!=teen"], lambda _, b: get_audience(b) != "teen"),
        (["--filter", "title=i03", "--filter", "title=i44"], lambda _, b: b in ("i03", "i44")),
        (["--same", "audience"], lambda a, b: get_audience(a) == get_audience(b)),
    ],
    ids=["audience", "equal", "unequal", "alternatives", "same"],
)
def test_rules_apply_before_the_truncation(arguments, is_permitted, public):
    complete_lists = read_lists("--all", "-n", 50, "--no-shelf-rules", *public)
    expected = {
        item: permitted[:5]
        for item, related in complete_lists.items()
        if (permitted := [other for other in related if is_permitted(item, other)])
    }
    shelf_rules = ["--no-shelf-rules"] if arguments else []
    assert read_lists("--all", "-n", 5, *arguments, *shelf_rules, *public) == expected


@pytest.mark.parametrize("query", LIST_KINDS.values(), ids=LIST_KINDS)
def test_every_kind_of_list_follows_the_rules(query):
    unrestricted = list_related(*query, "-n", 50, "--no-shelf-rules")
    blocked, *_, pinned = (
        item
        for item in unrestricted
        if get_audience(item) != "adult" and get_branch(item) == "main"
    )
    annotate_pairs(("i00", blocked, "block"), ("i00", pinned, "pin"))
    related = list_related(*query, "-n", 3, "--same", "home branch")
    assert len(set(related)) == 3
    assert related[0] == pinned
    assert blocked not in related
    assert {get_branch(item) for item in related} == {"main"}
    assert "adult" not in map(get_audience, related)


def test_list_of_one_item_equals_its_part_of_all_lists():
    annotate("item,series,volume", "i01,S,1", "i44,S,2", "i02,S,3", "i05,S,4")
    annotate_pairs("i01,i47,pin", "i02,i08,block")
    arguments = ["--filter", "audience!=children", "--explain"]
    expected = read_records("--all", *arguments)
    for item in "i01", "i02", "i44":
        assert read_records(item, *arguments) == [row for row in expected if row["item"] == item]


@pytest.mark.parametrize("signature_bits", [1, 64])
def test_same_needs_one_shared_value(signature_bits, monkeypatch):
    monkeypatch.setattr(pair_rules, "_SIGNATURE_BITS", signature_bits)
    annotate("item,site", "i01,a", "i01,b", "i02,b;c", "i04,c", "i05,A")
    assert sorted(list_related("i01", "--same", "site")) == ["i02", "i05"]


def test_filter_reaches_neighbours_beyond_the_scored_ones(monkeypatch):
    monkeypatch.setattr("rrw_cli.operations.recommend.MAX_NEIGHBOUR_COUNT", 2)
    rows = [(0, f"n{number}") for number in range(30)] + [(0, "hub")]
    rows += [(1, item) for _, item in rows[1:]]
    run_cli("build-graph", write_lines("hub.csv", "basket,item", *rows), "--db", "hub.db")
    run_cli("annotate", write_lines("rare.csv", "item,rare", "n0,yes"), "--db", "hub.db")
    assert list_related("hub", "--filter", "rare=yes", "--db", "hub.db") == ["n0"]


@pytest.mark.parametrize("public", [[], ["--public"]], ids=["staff", "public"])
def test_next_volume_comes_first_even_without_loans(public):
    annotate("item,series,volume", "i01,Saga,v. 2", "i44,saga,9", "i04,Saga,bk. 10", "i07,Other,3")
    lists = read_lists("i01", "i44", "i04", *public)
    assert (lists["i01"][0], lists["i44"][0]) == ("i44", "i04")
    assert lists["i04"] == list_related("i04", "--no-shelf-rules", *public)


def test_only_the_best_edition_of_the_next_volume_is_promoted():
    unrestricted = list_related("i01", "-n", 20)
    better, worse = unrestricted[4], unrestricted[19]
    annotate("item,series,volume", "i01,S,I", (better, "S", "II"), (worse, "S", "two"))
    assert list_related("i01") == [better, *unrestricted[:4], *unrestricted[5:10]]


def test_history_gets_the_volume_after_those_it_has():
    annotate("item,series,volume", "i01,S,1", "i02,S,2", "i44,S,2", "i47,S,3")
    related = list_related("--together", "i01", "i02")
    assert related[0] == "i47"
    assert "i44" not in related


def test_pins_keep_their_order_and_precede_the_next_volume():
    annotate("item,series,volume", "i01,S,1", "i44,S,2")
    annotate_pairs("i01,i47,pin", "i01,i46,pin")
    records = read_records("i01", "--explain")
    assert [(row["related"], row["evidence"]) for row in records[:3]] == [
        ("i47", "pinned"),
        ("i46", "pinned"),
        ("i44", "series"),
    ]
    scores = [row["score"] for row in records]
    assert scores == sorted(scores, reverse=True)


def test_hidden_filtered_or_adult_item_is_not_promoted():
    annotate("item,hidden", "i42,yes")
    annotate_pairs("i00,i42,pin", "i00,i43,pin", "i00,i44,pin")
    assert {"i42", "i43", "i44"}.isdisjoint(list_related("i00", "--filter", "audience!=teen"))


def test_clear_restores_the_list():
    expected = list_related("i01")
    annotate_pairs(("i01", expected[0], "block"), "i01,i47,pin")
    assert list_related("i01") == ["i47", *expected[1:]]
    annotate_pairs(("i01", expected[0], "clear"), "i01,i47,CLEAR")
    assert list_related("i01") == expected


def test_pairs_follow_merges_of_both_items():
    annotate_pairs("i01,i02,block", "i01,i47,pin", "i04,i46,pin")
    run_cli("update", "--merge-items", write_lines("merges.csv", "old,new", "i01,i04", "i02,i05"))
    related = list_related("i04", "-n", 50)
    assert related[:2] == ["i46", "i47"]
    assert "i05" not in related


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--filter", "home_branch=west"], "no item matches --filter home_branch=west"),
        (["--filter", "brnach!=main"], "no item has the attribute 'brnach'"),
        (["--same", "language"], "The stored ones are: audience, home_branch"),
        (["--public", "--filter", "home_branch=west"], "no item matches"),
    ],
)
def test_ineffective_filter_is_a_warning(arguments, expected):
    assert expected in run_cli("recommend", "i01", *arguments).stderr


def test_filter_without_a_value_is_a_usage_error():
    assert "COLUMN=VALUE" in run_cli("recommend", "i01", "--filter", "main", exit_code=2).stderr


def test_python_takes_one_filter_or_several():
    expected = list_related("i01", "--filter", "home_branch=main")
    with Database("rrw.db") as database:
        for filters in "home_branch=main", ["home_branch=main", "keyword=shared"]:
            frame = database.recommend("i01", filter=filters).to_pandas()
            assert list(frame["related"]) == expected


def test_one_item_query_with_rules_imports_neither_numba_nor_arrow():
    annotate("item,series,volume", "i00,S,1", "i44,S,2")
    annotate_pairs("i00,i02,block")
    program = (
        "import sys; from rrw_cli.cli.main import run_command_line\n"
        "run_command_line('recommend i00 -n 3 --filter title!=x --same home_branch'.split())\n"
        "print({'numba', 'pyarrow'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "i44" in output
    assert output.endswith("set()\n")
