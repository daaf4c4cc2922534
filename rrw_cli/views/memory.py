"""The base class of all views: a graph in memory, with items indexed in the order of their ids.

Because of that order, a result computed from a view does not depend on the database's history.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import StringArray, hash_strings
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.graph.adjacency import Graph
from rrw_cli.items.ids import normalize_id
from rrw_cli.views.lookups import resolve_item_ids, split_unknown_ids
lazy from rrw_cli.walks.simulation import run_walks
lazy from rrw_cli.walks.visits import build_visit_index, count_steps


class GraphView:
    """Items with their graph, walks and annotations. Derived data is computed on first use.

    The walks equal those that a database with the same graph and settings would store.

    Args:
        ids: The item ids, in ascending order.
        graph: The graph of those items.
        walks_per_item: The number of walks that start at each item.
        seed: The seed of the walks.
        annotations: Each item's text, by annotation column. Missing columns are empty.

    Attributes:
        basket_count: The number of counted baskets, or 0 if the view does not know it.
    """

    basket_count = 0

    def __init__(
        self,
        ids: StringArray,
        graph: Graph,
        walks_per_item: int,
        seed: int,
        annotations: Mapping[str, StringArray] | None = None,
    ) -> None:
        self.ids = ids
        self.graph = graph
        self.hashes = graph.hashes
        self.walks_per_item = walks_per_item
        self.seed = seed
        self._annotations = dict(annotations or {})

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def query_item_count(self) -> int:
        """The number of items that the view can answer queries for."""
        return len(self)

    @cached_property
    def walks(self) -> RaggedArray:
        """Rows of `item`. Walk `w` from item `i` is row `i * walks_per_item + w`."""
        with progress.track_stage("walking"):
            return run_walks(self.graph.adjacency, self.hashes, self.walks_per_item, self.seed)

    @cached_property
    def step_counts(self) -> RaggedArray:
        """For each item, its distinct incoming (`previous`, `step`, `length`), in any order."""
        walks = self.walks
        visits = build_visit_index(walks, np.arange(len(walks)), walks["item"], len(self))
        return count_steps(visits, np.ones(visits.entry_count, np.int32))

    @cached_property
    def hidden_mask(self) -> BoolArray:
        """For each item, whether it must never be recommended."""
        return self.get_annotation("hidden").compute_sizes() > 0

    def get_annotation(self, column: str) -> StringArray:
        """Return each item's text in the annotation `column`, such as `title` or `hidden`."""
        if column not in self._annotations:
            self._annotations[column] = self._load_annotation(column)
        return self._annotations[column]

    def find_item_indices(self, ids: StringArray) -> Int64Array:
        """Return the index for each of the normalised `ids`, or -1."""
        return self.find_hash_indices(hash_strings(ids))

    def find_hash_indices(self, hashes: Int64Array) -> Int64Array:
        """Return the index for each of the id `hashes`, or -1. Ascending ones are found fastest."""
        item_indices, sorted_hashes = self._hash_index
        return item_indices[find_sorted_indices(sorted_hashes, hashes)]

    def find_items(self, ids: Sequence[str]) -> tuple[Int64Array, list[str]]:
        """Return the indices of the known `ids`, and the unknown ids, both in input order."""
        return split_unknown_ids(ids, self.resolve_ids(list(map(normalize_id, ids))))

    def resolve_ids(self, ids: Sequence[str]) -> Int64Array:
        """Return the index for each of the normalised `ids` or for its merge target, or -1."""
        return resolve_item_ids(ids, self.find_item_indices, self.read_merge_targets)

    def read_merge_targets(self) -> Mapping[str, str]:
        """Return the target of each merged id. Subclasses read it from their open snapshot."""
        return {}

    @cached_property
    def _hash_index(self) -> tuple[Int64Array, Int64Array]:
        """The item indices in hash order, followed by -1; and the sorted hashes."""
        order = np.argsort(self.hashes)
        return np.append(order, -1), self.hashes[order]

    def _load_annotation(self, column: str) -> StringArray:
        """Return a column that the constructor did not receive. Subclasses read the snapshot."""
        return RaggedArray(np.zeros(len(self) + 1, np.int64), byte=np.empty(0, np.uint8))
