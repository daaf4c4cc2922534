"""`recommend`: scores, filters, combined lists and explanations, against the reference model."""

import random
from collections import Counter
from contextlib import chdir

import numpy as np
import pytest
from helpers import run_cli, write_lines
from ranking_model import (
    ReferenceModel,
    build_database,
    build_from_edges,
    build_out_of_order,
    compute_context_levels,
    compute_shared_level,
    generate_baskets,
    read_stored_walks,
    write_baskets,
)

from rrw_cli.errors import UsageError
from rrw_cli.operations.recommend import recommend

SMALL_BASKETS = generate_baskets(1)
SMALL_MODEL = ReferenceModel(SMALL_BASKETS)
WIDE_BASKETS = generate_baskets(2, item_count=260, basket_count=500, max_size=30)
"""Its adjacency rows exceed the limits on intermediate items, top neighbours and partners."""
WIDE_MODEL = ReferenceModel(WIDE_BASKETS)
COMBINED_ITEMS = ["i20", "i0", "i33"]

parametrize_list_options = pytest.mark.parametrize(
    "options",
    [
        [],
        ["--explain", "-n", 3],
        ["--rank", "level", "--measure", "l-", "--min-shared", 2],
        ["--level", "1/2", "--novelty", 0.9],
    ],
    ids=str,
)
parametrize_query_modes = pytest.mark.parametrize(
    "options", [[], ["--together"], ["--explain"], ["--rank", "level"]], ids=str
)
parametrize_weight_kinds = pytest.mark.parametrize(
    "build_options", [[], ["--distance"]], ids=["weights", "distances"]
)


@pytest.fixture(scope="module")
def small_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("small")
    with chdir(directory):
        build_database(SMALL_BASKETS)
    return directory


@pytest.fixture(scope="module")
def wide_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wide")
    with chdir(directory):
        build_database(WIDE_BASKETS, "--db", "fresh.db")
        build_out_of_order(WIDE_BASKETS)
    return directory


@pytest.fixture
def small_database(small_directory, monkeypatch):
    """A shared `rrw.db` of `SMALL_BASKETS`, which tests must not modify."""
    monkeypatch.chdir(small_directory)


@pytest.fixture
def wide_database(wide_directory, monkeypatch):
    """Shared databases of `WIDE_BASKETS`: `rrw.db` after an update, and `fresh.db`."""
    monkeypatch.chdir(wide_directory)


@pytest.fixture
def full_list(small_database):
    """The untruncated list of `i3` in the small database."""
    return list_related("i3", "-n", 999)


@pytest.fixture
def explained_rows(small_database):
    """The explained list of `i30` in the small database."""
    return run_cli("recommend", "i30", "--explain", "-n", 99, "--to", "jsonl").records


def list_related(*arguments, **run_options):
    return [row[2] for row in run_cli("recommend", *arguments, **run_options).rows]


def get_scores(*items, **options):
    return {row["related"]: row["score"] for row in recommend("rrw.db", items, 999, **options)}


def sort_by_level(levels):
    pairs = [(item, float(level)) for item, level in levels.items()]
    return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))


def generate_edges(unit):
    generator = random.Random(3)
    weights = {
        (f"i{index}", f"i{generator.randrange(index)}"): generator.randint(1, 9)
        for index in [*range(1, 130)] * 9
    }
    return [(*pair, weight * unit) for pair, weight in weights.items()]


@pytest.mark.parametrize(
    ("database_fixture", "model"),
    [("small_database", SMALL_MODEL), ("wide_database", WIDE_MODEL)],
    ids=["small", "wide"],
)
def test_scores_match_formula(request, database_fixture, model):
    request.getfixturevalue(database_fixture)
    for item in sorted(model.popularity)[::9]:
        assert get_scores(item) == pytest.approx(model.compute_scores(item), rel=1e-4)


def test_lists_are_sorted_by_descending_score(wide_database):
    for item in sorted(WIDE_MODEL.popularity)[::9]:
        scores = list(get_scores(item).values())
        assert scores == sorted(scores, reverse=True)


@parametrize_list_options
def test_lists_do_not_depend_on_update_history_or_thread_count(wide_database, options):
    expected = run_cli("recommend", "--all", *options, "--db", "fresh.db").stdout
    assert run_cli("recommend", "--all", *options, "--threads", 1).stdout == expected


@parametrize_list_options
def test_list_does_not_depend_on_other_query_items(wide_database, options):
    all_rows = run_cli("recommend", "--all", *options).rows
    for items in (["i0"], [f"i{index}" for index in range(181, 0, -9)]):
        expected = [row for item in items for row in all_rows if row[0] == item]
        assert expected
        assert run_cli("recommend", *items, *options).rows == expected


def test_short_list_is_prefix_of_longer_list(wide_database):
    expected = [row for row in run_cli("recommend", "--all", "-n", 120).rows if int(row[1]) <= 5]
    assert run_cli("recommend", "--all", "-n", 5).rows == expected


