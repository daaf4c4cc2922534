"""Clusters computed from their definitions in plain Python, and strategies for their inputs."""

from fractions import Fraction
from itertools import combinations, pairwise

from hypothesis import strategies as st

LEVEL_FORMULAS = {
    "l+": lambda step, length: Fraction(step, length + 1),
    "l-": lambda step, length: Fraction(step - 1, length),
    "l": lambda step, length: Fraction(step, length),
    "step": lambda step, length: Fraction(step),
}

graphs = st.dictionaries(
    st.sampled_from(list(combinations("abcdefgh", 2))), st.integers(1, 5), min_size=1, max_size=14
)
measures = st.sampled_from(list(LEVEL_FORMULAS))


def list_items(edges):
    """Return the sorted endpoints of `edges`."""
    return sorted({item for pair in edges for item in pair})


def enumerate_walks(edges, prefix, incoming_weight=0):
    """Yield every complete walk over `edges` that starts with `prefix`."""
    item = prefix[-1]
    successors = [
        (b if a == item else a, weight)
        for (a, b), weight in edges.items()
        if item in (a, b) and weight > incoming_weight
    ]
    if not successors:
        yield prefix
    for successor, weight in successors:
        yield from enumerate_walks(edges, [*prefix, successor], weight)


def compute_step_levels(walks, measure):
    """Return {(a, b): the highest level of a step between `a` and `b`}."""
    levels = {}
    for walk in walks:
        for step, endpoints in enumerate(pairwise(walk), 1):
            pair = tuple(sorted(endpoints))
            levels[pair] = max(levels.get(pair, 0), LEVEL_FORMULAS[measure](step, len(walk) - 1))
    return levels


def compute_components(items, levels, cutoff=0, max_size=None):
    """Return the clusters after merging pairs by descending level and then by id."""
    clusters = {item: frozenset([item]) for item in items}
    for (a, b), level in sorted(levels.items(), key=lambda entry: (-entry[1], entry[0])):
        union = clusters[a] | clusters[b]
        if level >= cutoff and len(union) <= (max_size or len(items)):
            clusters |= dict.fromkeys(union, union)
    return set(clusters.values())


def compute_context(item, walks, measure):
    """Return [(member, level)] for `item`, by descending level and then by id."""
    context = {}
    for walk in walks:
        levels = {}
        for step, endpoints in enumerate(pairwise(walk), 1):
            levels |= dict.fromkeys(endpoints, LEVEL_FORMULAS[measure](step, len(walk) - 1))
        if item not in levels:
            continue
        for member in levels.keys() - {item}:
            context[member] = max(context.get(member, 0), min(levels[item], levels[member]))
    return sorted(context.items(), key=lambda entry: (-entry[1], entry[0]))
