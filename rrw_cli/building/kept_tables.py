"""Adding the kept sums to the tables of a new generation, and writing them again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.graph.adjacency import sort_adjacency_rows
from rrw_cli.graph.counting import PairingSets, count_item_range
from rrw_cli.graph.kept_sums import add_kept_edges
from rrw_cli.store.schema import KEPT_EDGES, KEPT_ITEMS
from rrw_cli.store.transaction import WriteTransaction
from rrw_cli.views.kept_source import KeptSource


def prepare_kept_sums(
    kept: KeptSource, item_indices: Int32Array, basket_popularity: Float64Array
) -> tuple[KeptSource, Float64Array]:
    """Return `kept` in the indices of a new generation, and the total popularity of its items.

    Args:
        kept: The kept sums in the previous indices.
        item_indices: The new index for each of those, or -1.
        basket_popularity: By new index, the popularity that the stored baskets give.
    """
    retained_indices = np.flatnonzero(item_indices >= 0)
    kept = kept.select_items(retained_indices[np.argsort(item_indices[retained_indices])])
    popularity = basket_popularity + kept.get_item_column("popularity")
    return replace(kept, uncounted_rows=np.flatnonzero(popularity == 0)), popularity


def write_kept_sums(
    transaction: WriteTransaction, kept: KeptSource, sets: PairingSets, hashes: Int64Array
) -> Iterator[RaggedArray]:
    """Write `kept`, and yield the sorted adjacency rows of `sets` plus `kept` in chunks.

    Args:
        transaction: The new generation.
        kept: The kept sums of all its items.
        sets: The pairing sets of its stored baskets.
        hashes: The hash of each item's id.
    """

    def count_chunk(start: int, edges: RaggedArray) -> tuple[int, RaggedArray, RaggedArray]:
        totals, edges = add_kept_edges(count_item_range(sets, start, start + len(edges)), edges)
        return start, edges, sort_adjacency_rows(totals, hashes)

    transaction.append_rows(KEPT_ITEMS, *kept.items.drop_empty_rows())
    for start, edges, adjacency in kept.map_edges(count_chunk, sets.degree_bounds):
        transaction.append_rows(KEPT_EDGES, start, edges)
        yield adjacency
