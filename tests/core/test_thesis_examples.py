"""The worked examples of Franke (2007): exact walk probabilities, two updates and pair counts."""

from collections import Counter, defaultdict
from contextlib import chdir
from fractions import Fraction

import pytest
from helpers import SAMPLE_DIRECTORY, run_cli, write_lines
from scipy.stats import chisquare

ITEMS = "ABCDEFG"
WALKS_PER_ITEM = 4000

# Table 3.1, with its misprinted cells corrected. Each key is the last edge or the start item, and
# its successors are equally likely.
SUCCESSORS = {
    "AC": "G", "BA": "C", "BC": "AG", "BG": "CE", "CB": "A", "DA": "BC", "DF": "B", "EG": "C",
    "FB": "AC", "GB": "AC", "A": "BCD", "B": "ACFG", "C": "ABG", "D": "AF", "E": "G", "F": "BD",
    "G": "BCE",
}  # fmt: skip

# The thesis increases the weight of the edge B-F from 2 to 3, and then to 4.
SUCCESSORS_BY_BF_WEIGHT = {
    2: SUCCESSORS,
    3: SUCCESSORS | {"GB": "ACF"},
    4: SUCCESSORS | {"GB": "ACF", "FB": "A"},
}

# Three rows of table 3.4, with the columns 1 to 18.
DEEP_SOUTH_COUNTS = {
    "1": [0, 6, 7, 6, 3, 4, 3, 3, 3, 2, 2, 2, 2, 2, 1, 2, 1, 1],
    "5": [3, 3, 4, 4, 0, 2, 2, 0, 2, 1, 0, 0, 1, 1, 1, 0, 0, 0],
    "14": [2, 2, 3, 2, 1, 1, 2, 2, 2, 3, 3, 5, 6, 0, 4, 1, 2, 2],
}


def compute_walk_probabilities(successors, prefix):
    """Return `{walk: probability}` for the walks that continue `prefix`."""
    next_items = successors.get(prefix[-2:], "")
    if not next_items:
        return {prefix: Fraction(1)}
    return {
        walk: probability / len(next_items)
        for item in next_items
        for walk, probability in compute_walk_probabilities(successors, prefix + item).items()
    }


def export_walks():
    """Return `{(start item, walk number): string of items}` from the database."""
    walks = defaultdict(str)
    for start, walk_number, _, item in run_cli("export", "walks").rows:
        walks[start, walk_number] += item
    return dict(walks)


def count_replacements(old_walks, new_walks, old_walk):
    """Count the walks in `new_walks` that replaced each occurrence of `old_walk`."""
    return Counter(new_walks[key] for key, walk in old_walks.items() if walk == old_walk)


@pytest.fixture(scope="module")
def walks_by_bf_weight(tmp_path_factory):
    """The stored walks of the seven-node graph, initially and after each incremental update."""
    with chdir(tmp_path_factory.mktemp("thesis")), pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delenv("RRW_DB", raising=False)
        run_cli("build-graph", SAMPLE_DIRECTORY / "seven-nodes.csv")
        run_cli("walk", "--walks", WALKS_PER_ITEM)
        walks = {2: export_walks()}
        increment_path = write_lines("increment.csv", "a,b,weight", "B,F,1")
        for bf_weight in (3, 4):
            run_cli("update", increment_path, "--batch-id", bf_weight, "--strategy", "incremental")
            walks[bf_weight] = export_walks()
    return walks


@pytest.mark.parametrize(
    ("bf_weight", "walk", "expected"),
    [
        (2, "DFBCG", "1/8"),
        (2, "GBCA", "1/12"),
        (2, "CBACG", "1/3"),
        (3, "GBF", "1/9"),
        (4, "DFBACG", "1/2"),
    ],
)
def test_successor_tables_give_the_published_probabilities(bf_weight, walk, expected):
    probabilities = compute_walk_probabilities(SUCCESSORS_BY_BF_WEIGHT[bf_weight], walk[0])
    assert probabilities[walk] == Fraction(expected)


@pytest.mark.parametrize("bf_weight", SUCCESSORS_BY_BF_WEIGHT)
def test_walk_frequencies_match_the_exact_probabilities(walks_by_bf_weight, bf_weight):
    probabilities = {}
    for start in ITEMS:
        probabilities |= compute_walk_probabilities(SUCCESSORS_BY_BF_WEIGHT[bf_weight], start)
    frequencies = Counter(walks_by_bf_weight[bf_weight].values())
    assert frequencies.keys() == probabilities.keys()

    actual = [frequencies[walk] for walk in probabilities]
    expected = [float(probability) * WALKS_PER_ITEM for probability in probabilities.values()]
    assert chisquare(actual, expected, ddof=len(ITEMS) - 1).pvalue > 0.001


def test_added_third_successor_is_selected_by_a_third_of_the_walks(walks_by_bf_weight):
    """The example of section 4.1.1."""
    replacements = count_replacements(walks_by_bf_weight[2], walks_by_bf_weight[3], "GBCA")
    assert replacements.keys() == {"GBCA", "GBF"}
    assert replacements["GBF"] / replacements.total() == pytest.approx(1 / 3, abs=0.07)


def test_removed_successor_is_replaced_by_the_remaining_one(walks_by_bf_weight):
    replacements = count_replacements(walks_by_bf_weight[3], walks_by_bf_weight[4], "DFBCG")
    assert replacements.keys() == {"DFBACG"}


def test_deep_south_weights_match_table_3_4():
    run_cli("build-graph", SAMPLE_DIRECTORY / "deep-south.csv")
    weights = {
        frozenset((source, target)): int(weight)
        for source, target, weight in run_cli("export", "edges").rows
    }
    actual = {
        item: [weights.get(frozenset((item, str(neighbour))), 0) for neighbour in range(1, 19)]
        for item in DEEP_SOUTH_COUNTS
    }
    assert actual == DEEP_SOUTH_COUNTS
