"""The items that can be found by search: those of a graph, and all others that have a title."""

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import concatenate_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings, take_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.publishing.withdrawals import read_withdrawals
from rrw_cli.store.schema import ANNOTATIONS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import read_annotations
from rrw_cli.views.stored import StoredGraphView


def read_titled_hashes(snapshot: Snapshot, excluded_hashes: Int64Array) -> Int64Array:
    """Return the ascending hashes of the ids with a title, without the sorted `excluded_hashes`."""
    table = ANNOTATIONS["title"]
    hashes = snapshot.read_keys(table)
    hashes = hashes[find_sorted_indices(excluded_hashes, hashes) < 0]
    return hashes[snapshot.read_rows(table, hashes, []).compute_sizes() > 0]


def merge_items(*parts: tuple[StringArray, Int64Array]) -> tuple[StringArray, Int64Array]:
    """Return the ids and hashes of all `parts`, which are disjoint, in the order of the ids."""
    ids = concatenate_rows([ids for ids, _ in parts])
    order = argsort_strings(ids)
    return take_strings(ids, order), np.concatenate([hashes for _, hashes in parts])[order]


def read_searchable_items(snapshot: Snapshot) -> tuple[StringArray, StringArray]:
    """Return the ids and titles that staff can search.

    A titled item without a basket is omitted if it is hidden, removed or merged away.
    """
    view = StoredGraphView(snapshot)
    ids, hashes = view.ids, view.hashes
    excluded_hashes = np.sort(np.append(hashes, read_withdrawals(snapshot).hashes))
    if len(other_hashes := read_titled_hashes(snapshot, excluded_hashes)):
        other_ids = read_annotations(snapshot, "item", other_hashes)
        ids, hashes = merge_items((ids, hashes), (other_ids, other_hashes))
    return ids, read_annotations(snapshot, "title", hashes)
