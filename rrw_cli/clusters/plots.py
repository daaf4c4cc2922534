"""Selecting the plot of a clustering and computing its data."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rrw_cli.arrays.strings import decode_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.clusters.dendrogram import Leaf, plot_dendrogram
from rrw_cli.clusters.descriptions import build_captions
from rrw_cli.clusters.hierarchy import MergeTree, summarize_levels
from rrw_cli.clusters.level_axis import LevelAxis
from rrw_cli.clusters.methods import compute_hierarchy, get_level_sign
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.partition import Partition
from rrw_cli.clusters.size_plot import plot_sizes
from rrw_cli.clusters.subgraph import select_neighbourhood
from rrw_cli.output.escaping import escape_control_characters
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView
lazy from rrw_cli.clusters.coordinates import read_planar_coordinates
lazy from rrw_cli.clusters.scatter_plot import plot_points

_MAX_LEAF_COUNT = 80
_NEIGHBOURHOOD_SIZE = 30


def plot_clusters(
    path: Path,
    graph_view: GraphView,
    options: ClusteringOptions,
    query_items: Int64Array | None,
    partition: Partition | None,
) -> None:
    """Write a dendrogram, or for a large graph without query items the cluster sizes by level.

    Two-dimensional vectors are drawn as points instead, if their coordinates can be read.

    Args:
        path: The output file.
        graph_view: The clustered items.
        options: The clustering. Groups have no hierarchy, so that of the components is drawn.
        query_items: The items to highlight. In a large graph, the dendrogram shows the
            neighbourhood of the first.
        partition: The clusters that colour the leaves.
    """
    if partition is not None and isinstance(graph_view, StoredGraphView):
        coordinates = read_planar_coordinates(graph_view)
        if coordinates is not None:
            plot_points(path, coordinates, partition, query_items)
            return
    tree_options = replace(options, level=None)
    if options.method == "groups":
        tree_options = ClusteringOptions("component", options.measure)
    axis = _create_level_axis(graph_view, options)
    title = _format_title(tree_options)
    if len(graph_view) <= _MAX_LEAF_COUNT:
        items = np.arange(len(graph_view))
    elif query_items is not None:
        items = select_neighbourhood(graph_view, query_items[0], _NEIGHBOURHOOD_SIZE)
        title += " among the closest neighbours"
    else:
        summary = summarize_levels(_compute_plotted_tree(graph_view, tree_options))
        plot_sizes(path, summary, len(graph_view), axis, title)
        return
    leaves = _build_leaves(graph_view, items, query_items, partition)
    tree = _compute_plotted_tree(graph_view, tree_options, items)
    plot_dendrogram(path, tree, leaves, axis, title)


def _compute_plotted_tree(
    graph_view: GraphView, options: ClusteringOptions, items: Int64Array | None = None
) -> MergeTree:
    """Return the hierarchy, with logarithmic levels for `flow`, where they span many decades."""
    tree = compute_hierarchy(graph_view, options, items)
    return tree._replace(levels=np.log10(tree.levels)) if options.method == "flow" else tree


def _create_level_axis(graph_view: GraphView, options: ClusteringOptions) -> LevelAxis:
    sign = get_level_sign(graph_view, options)
    name = "log10 of the level" if options.method == "flow" else f"level ({options.measure})"
    if options.uses_edge_weights:
        name = "weight" if sign > 0 else "distance"
    return LevelAxis(name, sign, options.level)


def _format_title(options: ClusteringOptions) -> str:
    if options.method != "component":
        return f"{options.method.capitalize()} linkage"
    return "Components of infinitely many walks" if options.limit_walks else "Components"


def _build_leaves(
    graph_view: GraphView,
    items: Int64Array,
    query_items: Int64Array | None,
    partition: Partition | None,
) -> list[Leaf]:
    """Return a leaf for each of `items`. Without a partition, each is a singleton."""
    raw_captions = decode_strings(build_captions(graph_view).take_rows(items))
    captions = map(escape_control_characters, raw_captions)
    labels = items if partition is None else partition.labels[items]
    is_highlighted = np.isin(items, [] if query_items is None else query_items)
    return list(map(Leaf, captions, labels.tolist(), is_highlighted.tolist(), strict=True))
