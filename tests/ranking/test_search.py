"""`search`: normalisation, matching and the order of matches."""

import csv
import random
from contextlib import chdir

import pytest
from helpers import SAMPLE_DIRECTORY, run_cli, write_lines
from ranking_model import build_database

from rrw_cli import Database
from rrw_cli.arrays.strings import decode_strings, encode_strings
from rrw_cli.items.search import SearchIndex, load_search_index
from rrw_cli.items.search_scan import search_once

TITLES = {
    "1": "Die Straße",
    "2": "Émile, ou De l\u2019éducation",
    "3": "Søren in Łódź",
    "4": "ΟΔΥΣΣΕΎΣ",
    "5": "Heart of Darkness",
    "6": "The Art of War",
    "7": "Art",
    "8": "Artists (c++ .*)",
    "ART": "Something else altogether",
    "Zoë-9": "",
    "10": "Two\nlines",
}


@pytest.fixture(scope="module")
def database_path(tmp_path_factory):
    """A database of `TITLES`, and of one more title that no basket holds."""
    directory = tmp_path_factory.mktemp("search")
    rows = [(item, f'"{title}"') for item, title in (TITLES | {"new": "Unborrowed"}).items()]
    with chdir(directory):
        build_database([set(TITLES)])
        run_cli("annotate", write_lines("titles.csv", "item,title", *rows))
    return directory / "rrw.db"


def search_ids(database_path, *arguments):
    return [row[0] for row in run_cli("search", *arguments, "--db", database_path).rows]


@pytest.mark.parametrize(
    ("text", "expected_id"),
    [
        ("STRASSE", "1"),
        ("emile l'education", "2"),
        ("soren lodz", "3"),
        ("οδυσσευσ", "4"),
        ("zoe\u0308", "Zoë-9"),
        ("héart", "5"),
    ],
)
def test_case_and_accents_are_ignored(database_path, text, expected_id):
    assert search_ids(database_path, text) == [expected_id]


def test_better_matches_come_first(database_path):
    assert search_ids(database_path, "art") == ["ART", "7", "6", "8", "5"]


def test_n_keeps_best_matches(database_path):
    assert search_ids(database_path, "art", "-n", 2) == ["ART", "7"]


def test_words_match_in_any_order(database_path):
    assert search_ids(database_path, "war", "art") == ["6"]


def test_words_match_across_newline_in_title(database_path):
    assert search_ids(database_path, "two lines") == ["10"]


def test_all_words_must_match_same_item(database_path):
    assert search_ids(database_path, "war", "darkness") == []


@pytest.mark.parametrize("text", ["x" * 500, "\u0301"], ids=["longer than all titles", "accent"])
def test_degenerate_text_matches_nothing(database_path, text):
    assert search_ids(database_path, text) == []


@pytest.mark.parametrize("text", [".*", "c++"])
def test_text_is_not_a_regular_expression(database_path, text):
    assert search_ids(database_path, text) == ["8"]


def test_blank_text_is_usage_error(database_path):
    assert "empty" in run_cli("search", " ", "--db", database_path, exit_code=2).stderr


def test_titled_item_without_a_basket_is_found(database_path):
    assert search_ids(database_path, "unborrowed") == ["new"]


def test_open_database_finds_a_title_that_was_added_after_a_search():
    build_database([{"a", "b"}])
    with Database("rrw.db") as database:
        assert not list(database.search("apples"))
        database.annotate(write_lines("titles.csv", "item,title", "a,Apples"))
        assert list(database.search("apples")) == [{"item": "a", "title": "Apples"}]


