"""The graph of random baskets, compared with the reference implementation."""

import random
from typing import NamedTuple

import numpy as np
import pytest
import reference

from rrw_cli.arrays.strings import encode_strings, hash_strings
from rrw_cli.graph.adjacency import INVERSE_SIZE_UNIT
from rrw_cli.graph.baskets import group_baskets
from rrw_cli.graph.counting import build_basket_graph

BASKET_COUNT = 40
ITEM_COUNT = 90
MAX_BASKET_SIZE = 20
SECONDS_PER_DAY = 86400
BOUNDARY_DAYS = [-400, -1, 0, 3, 4, 30, 31, 364, 365]
"""Days since the epoch, on both sides of the start of a week, a month and a year."""


class ReferenceCounts(NamedTuple):
    weights: dict
    inverse_size_sums: dict
    popularity: dict


def list_entry_pairs(adjacency):
    """Return the (lower item, higher item) pair of each entry of `adjacency`."""
    endpoints = np.sort([adjacency.compute_row_indices(), adjacency["neighbour"]], axis=0)
    return [tuple(pair) for pair in endpoints.T.tolist()]


@pytest.fixture(scope="module", params=[None, "day", "week", "month", "year"])
def pairing_period(request):
    return request.param


@pytest.fixture(scope="module")
def records():
    """Random (basket, item, time) records."""
    generator = random.Random(1)
    return [
        (
            generator.randrange(BASKET_COUNT),
            generator.randrange(ITEM_COUNT),
            generator.choice(BOUNDARY_DAYS) * SECONDS_PER_DAY
            + generator.randrange(SECONDS_PER_DAY),
        )
        for _ in range(900)
    ]


@pytest.fixture(scope="module")
def graph(records, pairing_period):
    basket_indices, items, times = np.array(records).T
    items = items.astype(np.int32)
    baskets = group_baskets(basket_indices, BASKET_COUNT, items, times, pairing_period)
    hashes = hash_strings(encode_strings(map(str, range(ITEM_COUNT))))
    return build_basket_graph(baskets, hashes, pairing_period, MAX_BASKET_SIZE)


@pytest.fixture(scope="module")
def expected(records, pairing_period):
    triples = {
        (basket, reference.compute_period(time, pairing_period), item)
        for basket, item, time in records
    }
    return ReferenceCounts(*reference.count_pairs(triples, MAX_BASKET_SIZE))


def test_each_edge_has_two_entries(graph, expected):
    assert sorted(list_entry_pairs(graph.adjacency)) == sorted(2 * list(expected.weights))


def test_weights_match_the_reference(graph, expected):
    pairs = list_entry_pairs(graph.adjacency)
    assert graph.adjacency["weight"].tolist() == [expected.weights[pair] for pair in pairs]


def test_inverse_size_sums_match_the_reference(graph, expected):
    pairs = list_entry_pairs(graph.adjacency)
    actual = graph.adjacency["inverse_size_sum"] / INVERSE_SIZE_UNIT
    assert actual == pytest.approx([expected.inverse_size_sums[pair] for pair in pairs], rel=1e-3)


def test_popularity_matches_the_reference(graph, expected):
    actual = graph.popularity.tolist()
    assert actual == [expected.popularity.get(item, 0) for item in range(ITEM_COUNT)]


def test_rows_are_sorted_by_weight_then_inverse_size_sum_then_hash(graph):
    adjacency = graph.adjacency
    sort_keys = list(
        zip(
            adjacency.compute_row_indices(),
            -adjacency["weight"],
            -adjacency["inverse_size_sum"],
            graph.hashes[adjacency["neighbour"]],
            strict=True,
        )
    )
    assert sort_keys == sorted(sort_keys)
