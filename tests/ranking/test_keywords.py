"""`keywords`: the vote and the measures of the thesis, against plain counting."""

import random
from collections import Counter
from contextlib import chdir

import numpy as np
import pytest
from helpers import run_cli
from ranking_model import (
    ReferenceModel,
    annotate_keywords,
    build_database,
    build_from_edges,
    build_out_of_order,
    compute_context_levels,
    generate_baskets,
    read_stored_walks,
)

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import decode_strings, encode_strings
from rrw_cli.items import vocabulary
from rrw_cli.keywords.significance import compute_significance, count_keywords
from rrw_cli.operations.keywords import keywords


def generate_keywords(seed, item_count):
    """Return one to three keywords each for four in five items."""
    generator = random.Random(seed)
    return {
        f"i{index}": generator.sample("abcdefghé", generator.randint(1, 3))
        for index in range(item_count)
        if index % 5
    }


BASKETS = generate_baskets(4, item_count=150, basket_count=400, max_size=25)
KEYWORDS = generate_keywords(5, item_count=150)
QUERY_ITEMS = ("i0", "i1", "i77")

parametrize_significance = pytest.mark.parametrize("significance", ["vote", "A+"])


@pytest.fixture(scope="module")
def annotated_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("annotated")
    with chdir(directory):
        build_database(BASKETS, "--db", "fresh.db")
        annotate_keywords(KEYWORDS, "--db", "fresh.db")
        build_out_of_order(BASKETS)
        annotate_keywords(KEYWORDS)
    return directory


@pytest.fixture
def annotated_database(annotated_directory, monkeypatch):
    """Shared databases of `BASKETS` and `KEYWORDS`: `rrw.db` after an update, and `fresh.db`."""
    monkeypatch.chdir(annotated_directory)


@pytest.fixture
def minimal_database():
    """An `rrw.db` with one edge, one keyword and one isolated item."""
    build_database([{"a", "b"}, {"isolated"}])
    annotate_keywords({"b": ["k"]})


def get_scores(item, **options):
    return {row["keyword"]: row["score"] for row in keywords("rrw.db", [item], 99, **options)}


def list_proposals(significance, *arguments):
    return run_cli("keywords", "--significance", significance, *arguments).rows


def filter_context(walks, item, cutoff):
    return {
        member: level
        for member, level in compute_context_levels(walks, item).items()
        if level >= cutoff
    }


def compute_expected_shares(model, item, neighbours):
    weights = Counter()
    for neighbour in neighbours:
        if neighbour in KEYWORDS:
            evidence = (
                model.shared_counts[item][neighbour] * model.inverse_size_sum[item][neighbour]
            )
            weights[neighbour] = evidence / model.popularity[neighbour] ** 0.75
    weights = dict(weights.most_common(100))
    total_weight = sum(weights.values()) + max(weights.values())
    shares = Counter()
    for voter, weight in weights.items():
        shares.update(dict.fromkeys(KEYWORDS[voter], weight / total_weight))
    return dict(shares)


@pytest.mark.parametrize(
    ("significance", "expected"),
    [
        ("abs", 3),
        ("rel", 3 / 5),
        ("adj", 2 / 5),
        ("A", 0.35),
        ("A+", 7 / 24),
        ("B", 7 / 12),
        ("B+", 0.4375),
        ("C", 1.05),
        ("C+", 0.875),
        ("D", 1.75),
        ("E", 5.25),
        ("E-", 3.5),
    ],
)
def test_significance_matches_worked_example(significance, expected):
    """Three of five members have keyword 0, at levels 3/4, 1/2 and 1/2. One has no keywords."""
    levels = np.array([0.8, 0.75, 0.5, 0.5, 0.25])
    members = RaggedArray(np.array([0, 5]), item=np.arange(5), score=levels)
    keyword_rows = RaggedArray(np.array([0, 1, 3, 4, 5, 5]), keyword=np.array([1, 0, 1, 0, 0]))
    keyword_counts = count_keywords(members, keyword_rows)
    proposals = compute_significance(keyword_counts, members.compute_sizes(), significance)
    assert proposals["item"].tolist() == [0, 1]
    assert proposals["score"][0] == pytest.approx(expected)


@pytest.mark.parametrize("cutoff", [None, 0.5])
def test_significance_matches_stored_walks(annotated_database, cutoff):
    walks = read_stored_walks()
    for item in QUERY_ITEMS:
        levels = filter_context(walks, item, cutoff or 0)
        counts = Counter()
        level_sums = Counter()
        for member in levels.keys() & KEYWORDS:
            counts.update(KEYWORDS[member])
            level_sums.update(dict.fromkeys(KEYWORDS[member], levels[member]))
        expected = {
            word: float(count * level_sums[word] / (len(levels) + 1))
            for word, count in counts.items()
        }
        actual = get_scores(item, significance="C+", level=cutoff)
        assert actual == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("cutoff", [None, 0.5])
