"""Reading what remains of anonymised rows: the kept sums, basket sizes and monthly totals."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.graph.baskets import compute_periods
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.store.patches import Patch, read_patched_rows
from rrw_cli.store.schema import (
    ANONYMISED_SIZES,
    BASKET_PERSONS,
    KEPT_MONTHS,
)
from rrw_cli.store.snapshot import Snapshot


def read_anonymised_rows_by_month(snapshot: Snapshot) -> tuple[Int64Array, Int64Array]:
    """Return the months since January 1970 that have anonymised rows, ascending, and the counts."""
    months, rows = snapshot.read_table(KEPT_MONTHS)
    return months, rows["count"]


def attach_anonymised_counts(
    snapshot: Snapshot, keys: Int64Array, baskets: RaggedArray
) -> RaggedArray:
    """Return `baskets`, which have these `keys`, with their sizes in `snapshot` attached."""
    settings = snapshot.metadata.graph
    if settings.anonymisation_time is None:
        return baskets
    return attach_sizes(baskets, snapshot.read_rows(ANONYMISED_SIZES, keys), settings)


def attach_sizes(baskets: RaggedArray, sizes: RaggedArray, settings: GraphSettings) -> RaggedArray:
    """Return `baskets` with the columns `anonymised_count` and `anonymised_visible_count`.

    Args:
        baskets: Rows of `item` and `time`.
        sizes: The row of `ANONYMISED_SIZES` for each basket.
        settings: Supplies the period to which those rows refer.
    """
    is_affected = mark_split_period(baskets, settings)
    columns = dict(baskets.columns)
    for name in ANONYMISED_SIZES.columns:
        counts = np.zeros(len(baskets), np.int32)
        counts[sizes.compute_sizes() > 0] = sizes[name]
        columns[f"anonymised_{name}"] = np.repeat(counts, baskets.compute_sizes()) * is_affected
    return RaggedArray(baskets.offsets, **columns)


def mark_split_period(baskets: RaggedArray, settings: GraphSettings) -> BoolArray:
    """Mark the entries of `baskets` in the period that contains the anonymisation time."""
    if not settings.pairing_period or settings.anonymisation_time is None:
        return np.ones(baskets.entry_count, np.bool_)
    times = np.append(baskets["time"], settings.anonymisation_time)
    periods = compute_periods(times, settings.pairing_period)
    is_in_period: BoolArray = periods[:-1] == periods[-1]
    return is_in_period


def read_person_keys(
    snapshot: Snapshot, basket_keys: Int64Array, patches: Sequence[Patch] = ()
) -> Int64Array:
    """Return the key of the first person of each of `basket_keys`, or the basket's own key."""
    rows = read_patched_rows(snapshot, BASKET_PERSONS, basket_keys, patches)
    named_indices, rows = rows.drop_empty_rows()
    person_keys = basket_keys.copy()
    person_keys[named_indices] = rows["person"][rows.offsets[:-1]]
    return person_keys
