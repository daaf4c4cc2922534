"""Adding items to the view of a neighbourhood, so that lists can reach beyond the edges."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import concatenate_rows
from rrw_cli.arrays.strings import argsort_strings, hash_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.views.lookups import read_annotations, read_item_ids, read_popularity
from rrw_cli.views.neighbourhood import ItemSet, NeighbourhoodExtent, NeighbourhoodView
from rrw_cli.views.selection import ViewSelection


def extend_selection(
    selection: ViewSelection,
    ids: Sequence[str],
    extent: NeighbourhoodExtent,
    stored_items: Array,
    new_hashes: Int64Array,
) -> ViewSelection:
    """Return `selection` with more items, whose adjacency rows are empty.

    Args:
        selection: A neighbourhood, whose snapshot is open.
        ids: The query ids of `selection`. They may name the added items.
        extent: The extent of `selection`.
        stored_items: The stored indices of existing items to add.
        new_hashes: The id hashes of new items to add.
    """
    view = selection.view
    snapshot = view.snapshot
    allocated_count = snapshot.metadata.counts.allocated_item_count
    is_new = view.stored_indices >= allocated_count
    stored_items = sort_unique_values(np.append(view.stored_indices[~is_new], stored_items))
    new_hashes = sort_unique_values(np.append(view.hashes[is_new], new_hashes))
    if len(stored_items) + len(new_hashes) == len(view):
        return ViewSelection(view, *view.find_items(ids), selection.titles)
    item_ids = concatenate_rows(
        [read_item_ids(snapshot, stored_items), read_annotations(snapshot, "item", new_hashes)]
    )
    order = argsort_strings(item_ids)
    item_ids = item_ids.take_rows(order)
    items = ItemSet(
        stored_indices=np.append(stored_items, allocated_count + np.arange(len(new_hashes)))[order],
        ids=item_ids,
        popularity=np.pad(read_popularity(snapshot, stored_items), (0, len(new_hashes)))[order],
        hashes=hash_strings(item_ids),
    )
    stored_query_items = view.stored_indices[selection.query_items[~is_new[selection.query_items]]]
    view = NeighbourhoodView(snapshot, stored_query_items, extent, items)
    titles = None if selection.titles is None else view.get_annotation("title")
    return ViewSelection(view, *view.find_items(ids), titles)
