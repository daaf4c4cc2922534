"""A plain Python implementation of docs/method.md: slow, but easy to verify by reading."""

from collections import defaultdict
from datetime import UTC, datetime
from fractions import Fraction
from itertools import combinations

import xxhash

STATE_INCREMENT = 0x9E3779B97F4A7C15


def mix_bits(value):
    """Apply the output function of SplitMix64 to `value` modulo 2**64."""
    value %= 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


def hash_item_id(item_id):
    """Return the unsigned XXH3-64 hash of `item_id`."""
    return xxhash.xxh3_64_intdigest(item_id.encode())


def compute_priority(seed, start_hash, walk_number, step, candidate_hash):
    """Return the priority of a candidate for one step, and its tie-breaker."""
    item_state = mix_bits(start_hash ^ mix_bits(seed + STATE_INCREMENT))
    initial_state = mix_bits(item_state + walk_number * STATE_INCREMENT)
    random_bits = mix_bits(initial_state + step * STATE_INCREMENT)
    priority = (candidate_hash * (random_bits >> 32 | 1) + random_bits) % 2**32
    return priority, mix_bits(candidate_hash ^ random_bits)


def run_walks(items, edges, walks_per_item, seed, hash_item=hash_item_id):
    """Return `{(start item, walk number): list of items}` for all walks.

    Args:
        items: The start items.
        edges: `{(item, item): weight}`, with each undirected edge once.
        walks_per_item: The number of walks that start at each item.
        seed: The seed of all walks.
        hash_item: Returns the unsigned 64-bit hash of an item.
    """
    adjacency = defaultdict(dict)
    for (source, target), weight in edges.items():
        adjacency[source][target] = weight
        adjacency[target][source] = weight
    return {
        (start, walk_number): _run_walk(adjacency, start, walk_number, seed, hash_item)
        for start in items
        for walk_number in range(walks_per_item)
    }


def _run_walk(adjacency, start, walk_number, seed, hash_item):
    """Return the items of one walk."""
    path = [start]
    incoming_weight = float("-inf")
    while True:
        weights = adjacency[path[-1]]
        priorities = {
            item: compute_priority(seed, hash_item(start), walk_number, len(path), hash_item(item))
            for item, weight in weights.items()
            if weight > incoming_weight
        }
        if not priorities:
            return path
        successor = min(priorities, key=priorities.get)
        path.append(successor)
        incoming_weight = weights[successor]


def compute_pair_levels(paths):
    """Return `{(lower item, higher item): highest l+ level}` for the edges that `paths` use."""
    levels = {}
    for path in paths:
        for step in range(1, len(path)):
            pair = tuple(sorted(path[step - 1 : step + 1]))
            levels[pair] = max(levels.get(pair, 0), Fraction(step, len(path)))
    return levels


def compute_period(time, pairing_period):
    """Return a key for the UTC calendar period of the Unix `time`, or None without a period."""
    date = datetime.fromtimestamp(time, UTC).date()
    period_keys = {
        None: None,
        "day": date,
        "week": date.isocalendar()[:2],
        "month": (date.year, date.month),
        "year": date.year,
    }
    return period_keys[pairing_period]


def count_pairs(triples, max_basket_size=1000):
    """Count the baskets that contain each pair of items.

    Args:
        triples: An iterable of (basket, period, item).
        max_basket_size: A period of a basket with more items is ignored.

    Returns:
        The weight of each pair, its sum of 1/size, and the popularity of each item, as dicts.
    """
    pairing_sets = defaultdict(set)
    for basket, period, item in triples:
        pairing_sets[basket, period].add(item)

    baskets_by_item = defaultdict(set)
    min_sizes = defaultdict(dict)  # {pair: {basket: size of its smallest set with that pair}}
    for (basket, _), items in pairing_sets.items():
        size = len(items)
        if size > max_basket_size:
            continue
        for item in items:
            baskets_by_item[item].add(basket)
        for pair in combinations(sorted(items), 2):
            min_sizes[pair][basket] = min(size, min_sizes[pair].get(basket, size))

    weights = {pair: len(sizes) for pair, sizes in min_sizes.items()}
    inverse_size_sums = {
        pair: sum(1 / size for size in sizes.values()) for pair, sizes in min_sizes.items()
    }
    popularity = {item: len(baskets) for item, baskets in baskets_by_item.items()}
    return weights, inverse_size_sums, popularity
