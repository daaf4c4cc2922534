"""Moving the contribution of old rows into the kept sums, and erasing the rows.

The graph, the walks and the order statistics stay as they are, so only primary data is patched.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import (
    RaggedArray,
    compute_offsets,
    make_singleton_rows,
)
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.graph.baskets import compute_periods, count_oversized_baskets
from rrw_cli.graph.erased_sums import sum_erased_items
from rrw_cli.graph.kept_sums import SplitBaskets
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.graph.sparse_sums import add_rows
from rrw_cli.store import schema
from rrw_cli.store.metadata import Counts, GraphSettings
from rrw_cli.store.patches import Patch, read_patched_rows, read_patched_table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.numbering import ItemIndexAllocator
from rrw_cli.views.anonymised import (
    attach_sizes,
    mark_split_period,
    read_person_keys,
)


class Anonymisation(NamedTuple):
    """What an erasure changes in a database with kept sums, beyond its changeset.

    Attributes:
        patches: They supersede the other patches of their tables.
        stored_delta: The changes of the counts of stored baskets and pairs.
        kept_delta: The changes of the counts of anonymised baskets and pairs.
        erased: The baskets from which `updates.kept_commit` counts the new kept edges.
    """

    patches: Sequence[Patch] = ()
    stored_delta: Counts = Counts()
    kept_delta: Counts = Counts()
    erased: SplitBaskets | None = None


def plan_anonymisation(
    snapshot: Snapshot,
    allocator: ItemIndexAllocator,
    settings: GraphSettings,
    patches: Sequence[Patch],
) -> Anonymisation:
    """Anonymise the rows before the time in `settings`, and drop the sizes of emptied baskets.

    Args:
        snapshot: The database before the update.
        allocator: Supplies the hashes of the items.
        settings: The settings after the update.
        patches: The update's other changes to the baskets, kept sums and annotations.
    """
    keys, before = read_patched_table(snapshot, schema.BASKETS, patches)
    old_sizes = snapshot.read_rows(schema.ANONYMISED_SIZES, keys)
    before = attach_sizes(before, old_sizes, snapshot.metadata.graph)
    hidden_hashes, _ = read_patched_table(snapshot, schema.ANNOTATIONS["hidden"], patches)
    hidden_mask = np.isin(allocator.load_hashes(np.arange(len(allocator))), hidden_hashes)
    is_erased = before["time"] < settings.anonymisation_time
    sizes = _compute_sizes(before, is_erased, hidden_mask, settings)
    size_patch = _replace_table(snapshot, schema.ANONYMISED_SIZES, keys, sizes)
    if not is_erased.any():
        return Anonymisation([size_patch])

    after = attach_sizes(before.filter_entries(~is_erased), sizes, settings)
    person_keys = read_person_keys(snapshot, keys, patches)
    limits = (settings.pairing_period, settings.max_basket_size)
    baskets = SplitBaskets(before, after, person_keys, hidden_mask, limits, settings.is_ordered)
    items = np.arange(len(allocator))
    with progress.track_stage("anonymising"):
        item_sums = read_patched_rows(snapshot, schema.KEPT_ITEMS, items, patches)
        item_sums = add_rows(item_sums, sum_erased_items(baskets))
    persons = read_patched_rows(snapshot, schema.BASKET_PERSONS, keys, patches)
    persons = persons.filter_entries(np.repeat(after.compute_sizes() > 0, persons.compute_sizes()))
    # A full pass renumbers the items of the patch in place, before `baskets` is counted.
    patch_rows = RaggedArray(after.offsets, item=after["item"].copy(), time=after["time"])
    new_patches = [
        size_patch,
        _replace_table(snapshot, schema.BASKETS, keys, patch_rows),
        _replace_table(snapshot, schema.BASKET_PERSONS, keys, persons),
        Patch(schema.KEPT_ITEMS, items, item_sums),
        _add_monthly_totals(snapshot, before["time"][is_erased]),
    ]
    deltas = _count_changes(baskets, settings)
    if not (settings.pairing_period or settings.is_ordered):
        del before.columns["time"], after.columns["time"]  # Counting the edges then needs none.
    return Anonymisation(new_patches, *deltas, baskets)


def _compute_sizes(
    baskets: RaggedArray, is_erased: BoolArray, hidden_mask: BoolArray, settings: GraphSettings
) -> RaggedArray:
    """Return the new row of `ANONYMISED_SIZES` for each of `baskets`."""
    is_in_period = mark_split_period(baskets, settings)
    remaining_indices, remaining = baskets.filter_entries(
        is_in_period & ~is_erased
    ).drop_empty_rows()
    erased = baskets.filter_entries(is_in_period & is_erased)
    visible = erased.filter_entries(~hidden_mask[erased["item"]])
    columns = {}
    for name, rows in (("count", erased), ("visible_count", visible)):
        columns[name] = remaining[f"anonymised_{name}"][remaining.offsets[:-1]]
        columns[name] += rows.compute_sizes()[remaining_indices]
    row_sizes = np.bincount(remaining_indices, minlength=len(baskets))
    return RaggedArray(compute_offsets(row_sizes), **columns).filter_entries(columns["count"] > 0)


def _replace_table(
    snapshot: Snapshot, table: schema.Table, keys: Int64Array, rows: RaggedArray
) -> Patch:
    """Return the patch that leaves only `rows`, with the ascending `keys`, in `table`."""
    all_keys = sort_unique_values(np.concatenate((keys, snapshot.read_keys(table))))
    rows = scatter_rows(rows, np.searchsorted(all_keys, keys), len(all_keys))
    return Patch(table, all_keys, rows)


def _add_monthly_totals(snapshot: Snapshot, times: Int64Array) -> Patch:
    months, counts = np.unique(compute_periods(times, "month"), return_counts=True)
    stored = snapshot.read_rows(schema.KEPT_MONTHS, months)
    counts[stored.compute_sizes() > 0] += stored["count"]
    return Patch(schema.KEPT_MONTHS, months, make_singleton_rows(count=counts))


def _count_changes(baskets: SplitBaskets, settings: GraphSettings) -> tuple[Counts, Counts]:
    """Return the `stored_delta` and the `kept_delta` of an `Anonymisation`."""
    oversized_before, oversized_after = (
        count_oversized_baskets(rows, settings.pairing_period, settings.max_basket_size)
        for rows in (baskets.before, baskets.after)
    )
    stored = Counts(
        pair_count=baskets.after.entry_count - baskets.before.entry_count,
        basket_count=-int(np.count_nonzero(baskets.after.compute_sizes() == 0)),
        oversized_basket_count=oversized_after - oversized_before,
    )
    return stored, Counts(
        anonymised_pair_count=-stored.pair_count,
        anonymised_basket_count=stored.oversized_basket_count - stored.basket_count,
    )
