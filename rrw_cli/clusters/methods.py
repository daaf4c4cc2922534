"""Computing the partition or the hierarchy that a set of options defines."""

from rrw_cli import progress
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.clusters.groups import compute_groups, refine_previous_groups
from rrw_cli.clusters.hierarchy import MergeTree
from rrw_cli.clusters.limit import compute_limit_pairs
from rrw_cli.clusters.merging import (
    MAX_COMPLETE_LINKAGE_ITEMS,
    build_merge_tree,
    select_complete_linkage_edges,
)
from rrw_cli.clusters.options import DEFAULT_MAX_SIZE, ClusteringOptions
from rrw_cli.clusters.pairs import Pairs, extract_edge_pairs, extract_step_pairs
from rrw_cli.clusters.partition import Partition, name_clusters
from rrw_cli.clusters.score_graph import normalize_selected_edges
from rrw_cli.clusters.stored_selection import select_view_edges
from rrw_cli.clusters.subgraph import build_index_map, induce_subgraph
from rrw_cli.errors import UsageError
from rrw_cli.messages import Operation, Parameter
from rrw_cli.views.memory import GraphView
lazy from rrw_cli.clusters.flow import FlowHierarchy, validate_count

_DEFAULT_OPTIONS = ClusteringOptions()


def compute_partition(
    graph_view: GraphView,
    options: ClusteringOptions = _DEFAULT_OPTIONS,
    previous_labels: Int64Array | None = None,
) -> Partition:
    """Return the clusters of all items.

    Args:
        graph_view: The items to cluster.
        options: Any method but `context`, and its parameters.
        previous_labels: Each item's previous cluster, or -1 for a new item. The `groups` method
            starts from them, and the other methods ignore them.
    """
    with progress.track_stage("clustering"):
        labels = _compute_labels(graph_view, options, previous_labels)
        return name_clusters(labels, graph_view.ids, graph_view.hashes)


def compute_hierarchy(
    graph_view: GraphView, options: ClusteringOptions, items: Int64Array | None = None
) -> MergeTree:
    """Return the merges by descending level, down to the cutoff.

    Args:
        graph_view: The items to cluster.
        options: The method `flow`, `component`, `single` or `complete`, and its parameters.
        items: Ascending item indices to restrict the hierarchy to. Leaf `i` is then `items[i]`.
    """
    with progress.track_stage("merging"):
        if options.method == "flow":
            subgraph_view = graph_view if items is None else induce_subgraph(graph_view, items)
            return FlowHierarchy(subgraph_view.graph, options.measure).tree
        item_count = len(graph_view) if items is None else len(items)
        if options.method == "complete":
            _validate_complete_linkage_size(item_count)
        pairs = _extract_pairs(graph_view, options)
        if items is not None:
            pairs = pairs.remap_items(build_index_map(items, len(graph_view)))
        pairs = pairs.sort_by_level()
        if options.method == "complete":
            pairs = select_complete_linkage_edges(pairs, item_count, options.max_size)
        return build_merge_tree(pairs, item_count, options.max_size)


def get_level_sign(graph_view: GraphView, options: ClusteringOptions) -> int:
    """Return -1 if `options` clusters `graph_view` on distances, and 1 otherwise.

    Internal levels increase with similarity. The sign converts to and from the user's levels.
    """
    return -1 if options.uses_edge_weights and graph_view.graph.weight_kind == "distances" else 1


def _validate_complete_linkage_size(item_count: int) -> None:
    if item_count > MAX_COMPLETE_LINKAGE_ITEMS:
        alternative = Operation("cluster", Parameter("items"), Parameter("method", "complete"))
        raise UsageError(
            t"complete linkage takes at most {MAX_COMPLETE_LINKAGE_ITEMS:,} items, and there are "
            t"{item_count:,}; {alternative} clusters one item's neighbours"
        )


def _compute_labels(
    graph_view: GraphView, options: ClusteringOptions, previous_labels: Int64Array | None
) -> Int32Array:
    """Return a cluster label for each item. The labels need not be consecutive."""
    if options.method == "context":
        raise UsageError("context clusters overlap, so they form no partition")
    if options.method == "flow":
        if isinstance(options.count, int):
            validate_count(options.count, len(graph_view))  # Before the graph is loaded.
        hierarchy = FlowHierarchy(graph_view.graph, options.measure)
        return hierarchy.compute_labels(options.count or "auto")
    if options.method == "groups":
        score_graph = normalize_selected_edges(select_view_edges(graph_view, options.measure))
        max_size = options.max_size or DEFAULT_MAX_SIZE
        if previous_labels is None:
            return compute_groups(score_graph, max_size)
        return refine_previous_groups(score_graph, max_size, previous_labels)
    if options.max_size or options.method == "complete":
        return compute_hierarchy(graph_view, options).labels
    # Connected components do not depend on the merge order, so the pairs are not sorted.
    return build_merge_tree(_extract_pairs(graph_view, options), len(graph_view)).labels


def _extract_pairs(graph_view: GraphView, options: ClusteringOptions) -> Pairs:
    """Return the method's pairs at or above the cutoff."""
    if options.uses_edge_weights:
        pairs = extract_edge_pairs(graph_view.graph.adjacency)
    elif options.limit_walks:
        pairs = compute_limit_pairs(graph_view.graph.adjacency, options.measure)
    else:
        pairs = extract_step_pairs(graph_view.step_counts, options.measure)
    if options.level is None:
        return pairs
    return pairs.filter_by_level(options.level * get_level_sign(graph_view, options))
