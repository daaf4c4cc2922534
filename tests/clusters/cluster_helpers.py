"""Building small databases, and reading their clusters through the command line."""

import random
from collections import defaultdict
from itertools import combinations

import reference
from cluster_reference import list_items
from helpers import run_cli, write_lines

WALKS_PER_ITEM = 3


def make_topic(prefix, size):
    return [f"{prefix}{index}" for index in range(size)]


TOPICS = [make_topic(prefix, 12) for prefix in "abcdefghij"]
RING_SIZE = 600


def generate_topic_baskets(topics, count):
    """Return baskets of four items of one topic. Every second basket has an extra random item."""
    rng = random.Random(0)
    all_items = [item for topic in topics for item in topic]
    return [
        rng.sample(rng.choice(topics), 4) + rng.sample(all_items, index % 2)
        for index in range(count)
    ]


def generate_ring_baskets(count, seed=0):
    """Return baskets of nearby items on a ring, which has no true cluster boundaries."""
    rng = random.Random(seed)
    centres = (rng.randrange(RING_SIZE) for _ in range(count))
    return [
        [f"r{round(rng.gauss(centre, 12)) % RING_SIZE}" for _ in range(5)] for centre in centres
    ]


def write_baskets(path, baskets):
    """Write `baskets` as CSV, with basket ids that are unique to `path`."""
    rows = ((f"{path}{index}", item) for index, basket in enumerate(baskets) for item in basket)
    return write_lines(path, "basket,item", *rows)


def write_edges(path, edges):
    """Write {(a, b): weight} as CSV."""
    return write_lines(path, "a,b,weight", *((a, b, weight) for (a, b), weight in edges.items()))


def build_from_baskets(baskets):
    """Create `rrw.db`, with walks, from lists of items."""
    run_cli("build-graph", write_baskets("baskets.csv", baskets), "--force", "--allow-empty")
    run_cli("walk")


def build_from_edges(edges, *options, walks_per_item=WALKS_PER_ITEM):
    """Create `rrw.db`, with walks, from {(a, b): weight}."""
    run_cli("build-graph", write_edges("edges.csv", edges), "--from", "edges", "--force", *options)
    run_cli("walk", "--walks", walks_per_item)


def build_incrementally(edges):
    """Store `edges` in two commits, so that the stored indices are not in id order.

    Returns:
        The items, and their walks according to the reference implementation.
    """
    first_edge, *other_edges = sorted(edges.items(), reverse=True)
    build_from_edges(dict([first_edge]))
    if other_edges:
        run_cli("update", write_edges("more.csv", dict(other_edges)), "--set")
    items = list_items(edges)
    return items, reference.run_walks(items, edges, WALKS_PER_ITEM, 0).values()


def read_named_clusters(*options):
    """Return the output of `rrw cluster` as {name: members}."""
    clusters = defaultdict(set)
    for row in run_cli("cluster", *options, "--to", "jsonl").records:
        clusters[row["cluster"]].add(row["item"])
    return dict(clusters)


def read_clusters(*options):
    """Return the output of `rrw cluster` as a set of frozen sets."""
    return freeze_clusters(read_named_clusters(*options).values())


def read_cluster_pairs(*options):
    """Return the pairs of items that `rrw cluster` puts in the same cluster."""
    clusters = read_clusters(*options)
    return {pair for members in clusters for pair in combinations(sorted(members), 2)}


def freeze_clusters(clusters):
    return {frozenset(members) for members in clusters}
