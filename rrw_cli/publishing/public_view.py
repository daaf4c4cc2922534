"""The public part of a database, as `GraphView`s.

Its graph equals the one that would be built from the public edges alone. Popularity, basket sizes
and the stored walks also depend on rare pairs, so none of them is copied from the snapshot.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import StringArray, encode_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.adjacency import Graph, WeightKind, sort_adjacency_rows
from rrw_cli.items.attributes import TEXT_COLUMNS
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Parameter
from rrw_cli.publishing.catalogue import merge_items
from rrw_cli.publishing.public_annotations import PublicAnnotations
from rrw_cli.publishing.public_edges import PublicEdges, read_public_edges
from rrw_cli.publishing.threshold import resolve_threshold
from rrw_cli.publishing.withdrawals import compute_annotation_version
from rrw_cli.recommendations.filters import DEFAULT_RULES, ListRules, warn_ineffective_filters
from rrw_cli.recommendations.options import DEFAULT_NOVELTY
from rrw_cli.recommendations.rule_set import RuleSet
from rrw_cli.store.metadata import Metadata, WalkSettings
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import read_annotations
from rrw_cli.views.memory import GraphView

BASKET_NOVELTY = 0.4
"""Without basket sizes and popularity, the default novelty favours rare items too much."""


class _AnnotatedView(GraphView):
    """A view that gathers a column of `annotations` on first use."""

    annotations: PublicAnnotations

    def _load_annotation(self, column: str) -> StringArray:
        if column not in TEXT_COLUMNS:
            return super()._load_annotation(column)
        return self.annotations.look_up_text(column, self.hashes)


class PublicGraphView(_AnnotatedView):
    """The graph of `edges`, with `annotations` and with the settings of its `walks`.

    Attributes:
        min_shared: The minimum weight of a public edge; 0 if the weights are not counts.
        novelty: The novelty with which its items are ranked.
    """

    def __init__(
        self, edges: PublicEdges, annotations: PublicAnnotations, walks: WalkSettings
    ) -> None:
        self.annotations = annotations
        self.min_shared = edges.min_shared
        self.novelty = BASKET_NOVELTY if edges.weight_kind == "baskets" else DEFAULT_NOVELTY
        weight_kind = "counts" if self.min_shared else edges.weight_kind
        columns = {name: column.copy() for name, column in edges.rows.columns.items()}
        rows = RaggedArray(edges.rows.offsets, **columns)
        graph = build_public_graph(weight_kind, rows, edges.hashes)
        super().__init__(edges.ids, graph, walks.walks_per_item, walks.seed)


class PublicCatalogue(_AnnotatedView):
    """All public items, with their annotations and no edges: those with a public pair or a title.

    It stays usable after the snapshot is closed.

    Args:
        snapshot: The database, which must have walks.
        min_shared: The privacy threshold, or None for the default.
        rules: The filters and rules of the lists.
        previous: The catalogue of an earlier commit, whose unchanged parts are reused.
        edges: If given, they replace the public edges of `snapshot`.

    Attributes:
        annotations: The text of the items.
        edges: The public edges. Those that were given may have endpoints that are now withdrawn.
        rule_set: `rules` for these items. It holds no attribute's text, and nor does the view.
        is_filtered: Whether `rules` name any column.
        pairs: The items that have a public pair, and their graph.
        paired_items: For each item of `pairs`, its index in this view.
        pair_indices: For each item of this view, its index in `pairs`, or -1.
        merge_targets: The survivor of each merged id, whether or not it is public.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        min_shared: int | None = None,
        rules: ListRules = DEFAULT_RULES,
        previous: PublicCatalogue | None = None,
        edges: PublicEdges | None = None,
    ) -> None:
        self.edges = edges or select_public_edges(snapshot, min_shared)
        if previous and previous.annotations.version != compute_annotation_version(snapshot):
            previous = None
        self.annotations = previous.annotations if previous else PublicAnnotations(snapshot)
        self.merge_targets = self.annotations.withdrawals.merge_targets
        visible_edges = self.edges.exclude_items(self.annotations.withdrawals.hashes)
        self.pairs = PublicGraphView(visible_edges, self.annotations, snapshot.metadata.walks)
        self._load_items(previous)
        self.pair_indices = np.full(len(self), -1)
        self.pair_indices[self.paired_items] = np.arange(len(self.pairs))
        self.is_filtered = bool(rules.filtered_columns)
        self.rule_set = self._load_rules(snapshot, rules)

    def find_survivors(
        self, item_ids: Sequence[str], merge_targets: Mapping[str, str]
    ) -> Int64Array:
        """Return the index of the item that each id stands for under `merge_targets`, or -1."""
        survivor_ids = (
            merge_targets.get(item_id, item_id) for item_id in map(normalize_id, item_ids)
        )
        return self.find_item_indices(encode_strings(survivor_ids))

    def _load_items(self, previous: PublicCatalogue | None) -> None:
        """Set the items and `paired_items`. If given, `previous` has the same annotations."""
        pair_hashes = np.sort(self.pairs.hashes)
        is_titled = find_sorted_indices(self.annotations.sorted_titled_hashes, pair_hashes) >= 0
        self._untitled_hashes: Int64Array = pair_hashes[~is_titled]
        if previous and np.array_equal(previous._untitled_hashes, self._untitled_hashes):
            super().__init__(previous.ids, previous.graph, 0, 0, previous._annotations)
            self._hash_index = previous._hash_index
        else:
            ids, hashes = self.annotations.titled_items
            if len(self._untitled_hashes):
                items = self.pairs.find_hash_indices(self._untitled_hashes)
                untitled_items = (self.pairs.ids.take_rows(items), self._untitled_hashes)
                ids, hashes = merge_items((ids, hashes), untitled_items)
            offsets = np.zeros(len(ids) + 1, np.int64)
            no_edges = RaggedArray(offsets, neighbour=np.empty(0, np.int32), weight=np.empty(0))
            super().__init__(ids, build_public_graph("counts", no_edges, hashes), 0, 0)
        self.paired_items = np.sort(self.find_hash_indices(pair_hashes))

    def _load_rules(self, snapshot: Snapshot, rules: ListRules) -> RuleSet:
        """Evaluate `rules` on a temporary view, so that no attribute is reachable from this one."""
        columns = rules.list_active_columns(snapshot)
        attributes = {column: read_annotations(snapshot, column, self.hashes) for column in columns}
        view = _AttributeView(self, attributes)
        rule_set = RuleSet(view, rules, columns)
        warn_ineffective_filters(snapshot, rules, has_match=bool(rule_set.matching_mask.any()))
        return rule_set