def test_item_is_not_in_its_own_list(wide_database):
    assert all(row[0] != row[2] for row in run_cli("recommend", "--all", "-n", 120).rows)


def test_equal_scores_are_ordered_by_id():
    build_database([{"hub", leaf} for leaf in ("b", "a10", "é", "a9", "B")])
    assert list_related("hub") == ["B", "a10", "a9", "b", "é"]


def test_higher_novelty_lists_less_popular_items(wide_database):
    totals = [
        sum(WIDE_MODEL.popularity[item] for item in list_related("--all", "--novelty", novelty))
        for novelty in (0, 0.5, 1)
    ]
    assert totals[0] > totals[1] > totals[2]


def test_level_ranking_matches_stored_walks(small_database):
    expected = sort_by_level(compute_context_levels(read_stored_walks(), "i7"))
    assert list(get_scores("i7", rank="level").items()) == expected


def test_level_restricts_list_to_context(small_database):
    levels = compute_context_levels(read_stored_walks(), "i7")
    scores = get_scores("i7")
    expected = {item: scores.get(item, 0) for item, level in levels.items() if level * 5 >= 2}
    assert 0 < len(expected) < len(levels)
    assert get_scores("i7", level=0.4) == expected


def test_exclude_applies_before_truncation(full_list):
    path = write_lines("excluded.txt", *full_list[:4], "unknown")
    assert list_related("i3", "--exclude", path) == full_list[4:14]


def test_only_applies_before_truncation(full_list):
    stdin = "\n".join(reversed(full_list[-5:]))
    assert list_related("i3", "-n", 2, "--only", "-", stdin=stdin) == full_list[-5:-3]


def test_empty_only_gives_empty_list(small_database):
    assert list_related("i3", "--only", write_lines("empty.txt")) == []


def test_only_scores_neighbours_beyond_default_limit():
    build_from_edges([("hub", f"n{weight}", weight) for weight in range(1, 1100)])
    assert list_related("hub", "--only", write_lines("only.txt", "n1", "n2")) == ["n2", "n1"]


def test_min_shared_applies_before_truncation(full_list):
    expected = [item for item in full_list if SMALL_MODEL.shared_counts["i3"][item] >= 3][:25]
    assert list_related("i3", "-n", 25, "--min-shared", 3) == expected


def test_hidden_item_is_never_listed():
    build_database(SMALL_BASKETS)
    hidden_item, *expected = list_related("i3", "-n", 11)
    run_cli("annotate", write_lines("hidden.csv", "item,hidden", (hidden_item, 1)))
    assert list_related("i3") == expected
    assert hidden_item not in list_related("--all", "--rank", "level")
    assert hidden_item not in list_related("i3", "i4", "--together")


def test_together_explains_entries_by_their_source(small_database):
    rows = list(recommend("rrw.db", COMBINED_ITEMS, together=True, explain=True))
    assert [row["rank"] for row in rows] == list(range(1, 11))
    for row in rows:
        assert row["item"] in COMBINED_ITEMS
        assert row["shared"] == SMALL_MODEL.shared_counts[row["item"]][row["related"]]


def test_together_by_level_uses_maximum_level(small_database):
    walks = read_stored_walks()
    max_levels = Counter(compute_context_levels(walks, "i20")) | Counter(
        compute_context_levels(walks, "i33")
    )
    del max_levels["i20"], max_levels["i33"]
    scores = get_scores("i20", "i33", together=True, rank="level")
    assert list(scores.items()) == sort_by_level(max_levels)


def test_explanation_counts_shared_baskets(explained_rows):
    expected = [SMALL_MODEL.shared_counts["i30"][row["related"]] for row in explained_rows]
    assert [row["shared"] for row in explained_rows] == expected


def test_explanation_lists_strongest_intermediate_items(explained_rows):
    for row in explained_rows:
        terms = SMALL_MODEL.compute_two_step_terms("i30", row["related"])
        listed_terms = [terms[item] for item in row["via"].split(", ") if item]
        assert listed_terms == pytest.approx(sorted(terms.values(), reverse=True)[:3])


def test_explanation_matches_stored_walks(explained_rows):
    walks = read_stored_walks()
    assert {bool(row["walks"]) for row in explained_rows} == {True, False}
    for row in explained_rows:
        pair = ("i30", row["related"])
        shared_walks = [walk for walk in walks if set(pair) <= set(walk)]
        example = max(
            shared_walks,
            key=lambda walk: (compute_shared_level(walk, *pair), -len(walk)),
            default=[],
        )
        assert row["walks"] == len(shared_walks)
        assert row["walk"] == " > ".join(example)
        assert row["level"] == (float(compute_shared_level(example, *pair)) if example else None)


