"""Point reads of a few items from a snapshot.

These functions use stored indices, which depend on the order of the database's updates.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import StringArray, encode_strings, hash_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.items.ids import normalize_id
from rrw_cli.store.schema import (
    ITEM_IDS,
    ITEM_INDEX_BY_HASH,
    ITEMS,
    VISITS,
    WALKS,
    get_annotation_table,
)
from rrw_cli.store.snapshot import Snapshot


def find_allocated_indices(snapshot: Snapshot, hashes: Int64Array) -> Int64Array:
    """Return the stored index for each of the id `hashes`, or -1. Removed items may have one."""
    rows = snapshot.read_rows(ITEM_INDEX_BY_HASH, hashes)
    indices = np.full(len(hashes), -1)
    indices[rows.compute_sizes() > 0] = rows["item"]
    return indices


def find_existing_indices(snapshot: Snapshot, hashes: Int64Array) -> Int64Array:
    """Return the stored index for each of the id `hashes`, or -1 if no such item exists."""
    indices = find_allocated_indices(snapshot, hashes)
    allocated = np.flatnonzero(indices >= 0)
    rows = snapshot.read_rows(ITEMS, indices[allocated], ["reference_count"])
    indices[allocated[rows["reference_count"] == 0]] = -1
    return indices


def find_items(snapshot: Snapshot, ids: Sequence[str]) -> tuple[Int64Array, list[str]]:
    """Return the stored indices of the known `ids`, and the unknown ids, both in input order."""
    indices = resolve_item_ids(
        list(map(normalize_id, ids)),
        lambda strings: find_existing_indices(snapshot, hash_strings(strings)),
        lambda: snapshot.read_rules().merge_targets,
    )
    return split_unknown_ids(ids, indices)


def resolve_item_ids(
    ids: Sequence[str],
    find_indices: Callable[[StringArray], Int64Array],
    read_merge_targets: Callable[[], Mapping[str, str]],
) -> Int64Array:
    """Return the index for each id, or -1. A merged id resolves to its merge target.

    Args:
        ids: Normalised ids.
        find_indices: Returns the index of each existing id, or -1.
        read_merge_targets: Returns the target of each merged id. It is called only if an id does
            not exist, because the mapping can be large.
    """
    indices = find_indices(encode_strings(ids))
    missing = np.flatnonzero(indices < 0)
    if len(missing) and (merge_targets := read_merge_targets()):
        missing_ids = [ids[position] for position in missing.tolist()]
        target_ids = map(merge_targets.get, missing_ids, missing_ids, strict=True)
        indices[missing] = find_indices(encode_strings(target_ids))
    return indices


def split_unknown_ids(ids: Sequence[str], indices: Int64Array) -> tuple[Int64Array, list[str]]:
    """Return the non-negative `indices`, and the `ids` whose index is negative."""
    unknown_ids = [ids[position] for position in np.flatnonzero(indices < 0).tolist()]
    return indices[indices >= 0], unknown_ids


def read_item_ids(snapshot: Snapshot, items: Array) -> StringArray:
    """Return the id for each stored index in `items`."""
    return snapshot.read_rows(ITEM_IDS, items)


def read_popularity(snapshot: Snapshot, items: Array) -> Array:
    """Return the popularity for each stored index in `items`."""
    return snapshot.read_rows(ITEMS, items, ["popularity"])["popularity"]


def read_annotations(snapshot: Snapshot, column: str, hashes: Int64Array) -> StringArray:
    """Return one annotation of some items, with an empty string where there is none.

    Args:
        snapshot: The snapshot to read.
        column: The stored name of the annotation, such as `title` or `hidden`.
        hashes: The hashes of the items' ids.
    """
    return snapshot.read_rows(get_annotation_table(column), hashes)


def has_annotations(snapshot: Snapshot, column: str) -> bool:
    """Return whether any id has a value in the annotation `column`."""
    return bool(snapshot.metadata.counts.annotation_counts.get(column))


def compute_walk_indices(items: Array, walks_per_item: int) -> Int64Array:
    """Return the indices of the `walks_per_item` walks that start at each of `items`."""
    return (items.astype(np.int64)[:, None] * walks_per_item + np.arange(walks_per_item)).ravel()


def read_visiting_walks(snapshot: Snapshot, items: Array) -> tuple[Int64Array, RaggedArray]:
    """Return the ascending indices and the rows of the walks that start at or visit `items`."""
    starting_walks = compute_walk_indices(items, snapshot.metadata.walks.walks_per_item)
    visiting_walks = snapshot.read_rows(VISITS, items, ["walk"])["walk"]
    walk_indices = sort_unique_values(np.concatenate((starting_walks, visiting_walks)))
    walks = snapshot.read_rows(WALKS, walk_indices)
    # The visit index may still list walks that an update has rerouted.
    valid_rows = sort_unique_values(walks.compute_row_indices()[np.isin(walks["item"], items)])
    if len(valid_rows) == len(walk_indices):
        return walk_indices, walks
    return walk_indices[valid_rows], walks.take_rows(valid_rows)


def count_baskets(snapshot: Snapshot) -> int:
    """Return the number of baskets that count towards popularity."""
    counts = snapshot.metadata.counts
    return counts.basket_count - counts.oversized_basket_count + counts.anonymised_basket_count
