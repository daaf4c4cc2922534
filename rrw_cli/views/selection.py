"""The choice between loading the neighbourhood of the query items and loading all items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Int64Array
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import find_items, has_annotations
from rrw_cli.views.neighbourhood import NeighbourhoodExtent, NeighbourhoodView
from rrw_cli.views.stored import StoredGraphView

# A neighbourhood is loaded for up to 100 query items, or for up to one in 200 of all items.
_MAX_NEIGHBOURHOOD_QUERY_COUNT = 100
_MIN_ITEMS_PER_NEIGHBOURHOOD_QUERY = 200


class ViewSelection(NamedTuple):
    """A view that can answer a query.

    Attributes:
        view: The view.
        query_items: The view's indices of the known ids, in input order.
        unknown_ids: The ids that name no item.
        titles: The title of each item of the view, or None if the database has no titles.
    """

    view: StoredGraphView | NeighbourhoodView
    query_items: Int64Array
    unknown_ids: list[str]
    titles: StringArray | None


def select_view(
    snapshot: Snapshot,
    ids: Sequence[str] | None,
    extent: NeighbourhoodExtent,
    *,
    all_items: bool = False,
    query_size: int | None = None,
) -> ViewSelection:
    """Return the view that is faster to load for a query.

    Args:
        snapshot: The snapshot to read. It must have walks if `extent` includes them.
        ids: The ids of the query items, or None for all items.
        extent: The data that the query needs for each query item.
        all_items: Whether the view must have all items, including the new ones.
        query_size: The number of times that `ids` occur in the query, if that is not once each.
    """
    if extent.include_walks:
        snapshot.require_walks()
    view: StoredGraphView | NeighbourhoodView
    is_small = ids is not None and is_small_query(snapshot, query_size or len(ids))
    if ids is not None and is_small and not all_items:
        stored_query_items, unknown_ids = find_items(snapshot, ids)
        view = NeighbourhoodView(snapshot, stored_query_items, extent)
        query_items = view.convert_stored_indices(stored_query_items).astype(np.int64)
    else:
        view = StoredGraphView(snapshot, include_new_items=all_items)
        query_items, unknown_ids = (
            (np.arange(len(view)), []) if ids is None else view.find_items(ids)
        )
        if is_small:
            view = NeighbourhoodView(snapshot, view.stored_indices[query_items], extent, view)
    titles = view.get_annotation("title") if has_annotations(snapshot, "title") else None
    return ViewSelection(view, query_items, unknown_ids, titles)


def is_small_query(snapshot: Snapshot, query_size: int | None) -> bool:
    """Return whether to load only the neighbourhood of `query_size` items. None means all."""
    max_size = snapshot.metadata.counts.item_count // _MIN_ITEMS_PER_NEIGHBOURHOOD_QUERY
    return query_size is not None and query_size <= max(_MAX_NEIGHBOURHOOD_QUERY_COUNT, max_size)
