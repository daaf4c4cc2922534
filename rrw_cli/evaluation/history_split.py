"""Splitting each stored basket into a history and the items that its list should find."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.top_k import compute_ranks
from rrw_cli.arrays.types import Array, BoolArray
from rrw_cli.errors import InputError
from rrw_cli.evaluation.holdout import (
    HoldoutOptions,
    mark_entries_from_time,
    sample_mask,
    sort_baskets_by_content,
)
from rrw_cli.evaluation.loading import warn_anonymised_rows
from rrw_cli.graph.baskets import select_counted_entries
from rrw_cli.graph.lookup import find_entry_indices
from rrw_cli.messages import Parameter
from rrw_cli.recommendations.histories import group_histories
from rrw_cli.views.stored import StoredGraphView

_MAX_HISTORY_COUNT = 50_000
"""More histories would hardly narrow the intervals, so a larger number is sampled."""


class HistorySplit(NamedTuple):
    """The data of one evaluation.

    Attributes:
        training_baskets: The baskets without their held-out entries.
        histories: The evaluated histories.
        targets: For each history, a non-empty row of distinct `item`s.
    """

    training_baskets: RaggedArray
    histories: RaggedArray
    targets: RaggedArray


def split_histories(
    view: StoredGraphView, holdout: HoldoutOptions, *, next_items: bool, repeats: bool
) -> HistorySplit:
    """Hold out the entries from `holdout.split_at` on, or else one item of each basket.

    Args:
        view: A database of baskets.
        holdout: The time of the split, and the seed of the random choices.
        next_items: Whether the targets are the items that directly follow the history. Then the
            one item is the last, with all others of the same time.
        repeats: Whether an item of the history can be a target.
    """
    baskets = _load_counted_baskets(view)
    times = baskets["time"]
    if holdout.split_at is not None:
        is_held_out = mark_entries_from_time(
            baskets, view.snapshot.metadata.graph, holdout.split_at
        )
    elif next_items:
        is_held_out = times == _reduce_rows(np.maximum, baskets, times)
    else:
        is_held_out = _mark_random_items(baskets, holdout.seed)
    is_target = is_held_out
    if next_items:
        held_out_times = np.where(is_held_out, times, np.iinfo(np.int64).max)
        is_target = is_held_out & (times == _reduce_rows(np.minimum, baskets, held_out_times))
    histories = _group_entries(baskets.filter_entries(~is_held_out))
    targets = _group_entries(baskets.filter_entries(is_target))
    if not repeats:
        targets = targets.filter_entries(find_entry_indices(histories, targets) < 0)

    is_evaluated = (histories.compute_sizes() > 0) & (targets.compute_sizes() > 0)
    count = int(np.count_nonzero(is_evaluated))
    if not count:
        raise _make_empty_split_error(holdout, next_items=next_items)
    is_evaluated[is_evaluated] = sample_mask(count, _MAX_HISTORY_COUNT / count, holdout.seed)
    if holdout.split_at is None:
        is_held_out &= np.repeat(is_evaluated, baskets.compute_sizes())
    return HistorySplit(
        baskets.filter_entries(~is_held_out),
        histories.filter_rows(is_evaluated),
        targets.filter_rows(is_evaluated),
    )


def _load_counted_baskets(view: StoredGraphView) -> RaggedArray:
    """Return the non-empty baskets without oversized ones, in an order independent of updates."""
    settings = view.snapshot.metadata.graph
    warn_anonymised_rows(view)
    counted = select_counted_entries(
        view.baskets, settings.pairing_period, settings.max_basket_size
    )
    baskets = counted.drop_empty_rows()[1]
    order = np.lexsort((baskets["item"], baskets["time"], baskets.compute_row_indices()))
    baskets = RaggedArray(baskets.offsets, item=baskets["item"][order], time=baskets["time"][order])
    entry_codes = np.stack((baskets["item"], baskets["time"]), axis=1)
    return sort_baskets_by_content(baskets, entry_codes)


def _mark_random_items(baskets: RaggedArray, seed: int) -> BoolArray:
    """Mark all entries of one random item of each basket."""
    sizes = baskets.compute_sizes()
    random_keys = np.random.PCG64(seed % 2**64).jumped().random_raw(len(baskets))
    ranks = (random_keys % sizes.astype(np.uint64)).astype(np.int64) + 1
    items = baskets["item"][compute_ranks(baskets) == np.repeat(ranks, sizes)]
    mask: BoolArray = baskets["item"] == np.repeat(items, sizes)
    return mask


def _reduce_rows(function: np.ufunc, rows: RaggedArray, values: Array) -> Array:
    """Return for each entry of the non-empty `rows` the reduction of `values` over its row."""
    return np.repeat(function.reduceat(values, rows.offsets[:-1]), rows.compute_sizes())


def _group_entries(baskets: RaggedArray) -> RaggedArray:
    row_indices = baskets.compute_row_indices()
    return group_histories(row_indices, len(baskets), baskets["item"], baskets["time"])


def _make_empty_split_error(holdout: HoldoutOptions, *, next_items: bool) -> InputError:
    if holdout.split_at is not None:
        return InputError(
            t"no basket has items both before and after {Parameter('split_at', holdout.split_at)}. "
            t"Give another date, or build with the person as {Parameter('basket_col')}."
        )
    requirement = "items with different times" if next_items else "two different items"
    return InputError(
        t"no basket has {requirement}, so nothing can be held out. "
        t"Build with the person as {Parameter('basket_col')}."
    )
