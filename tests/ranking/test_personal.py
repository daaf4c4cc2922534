"""Lists for histories without order, and the measures of association rules."""

from collections import Counter

import pytest
from helpers import WEEK_PATHS, run_cli, write_lines
from history_model import compute_personal_scores, read_scores
from ranking_model import (
    ReferenceModel,
    build_database,
    build_from_edges,
    build_out_of_order,
    generate_baskets,
    write_baskets,
)

from rrw_cli.jit.policy import force_mode
from rrw_cli.operations.recommend import recommend

BASKETS = generate_baskets(1)
MODEL = ReferenceModel(BASKETS)
HISTORY = ["i20", "i0", "i33"]


@pytest.fixture
def database():
    build_database(BASKETS)


def assert_best_scores_match(actual, expected):
    best = dict(Counter(expected).most_common(len(actual)))
    assert len(actual) == 10
    assert actual == pytest.approx(best, rel=0.02)  # The product stops after five iterations.


def list_related(*arguments):
    return [row[2] for row in run_cli("recommend", *arguments).rows]


def test_scores_match_direct_solve(database):
    affinities = {
        item: {b: (count * MODEL.inverse_size_sum[item][b]) ** 0.5 for b, count in row.items()}
        for item, row in MODEL.shared_counts.items()
    }
    masses = {item: count + 3 for item, count in MODEL.popularity.items()}
    expected = compute_personal_scores(affinities, masses, HISTORY, 2, 14 / 64)
    assert_best_scores_match(read_scores(*HISTORY, "i0", "--together"), expected)


def test_scores_on_weights_match_direct_solve():
    weights = MODEL.shared_counts
    build_from_edges([(a, b, count) for a in weights for b, count in weights[a].items() if a < b])
    masses = {item: row.total() + 100 for item, row in weights.items()}
    expected = compute_personal_scores(weights, masses, HISTORY, 0.25, 0.125)
    assert_best_scores_match(read_scores(*HISTORY, "--together"), expected)


def test_item_column_names_largest_contributor():
    build_database([{"a", "x"}] * 5 + [{"b", "x"}] + [{"b", "y"}] * 4)
    rows = run_cli("recommend", "--baskets", write_baskets("h.csv", [{"a", "b"}])).rows
    assert {row[2]: row[4] for row in rows} == {"x": "a", "y": "b"}


@pytest.mark.parametrize(
    "options",
    [[], ["--explain", "-n", 300], ["--min-shared", 2], ["--level", 0.3], ["--rank", "lift"]],
    ids=str,
)
def test_list_is_independent_of_other_baskets_and_of_updates(options):
    baskets = generate_baskets(2, item_count=260, basket_count=400, max_size=30)
    build_out_of_order(baskets)
    build_database(baskets, "--db", "fresh.db")
    path = write_baskets("all.csv", [HISTORY, *baskets[:30]])
    rows = run_cli("recommend", "--baskets", path, *options, "--db", "fresh.db").rows
    single_path = write_baskets("one.csv", [HISTORY])
    single_rows = run_cli("recommend", "--baskets", single_path, *options).rows
    assert single_rows
    assert single_rows == [row for row in rows if row[0] == "0"]


def test_baskets_and_together_use_same_scorer(database):
    rows = run_cli("recommend", "--baskets", write_baskets("h.csv", [HISTORY])).rows
    expected = run_cli("recommend", *HISTORY, "--together").rows
    assert [[row[4], *row[1:4]] for row in rows] == expected


def test_lists_are_identical_in_both_modes(database):
    tables = []
    for mode in ("compiled", "interpreted"):
        with force_mode(mode):
            tables.append(list(recommend("rrw.db", baskets=[HISTORY, ["i5"]], n=100)))
    assert tables[0] == tables[1]


def test_short_list_is_prefix_of_filled_list_with_descending_scores():
    build_database([{"a", "b"}, {"b", "c"}, {"c", "d"}, {"e", "a"}])
    scores = read_scores("a", "e", "--together")
    assert list(scores) == ["b", "c"]
    assert scores["b"] > scores["c"] > 0
    assert read_scores("a", "e", "--together", "-n", 1) == {"b": scores["b"]}


def test_filters_apply_before_truncation(database):
    full_list = list_related(*HISTORY, "--together", "-n", 100)
    path = write_lines("ids.txt", *full_list[:3], full_list[-1])
    assert list_related(*HISTORY, "--together", "--exclude", path) == full_list[3:13]
    assert list_related(*HISTORY, "--together", "--only", path) == [*full_list[:3], full_list[-1]]


