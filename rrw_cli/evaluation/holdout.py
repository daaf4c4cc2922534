"""Splitting of the stored baskets into a training set and a held-out set."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.strings import argsort_strings
from rrw_cli.arrays.types import Array, BoolArray
from rrw_cli.errors import InputError, UsageError
from rrw_cli.graph.baskets import compute_periods
from rrw_cli.graph.counting import build_basket_graph, build_pairing_sets
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView

_DEFAULT_HOLDOUT_FRACTION = 0.2


class HoldoutOptions(NamedTuple):
    """Which baskets to hold out.

    Attributes:
        fraction: The fraction to select at random, or None for the default.
        seed: The seed of that selection.
        split_at: An ISO 8601 time from which all pairs are held out instead.
    """

    fraction: float | None = None
    seed: int = 0
    split_at: str | None = None


class BasketSplit(NamedTuple):
    """The two sides of a split.

    Attributes:
        training_baskets: The baskets without their held-out entries.
        training_view: The graph of the training baskets, with all items of the database.
        held_out_baskets: The held-out sets of `item`s that would have been paired.
    """

    training_baskets: RaggedArray
    training_view: GraphView
    held_out_baskets: RaggedArray


def split_baskets(view: StoredGraphView, options: HoldoutOptions) -> BasketSplit:
    """Hold out the baskets of `view` that `options` selects, and build a graph of the others."""
    metadata = view.snapshot.metadata
    period = metadata.graph.pairing_period
    max_basket_size = metadata.graph.max_basket_size
    baskets, is_held_out = _mark_held_out_entries(view, options)
    if is_held_out.all() or not is_held_out.any():
        parameter = Parameter("holdout" if options.split_at is None else "split_at")
        quantity = "all" if is_held_out.any() else "no"
        raise InputError(t"the split holds out {quantity} baskets; change {parameter}")

    with parallel.open_pool(1) as pool:
        held_out = pool.submit(_list_pairing_sets, baskets, is_held_out, metadata.graph, len(view))
        training_baskets = baskets.filter_entries(~is_held_out)
        graph = build_basket_graph(training_baskets, view.hashes, period, max_basket_size)
        held_out_baskets = held_out.result()
    annotations = {"hidden": view.get_annotation("hidden")}
    training_view = GraphView(
        view.ids, graph, metadata.walks.walks_per_item, metadata.walks.seed, annotations
    )
    return BasketSplit(training_baskets, training_view, held_out_baskets)


def _list_pairing_sets(
    baskets: RaggedArray, entry_mask: BoolArray, settings: GraphSettings, item_count: int
) -> RaggedArray:
    """Return the sets of `item`s that the entries of `baskets` in `entry_mask` would pair."""
    pairing_sets = build_pairing_sets(
        baskets.filter_entries(entry_mask),
        settings.pairing_period,
        settings.max_basket_size,
        item_count,
    )
    starts = pairing_sets.layout[:, 0]
    sizes = pairing_sets.layout[:, 1]
    items = pairing_sets.members[expand_ranges(starts, sizes)]
    return RaggedArray(compute_offsets(sizes), item=items)


def sample_mask(size: int, fraction: float, seed: int) -> BoolArray:
    """Return a mask of `size` elements, of which a random `fraction` is true.

    The mask depends only on the arguments: the raw stream for a `seed` is the same in every
    NumPy version.
    """
    random_keys = np.random.PCG64(seed % 2**64).random_raw(size)
    mask = np.zeros(size, np.bool_)
    mask[np.argsort(random_keys)[: round(fraction * size)]] = True
    return mask


def mark_entries_from_time(
    baskets: RaggedArray, settings: GraphSettings, split_at: str
) -> BoolArray:
    """Mark the entries of `baskets` from the ISO 8601 time `split_at` on. `settings` need times."""
    if not settings.has_times:
        raise UsageError(t"{Parameter('split_at')} needs times, and these baskets have none")
    return baskets["time"] >= _parse_split_time(split_at)


def sort_baskets_by_content(baskets: RaggedArray, entry_codes: Array) -> RaggedArray:
    """Sort `baskets` in an order that is independent of the basket key and the update history.

    Args:
        baskets: The rows to sort.
        entry_codes: One integer or one row of integers for each entry, in a canonical order.
    """
    # As big-endian bytes, the baskets' code sequences sort lexicographically.
    max_code = int(entry_codes.astype(np.uint64).max(initial=1))
    words = entry_codes.astype(">i8").reshape(-1, 1).view(np.uint8)
    code_bytes = words[:, -((max_code.bit_length() + 7) // 8) :].ravel()
    offsets = baskets.offsets * (len(code_bytes) // max(baskets.entry_count, 1))
    return baskets.take_rows(argsort_strings(RaggedArray(offsets, byte=code_bytes)))


def _mark_held_out_entries(
    view: StoredGraphView, options: HoldoutOptions
) -> tuple[RaggedArray, BoolArray]:
    """Return the baskets, possibly reordered, and whether each of their entries is held out."""
    settings = view.snapshot.metadata.graph
    if options.split_at is None:
        stored = view.baskets
        period = settings.pairing_period
        fraction = options.fraction or _DEFAULT_HOLDOUT_FRACTION
        baskets, basket_mask = parallel.run_concurrently(
            lambda: sort_baskets_by_content(stored, _encode_entries(stored, period)),
            lambda: sample_mask(len(stored), fraction, options.seed),
        )
        return baskets, np.repeat(basket_mask, baskets.compute_sizes())
    return view.baskets, mark_entries_from_time(view.baskets, settings, options.split_at)


def _encode_entries(baskets: RaggedArray, period: str | None) -> Array:
    """Return a code of each entry's item and period, in ascending order within each basket."""
    basket_indices = baskets.compute_row_indices()
    if period:
        periods = compute_periods(baskets["time"], period)
        codes = encode_pairs(baskets["item"], periods - periods.min(initial=0))
        return codes[np.lexsort((codes, basket_indices))]
    return np.sort(encode_pairs(basket_indices, baskets["item"])) & 0xFFFFFFFF


def _parse_split_time(text: str) -> int:
    """Return the Unix time of `text`, which is in UTC unless it has an offset."""
    try:
        split_time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(t"{Parameter('split_at', text)}: give a date such as 2026-01-31") from None
    return int(split_time.replace(tzinfo=split_time.tzinfo or UTC).timestamp())
