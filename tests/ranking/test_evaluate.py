"""The evaluation tables, compared with metrics computed in plain Python."""

import random
from collections import Counter
from math import inf
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLE_DIRECTORY, run_cli, write_lines
from ranking_model import (
    ReferenceModel,
    build_database,
    build_out_of_order,
    compute_context_levels,
    generate_baskets,
    read_stored_walks,
)

from rrw_cli.errors import UsageError
from rrw_cli.evaluation.estimates import Sample, estimate_difference, estimate_ratio
from rrw_cli.evaluation.holdout import sample_mask
from rrw_cli.evaluation.walk_sampler import WalkSampler
from rrw_cli.operations.evaluate import evaluate, evaluate_keywords, evaluate_levels
from rrw_cli.operations.stability import stability
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView

BASKETS = generate_baskets(6, item_count=80, basket_count=160)
ITEMS = sorted(set().union(*BASKETS))
KEYWORDS = {f"i{index}": {f"k{index % 9}", f"m{index % 13}"} for index in range(80) if index % 4}
TRAINING_BASKETS = BASKETS[:120]
HELD_OUT_BASKETS = BASKETS[120:]
SPLIT_DATE = "2026-03-01"
ROUNDING_TOLERANCE = 6e-5


def annotate_keywords():
    """Store `KEYWORDS`, and one keyword that is too frequent to count."""
    rows = [(item, word) for item, words in KEYWORDS.items() for word in [*sorted(words), "common"]]
    run_cli("annotate", write_lines("keywords.csv", "item,keyword", *rows))


def build_with_times(rows, *options):
    run_cli("build-graph", write_lines("timed.csv", "basket,item,time", *rows), *options)
    run_cli("walk")


@pytest.fixture
def keyword_database():
    build_database(BASKETS)
    annotate_keywords()


@pytest.fixture
def timed_database():
    """`HELD_OUT_BASKETS` are at `SPLIT_DATE`, and `TRAINING_BASKETS` one second earlier."""
    build_with_times(
        (index, item, "2026-02-28 23:59:59" if index < len(TRAINING_BASKETS) else SPLIT_DATE)
        for index, basket in enumerate(BASKETS)
        for item in sorted(basket)
    )


@pytest.fixture
def daily_database():
    """From February on: basket 2 spans two days, 3 is a pair, and 4 is oversized."""
    rows = [(1, item, "2026-01-01") for item in "ab"]
    rows += [(2, "a", "2026-02-01"), (2, "b", "2026-02-02")]
    rows += [(3, item, "2026-02-01") for item in "ab"]
    rows += [(4, item, "2026-02-01") for item in "abc"]
    build_with_times(rows, "--per", "day", "--max-basket", 2)


@pytest.fixture
def edge_database():
    run_cli("build-graph", "--from", "edges", SAMPLE_DIRECTORY / "seven-nodes.csv")
    run_cli("walk")


def evaluate_values(**options):
    return {(row["measure"], row["ranking"]): row["value"] for row in evaluate("rrw.db", **options)}


def compute_baseline_lists():
    """Return each item's list under each baseline ranking of `TRAINING_BASKETS`."""
    model = ReferenceModel(TRAINING_BASKETS)
    popularity = model.popularity
    sort_keys = {
        "count": lambda count, other: (-count, -popularity[other]),
        "damped": lambda count, other: -round(count / popularity[other] ** 0.1, 9),
        "cosine": lambda count, other: -round(count / popularity[other] ** 0.5, 9),
    }

    def rank_neighbours(item, sort_key):
        counts = model.shared_counts[item]
        return sorted(counts, key=lambda other: (sort_key(counts[other], other), other))[:10]

    lists_by_ranking = {
        ranking: {item: rank_neighbours(item, sort_key) for item in popularity}
        for ranking, sort_key in sort_keys.items()
    }
    popular_items = sorted(popularity, key=lambda item: (-popularity[item], item))
    lists_by_ranking["popularity"] = {
        item: [other for other in popular_items if other != item][:10] for item in ITEMS
    }
    return lists_by_ranking


def read_recommended_lists(ranking, database):
    lists = {}
    for row in run_cli("recommend", "--all", "--rank", ranking, "--db", database).rows:
        lists.setdefault(row[0], []).append(row[2])
    return lists


def compute_topical_precision(pairs):
    matches = [
        bool(KEYWORDS[item] & KEYWORDS[other])
        for item, other in pairs
        if item in KEYWORDS and other in KEYWORDS
    ]
    return np.mean(matches) if matches else None


