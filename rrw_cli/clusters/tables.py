"""The `members`, `summary` and `changes` tables, and the column names of all views."""

from fractions import Fraction

import numpy as np

from rrw_cli.arrays.ragged import concatenate_rows
from rrw_cli.arrays.strings import StringArray, encode_strings
from rrw_cli.arrays.types import Array
from rrw_cli.clusters.hierarchy import summarize_levels
from rrw_cli.clusters.lineage import CHANGE_NAMES, REMOVED, UNCHANGED, ClusterLineage
from rrw_cli.clusters.methods import compute_hierarchy, get_level_sign
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.partition import Partition
from rrw_cli.clusters.request import View
from rrw_cli.output.columns import Column, DictionaryColumn, round_scores
from rrw_cli.views.memory import GraphView

COLUMN_NAMES: dict[View, tuple[str, ...]] = {
    "members": ("cluster", "item"),
    "describe": ("cluster", "size", "central", "keywords"),
    "summary": ("level", "clusters", "largest", "clustered", "alone"),
    "changes": ("change", "cluster", "item", "earlier"),
    "memberships": ("item", "cluster", "share"),
    "bridges": ("item", "score", "cluster", "other_cluster"),
}
"""The columns that each view always has. `title` or `fraction` may follow."""

_MAX_DENOMINATOR = 1 << 24


def name_columns(view: View, *columns: Column) -> dict[str, Column]:
    """Return `columns` under the column names of `view`."""
    return dict(zip(COLUMN_NAMES[view], columns, strict=True))


def build_member_table(
    graph_view: GraphView, partition: Partition, clusters: Array | None
) -> dict[str, Column]:
    """Return one row for each member of a cluster.

    Args:
        graph_view: The clustered items.
        partition: Their clusters.
        clusters: The labels of the clusters to list, or None for all.
    """
    members = partition.members if clusters is None else partition.members.take_rows(clusters)
    items = members["item"]
    columns = name_columns(
        "members",
        DictionaryColumn(partition.names, partition.labels[items]),
        DictionaryColumn(graph_view.ids, items),
    )
    return add_title_column(columns, graph_view, items)


def add_title_column(
    columns: dict[str, Column], graph_view: GraphView, items: Array
) -> dict[str, Column]:
    """Return `columns` with the `title` of each of `items`, if `graph_view` has titles."""
    titles = graph_view.get_annotation("title")
    return columns | {"title": DictionaryColumn(titles, items)} if titles.entry_count else columns


def build_summary_table(graph_view: GraphView, options: ClusteringOptions) -> dict[str, Column]:
    """Return one row for each level at which `options` merges clusters of `graph_view`."""
    summary = summarize_levels(compute_hierarchy(graph_view, options))
    item_count = len(graph_view)
    columns = name_columns(
        "summary",
        summary.levels * get_level_sign(graph_view, options),
        summary.cluster_counts,
        summary.largest_sizes,
        round_scores((item_count - summary.singleton_counts) / item_count),
        summary.singleton_counts,
    )
    if options.method == "component" and options.measure != "step":
        columns["fraction"] = [
            str(Fraction(level).limit_denominator(_MAX_DENOMINATOR))
            for level in summary.levels.tolist()
        ]
    return columns


def build_change_table(
    graph_view: GraphView, partition: Partition, lineage: ClusterLineage
) -> dict[str, Column]:
    """Return one row for each item that was added or removed, or whose cluster name changed.

    Args:
        graph_view: The current items.
        partition: Their clusters, with the names that `lineage` gave them.
        lineage: The relation between the current and the previous clusters.
    """
    previous = lineage.previous
    changes = lineage.classify_changes()
    items = np.flatnonzero(changes != UNCHANGED)
    items = items[np.lexsort((partition.labels[items], changes[items]))]
    removed_count = len(previous.removed_ids)
    ids = concatenate_rows([graph_view.ids.take_rows(items), previous.removed_ids])
    change_codes = np.append(changes[items], np.full(removed_count, REMOVED))
    labels = np.append(partition.labels[items], np.full(removed_count, -1))
    previous_labels = np.append(previous.labels[items], previous.removed_labels)
    columns = name_columns(
        "changes",
        DictionaryColumn(encode_strings(CHANGE_NAMES), change_codes),
        build_optional_column(partition.names, labels),
        DictionaryColumn(ids, np.arange(len(ids))),
        build_optional_column(previous.names, previous_labels),
    )
    titles = graph_view.get_annotation("title")
    if titles.entry_count:
        title_indices = np.append(items, np.full(removed_count, -1))
        columns["title"] = build_optional_column(titles, title_indices)
    return columns


def build_optional_column(strings: StringArray, indices: Array) -> DictionaryColumn:
    """Return the column of `strings` at `indices`, with an empty cell where the index is -1."""
    return DictionaryColumn(concatenate_rows([encode_strings([""]), strings]), indices + 1)
