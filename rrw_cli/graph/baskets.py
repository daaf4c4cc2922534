"""Baskets as a set of (basket, period, item) triples, each with its latest time.

Baskets are a `RaggedArray` with the columns `item` and `time`, and each row is ordered by period.
Times are Unix seconds, or 0 in a database without times. A `pairing_period` is "day", "week",
"month" or "year"; with None, a whole basket is one period. The optional column `anonymised_count`
has, for each entry, the number of anonymised entries that still add to the size of its period.
"""

import numpy as np

from rrw_cli.arrays.primitives import (
    encode_pairs,
    find_sorted_indices,
    mark_group_starts,
    sort_unique_values,
)
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array

_SECONDS_PER_DAY = 86400


def compute_periods(times: Int64Array, pairing_period: str) -> Int64Array:
    """Return the index of the UTC calendar period of each of `times`. Weeks start on Monday."""
    days = times // _SECONDS_PER_DAY
    if pairing_period == "day":
        return days
    if pairing_period == "week":
        return (days + 3) // 7  # Day 0 was a Thursday.
    period_dtype = {"month": "datetime64[M]", "year": "datetime64[Y]"}[pairing_period]
    return days.astype("datetime64[D]").astype(period_dtype).astype(np.int64)


def group_baskets(
    basket_indices: Array,
    basket_count: int,
    items: Int32Array,
    times: Int64Array | None,
    pairing_period: str | None,
) -> RaggedArray:
    """Group records into baskets, with each item once per period, at its latest time.

    Args:
        basket_indices: The basket of each record.
        basket_count: The number of rows in the result.
        items: The item of each record.
        times: The time of each record, or None if there are no times.
        pairing_period: The calendar period, or None.
    """
    period_codes = None
    groups = basket_indices
    if pairing_period and times is not None and len(times):
        period_codes, groups = _factorize_basket_periods(basket_indices, times, pairing_period)
    codes = encode_pairs(groups, items)
    if times is None or not len(times):
        codes.sort()
        codes = codes[mark_group_starts(codes)]
        latest_times = np.zeros(len(codes), np.int64)
    else:
        order = np.argsort(codes)
        codes = codes[order]
        starts = np.flatnonzero(mark_group_starts(codes))
        codes = codes[starts]
        latest_times = np.maximum.reduceat(times[order], starts)
    row_indices = codes >> 32
    if period_codes is not None:
        row_indices = period_codes[row_indices] >> 32
    sizes = np.bincount(row_indices, minlength=basket_count)
    return RaggedArray(compute_offsets(sizes), item=codes.astype(np.int32), time=latest_times)


def split_by_period(
    baskets: RaggedArray, pairing_period: str | None
) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Split each of `baskets` into runs of entries that are in the same `pairing_period`.

    Returns:
        For each run: the index of its first entry, its size, and the index of its basket.
    """
    if not pairing_period:
        return baskets.offsets[:-1], baskets.compute_sizes(), np.arange(len(baskets))
    basket_indices = baskets.compute_row_indices()
    starts = np.flatnonzero(
        mark_group_starts(basket_indices, compute_periods(baskets["time"], pairing_period))
    )
    return starts, np.diff(starts, append=baskets.entry_count), basket_indices[starts]


def compute_full_sizes(baskets: RaggedArray, starts: Int64Array, sizes: Int64Array) -> Int64Array:
    """Return the `sizes` of the runs of `baskets` at `starts`, with their anonymised entries."""
    if "anonymised_count" not in baskets.columns:
        return sizes
    return np.where(sizes > 0, sizes + np.append(baskets["anonymised_count"], 0)[starts], 0)


def select_counted_entries(
    baskets: RaggedArray, pairing_period: str | None, max_basket_size: int
) -> RaggedArray:
    """Return `baskets` without each `pairing_period` that has over `max_basket_size` items."""
    starts, sizes, _ = split_by_period(baskets, pairing_period)
    is_counted = compute_full_sizes(baskets, starts, sizes) <= max_basket_size
    return baskets.filter_entries(np.repeat(is_counted, sizes))


def count_oversized_baskets(
    baskets: RaggedArray, pairing_period: str | None, max_basket_size: int
) -> int:
    """Count the `baskets` with more than `max_basket_size` items in any one `pairing_period`."""
    if "anonymised_count" not in baskets.columns:
        baskets = baskets.take_rows(np.flatnonzero(baskets.compute_sizes() > max_basket_size))
    starts, sizes, basket_indices = split_by_period(baskets, pairing_period)
    sizes = compute_full_sizes(baskets, starts, sizes)
    return len(sort_unique_values(basket_indices[sizes > max_basket_size]))


def diff_basket_entries(
    old: RaggedArray, new: RaggedArray, pairing_period: str | None
) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Compare two versions of the same baskets, matching entries by basket, period and item.

    Args:
        old: The baskets before a change.
        new: The same baskets, in the same order, after it.
        pairing_period: The calendar period, or None.

    Returns:
        Three masks: the removed entries of `old`, the added entries of `new`, and the entries of
        `new` whose time changed. The previous time of an added entry counts as 0.
    """
    groups = np.concatenate((old.compute_row_indices(), new.compute_row_indices()))
    if pairing_period and len(groups):
        groups = _factorize_basket_periods(
            groups, np.concatenate((old["time"], new["time"])), pairing_period
        )[1]
    codes = encode_pairs(groups, np.concatenate((old["item"], new["item"])))
    old_codes, new_codes = np.split(codes, [old.entry_count])
    order = np.argsort(old_codes)
    # An added entry has the index -1, which selects the sentinel at the end of each array.
    old_indices = np.append(order, -1)[find_sorted_indices(old_codes[order], new_codes)]
    is_removed = np.ones(old.entry_count + 1, np.bool_)
    is_removed[old_indices] = False
    has_new_time = np.append(old["time"], 0)[old_indices] != new["time"]
    return is_removed[:-1], old_indices < 0, has_new_time


def _factorize_basket_periods(
    basket_indices: Array, times: Int64Array, pairing_period: str
) -> tuple[Int64Array, Int64Array]:
    """Return the unique (basket, period) codes, ascending, and each record's index among them."""
    periods = compute_periods(times, pairing_period)
    return np.unique(encode_pairs(basket_indices, periods - periods.min()), return_inverse=True)
