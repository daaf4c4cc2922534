"""The arguments, results and messages of `cluster` and `linkage` in Python."""

from pathlib import Path

import pytest
from cluster_helpers import build_from_edges
from helpers import write_lines

from rrw_cli.errors import UsageError
from rrw_cli.operations.cluster import cluster
from rrw_cli.operations.linkage import linkage


@pytest.fixture
def database_path():
    """Return a database with the components 1-2 and 3-4."""
    build_from_edges({("1", "2"): 2, ("3", "4"): 1})
    return "rrw.db"


@pytest.mark.parametrize("method", ["groups", "context"])
@pytest.mark.parametrize("items", [1, "1", [1], range(1, 2)])
def test_items_may_be_integers_in_any_iterable(database_path, method, items):
    expected = list(cluster(database_path, ["1"], method=method))
    assert expected
    assert list(cluster(database_path, items, method=method)) == expected


@pytest.mark.parametrize(
    "arguments",
    [{}, {"view": "describe"}, {"method": "context"}, {"method": "context", "items": ["1"]}],
)
def test_result_can_be_read_twice(database_path, arguments):
    result = cluster(database_path, **arguments)
    rows = list(result)
    assert rows
    assert list(result) == rows


def test_since_accepts_a_path_object(database_path):
    previous_path = Path(write_lines("previous.csv", "cluster,item", "A,1", "A,2"))
    rows = cluster(database_path, ["1"], since=previous_path)
    assert [row["cluster"] for row in rows] == ["A", "A"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"items": [1.5]}, "items takes ids"),
        ({"view": "changes"}, "view='changes' needs since"),
        ({"view": "tree"}, "view must be .* not 'tree'"),
        ({"max_size": 0}, "max_size must be at least 1"),
    ],
)
def test_errors_name_python_parameters(arguments, message):
    with pytest.raises(UsageError, match=message):
        cluster("rrw.db", **arguments)


@pytest.mark.parametrize("method", ["groups", "context"])
def test_linkage_rejects_a_method_without_a_hierarchy(method):
    with pytest.raises(UsageError, match="has no hierarchy"):
        linkage("rrw.db", method=method)
