"""Recording which baskets changed last, so that `serve` can withhold a stream's small commits.

The record is part of `StorageInfo`, so every kind of commit carries it on. It starts with the first
followed commit. In a database of edges, each edge counts as a basket.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import mark_different_rows
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.graph.edges import decode_endpoints
from rrw_cli.ingestion.change_request import BasketEdits, ChangeRequest
from rrw_cli.store.metadata import MAX_RECENT_CHANGE_COUNT, RECENT_CHANGE_FIELDS, StorageInfo
from rrw_cli.store.patches import Patch, supersede_patches
from rrw_cli.store.schema import BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import Changeset
from rrw_cli.updates.numbering import ItemIndexAllocator


def record_recent_changes(
    snapshot: Snapshot,
    allocator: ItemIndexAllocator,
    request: ChangeRequest,
    changeset: Changeset,
    patches: Sequence[Patch],
) -> StorageInfo:
    """Return the `StorageInfo` of `snapshot`, with the changes of its next commit.

    Args:
        snapshot: The database before the update.
        allocator: Supplies the hashes of the items.
        request: The update.
        changeset: What it changes in the graph.
        patches: Its other changes, which supersede those of `changeset`.
    """
    storage = snapshot.metadata.storage
    if not request.is_followed and not storage.followed_commit_number:
        return storage
    commit_number = storage.commit_number + 1
    keys = _find_changed_keys(allocator, request, changeset)
    changes = _append_changes(storage, keys, commit_number)
    is_erasure = isinstance(request.edits, BasketEdits) and request.edits.is_erasure
    has_removals = is_erasure or len(changeset.removals.items) > 0 or changeset.removed_pair_count
    if has_removals and changeset.baskets:
        patches = supersede_patches(changeset.baskets.list_patches(), patches)
        _, patch_keys, rows = next(patch for patch in patches if patch.table == BASKETS)
        emptied_keys = patch_keys[rows.compute_sizes() == 0]
        changes = changes[find_sorted_indices(emptied_keys, changes["key"]) < 0]
    storage = replace(storage, recent_changes=changes.tobytes())
    if request.is_followed and (len(keys) or len(changeset.items)):
        return replace(storage, followed_commit_number=commit_number)
    return replace(storage, removal_commit_number=commit_number) if has_removals else storage


def _find_changed_keys(
    allocator: ItemIndexAllocator, request: ChangeRequest, changeset: Changeset
) -> Int64Array:
    """Return the ascending keys of the baskets or edges that the rows of `request` change.

    A merge, a removal, an expiry and an undo count for nothing. A reader can tell their effect from
    that of a new loan, so they do not conceal one.
    """
    edits = request.edits
    if request.restoring_patches is not None:
        return np.empty(0, np.int64)
    if isinstance(edits, BasketEdits) and (baskets := changeset.baskets):
        keys = baskets.keys[mark_different_rows(baskets.old_rows, baskets.new_rows, "item")]
        batches = (edits.added, edits.replacing, edits.retracted)
        named_keys = np.sort(np.concatenate([batch.basket_keys for batch in batches]))
        return keys[find_sorted_indices(named_keys, keys) >= 0]
    if request.merged_ids or request.removed_ids:
        return np.empty(0, np.int64)
    sources, targets = decode_endpoints(changeset.old_edges.codes[:MAX_RECENT_CHANGE_COUNT])
    hashes = allocator.load_hashes(sources, targets)
    return np.sort(hashes[sources] + hashes[targets])


def _append_changes(storage: StorageInfo, keys: Int64Array, commit_number: int) -> Array:
    """Return the recent changes of `storage`, with the ascending `keys` moved to the end."""
    old_changes = np.frombuffer(storage.recent_changes, RECENT_CHANGE_FIELDS)
    new_changes = np.empty(len(keys), RECENT_CHANGE_FIELDS)
    new_changes["key"] = keys
    new_changes["commit_number"] = commit_number
    old_changes = old_changes[find_sorted_indices(keys, old_changes["key"]) < 0]
    return np.concatenate((old_changes, new_changes))[-MAX_RECENT_CHANGE_COUNT:]
