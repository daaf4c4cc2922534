"""The walk kernels, compared with the reference implementation and the uniform distribution."""

import random
from itertools import combinations, pairwise

import numpy as np
import pytest
import reference
from scipy.stats import chisquare

from rrw_cli import parallel
from rrw_cli.arrays.strings import encode_strings, hash_strings
from rrw_cli.graph.adjacency import sort_adjacency_rows
from rrw_cli.graph.edges import symmetrize_edges
from rrw_cli.walks.simulation import run_walks

SEED = 5


def run_walks_on_edges(edges, hashes, walks_per_item):
    """Return all walks as lists of items, for `edges` of the form `{(item, item): weight}`."""
    sources, targets = np.array(list(edges)).T
    weights = np.array(list(edges.values()), float)
    rows = symmetrize_edges(sources, targets, weights, len(hashes))
    walks = run_walks(sort_adjacency_rows(rows, hashes), hashes, walks_per_item, SEED)
    return [walks["item"][start:stop].tolist() for start, stop in pairwise(walks.offsets)]


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize("key_bit_count", [32, 3], ids=["distinct keys", "many equal keys"])
@pytest.mark.parametrize("distinct_weight_count", [1, 4, 10**9])
def test_walks_match_the_reference(distinct_weight_count, key_bit_count, thread_count):
    generator = random.Random(distinct_weight_count)
    items = range(151)
    # Low item indices have high degrees, and the last item is isolated.
    pairs = [pair for pair in combinations(items[:-1], 2) if generator.random() < 3 / (1 + pair[0])]
    edges = {pair: generator.randint(1, distinct_weight_count) / 3 for pair in pairs}
    hashes = [generator.getrandbits(32) << 32 | generator.getrandbits(key_bit_count) for _ in items]

    with parallel.use_threads(thread_count):
        actual = run_walks_on_edges(edges, np.array(hashes, np.uint64).view(np.int64), 8)

    assert actual == list(reference.run_walks(items, edges, 8, SEED, hashes.__getitem__).values())


@pytest.mark.parametrize("has_equal_keys", [False, True], ids=["distinct keys", "equal keys"])
@pytest.mark.parametrize(
    ("degree", "walks_per_item"), [(2, 30_000), (3, 20_000), (17, 3529), (300, 2000)]
)
def test_successor_selection_is_uniform(degree, walks_per_item, has_equal_keys):
    hashes = hash_strings(encode_strings(map(str, range(degree + 1))))
    if has_equal_keys:
        hashes = hashes >> 32 << 32
    star_edges = {(0, leaf): 1 for leaf in range(1, degree + 1)}

    centre_walks = run_walks_on_edges(star_edges, hashes, walks_per_item)[:walks_per_item]

    leaf_frequencies = np.bincount([walk[1] for walk in centre_walks])[1:]
    assert chisquare(leaf_frequencies).pvalue > 0.001