def find_titles(titles, text, n=20):
    """Return the matches among `titles`, on which a full index and `search_once` must agree."""
    items = encode_strings(f"#{index:05}" for index in range(len(titles))), encode_strings(titles)
    matches = SearchIndex(*items).find_matches(text, n).tolist()
    assert search_once(*items, text, n).tolist() == matches
    return [titles[index] for index in matches]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("baskervile", "The Hound of"),
        ("frankenstien", "Frankenstein"),
        ("dracual", "Dracula"),
        ("sherlok holmes", "The Adventures of Sherlock"),
        ("Pride and Predjudice", "Pride and"),
        ("Austen, Jane", "Emma"),
        ("H.G. Wells", "The Time Machine"),
        ("Wells, H G", "The Time Machine"),
        ('"time machine"', "The Time Machine"),
        ("\u201ctime\u2014machine\u201d", "The Time Machine"),
        ("Dracula.", "Dracula"),
        ("the dracula", "Dracula"),
        ("Alices adventures", "Alice's"),
        ("RUR", "R.U.R."),
        ("tme machine", "The Time Machine"),
        ("pride & prejudice", "Pride and"),
        ("Emma by Jane Austen", "Emma"),
        ("emma austen paperback", "Emma"),
        ("mobydick", "Moby-Dick"),
        ("sea wolf", "The Sea-Wolf"),
    ],
)
def test_inexact_text_finds_the_sample_book(text, expected):
    lines = (SAMPLE_DIRECTORY / "library/catalogue.csv").read_text().splitlines()
    titles = [row["title"] for row in csv.DictReader(lines)]
    assert any(title.startswith(expected) for title in find_titles(titles, text, 3))


def test_exact_matches_precede_approximate_ones():
    titles = ["Draculas", "Dracola", "Drecola", "Dracula and other stories", "Drecolo"]
    assert find_titles(titles, "dracula") == [titles[3], "Draculas", "Dracola", "Drecola"]


def test_whole_title_precedes_a_shorter_item_that_contains_it():
    titles = ["Emma II / Bo", "Emma / Jane Austen"]
    assert find_titles(titles, "emma") == titles[::-1]


def test_typo_is_one_character_in_any_script():
    assert find_titles(["Идиот", "Бесы"], "идеот") == ["Идиот"]


def test_number_is_not_corrected():
    assert find_titles(["1984"], "1985") == []


@pytest.mark.parametrize("text", ["w1", "w1 w2", "w3 w10 w2"])
def test_frequent_words_find_the_same_titles_as_a_scan(text):
    generator = random.Random(0)
    words = [f"w{index}" for index in range(30)]
    titles = [" ".join(generator.choices(words, k=6)) for _ in range(3000)]
    expected = [
        title
        for title in titles
        if all(any(word.startswith(part) for word in title.split()) for part in text.split())
    ]
    assert sorted(find_titles(titles, text, len(titles))) == sorted(expected)


def test_short_word_is_corrected_only_if_no_title_has_it():
    assert find_titles(["War", "Far"], "war") == ["War"]
    assert find_titles(["Emma", "Far"], "ema") == ["Emma"]


def test_single_search_equals_the_full_index_for_random_typos():
    generator = random.Random(0)
    words = ["".join(generator.choices("abdeiklnorstuж", k=2 + i % 8)) for i in range(120)]
    ids = encode_strings(f"{generator.choice(words)}-{word}" for word in words)
    titles = [" ".join(generator.choices(words, k=index % 4)) for index in range(len(words))]
    index = SearchIndex(ids, encode_strings(titles))
    for text in generator.choices([*filter(None, titles), *decode_strings(ids)], k=150):
        offset = generator.randrange(len(text))
        query = text[:offset] + generator.choice(["", "e", "жy"]) + text[offset + 1 :]
        matches = search_once(ids, encode_strings(titles), query, 20)
        assert matches.tolist() == index.find_matches(query, 20).tolist(), query


def test_index_is_reused_only_for_equal_titles():
    def load_index(*titles):
        return load_search_index(encode_strings(["1", "2"]), encode_strings(titles))

    index = load_index("ab", "c")
    assert load_index("ab", "c") is index
    assert load_index("a", "bc") is not index
