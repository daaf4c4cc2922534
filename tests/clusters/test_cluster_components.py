"""Components against their definition."""

import numpy as np
import pytest
from cluster_helpers import build_from_edges, build_incrementally, read_clusters
from cluster_reference import (
    compute_components,
    compute_step_levels,
    enumerate_walks,
    graphs,
    list_items,
    measures,
)
from helpers import run_cli
from hypothesis import given, settings
from hypothesis import strategies as st

from rrw_cli.clusters.pairs import Pairs

max_sizes = st.none() | st.integers(1, 5)


def format_options(measure, max_size):
    return ["--measure", measure, *(["--max-size", max_size] if max_size else [])]


@settings(max_examples=15)
@given(graphs, measures, max_sizes)
def test_components_match_the_definition(edges, measure, max_size):
    items, walks = build_incrementally(edges)
    levels = compute_step_levels(walks, measure)
    for level in set(levels.values()):
        actual = read_clusters("--level", level, *format_options(measure, max_size))
        assert actual == compute_components(items, levels, level, max_size)


@settings(max_examples=15)
@given(graphs, measures, max_sizes)
def test_summary_matches_the_definition(edges, measure, max_size):
    items, walks = build_incrementally(edges)
    levels = compute_step_levels(walks, measure)
    expected = []
    cluster_count = len(items)
    for level in sorted(set(levels.values()), reverse=True):
        sizes = [len(members) for members in compute_components(items, levels, level, max_size)]
        if len(sizes) < cluster_count:
            cluster_count = len(sizes)
            expected.append((float(level), cluster_count, max(sizes), sizes.count(1)))
    options = format_options(measure, max_size)
    rows = run_cli("cluster", "--summary", *options, "--to", "jsonl").records
    actual = [(row["level"], row["clusters"], row["largest"], row["alone"]) for row in rows]
    assert actual == expected


@settings(max_examples=15)
@given(graphs, measures)
def test_limit_walks_matches_enumerating_every_walk(edges, measure):
    build_from_edges(edges)
    items = list_items(edges)
    walks = [walk for item in items for walk in enumerate_walks(edges, [item])]
    levels = compute_step_levels(walks, measure)
    for level in set(levels.values()):
        actual = read_clusters("--limit-walks", "--measure", measure, "--level", level)
        assert actual == compute_components(items, levels, level)


@pytest.mark.parametrize("index_scale", [1, 1 << 27], ids=["packed_keys", "lexsort"])
def test_pairs_sort_by_descending_level_then_by_items(index_scale):
    rng = np.random.default_rng(0)
    a, b = np.sort(rng.integers(0, 8, (2, 200), np.int32), axis=0) * index_scale
    levels = rng.integers(0, 20, 200) / 20
    pairs = Pairs(a, b, levels).sort_by_level()
    expected = sorted(zip(-levels, a, b, strict=True))
    assert list(zip(-pairs.levels, pairs.a, pairs.b, strict=True)) == expected