def test_min_shared_applies_to_source_of_each_entry(database):
    rows = list(recommend("rrw.db", HISTORY, 100, together=True, min_shared=4))
    expected = {b for a in HISTORY for b, count in MODEL.shared_counts[a].items() if count >= 4}
    assert {row["related"] for row in rows} == expected - set(HISTORY)
    assert all(MODEL.shared_counts[row["item"]][row["related"]] >= 4 for row in rows)


def test_repeats_lists_own_items_first_by_count(database):
    path = write_lines("h.csv", "basket,item", "p,i20", *["p,i33"] * 3)
    others = list_related("--baskets", path)
    assert not {"i20", "i33"} & set(others)
    assert list_related("--baskets", path, "--repeats") == ["i33", "i20", *others[:8]]


def test_unknown_items_of_basket_are_skipped_and_counted(database):
    result = run_cli("recommend", "--baskets", write_baskets("h.csv", [[*HISTORY, "x", "y"]]))
    assert [row[2] for row in result.rows] == list_related(*HISTORY, "--together")
    assert "Unknown items skipped: 2" in result.stderr


def test_basket_without_known_item_gets_most_popular_allowed_items(database):
    ranking = sorted(MODEL.popularity, key=lambda item: (-MODEL.popularity[item], item))
    path = write_baskets("h.csv", [["x"]])
    excluded = write_lines("ids.txt", ranking[0])
    rows = run_cli("recommend", "--baskets", path, "--exclude", excluded, "--explain").rows
    assert [(row[2], row[4], row[-1]) for row in rows] == [
        (item, "", "popularity") for item in ranking[1:11]
    ]


def test_unknown_skip_ignores_unknown_query_items(database):
    result = recommend("rrw.db", [*HISTORY, "x"], together=True, unknown="skip")
    assert not result.unknown
    assert list(result) == list(recommend("rrw.db", HISTORY, together=True))


def test_histories_need_no_times_and_are_not_stored(library_database):
    status = run_cli("status").stdout
    assert run_cli("recommend", "--baskets", "-", stdin="basket,item\nann,b001\n").rows
    assert run_cli("recommend", "--baskets", WEEK_PATHS[5]).rows
    assert run_cli("status").stdout == status


def test_long_history_excludes_all_own_items():
    baskets = generate_baskets(3, item_count=400, basket_count=400, max_size=40)
    build_database(baskets)
    items = sorted(set().union(*baskets))
    related = list_related(*items[:300], "--together")
    assert len(related) == 10
    assert set(related) <= set(items[300:])


def test_explanation_has_confidence_and_lift(database):
    for row in recommend("rrw.db", "i3", explain=True):
        confidence = MODEL.shared_counts["i3"][row["related"]] / MODEL.popularity["i3"]
        lift = confidence * len(BASKETS) / MODEL.popularity[row["related"]]
        assert (row["confidence"], row["lift"]) == pytest.approx((confidence, lift), rel=1e-4)


@pytest.mark.parametrize(("options", "minimum"), [([], 5), (["--min-shared", 2], 2)])
def test_lift_ranking_orders_pairs_above_minimum(database, options, minimum):
    expected = {
        item: count * len(BASKETS) / MODEL.popularity["i3"] / MODEL.popularity[item]
        for item, count in MODEL.shared_counts["i3"].items()
        if count >= minimum
    }
    scores = read_scores("i3", "--rank", "lift", "-n", 100, *options)
    assert scores == pytest.approx(expected, rel=1e-4)
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_explanation_without_walks_omits_their_columns():
    run_cli("build-graph", write_baskets("baskets.csv", BASKETS))
    columns = recommend("rrw.db", "i3", explain=True).columns
    assert columns[4:] == ["shared", "via", "confidence", "lift", "evidence"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["a", "--baskets", "baskets.csv"],
        ["--baskets", "baskets.csv", "--together"],
        ["a", "--repeats"],
        ["--all", "--next"],
        ["a", "--next", "--rank", "lift"],
        ["a", "--item-col", "x"],
    ],
    ids=str,
)
def test_conflicting_arguments_are_usage_errors(database, arguments):
    assert run_cli("recommend", *arguments, exit_code=2).stdout == ""
