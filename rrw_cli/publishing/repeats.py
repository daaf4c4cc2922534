"""Turning stored weights, which count baskets, into numbers of persons.

A person counts repeatedly for a pair only if several of their baskets hold each of its items. So
only those entries of the baskets are counted again.
"""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import BoolArray, Float64Array, Int32Array, Int64Array
from rrw_cli.graph.baskets import select_counted_entries
from rrw_cli.graph.counting import PairingSets, build_pairing_sets, count_pairs
from rrw_cli.graph.lookup import look_up_values
from rrw_cli.jit.decorators import kernel, prefetch
from rrw_cli.publishing.recount import group_by_person, read_persons
from rrw_cli.store.schema import BASKET_PERSONS, BASKETS
from rrw_cli.store.snapshot import Snapshot


def count_repeats(snapshot: Snapshot, edges: RaggedArray) -> Float64Array:
    """Return for each entry of `edges` by how much its stored weight exceeds its persons.

    Args:
        snapshot: A database of baskets without kept sums.
        edges: For each stored item index, a row of `neighbour`.
    """
    settings = snapshot.metadata.graph
    period = settings.pairing_period
    max_size = settings.max_basket_size
    keys, baskets = snapshot.read_table(BASKETS)
    if snapshot.metadata.counts.oversized_basket_count:
        baskets = select_counted_entries(baskets, period, max_size)
    is_repeated = _mark_repeated_entries(snapshot, keys, baskets, len(edges))
    basket_indices, baskets = baskets.filter_entries(is_repeated).drop_empty_rows()
    histories = group_by_person(baskets, read_persons(snapshot, keys[basket_indices]), period)
    by_basket = build_pairing_sets(baskets, period, max_size, len(edges))
    by_person = build_pairing_sets(histories, "day", max_size, len(edges))
    return _count_edges(by_basket, edges) - _count_edges(by_person, edges)


def _mark_repeated_entries(
    snapshot: Snapshot, keys: Int64Array, baskets: RaggedArray, item_count: int
) -> BoolArray:
    """Mark the entries of `baskets` whose item occurs again in those of the same first person."""
    named_baskets, rows = snapshot.read_rows(BASKET_PERSONS, keys, limit=1).drop_empty_rows()
    order = np.argsort(rows["person"])
    starts = baskets.offsets[named_baskets[order]]
    stops = baskets.offsets[1:][named_baskets[order]]
    first_entries = np.full(item_count, -1)
    mask = np.zeros(baskets.entry_count, np.bool_)
    _mark_repeats(rows["person"][order], (starts, stops), baskets["item"], first_entries, mask)
    return mask


def _count_edges(sets: PairingSets, edges: RaggedArray) -> Float64Array:
    """Return the weight that `sets` give each entry of `edges`."""
    queries = RaggedArray(edges.offsets, item=edges["neighbour"])
    weights = [np.empty(0)]
    start = 0
    for chunk in count_pairs(sets, hashes=None):
        rows = RaggedArray(chunk.offsets, item=chunk["neighbour"], weight=chunk["weight"])
        weights.append(look_up_values(rows, "weight", queries.slice_rows(start, start + len(rows))))
        start += len(rows)
    return np.concatenate(weights)


@kernel
def _mark_repeats(
    persons: Int64Array,
    ranges: tuple[Int64Array, Int64Array],
    items: Int32Array,
    first_entries: Int64Array,
    mask: BoolArray,
) -> None:
    """Set `mask` for the entries of `items` that one person has more than once.

    Args:
        persons: The person of each basket. Those of one person are adjacent.
        ranges: The start and the stop of each basket in `items`.
        items: The entries of all baskets.
        first_entries: A workspace of -1 for each item: its first entry for the current person.
        mask: Initially false.
    """
    starts, stops = ranges
    first_basket = 0
    for basket in range(len(persons)):
        prefetch(items, starts[min(basket + 16, len(persons) - 1)])
        for entry in range(starts[basket], stops[basket]):
            if first_entries[items[entry]] < 0:
                first_entries[items[entry]] = entry
            else:
                mask[first_entries[items[entry]]] = True
                mask[entry] = True
        if basket + 1 == len(persons) or persons[basket + 1] != persons[basket]:
            for earlier in range(first_basket, basket + 1):
                for entry in range(starts[earlier], stops[earlier]):
                    first_entries[items[entry]] = -1
            first_basket = basket + 1