def test_explanation_masks_hidden_items():
    build_database([{"a", "secret"}, {"secret", "b"}, {"secret", "b"}])
    run_cli("annotate", write_lines("annotations.csv", "item,title,hidden", "secret,,1", "b,Bee,"))
    (row,) = run_cli("recommend", "a", "--explain", "--to", "jsonl").records
    assert (row["title"], row["via"], row["walk"]) == ("Bee", "(hidden)", "a > (hidden) > b")


@parametrize_weight_kinds
def test_lists_do_not_depend_on_weight_unit(build_options):
    outputs = set()
    for unit in (1, 7, 0.013):
        build_from_edges(generate_edges(unit), *build_options, db=f"{unit}.db")
        outputs.add(run_cli("recommend", "--all", "--db", f"{unit}.db").stdout)
    assert len(outputs) == 1


@parametrize_weight_kinds
@pytest.mark.parametrize("unit", [1, 0.013])
def test_single_list_from_edges_matches_all_lists(build_options, unit):
    build_from_edges(generate_edges(unit), *build_options)
    expected = [row for row in run_cli("recommend", "--all").rows if row[0] == "i1"]
    assert run_cli("recommend", "i1").rows == expected


@pytest.mark.parametrize("weights", [(0.99, 0.98, 0.97), (1.7e308, 1e308, 1e-320)], ids=str)
@pytest.mark.filterwarnings("error")
def test_close_and_extreme_weights_keep_their_order(weights):
    build_from_edges([*zip("xxx", "cab", weights, strict=True), ("a", "b", 0.96)])
    assert list_related("x") == ["c", "a", "b"]


def test_smaller_distances_rank_higher():
    build_from_edges([("x", "far", 9.5), ("x", "near", 0.5), ("x", "middle", 3)], "--distance")
    rows = run_cli("recommend", "x", "--explain", "--to", "jsonl").records
    expected = [("near", 0.5), ("middle", 3), ("far", 9.5)]
    assert [(row["related"], row["distance"]) for row in rows] == expected


def test_min_shared_is_rejected_for_distances():
    build_from_edges([("a", "b", 0.5)], "--distance")
    assert (
        "--min-shared needs counts"
        in run_cli("recommend", "a", "--min-shared", 2, exit_code=2).stderr
    )


@parametrize_query_modes
def test_isolated_item_has_empty_list(options):
    build_database([{"a", "b"}, {"isolated"}])
    assert list_related("isolated", *options) == []


@parametrize_query_modes
def test_unknown_item_is_reported_after_other_lists(options):
    build_database([{"a", "b"}])
    result = run_cli("recommend", "missing", "-", *options, stdin="a\n", exit_code=1)
    assert [row[:3] for row in result.rows] == [["a", "1", "b"]]
    assert "unknown item: missing" in result.stderr


@parametrize_query_modes
def test_query_of_only_unknown_items_has_no_rows(small_database, options):
    assert list_related("missing", *options, exit_code=1) == []


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a", "--all"],
        ["--all", "--together"],
        ["a", "--level", "2"],
        ["a", "--level", "high"],
        ["a", "--novelty", "nan"],
        ["a", "--rank", "level", "--novelty", "1"],
        ["-", "--only", "-"],
    ],
    ids=str,
)
def test_invalid_arguments_are_usage_errors(arguments):
    assert run_cli("recommend", *arguments, exit_code=2).stdout == ""


@pytest.mark.parametrize(
    "command",
    [
        ["recommend", "a", "--rank", "level"],
        ["recommend", "--all", "--level", 0.5],
        ["keywords", "a", "--significance", "adj"],
        ["evaluate"],
    ],
    ids=str,
)
def test_query_without_walks_suggests_walk_command(command):
    run_cli("build-graph", write_baskets("baskets.csv", [{"a", "b"}]))
    assert "rrw walk" in run_cli(*command, exit_code=3).stderr


@pytest.mark.parametrize("options", [{}, {"together": True}, {"explain": True}], ids=str)
def test_result_can_be_read_twice(small_database, options):
    result = recommend("rrw.db", COMBINED_ITEMS, **options)
    rows = list(result)
    assert rows
    assert list(result) == rows


@pytest.mark.parametrize("make_iterable", [list, iter, np.array])
def test_ids_can_be_integers_in_any_iterable(make_iterable):
    build_database([{"10", "20", "30", "40"}])
    result = recommend(
        "rrw.db", make_iterable([10]), exclude=make_iterable([20]), only=make_iterable([20, 30])
    )
    assert [(row["item"], row["related"]) for row in result] == [("10", "30")]


@pytest.mark.parametrize("parameter_name", ["items", "exclude", "only"])
def test_wrong_id_type_names_parameter(parameter_name):
    with pytest.raises(UsageError, match=f"^{parameter_name} "):
        recommend("rrw.db", **{parameter_name: [1.5]})
