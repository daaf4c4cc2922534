"""The recipe that suggests search terms, run as written."""

import runpy

import pytest
from helpers import PROJECT_ROOT, write_lines


@pytest.fixture
def run_recipe(capsys):
    """Build `terms.db` from a small query log, and return a function that runs the script."""
    main = runpy.run_path(PROJECT_ROOT / "docs" / "recipes" / "search_terms.py")["main"]
    queries = ["Statistics for psychology", "bayesian statistics", "statistics", "bayesian priors"]
    rare_queries = ["", "the", "statistics secret"]
    main(
        ["build", str(write_lines("queries.txt", *queries * 4, *["statistics"] * 3, *rare_queries))]
    )

    def run_script(*arguments):
        capsys.readouterr()
        main(list(arguments))
        return {tuple(line.split("\t")) for line in capsys.readouterr().out.splitlines()}

    return run_script


def test_a_term_has_broader_and_narrower_terms(run_recipe):
    expected = {("bayesian", "broader", "statistics"), ("bayesian", "narrower", "priors")}
    assert run_recipe("suggest", "Bayesian") == expected


def test_rare_pairs_unknown_terms_and_the_query_itself_are_left_out(run_recipe):
    actual = run_recipe("suggest", "statistics of psychology", "unknown")
    assert actual == {("statistics", "narrower", "bayesian")}