def test_vote_matches_formula(annotated_database, cutoff):
    model = ReferenceModel(BASKETS)
    walks = read_stored_walks()
    for item in QUERY_ITEMS:
        neighbours = model.neighbours[item]
        if cutoff is not None:
            members = filter_context(walks, item, cutoff)
            neighbours = [neighbour for neighbour in neighbours if neighbour in members]
        expected = compute_expected_shares(model, item, neighbours)
        assert expected
        assert get_scores(item, level=cutoff) == pytest.approx(expected, rel=1e-4)


@parametrize_significance
def test_proposals_do_not_depend_on_update_history(annotated_database, significance):
    expected = list_proposals(significance, "--all", "--db", "fresh.db")
    assert list_proposals(significance, "--all") == expected


@parametrize_significance
def test_proposals_do_not_depend_on_other_query_items(annotated_database, significance):
    expected = [row for row in list_proposals(significance, "--all") if row[0] == "i3"]
    assert list_proposals(significance, "i3") == expected


@parametrize_significance
def test_proposals_do_not_depend_on_keywords_of_query_item(significance):
    build_database(BASKETS)
    annotate_keywords(KEYWORDS)
    expected = list_proposals(significance, "i3")
    annotate_keywords({"i3": ["unique"]})
    assert list_proposals(significance, "i3") == expected


@parametrize_significance
def test_missing_skips_items_with_keywords(annotated_database, significance):
    expected = [row for row in list_proposals(significance, "--all") if row[0] not in KEYWORDS]
    assert list_proposals(significance, "--missing") == expected


def test_threshold_is_inclusive():
    build_database([{"x", *"abcde"}])
    annotate_keywords({"a": ["k", "m"], "b": ["k"], "c": ["k", "m"], "d": ["n"]})
    assert get_scores("x", significance="rel") == {"k": 0.6, "m": 0.4, "n": 0.2}
    assert get_scores("x", significance="rel", threshold=0.4) == {"k": 0.6, "m": 0.4}


@pytest.mark.parametrize(
    ("build_options", "expected"),
    [([], {"large": 4 / 9, "small": 1 / 9}), (["--distance"], {"small": 4 / 9, "large": 1 / 9})],
    ids=["weights", "distances"],
)
def test_closer_neighbour_has_higher_vote_weight(build_options, expected):
    build_from_edges([("x", "a", 0.1), ("x", "b", 0.7)], *build_options)
    annotate_keywords({"a": ["small"], "b": ["large"]})
    assert get_scores("x") == pytest.approx(expected, rel=0.01)


def test_sample_library_gets_missing_subjects(library_database):
    keyword_by_title = {row[4]: row[2] for row in run_cli("keywords", "--missing", "-n", 1).rows}
    items = run_cli("export", "items", "--to", "jsonl").records
    assert keyword_by_title.keys() == {item["title"] for item in items if not item["keyword"]}
    assert keyword_by_title["The Moonstone / Wilkie Collins"] == "Detective fiction"


@pytest.mark.parametrize("max_python_count", [0, 100], ids=["arrow", "python"])
def test_vocabulary_indexes_keywords_in_sorted_order(monkeypatch, max_python_count):
    monkeypatch.setattr(vocabulary, "_MAX_PYTHON_KEYWORD_COUNT", max_python_count)
    annotations = encode_strings(["", "é\x1fb b", "", "a", "b b\x1fa", ""])
    words, rows = vocabulary.build_vocabulary(annotations)
    assert decode_strings(words) == ["a", "b b", "é"]
    assert rows.compute_sizes().tolist() == [0, 2, 0, 1, 2, 0]
    assert rows["keyword"].tolist() == [2, 1, 0, 1, 0]


def test_database_without_keywords_suggests_annotate_command():
    build_database([{"a", "b"}])
    assert "rrw annotate" in run_cli("keywords", "a", exit_code=1).stderr


def test_unknown_item_is_reported_after_other_proposals(minimal_database):
    result = run_cli("keywords", "isolated", "missing", "b", "a", exit_code=1)
    assert result.rows == [["a", "1", "k", "0.5"]]
    assert "unknown item: missing" in result.stderr


@pytest.mark.parametrize("significance", ["vote", "B"])
def test_isolated_item_has_no_proposals(minimal_database, significance):
    assert list_proposals(significance, "isolated") == []


@pytest.mark.parametrize(
    "arguments",
    [[], ["a", "--all"], ["a", "--significance", "F"], ["a", "--threshold", "nan"]],
    ids=str,
)
def test_invalid_arguments_are_usage_errors(arguments):
    assert run_cli("keywords", *arguments, exit_code=2).stdout == ""


def test_result_can_be_read_twice(minimal_database):
    result = keywords("rrw.db", "a")
    assert list(result) == list(result) == [{"item": "a", "rank": 1, "keyword": "k", "score": 0.5}]


def test_ids_can_be_integers():
    build_database([{"10", "20"}])
    annotate_keywords({"20": ["k"]})
    assert get_scores(10) == {"k": 0.5}
