"""Counting the different persons who share an edge, exactly and as a lower bound."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import BoolArray, Int32Array, Int64Array
from rrw_cli.graph.baskets import split_by_period
from rrw_cli.graph.counting import PairingSets, count_item_range, index_pairing_sets
from rrw_cli.graph.sparse_sums import find_matching_entries

GROUP_COUNT = 16
"""The number of groups into which persons are hashed. It belongs to the format."""


class PersonSets(NamedTuple):
    """The pairing sets that count towards the public threshold, indexed in two ways.

    Attributes:
        by_person: The sets of one person form one basket.
        by_group: The sets of one group form one basket, whose bit replaces its inverse size.
    """

    by_person: PairingSets
    by_group: PairingSets


def build_person_sets(
    baskets: RaggedArray,
    person_keys: Int64Array,
    hidden_mask: BoolArray,
    pairing_period: str | None,
    max_basket_size: int,
) -> PersonSets:
    """Select the pairing sets of `baskets` whose visible items are within the limit.

    Args:
        baskets: Rows of `item`, `time` and `anonymised_visible_count`, each ordered by period.
        person_keys: The keyed hash of each basket's person.
        hidden_mask: Whether each item is hidden. Such an item pairs, but adds to no size.
        pairing_period: The calendar period within which items pair, or None.
        max_basket_size: The limit.
    """
    starts, sizes, basket_indices = _select_sets(
        baskets, hidden_mask, pairing_period, max_basket_size
    )
    keys = person_keys[basket_indices]
    # Ordered by group and then by person, the sets need only one index for both ways.
    order = np.argsort(keys)
    order = order[np.argsort((keys[order] % GROUP_COUNT).astype(np.uint8), kind="stable")]
    keys = keys[order]
    persons = np.cumsum(mark_group_starts(keys))
    groups = keys % GROUP_COUNT

    def make_layout(owners: Int64Array, values: Int64Array) -> Int64Array:
        return np.stack((starts[order], sizes[order], owners, values + 1), axis=1)

    layout = make_layout(persons, np.zeros_like(persons))
    by_person = index_pairing_sets(baskets["item"], layout, len(hidden_mask))
    return PersonSets(by_person, replace(by_person, layout=make_layout(groups, 1 << groups)))


def _select_sets(
    baskets: RaggedArray, hidden_mask: BoolArray, pairing_period: str | None, max_basket_size: int
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return the runs of `split_by_period` that have a pair and are within the limit."""
    starts, sizes, basket_indices = split_by_period(baskets, pairing_period)
    hidden_entries = np.flatnonzero(hidden_mask[baskets["item"]])
    visible_sizes = sizes - np.searchsorted(hidden_entries, starts + sizes)
    visible_sizes += np.searchsorted(hidden_entries, starts)
    visible_sizes += np.append(baskets["anonymised_visible_count"], np.int32(0))[starts]
    selected = np.flatnonzero((sizes > 1) & (visible_sizes <= max_basket_size))
    return starts[selected], sizes[selected], basket_indices[selected]


def count_persons(sets: PersonSets, start: int, stop: int) -> RaggedArray:
    """Return rows of `neighbour` and `person_sum` for the items from `start` to `stop - 1`."""
    rows = count_item_range(sets.by_person, start, stop)
    person_sums = rows["weight"].astype(np.int32)
    return RaggedArray(rows.offsets, neighbour=rows["neighbour"], person_sum=person_sums)


def summarize_persons(sets: PersonSets, start: int, stop: int) -> RaggedArray:
    """Return the result of `count_persons` with `max_person_count` and `group_mask`."""
    rows = count_persons(sets, start, stop)
    groups = count_item_range(sets.by_group, start, stop)
    masks = groups["inverse_size_sum"][find_matching_entries(groups, rows)]
    rows.columns |= {"max_person_count": rows["person_sum"], "group_mask": masks.astype(np.int32)}
    return rows


def compute_person_bounds(rows: RaggedArray) -> Int32Array:
    """Return a lower bound on the different persons of each entry of `rows`."""
    bounds = np.maximum(rows["max_person_count"], np.bitwise_count(rows["group_mask"]))
    return np.minimum(bounds, rows["person_sum"]).astype(np.int32)
