"""The public lists as staff see them, in `recommend` and in `evaluate`."""

from pathlib import Path

import pytest
from helpers import run_cli
from web_helpers import build_database, run_server


@pytest.mark.parametrize("options", [[], ["--min-shared", 5, "-n", 3]])
def test_all_public_lists_equal_the_published_table(library_database, options):
    run_cli("publish", "site", *options)
    output = run_cli("recommend", "--all", "--public", *options).stdout
    assert output == Path("site/recommendations.tsv").read_text()


def test_public_lists_equal_the_served_ones(library_database):
    queries = [
        (["b003"], {"item": "b003"}),
        (["b027"], {"item": "b027"}),
        (["b003", "--level", "2/3"], {"item": "b003", "level": "2/3"}),
        (["b003", "b026", "--together"], {"item": ["b003", "b026"]}),
    ]
    with run_server() as client:
        for arguments, parameters in queries:
            rows = run_cli("recommend", "--public", *arguments).rows
            assert [row[2] for row in rows] == client.fetch_ids("recommend", **parameters) != []


def test_item_that_is_not_public_is_unknown():
    build_database(["ab"] * 3 + ["ar"])
    assert (
        "without a title and a public pair: r"
        in run_cli("recommend", "r", "--public", exit_code=1).stderr
    )


@pytest.mark.parametrize("options", [["--explain"], ["--novelty", 1], ["--rank", "lift"]])
def test_option_that_readers_lack_is_refused(options):
    build_database(["ab"] * 3)
    result = run_cli("recommend", "a", "--public", *options, exit_code=2)
    assert f"cannot be combined with {options[0]}" in result.stderr


@pytest.mark.parametrize(("min_shared", "expected"), [(3, 0.5), (1, 1), (99, 0)])
def test_evaluation_covers_only_the_items_that_reach_the_threshold(min_shared, expected):
    build_database(["ab"] * 20 + ["cd"] * 2)
    records = run_cli(
        "evaluate", "--holdout", 0.05, "--min-shared", min_shared, "--to", "jsonl"
    ).records
    coverage = {row["ranking"]: row["value"] for row in records if row["measure"] == "coverage"}
    assert coverage["staff"] == coverage["public"] == expected