class _AttributeView(GraphView):
    """The items of `catalogue` with `attributes`, and with their public popularity."""

    def __init__(self, catalogue: PublicCatalogue, attributes: Mapping[str, StringArray]) -> None:
        popularity = np.zeros(len(catalogue))
        popularity[catalogue.paired_items] = catalogue.pairs.graph.popularity
        graph = Graph("counts", catalogue.graph.adjacency, popularity, catalogue.hashes)
        super().__init__(catalogue.ids, graph, 0, 0, attributes)
        self._merge_targets = catalogue.merge_targets

    def read_merge_targets(self) -> Mapping[str, str]:
        return self._merge_targets


def select_public_edges(snapshot: Snapshot, min_shared: int | None) -> PublicEdges:
    """Return the edges of `snapshot` under the threshold `min_shared`, or the default."""
    threshold = resolve_threshold(snapshot.metadata, min_shared)
    snapshot.require_walks()
    with progress.track_stage("selecting the public pairs"):
        edges = read_public_edges(snapshot, threshold)
    _log_item_count(edges, snapshot.metadata)
    return edges


def build_public_graph(weight_kind: WeightKind, edges: RaggedArray, hashes: Int64Array) -> Graph:
    """Return a graph from only the `neighbour` and `weight` of `edges`, which it sorts in place."""
    edges.columns["inverse_size_sum"] = np.zeros(edges.entry_count, np.int64)
    degrees = edges.compute_sizes().astype(np.float64)
    return Graph(weight_kind, sort_adjacency_rows(edges, hashes), degrees, hashes)


def _log_item_count(edges: PublicEdges, metadata: Metadata) -> None:
    """Report how many of the database's items have a public pair, and why."""
    if edges.min_shared:
        unit = "people" if metadata.graph.has_persons else "baskets"
        criterion = t"those that share {edges.min_shared} or more {unit} with another"
    else:
        criterion = t"{Parameter('min_shared')} does not apply to {edges.weight_kind}"
    total_count = metadata.counts.item_count
    if count := len(edges.ids):
        progress.log_info(t"{count:,} of {total_count:,} items have a public pair: {criterion}.")
    else:
        progress.log_warning(t"none of the {total_count:,} items has a public pair: {criterion}.")
