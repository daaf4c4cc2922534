"""Hypothesis strategies for the rows and options of update histories."""

from hypothesis import strategies as st

SECONDS_PER_DAY = 86400
START_TIME = 1_766_966_400
"""Monday, 2025-12-29. The ten days from then span the end of a week, a month and a year."""

item_ids = st.sampled_from(["7", "007", "a", "B", "é", "ab", "z", "10", "m n", "q"])
basket_ids = st.sampled_from(["p1", "p2", "p3", "p4", "p5", "p6", "p7"])
times = st.integers(0, 9).map(lambda day: START_TIME + day * SECONDS_PER_DAY + 3600 * day)
expiry_times = st.integers(0, 7).map(lambda day: START_TIME + day * SECONDS_PER_DAY)
item_pairs = st.tuples(item_ids, item_ids).filter(lambda pair: pair[0] != pair[1])
update_strategies = st.sampled_from(["incremental", "incremental", "incremental", "full", "auto"])


def make_rare(strategy, default=()):
    """Return a strategy that draws from `strategy` one time in five, and is `default` otherwise."""
    return st.integers(0, 4).flatmap(lambda value: strategy if value == 4 else st.just(default))


def make_rare_lists(elements):
    """Return a strategy that is usually empty, and otherwise a list of one or two `elements`."""
    return make_rare(st.lists(elements, min_size=1, max_size=2))


def make_basket_rows(min_size=1, max_size=12):
    """Return a strategy for lists of (basket, item, time)."""
    return st.lists(st.tuples(basket_ids, item_ids, times), min_size=min_size, max_size=max_size)


def make_edge_rows(weights, min_size=1):
    """Return a strategy for lists of (a, b, weight) in which no edge occurs twice."""
    rows = st.tuples(item_pairs, weights).map(lambda row: (*row[0], row[1]))
    return st.lists(rows, min_size=min_size, max_size=16, unique_by=lambda row: frozenset(row[:2]))
