"""The `flow` method: cutting the flow linkage into a given or an automatic number of clusters."""

import math

import numpy as np

from rrw_cli.arrays.types import BoolArray, Int32Array
from rrw_cli.clusters.flow_count import count_bottlenecks, find_largest_gap
from rrw_cli.clusters.flow_graph import build_flow_graph, create_item_graph
from rrw_cli.clusters.flow_linkage import compute_flow_merges
from rrw_cli.clusters.louvain import MoveParameters, move_nodes
from rrw_cli.clusters.merging import build_merge_tree
from rrw_cli.clusters.options import Count
from rrw_cli.clusters.partition import compact_labels
from rrw_cli.errors import UsageError
from rrw_cli.graph.adjacency import Graph
from rrw_cli.messages import Parameter
from rrw_cli.walks.levels import Measure

_MAX_REFINEMENT_SWEEPS = 8


class FlowHierarchy:
    """The flow linkage of `graph`, with levels under `measure`.

    Attributes:
        tree: All merges. Its roots are the connected components.
    """

    def __init__(self, graph: Graph, measure: Measure) -> None:
        flows, self._affinities = build_flow_graph(graph, measure)
        self._merges = compute_flow_merges(flows)
        self._item_count = len(graph)
        self.tree = build_merge_tree(self._merges, len(graph))
        self._components = compact_labels(self.tree.labels)
        self._component_sizes = np.bincount(self._components)

    def compute_labels(self, count: Count) -> Int32Array:
        """Return each item's label, for `count` clusters: `auto`, or at most the item count."""
        if count != "auto":
            return self._cut_to_count(count)
        return self._undo_merges(self._select_split_count())

    def _cut_to_count(self, count: int) -> Int32Array:
        """Return `count` clusters, of which at most one is spent on minor components."""
        sizes = self._component_sizes
        min_size = min(self._compute_fragment_size(), self._item_count / count / 4)
        is_major = sizes >= min_size
        if sizes[is_major].sum() < count:
            is_major[:] = True
        major_count = int(is_major.sum())
        has_pool = major_count > count or int(sizes[~is_major].sum()) >= min_size
        cluster_count = count - has_pool
        is_major[np.argsort(-sizes, kind="stable")[cluster_count:]] = False
        is_pooled = ~is_major[self._components]
        labels = self._undo_merges(cluster_count - int(is_major.sum()), is_pooled)
        labels[is_pooled] = -1 if has_pool else _find_smallest_cluster(labels[~is_pooled])
        return labels + 1

    def _compute_fragment_size(self) -> float:
        """Return the size below which a component is no evidence of cluster structure."""
        return math.sqrt(self._component_sizes.max(initial=0)) / 2

    def _undo_merges(self, split_count: int, is_excluded: BoolArray | None = None) -> Int32Array:
        """Return refined labels without the last `split_count` merges of non-excluded items."""
        merges = self._merges
        if is_excluded is not None:
            merges = merges.take_pairs(~is_excluded[merges.a])
        merges = merges.take_pairs(np.arange(len(merges.a) - split_count))
        return self._refine_labels(build_merge_tree(merges, self._item_count).labels)

    def _refine_labels(self, labels: Int32Array) -> Int32Array:
        """Move single items while modularity rises, but restore any cluster that would vanish."""
        if self._affinities is None:
            return labels
        graph = create_item_graph(self._affinities)
        parameters = MoveParameters(1 / (math.fsum(graph.strengths) or 1), len(graph))
        refined = move_nodes(graph, labels, parameters, _MAX_REFINEMENT_SWEEPS)
        while (is_lost := np.bincount(refined, minlength=len(graph))[labels] == 0).any():
            refined[is_lost] = labels[is_lost]
        return refined

    def _select_split_count(self) -> int:
        """Return the number of merges to undo. Fragments stay clusters of their own."""
        sizes = np.sort(self._component_sizes)
        select_count = count_bottlenecks if self._affinities is None else find_largest_gap
        return select_count(self.tree, sizes[sizes >= self._compute_fragment_size()])


def validate_count(count: int, item_count: int) -> None:
    """Raise a `UsageError` if `item_count` items cannot form `count` clusters."""
    if count > item_count:
        raise UsageError(
            t"{Parameter('count')} is {count:,}, but there are only {item_count:,} items; lower it"
        )


def _find_smallest_cluster(labels: Int32Array) -> int:
    distinct_labels, sizes = np.unique(labels, return_counts=True)
    return int(distinct_labels[np.argmin(sizes)])