def compute_metrics(lists):
    """Yield the name and value of each metric of `lists` on `HELD_OUT_BASKETS`."""
    popularity = Counter(item for basket in TRAINING_BASKETS for item in basket)
    listed_items = set().union(*lists.values())
    for prefix, max_popularity in (("", inf), ("rare ", 5)):
        items = {item for item in ITEMS if popularity[item] <= max_popularity}
        hit_rates = [
            len(basket.intersection(lists.get(item, ()))) / 10
            for basket in HELD_OUT_BASKETS
            for item in basket & items
        ]
        pairs = [(item, other) for item in items for other in lists.get(item, ())]
        is_listed = [item in listed_items for item in items if popularity[item]]
        yield prefix + "hits", np.mean(hit_rates)
        yield prefix + "topical", compute_topical_precision(pairs)
        yield prefix + "coverage", np.mean(is_listed)


def test_metrics_match_lists_from_a_database_of_the_training_baskets(timed_database):
    annotate_keywords()
    build_database(TRAINING_BASKETS, "--db", "training")
    lists_by_ranking = compute_baseline_lists()
    for ranking in ("blend", "level"):
        lists_by_ranking[ranking] = read_recommended_lists(ranking, "training")
    for ranking, options in (("staff", ["--min-shared", 3]), ("public", ["--public"])):
        lists = lists_by_ranking[ranking] = {}
        for row in run_cli("recommend", "--all", *options, "--db", "training").rows:
            lists.setdefault(row[0], []).append(row[2])
    expected = {
        (metric, ranking): value
        for ranking, lists in lists_by_ranking.items()
        for metric, value in compute_metrics(lists)
    }
    actual = evaluate_values(split_at=SPLIT_DATE, common=0.5)
    assert actual == pytest.approx(expected, abs=ROUNDING_TOLERANCE)


def test_one_fifth_of_the_baskets_is_held_out_by_default(keyword_database):
    assert "on 32 held-out baskets" in run_cli("evaluate").stderr


def test_random_split_is_independent_of_basket_key_and_update_history():
    build_database(BASKETS, "--db", "fresh")
    build_out_of_order(random.Random(0).sample(BASKETS, len(BASKETS)))
    assert run_cli("evaluate").stdout == run_cli("evaluate", "--db", "fresh").stdout


def test_random_split_depends_on_the_seed(keyword_database):
    assert run_cli("evaluate").stdout != run_cli("evaluate", "--seed", 1).stdout


def test_evaluation_does_not_modify_the_database(keyword_database):
    contents = {path: path.read_bytes() for path in Path("rrw.db").rglob("data.mdb")}
    assert contents
    run_cli("evaluate")
    assert {path: path.read_bytes() for path in contents} == contents


def test_held_out_items_pair_only_within_a_period_and_the_size_limit(daily_database):
    assert evaluate_values(n=1, split_at="2026-02-01")["hits", "blend"] == 2 / 4


def test_random_split_supports_a_pairing_period(daily_database):
    assert evaluate_values(holdout=0.5)


def test_edge_database_has_only_metrics_that_need_no_baskets(edge_database):
    expected = {("coverage", ranking) for ranking in ("blend", "level", "weight")}
    assert evaluate_values().keys() == expected


def test_coverage_grows_with_the_list_length(edge_database):
    assert evaluate_values(n=1)["coverage", "weight"] < 1
    assert evaluate_values(n=6)["coverage", "weight"] == 1


def test_edge_database_rejects_a_holdout(edge_database):
    assert "no baskets" in run_cli("evaluate", "--holdout", 0.1, exit_code=2).stderr


@pytest.mark.parametrize(
    ("compute_estimate", "true_value"),
    [(lambda sample, baseline: estimate_ratio(baseline), 0.3), (estimate_difference, 0.05)],
    ids=["ratio", "difference"],
)
def test_confidence_interval_has_95_percent_coverage(compute_estimate, true_value):
    """The units differ in size and in success probability, as baskets do."""
    generator = np.random.default_rng(0)
    covered_count = 0
    for _ in range(1000):
        trials = generator.integers(1, 40, 300)
        probabilities = generator.uniform(0.1, 0.5, 300)
        baseline = Sample(generator.binomial(trials, probabilities), trials)
        sample = Sample(generator.binomial(trials, probabilities + 0.05), trials)
        estimate = compute_estimate(sample, baseline)
        covered_count += estimate.low <= true_value <= estimate.high
    assert 925 < covered_count < 975


def test_each_level_measure_has_a_curve(keyword_database):
    measures = {row["measure"] for row in evaluate_levels("rrw.db", common=0.5)}
    assert measures == {"l+", "l-", "l", "step"}


def test_level_curve_matches_the_stored_walks(keyword_database):
    walks = read_stored_walks()
    levels_by_pair = {
        (item, member): float(level)
        for item in ITEMS
        for member, level in compute_context_levels(walks, item).items()
    }
    curve = [row for row in evaluate_levels("rrw.db", common=0.5) if row["measure"] == "l+"]
    for row in curve:
        pairs = [pair for pair, level in levels_by_pair.items() if level >= row["level"]]
        assert row["items"] == len({item for item, _ in pairs})
        assert row["members"] == len(pairs)
        expected_precision = compute_topical_precision(pairs)
        assert row["precision"] == pytest.approx(expected_precision, abs=ROUNDING_TOLERANCE)


