"""Applying the edits of an update to the stored baskets that they affect."""

import numpy as np

from rrw_cli.arrays.primitives import (
    encode_pairs,
    factorize_integers,
    find_sorted_indices,
    gather_values,
    sort_unique_values,
)
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.graph.baskets import group_baskets
from rrw_cli.ingestion.basket_batch import BasketBatch
from rrw_cli.ingestion.change_request import BasketEdits
from rrw_cli.ingestion.persons import group_persons
from rrw_cli.ingestion.rules import warn_unmatched
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.store.schema import BASKET_PERSONS, BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.numbering import ItemIndexAllocator, ItemRemapping


def find_affected_baskets(
    snapshot: Snapshot, remapping: ItemRemapping, edits: BasketEdits
) -> Int64Array:
    """Return the keys, ascending, of all baskets that the update may change."""
    keys = [edits.erased_keys, edits.anonymous_keys]
    if len(edits.erased_keys):
        keys.append(
            snapshot.scan_column(
                BASKET_PERSONS, "person", lambda persons: np.isin(persons, edits.erased_keys)
            )
        )
    keys += [batch.basket_keys for batch in (edits.retracted, edits.replacing, edits.added)]
    if len(remapping.items):
        keys.append(
            snapshot.scan_column(BASKETS, "item", lambda items: np.isin(items, remapping.items))
        )
    if (expiry_time := edits.expiry_time) is not None:
        keys.append(snapshot.scan_column(BASKETS, "time", lambda times: times < expiry_time))
    return sort_unique_values(np.concatenate(keys))


def apply_basket_edits(
    keys: Int64Array,
    rows: RaggedArray,
    is_cleared: BoolArray,
    allocator: ItemIndexAllocator,
    remapping: ItemRemapping,
    edits: BasketEdits,
    settings: GraphSettings,
) -> RaggedArray:
    """Return the new content of the baskets with `keys`, whose stored content is `rows`."""
    basket_indices = rows.compute_row_indices()
    items = remapping.map_items(rows["item"])
    is_retained = items >= 0
    pairs = encode_pairs(basket_indices, np.maximum(items, 0))
    is_retained &= ~_mark_retracted_pairs(keys, pairs, is_retained, allocator, edits.retracted)
    is_retained &= ~is_cleared[basket_indices]
    if edits.expiry_time is not None:
        is_retained &= rows["time"] >= edits.expiry_time

    basket_chunks = [basket_indices[is_retained].astype(np.int32)]
    item_chunks = [items[is_retained].astype(np.int32)]
    time_chunks = [rows["time"][is_retained]]
    for batch in (edits.replacing, edits.added):
        used_indices, local_items = factorize_integers(batch.item_indices, len(batch.item_ids))
        batch_items = allocator.resolve_ids(batch.item_ids.take_rows(used_indices), allocate=True)
        batch_baskets = np.searchsorted(keys, batch.basket_keys).astype(np.int32)
        basket_chunks.append(gather_values(batch_baskets, batch.basket_indices))
        item_chunks.append(gather_values(batch_items.astype(np.int32), local_items))
        time_chunks.append(
            np.zeros(len(local_items), np.int64) if batch.times is None else batch.times
        )
    return group_baskets(
        np.concatenate(basket_chunks),
        len(keys),
        np.concatenate(item_chunks),
        np.concatenate(time_chunks) if settings.has_times else None,
        settings.pairing_period,
    )


def mark_cleared_baskets(keys: Int64Array, persons: RaggedArray, edits: BasketEdits) -> BoolArray:
    """Mark the baskets that lose all stored content: erased, anonymous and replaced ones."""
    is_cleared = persons.compute_row_mask(np.isin(persons["person"], edits.erased_keys))
    for cleared_keys in (edits.erased_keys, edits.anonymous_keys, edits.replacing.basket_keys):
        is_cleared |= find_sorted_indices(cleared_keys, keys) >= 0
    return is_cleared


def apply_person_edits(
    keys: Int64Array,
    persons: RaggedArray,
    is_cleared: BoolArray,
    edits: BasketEdits,
    new_baskets: RaggedArray,
) -> RaggedArray:
    """Return the new persons of the baskets with `keys`. An empty basket has none."""
    retained = persons.filter_entries(~is_cleared[persons.compute_row_indices()])
    basket_chunks = [retained.compute_row_indices()]
    person_chunks = [retained["person"]]
    for batch in (edits.replacing, edits.added):
        if batch.persons is not None:
            batch_baskets = np.searchsorted(keys, batch.basket_keys)
            basket_chunks.append(batch_baskets[batch.persons.compute_row_indices()])
            person_chunks.append(batch.persons["person"])
    basket_indices = np.concatenate(basket_chunks)
    is_stored = (new_baskets.compute_sizes() > 0)[basket_indices]
    return group_persons(
        basket_indices[is_stored], len(keys), np.concatenate(person_chunks)[is_stored]
    )


def _mark_retracted_pairs(
    keys: Int64Array,
    pairs: Int64Array,
    is_present: BoolArray,
    allocator: ItemIndexAllocator,
    batch: BasketBatch,
) -> BoolArray:
    """Mark the `pairs` of (index in `keys`, item) that `batch` names, and warn of its others."""
    if not len(batch.item_indices):
        return np.zeros(len(pairs), np.bool_)
    items = np.append(allocator.resolve_ids(batch.item_ids, allocate=False), -1)
    basket_indices = np.searchsorted(keys, batch.basket_keys)
    named_pairs = encode_pairs(basket_indices[batch.basket_indices], items[batch.item_indices])
    present_pairs = sort_unique_values(pairs[is_present])
    unmatched_rows = np.flatnonzero(find_sorted_indices(present_pairs, named_pairs) < 0)
    warn_unmatched(
        "pairs to retract", len(unmatched_rows), map(batch.format_row, unmatched_rows.tolist())
    )
    return find_sorted_indices(sort_unique_values(named_pairs), pairs) >= 0
