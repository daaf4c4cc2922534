"""The whole hierarchy as a table that starts with the columns of a SciPy linkage matrix."""

import numpy as np

from rrw_cli.arrays.types import Array, Float64Array
from rrw_cli.clusters.hierarchy import join_tree_roots
from rrw_cli.clusters.methods import compute_hierarchy, get_level_sign
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.tables import build_optional_column
from rrw_cli.output.columns import Column
from rrw_cli.views.memory import GraphView

_DISCONNECTED_DISTANCE_FACTOR = 1.1
"""Disconnected subtrees merge at this multiple of the maximum level."""


def build_linkage_table(graph_view: GraphView, options: ClusteringOptions) -> dict[str, Column]:
    """Return one row for each merge in the hierarchy that `options` defines on `graph_view`."""
    tree = join_tree_roots(compute_hierarchy(graph_view, options))
    sign = get_level_sign(graph_view, options)
    levels = tree.levels * sign
    if options.method == "flow":
        distances = 1 / levels
        max_level = float(np.nanmax(distances, initial=0)) or 1.0
    else:
        max_level = _compute_max_level(levels, options)
        distances = max_level - levels if sign > 0 else levels
    disconnected_distance = max_level * _DISCONNECTED_DISTANCE_FACTOR
    return {
        "left": tree.left,
        "right": tree.right,
        "distance": np.where(np.isnan(levels), disconnected_distance, distances),
        "size": tree.sizes,
        "level": levels,
        "left_item": _build_leaf_id_column(graph_view, tree.left),
        "right_item": _build_leaf_id_column(graph_view, tree.right),
    }


def _compute_max_level(levels: Float64Array, options: ClusteringOptions) -> float:
    """Return the highest weight or step number, or 1 for the measures that are fractions."""
    if options.uses_edge_weights or options.measure == "step":
        return float(np.nanmax(levels, initial=0)) or 1.0
    return 1.0


def _build_leaf_id_column(graph_view: GraphView, nodes: Array) -> Column:
    """Return the item id of each leaf in `nodes`, and an empty cell for each inner node."""
    return build_optional_column(graph_view.ids, np.where(nodes < len(graph_view), nodes, -1))