def test_each_significance_and_the_baseline_have_a_curve(keyword_database):
    assert len({row["significance"] for row in evaluate_keywords("rrw.db", common=0.5)}) == 14


@pytest.mark.parametrize("significance", ["vote", "C+"])
def test_keyword_curve_matches_proposals_without_held_out_keywords(keyword_database, significance):
    sampled_items = np.array(ITEMS)[sample_mask(len(ITEMS), 1 / 3, 0)].tolist()
    held_out_items = sorted(KEYWORDS.keys() & sampled_items)
    training_rows = [
        (item, word) for item in KEYWORDS.keys() - held_out_items for word in KEYWORDS[item]
    ]
    build_database(BASKETS, "--db", "training")
    keyword_path = write_lines("training.csv", "item,keyword", *training_rows)
    run_cli("annotate", keyword_path, "--db", "training")
    output = run_cli(
        "keywords", *held_out_items, "--significance", significance, "--db", "training"
    )
    scores = {(item, word): float(score) for item, _, word, score in output.rows}
    rows = evaluate_keywords("rrw.db", common=0.5)
    for row in (row for row in rows if row["significance"] == significance):
        proposals = [proposal for proposal, score in scores.items() if score >= row["threshold"]]
        assert row["items"] == len({item for item, _ in proposals})
        assert row["keywords"] == len(proposals)
        expected_precision = np.mean([word in KEYWORDS[item] for item, word in proposals])
        assert row["precision"] == pytest.approx(expected_precision, abs=ROUNDING_TOLERANCE)


@pytest.mark.parametrize(
    ("options", "label"),
    [
        (["--common", 1], "rare topical"),
        (["--levels", "--common", 1], "items served"),
        (["--keywords", "--common", 1], "cosine"),
        (["--stability", "--method", "context", "--max-walks", 2], "walks from each item"),
    ],
    ids=["rankings", "levels", "keywords", "stability"],
)
def test_each_table_has_a_plot(library_database, options, label):
    pytest.importorskip("matplotlib")
    assert run_cli("evaluate", *options, "--plot", "plot.svg").rows
    assert label in Path("plot.svg").read_text()


def test_warning_names_the_option_if_every_keyword_is_too_frequent(keyword_database):
    assert "--common 1" in run_cli("evaluate").stderr


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        ("--levels", 1, "rrw annotate"),
        ("--split-at 2026-01-01", 2, "--split-at needs times"),
        ("--holdout 0.001", 1, "holds out no baskets; change --holdout"),
    ],
)
def test_unsuitable_data_is_rejected(options, exit_code, message):
    build_database(BASKETS)
    assert message in run_cli("evaluate", *options.split(), exit_code=exit_code).stderr


@pytest.mark.parametrize(
    ("date", "exit_code", "message"),
    [("2020-01-01", 1, "holds out all"), ("March", 2, "give a date")],
)
def test_unusable_split_date_is_rejected(timed_database, date, exit_code, message):
    assert message in run_cli("evaluate", "--split-at", date, exit_code=exit_code).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--levels --seed 1", "--seed does not apply"),
        ("--stability -n 1", "-n does not apply"),
        ("--levels --keywords", "only one of"),
        ("--holdout 0.1 --split-at 2026-01-01", "not both"),
        ("--plot plot.gif", "must end in"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    assert message in run_cli("evaluate", *options.split(), exit_code=2).stderr


@pytest.mark.parametrize(
    ("operation", "parameter", "value"),
    [
        (evaluate, "holdout", 1),
        (evaluate_keywords, "holdout", 0),
        (evaluate_levels, "common", 0),
        (stability, "agreement", 1.5),
        (stability, "seeds", 1),
        (stability, "max_walks", 0),
    ],
)
def test_out_of_range_error_names_the_parameter(operation, parameter, value):
    with pytest.raises(UsageError, match=f"^{parameter} must be .*, not {value}$"):
        operation("rrw.db", **{parameter: value})


def test_walk_sampler_gives_the_walks_of_each_count(keyword_database):
    def list_walks(view):
        return sorted(
            row.tolist() for row in np.split(view.walks["item"], view.walks.offsets[1:-1])
        )

    with open_snapshot("rrw.db") as snapshot:
        stored_view = StoredGraphView(snapshot)
        graph = stored_view.graph
    sampler = WalkSampler(stored_view.ids, graph, seed=2)
    for walk_count in (1, 2, 8, 5, 3):
        expected = list_walks(GraphView(stored_view.ids, graph, walk_count, 2))
        assert list_walks(sampler.create_view(walk_count)) == expected
