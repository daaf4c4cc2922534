"""What an update does to the graph, in stored item indices."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, Float64Array, Int64Array
from rrw_cli.graph.edges import Edges
from rrw_cli.graph.kept_sums import KeptSums, SplitBaskets
from rrw_cli.graph.sparse_sums import select_differences
from rrw_cli.store.metadata import Counts
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import BASKET_PERSONS, BASKETS, KEPT_ITEMS


class BasketChanges(NamedTuple):
    """The baskets that an update rewrites. Each field has one row per key; empty means absent.

    Attributes:
        keys: The keys of the baskets, ascending.
        old_rows: Their items and times before the update.
        new_rows: Their items and times after it.
        old_persons: Their persons before the update.
        new_persons: Their persons after it.
    """

    keys: Int64Array
    old_rows: RaggedArray
    new_rows: RaggedArray
    old_persons: RaggedArray
    new_persons: RaggedArray

    def list_patches(self) -> list[Patch]:
        """Return the patches for the baskets and, if there are any, their persons."""
        patches = [Patch(BASKETS, self.keys, self.new_rows)]
        if self.old_persons.entry_count or self.new_persons.entry_count:
            patches.append(Patch(BASKET_PERSONS, self.keys, self.new_persons))
        return patches


class KeptChanges(NamedTuple):
    """The kept sums of the ascending `items`, `old` before and `new` after an update.

    Of their edges, they hold only those that the update may change.
    """

    items: Int64Array
    old: KeptSums
    new: KeptSums

    def list_patches(self) -> list[Patch]:
        """Return the patch for `KEPT_ITEMS`. `updates.kept_commit` writes the edges."""
        is_changed = select_differences(self.new.items, self.old.items).compute_sizes() > 0
        return [Patch(KEPT_ITEMS, self.items[is_changed], self.new.items.filter_rows(is_changed))]


class Removals(NamedTuple):
    """What an update takes away, apart from a standing expiry policy.

    Attributes:
        pair_count: The pairs or edges that are removed, rather than moved by a merge.
        items: The items that lose a pair or an edge, also by a merge.
        merge_targets: The items into which others are merged.
    """

    pair_count: int
    items: Array
    merge_targets: Int64Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Changeset:
    """The difference between the graph before and after an update.

    Attributes:
        items: The affected items, ascending.
        weight_delta: One adjacency row for each of `items`, in consecutive chunks. For baskets it
            holds differences, and for edges the new weights. It may be a one-shot iterator that
            computes each chunk on demand.
        max_delta_size: An upper bound on the entries of `weight_delta`.
        reference_count_delta: The change of the reference count of each of `items`.
        popularity_delta: The change of the popularity of each of `items`.
        count_delta: The changes of the counts of baskets, pairs and fractional edges.
        removals: What the update takes away.
        baskets: The changed baskets; None in a database of edges.
        kept: The kept sums of `items`, if the update may change them.
        erased: All baskets, if the update then anonymises some of their rows.
        old_edges: In a database of edges, the changed ones with their previous weights.
        added_pair_count: The (basket, item) pairs that were not stored before.
        removed_pair_count: The stored pairs that are removed.
    """

    items: Int64Array
    weight_delta: Iterable[RaggedArray]
    max_delta_size: int
    reference_count_delta: Int64Array
    popularity_delta: Float64Array
    count_delta: Counts
    removals: Removals
    baskets: BasketChanges | None = None
    kept: KeptChanges | None = None
    erased: SplitBaskets | None = None
    old_edges: Edges = field(default_factory=lambda: Edges(np.empty(0, np.int64), np.empty(0)))
    added_pair_count: int = 0
    removed_pair_count: int = 0
