"""New items: ids that have keywords or a title, but are in no basket and on no edge."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.strings import StringArray, encode_strings, hash_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.items.ids import normalize_id
from rrw_cli.store.schema import ANNOTATIONS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import has_annotations, read_annotations

CONTENT_COLUMNS = ("keyword", "title")
"""The annotations that describe what an item is about."""


def has_content(snapshot: Snapshot) -> bool:
    """Return whether any id has a keyword or a title."""
    return any(has_annotations(snapshot, column) for column in CONTENT_COLUMNS)


def find_new_item_hashes(snapshot: Snapshot, ids: Sequence[str]) -> Int64Array:
    """Return the hashes of the new items that `ids`, which are not in the graph, resolve to."""
    if not ids or not has_content(snapshot):
        return np.empty(0, np.int64)
    merge_targets = snapshot.read_rules().merge_targets
    target_ids = (merge_targets.get(item_id, item_id) for item_id in map(normalize_id, ids))
    return select_content_hashes(snapshot, hash_strings(encode_strings(target_ids)))


def read_new_items(snapshot: Snapshot, graph_hashes: Int64Array) -> tuple[StringArray, Int64Array]:
    """Return the ids and the hashes of the new items. No removed or merged id is among them.

    Args:
        snapshot: The snapshot to read.
        graph_hashes: The hashes of the ids of all items in the graph.
    """
    hashes = snapshot.read_keys(ANNOTATIONS["item"])
    if len(hashes):
        hashes = hashes[find_sorted_indices(np.sort(graph_hashes), hashes) < 0]
    return select_new_items(snapshot, hashes)


def select_new_items(snapshot: Snapshot, hashes: Int64Array) -> tuple[StringArray, Int64Array]:
    """Return the ids and hashes of the new items among `hashes`, none of which is in the graph."""
    if len(hashes):
        hashes = select_content_hashes(snapshot, hashes)
    return read_annotations(snapshot, "item", hashes), hashes


def select_content_hashes(snapshot: Snapshot, hashes: Int64Array) -> Int64Array:
    """Return the id `hashes` that have a keyword or a title, and are neither merged nor removed."""
    mask = np.zeros(len(hashes), np.bool_)
    for column in CONTENT_COLUMNS:
        mask |= snapshot.read_rows(ANNOTATIONS[column], hashes, []).compute_sizes() > 0
    retired_hashes = np.sort(hash_strings(encode_strings(list_retired_ids(snapshot))))
    selected: Int64Array = hashes[mask & (find_sorted_indices(retired_hashes, hashes) < 0)]
    return selected


def list_retired_ids(snapshot: Snapshot) -> list[str]:
    """Return the merged ids, followed by the removed ids."""
    rules = snapshot.read_rules()
    return [*rules.merge_targets, *rules.removed_item_ids]
