"""Helpers for the tests of the writing commands."""

from helpers import run_cli, write_lines


def write_baskets(name, *rows):
    """Write a file of `basket,item` rows and return its name."""
    return write_lines(name, "basket,item", *rows)


def write_timed_baskets(name, *rows):
    """Write a file of `basket,item,time` rows and return its name."""
    return write_lines(name, "basket,item,time", *rows)


def write_edges(name, *rows):
    """Write a file of `a,b,weight` rows and return its name."""
    return write_lines(name, "a,b,weight", *rows)


def read_edges():
    """Return the weights of `rrw.db` by concatenated item ids, such as {"xy": 2.0}."""
    return {a + b: float(weight) for a, b, weight in run_cli("export", "edges").rows}


def read_status(db="rrw.db"):
    """Return the status of `db` as a dict."""
    return run_cli("status", "--to", "jsonl", "--db", db).records[0]


def run_update(*arguments):
    """Run `update` with `arguments` and return its summary as a dict."""
    return run_cli("update", *arguments, "--to", "jsonl").records[0]
