"""What an erasure removes from the disk, beyond what it removes from the results."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.ragged import make_singleton_rows
from rrw_cli.ingestion.change_request import BasketEdits, EdgeEdits
from rrw_cli.store import schema
from rrw_cli.store.patches import Patch, read_patched_table
from rrw_cli.store.snapshot import Snapshot

_ID_TABLES = (schema.ITEM_IDS, schema.ITEM_HASHES, schema.ITEM_INDEX_BY_HASH)
_SUM_TABLES = (
    schema.ITEMS,
    schema.ADJACENCY,
    schema.TRANSITIONS,
    schema.END_WEIGHTS,
    *schema.KEPT_TABLES,
)


def plan_purge(
    snapshot: Snapshot, edits: BasketEdits | EdgeEdits, patches: Sequence[Patch]
) -> tuple[Sequence[Patch], Sequence[schema.Table]]:
    """Return the patches to commit, and the tables whose outdated rows must leave the disk.

    Args:
        snapshot: The database before the update.
        edits: The update. Only forgetting, expiry and anonymising purge anything.
        patches: The patches that apply it.
    """
    if isinstance(edits, EdgeEdits) or not edits.is_erasure:
        return patches, ()
    if not len(edits.erased_keys):
        kept_tables = schema.KEPT_TABLES if edits.is_anonymisation else ()
        return patches, (*schema.PERSONAL_TABLES, *kept_tables)
    # The items of a forgotten basket could be told from the ids that nothing else refers to, and
    # from the difference between old and new rows of any table of sums.
    other_patches = [patch for patch in patches if patch.table not in _ID_TABLES]
    purged_tables = (*schema.PERSONAL_TABLES, *_ID_TABLES, *_SUM_TABLES)
    return [*other_patches, *_erase_unused_ids(snapshot, patches)], purged_tables


def _erase_unused_ids(snapshot: Snapshot, patches: Sequence[Patch]) -> list[Patch]:
    """Return the id tables after `patches`, without the ids of the items that no longer exist."""
    is_used = read_patched_table(snapshot, schema.ITEMS, patches)[1]["reference_count"] > 0
    items, ids = read_patched_table(snapshot, schema.ITEM_IDS, patches)
    all_items, hashes = read_patched_table(snapshot, schema.ITEM_HASHES, patches)
    keys, indices = read_patched_table(snapshot, schema.ITEM_INDEX_BY_HASH, patches)
    used_hashes = make_singleton_rows(hash=np.where(is_used, hashes["hash"], 0))
    return [
        Patch(
            schema.ITEM_IDS, items, ids.filter_entries(is_used[items][ids.compute_row_indices()])
        ),
        Patch(schema.ITEM_HASHES, all_items, used_hashes),
        Patch(schema.ITEM_INDEX_BY_HASH, keys, indices.filter_entries(is_used[indices["item"]])),
    ]
