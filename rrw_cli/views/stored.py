"""The view of all items of a snapshot."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import gather_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings
from rrw_cli.arrays.types import Array, Int32Array
from rrw_cli.graph.adjacency import Graph
from rrw_cli.store.schema import (
    ADJACENCY,
    BASKETS,
    ITEM_HASHES,
    ITEMS,
    STEP_COUNTS,
    WALKS,
    Table,
)
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import (
    compute_walk_indices,
    count_baskets,
    read_annotations,
    read_item_ids,
)
from rrw_cli.views.memory import GraphView
from rrw_cli.views.new_items import read_new_items
lazy from rrw_cli.views.anonymised import attach_anonymised_counts
lazy from rrw_cli.views.kept_source import KeptSource, open_kept_source
lazy from rrw_cli.walks.visits import count_steps


class StoredGraphView(GraphView):
    """All items of a snapshot. Each table is loaded on first use, while the snapshot is open.

    Args:
        snapshot: The snapshot to read.
        include_new_items: Whether the view has the new items too. They have no edges and no walks,
            and their stored indices are beyond the allocated ones.

    Attributes:
        snapshot: The snapshot that is read.
        stored_indices: Each item's index in the store.
        popularity: Each item's popularity, available without loading `graph`.
    """

    def __init__(self, snapshot: Snapshot, *, include_new_items: bool = False) -> None:
        # The base constructor is not called, because it would need the graph.
        self.snapshot = snapshot
        self.walks_per_item = snapshot.metadata.walks.walks_per_item
        self.seed = snapshot.metadata.walks.seed
        self.basket_count = count_baskets(snapshot)
        self._annotations = {}
        counts = snapshot.metadata.counts
        item_rows = snapshot.read_rows(ITEMS, np.arange(counts.allocated_item_count))
        self.stored_indices = np.flatnonzero(item_rows["reference_count"])
        self.ids = read_item_ids(snapshot, self.stored_indices)
        if counts.sorted_item_count < counts.allocated_item_count:
            order = argsort_strings(self.ids)
            self.stored_indices = self.stored_indices[order]
            self.ids = self.ids.take_rows(order)
        self.hashes = snapshot.read_rows(ITEM_HASHES, self.stored_indices)["hash"]
        self.popularity = item_rows["popularity"][self.stored_indices]
        if include_new_items:
            self._add_new_items()

    @cached_property
    def graph(self) -> Graph:  # type: ignore[override]
        """The stored graph."""
        adjacency = self._load_rows(ADJACENCY, self.stored_indices, "neighbour")
        return Graph(self.snapshot.metadata.weight_kind, adjacency, self.popularity, self.hashes)

    @cached_property
    def baskets(self) -> RaggedArray:
        """All baskets, including oversized ones. Rows, and items within a period, are unordered."""
        keys, baskets = self.snapshot.read_table(BASKETS)
        baskets.columns["item"] = self.convert_stored_indices(baskets["item"])
        return attach_anonymised_counts(self.snapshot, keys, baskets)

    @cached_property
    def kept_sums(self) -> KeptSource:
        """The kept sums of all items, which are empty unless rows were anonymised."""
        item_count = 1 + int(self.stored_indices.max(initial=0))  # New items have further indices.
        item_count = max(item_count, self.snapshot.metadata.counts.allocated_item_count)
        return open_kept_source(self.snapshot, item_count).select_items(self.stored_indices)

    @cached_property
    def walks(self) -> RaggedArray:
        """The stored walks; see `GraphView.walks`."""
        self.snapshot.require_walks()
        walk_indices = compute_walk_indices(self.stored_indices, self.walks_per_item)
        return self._load_rows(WALKS, walk_indices, "item")

    @cached_property
    def step_counts(self) -> RaggedArray:
        """The stored step counts, with their patches summed; see `GraphView.step_counts`."""
        self.snapshot.require_walks()
        return self.sum_step_patches(self._load_rows(STEP_COUNTS, self.stored_indices, "previous"))

    def sum_step_patches(self, steps: RaggedArray) -> RaggedArray:
        """Return rows of `STEP_COUNTS` without the steps that an update has removed."""
        has_patches = any(run.is_patch for run in self.snapshot.runs.get(STEP_COUNTS.name, []))
        return count_steps(steps, steps["count"]) if has_patches else steps

    def convert_stored_indices(self, stored_indices: Int32Array) -> Int32Array:
        """Return the view's index for each of `stored_indices`, or -1 for a removed item."""
        counts = self.snapshot.metadata.counts
        if (
            len(self)
            == counts.item_count
            == counts.sorted_item_count
            == counts.allocated_item_count
        ):
            return stored_indices
        return gather_values(self._view_indices, stored_indices)

    @cached_property
    def _view_indices(self) -> Int32Array:
        counts = self.snapshot.metadata.counts
        stored_count = counts.allocated_item_count + len(self) - counts.item_count
        view_indices = np.full(stored_count, -1, np.int32)
        view_indices[self.stored_indices] = np.arange(len(self))
        return view_indices

    def read_merge_targets(self) -> Mapping[str, str]:
        """Return the target of each merged id."""
        return self.snapshot.read_rules().merge_targets

    def _add_new_items(self) -> None:
        new_ids, new_hashes = read_new_items(self.snapshot, self.hashes)
        if not len(new_ids):
            return
        first_index = self.snapshot.metadata.counts.allocated_item_count
        new_indices = first_index + np.arange(len(new_ids))
        ids = concatenate_rows([self.ids, new_ids])
        order = argsort_strings(ids)
        self.ids = ids.take_rows(order)
        self.hashes = np.append(self.hashes, new_hashes)[order]
        self.stored_indices = np.append(self.stored_indices, new_indices)[order]
        self.popularity = np.append(self.popularity, np.zeros(len(new_ids)))[order]

    def _load_rows(self, table: Table, keys: Array, item_column: str) -> RaggedArray:
        """Read the rows with these `keys`, and convert `item_column` to the view's indices."""
        with progress.track_stage(f"loading {table.name}"):
            rows = self.snapshot.read_rows(table, keys)
            rows.columns[item_column] = self.convert_stored_indices(rows[item_column])
        return rows

    def _load_annotation(self, column: str) -> StringArray:
        return read_annotations(self.snapshot, column, self.hashes)
