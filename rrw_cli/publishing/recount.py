"""Counting pairs from the stored baskets: without hidden items, and once for each person."""

from collections.abc import Iterator

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.baskets import split_by_period
from rrw_cli.graph.counting import build_pairing_sets, count_pairs
from rrw_cli.store.schema import BASKET_PERSONS, BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.stored import StoredGraphView

_SECONDS_PER_DAY = 86400


def count_visible_pairs(view: StoredGraphView, min_shared: int) -> Iterator[RaggedArray]:
    """Yield the unsorted adjacency rows of `view` in chunks, as `neighbour` and `weight`.

    A weight is the number of persons who have both items in one counted basket and period.

    Args:
        view: All items of a database of baskets.
        min_shared: Edges with a lower weight are omitted.
    """
    settings = view.snapshot.metadata.graph
    basket_keys, baskets = view.snapshot.read_table(BASKETS)
    baskets.columns["item"] = view.convert_stored_indices(baskets["item"])
    baskets = baskets.filter_entries(~view.hidden_mask[baskets["item"]])
    period = settings.pairing_period
    if settings.has_persons:
        baskets = group_by_person(baskets, read_persons(view.snapshot, basket_keys), period)
        period = "day"
    pairing_sets = build_pairing_sets(baskets, period, settings.max_basket_size, len(view))
    for rows in count_pairs(pairing_sets, hashes=None):
        del rows.columns["inverse_size_sum"]
        yield rows.filter_entries(rows["weight"] >= min_shared)


def read_persons(snapshot: Snapshot, basket_keys: Int64Array) -> Int64Array:
    """Return the index of each basket's first person. A basket without one gets its own index."""
    named_baskets, rows = snapshot.read_rows(BASKET_PERSONS, basket_keys, limit=1).drop_empty_rows()
    _, first_indices, codes = np.unique(rows["person"], return_index=True, return_inverse=True)
    persons = np.arange(len(basket_keys))
    persons[named_baskets] = named_baskets[first_indices[codes]]
    return persons


def group_by_person(
    baskets: RaggedArray, persons: Int64Array, pairing_period: str | None
) -> RaggedArray:
    """Return one row for each person, in which each of their pairing sets has a day of its own.

    Pair counting by day then pairs items within a set only, and counts each row once.

    Args:
        baskets: Rows of `item` and `time`, each ordered by period.
        persons: The person of each basket, as an index below `len(baskets)`.
        pairing_period: The calendar period that splits a basket into pairing sets, or None.
    """
    starts, sizes, basket_indices = split_by_period(baskets, pairing_period)
    set_persons = persons[basket_indices]
    order = np.argsort(set_persons)
    row_sizes = np.bincount(set_persons, sizes, len(baskets)).astype(np.int64)
    return RaggedArray(
        compute_offsets(row_sizes),
        item=baskets["item"][expand_ranges(starts[order], sizes[order])],
        time=np.repeat(np.arange(len(order)) * _SECONDS_PER_DAY, sizes[order]),
    )
