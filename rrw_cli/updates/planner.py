"""From a `ChangeRequest` to the `Changeset` that it makes in the stored graph."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.strings import encode_strings, hash_strings
from rrw_cli.errors import InputError
from rrw_cli.ingestion.change_request import ChangeRequest, EdgeEdits
from rrw_cli.ingestion.rules import warn_unmatched
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import Changeset
from rrw_cli.updates.numbering import ItemIndexAllocator, ItemRemapping
from rrw_cli.updates.safeguards import validate_new_item_ids
from rrw_cli.views.lookups import find_existing_indices
lazy from rrw_cli.ingestion.expiry import format_expiry_time
lazy from rrw_cli.updates.basket_diff import diff_baskets
lazy from rrw_cli.updates.edge_diff import diff_edges
lazy from rrw_cli.updates.kept_diff import diff_kept_sums, report_retained_sums


def plan_changeset(
    snapshot: Snapshot, allocator: ItemIndexAllocator, request: ChangeRequest
) -> Changeset:
    """Return what `request` changes in `snapshot`. New ids get their indices from `allocator`."""
    remapping = _plan_remapping(snapshot, allocator, request)
    first_new_item = len(allocator)
    if isinstance(request.edits, EdgeEdits):
        changeset = diff_edges(snapshot, allocator, remapping, request.edits)
    else:
        changeset = diff_baskets(snapshot, allocator, remapping, request.edits)
        counts = snapshot.metadata.counts
        if counts.anonymised_pair_count:
            report_retained_sums(snapshot, request.edits)
            restored_sums = request.edits.restored_sums
            changeset = diff_kept_sums(snapshot, allocator, remapping, restored_sums, changeset)
        pair_count = counts.pair_count + counts.anonymised_pair_count
        pair_count += changeset.count_delta.pair_count
        if request.edits.expiry_time is not None and not pair_count:
            raise InputError(
                f"a cutoff of {format_expiry_time(request.edits.expiry_time)} would leave nothing. "
                "Give an earlier date."
            )
    if request.spelling_source:
        validate_new_item_ids(snapshot, allocator, first_new_item, request.spelling_source)
    return changeset


def _plan_remapping(
    snapshot: Snapshot, allocator: ItemIndexAllocator, request: ChangeRequest
) -> ItemRemapping:
    """Find the stored items that the request merges or removes, and warn of unmatched ids."""
    if not request.merged_ids and not request.removed_ids:
        return ItemRemapping(np.empty(0, np.int64), np.empty(0, np.int64))
    merge_targets = request.rules.merge_targets
    merged_items = _find_stored_items(snapshot, request.merged_ids)
    removed_items = _find_stored_items(snapshot, request.removed_ids)
    target_ids = {merge_targets[item_id] for item_id in merged_items}

    unmatched_ids = [item_id for item_id in request.merged_ids if item_id not in merged_items]
    warn_unmatched("items to merge", len(unmatched_ids), unmatched_ids)
    matched_ids = removed_items.keys() | target_ids
    unmatched_ids = [item_id for item_id in request.removed_ids if item_id not in matched_ids]
    warn_unmatched("items to remove", len(unmatched_ids), unmatched_ids)

    surviving_ids = sorted(target_ids.difference(request.rules.removed_item_ids))
    surviving_items = allocator.resolve_ids(encode_strings(surviving_ids), allocate=True)
    item_by_id = dict(zip(surviving_ids, surviving_items.tolist(), strict=True))
    target_by_item = {
        item: item_by_id.get(merge_targets[item_id], -1) for item_id, item in merged_items.items()
    }
    target_by_item |= dict.fromkeys(removed_items.values(), -1)
    items = sorted(target_by_item)
    targets = [target_by_item[item] for item in items]
    return ItemRemapping(np.array(items, np.int64), np.array(targets, np.int64))


def _find_stored_items(snapshot: Snapshot, item_ids: Sequence[str]) -> dict[str, int]:
    """Return the index of each of `item_ids` that names an existing item."""
    items = find_existing_indices(snapshot, hash_strings(encode_strings(item_ids))).tolist()
    return {item_id: item for item_id, item in zip(item_ids, items, strict=True) if item >= 0}
