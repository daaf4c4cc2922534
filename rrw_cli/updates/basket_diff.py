"""The changeset of an update to a database of baskets."""

from collections.abc import Iterator

import numpy as np

from rrw_cli.arrays.primitives import (
    factorize_integers,
)
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, mark_different_rows
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.building.capacity import require_graph_capacity
from rrw_cli.graph.baskets import count_oversized_baskets, diff_basket_entries
from rrw_cli.graph.counting import PairingSets, build_pairing_sets, count_pairs
from rrw_cli.ingestion.change_request import BasketEdits
from rrw_cli.store.metadata import Counts, GraphSettings
from rrw_cli.store.schema import BASKET_PERSONS, BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.basket_edits import (
    apply_basket_edits,
    apply_person_edits,
    find_affected_baskets,
    mark_cleared_baskets,
)
from rrw_cli.updates.changeset import BasketChanges, Changeset, Removals
from rrw_cli.updates.numbering import ItemIndexAllocator, ItemRemapping
from rrw_cli.views.anonymised import attach_anonymised_counts


def diff_baskets(
    snapshot: Snapshot, allocator: ItemIndexAllocator, remapping: ItemRemapping, edits: BasketEdits
) -> Changeset:
    """Compare the affected baskets before and after an update.

    Args:
        snapshot: The database before the update.
        allocator: Resolves item ids, and allocates indices for new ones.
        remapping: The merges and removals, which apply first.
        edits: The other changes.
    """
    settings = snapshot.metadata.graph
    keys = find_affected_baskets(snapshot, remapping, edits)
    before = snapshot.read_rows(BASKETS, keys)
    old_persons = snapshot.read_rows(BASKET_PERSONS, keys)
    is_cleared = mark_cleared_baskets(keys, old_persons, edits)
    after = apply_basket_edits(keys, before, is_cleared, allocator, remapping, edits, settings)
    new_persons = apply_person_edits(keys, old_persons, is_cleared, edits, after)
    before, after = (attach_anonymised_counts(snapshot, keys, rows) for rows in (before, after))
    is_removed, is_added, is_retimed = diff_basket_entries(before, after, settings.pairing_period)
    is_recounted = before.compute_row_mask(is_removed) | after.compute_row_mask(is_added)
    is_rewritten = is_recounted | after.compute_row_mask(is_retimed)
    is_rewritten |= mark_different_rows(old_persons, new_persons, "person")
    old_baskets = before.filter_rows(is_recounted)
    new_baskets = after.filter_rows(is_recounted)

    combined = concatenate_rows([old_baskets, new_baskets])
    items, local_items = factorize_integers(combined["item"], len(allocator))
    combined.columns["item"] = local_items
    pairing_sets = build_pairing_sets(
        combined,
        settings.pairing_period,
        settings.max_basket_size,
        len(items),
        removed_basket_count=len(old_baskets),
    )
    require_graph_capacity(pairing_sets, snapshot.database_directory)
    old_items, new_items = np.split(local_items, [old_baskets.entry_count])
    reference_count_delta = np.bincount(new_items, minlength=len(items))
    reference_count_delta -= np.bincount(old_items, minlength=len(items))
    return Changeset(
        items=items,
        weight_delta=_generate_weight_delta(pairing_sets, items),
        max_delta_size=int(pairing_sets.degree_bounds.sum()),
        reference_count_delta=reference_count_delta,
        popularity_delta=pairing_sets.popularity,
        count_delta=_count_baskets(new_baskets, settings)
        + _count_baskets(old_baskets, settings, -1),
        removals=_find_removals(before, is_removed, remapping, edits),
        baskets=BasketChanges(
            keys[is_rewritten],
            *(rows.filter_rows(is_rewritten) for rows in (before, after, old_persons, new_persons)),
        ),
        added_pair_count=int(np.count_nonzero(is_added)),
        removed_pair_count=int(np.count_nonzero(is_removed)),
    )


def _find_removals(
    baskets: RaggedArray, is_removed: BoolArray, remapping: ItemRemapping, edits: BasketEdits
) -> Removals:
    if edits.is_expiry_policy and edits.expiry_time is not None:
        is_removed = is_removed & (baskets["time"] >= edits.expiry_time)
    items = baskets["item"][is_removed]
    is_merged = np.isin(items, remapping.items[remapping.targets >= 0])
    return Removals(int(np.count_nonzero(~is_merged)), items, remapping.targets)


def _count_baskets(baskets: RaggedArray, settings: GraphSettings, sign: int = 1) -> Counts:
    oversized_count = count_oversized_baskets(
        baskets, settings.pairing_period, settings.max_basket_size
    )
    return Counts(
        pair_count=sign * baskets.entry_count,
        basket_count=sign * int(np.count_nonzero(baskets.compute_sizes())),
        oversized_basket_count=sign * oversized_count,
    )


def _generate_weight_delta(pairing_sets: PairingSets, items: Int64Array) -> Iterator[RaggedArray]:
    """Yield chunks of the nonzero differences, with neighbours as stored item indices."""
    stored_indices = items.astype(np.int32)
    for chunk in count_pairs(pairing_sets, None):
        is_nonzero = (chunk["weight"] != 0) | (chunk["inverse_size_sum"] != 0)
        rows = chunk if is_nonzero.all() else chunk.filter_entries(is_nonzero)
        rows.columns["neighbour"] = stored_indices[rows["neighbour"]]
        yield rows
