"""The `memberships` and `bridges` tables."""

import numpy as np

from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.clusters.memberships import compute_bridges, compute_memberships
from rrw_cli.clusters.partition import Partition
from rrw_cli.clusters.tables import add_title_column, name_columns
from rrw_cli.output.columns import Column, DictionaryColumn, round_scores
from rrw_cli.views.memory import GraphView

_MIN_BRIDGE_SCORE = 0.05
"""Unless they are requested, items that score less are not listed."""


def build_membership_table(
    graph_view: GraphView, partition: Partition, query_items: Int64Array | None
) -> dict[str, Column]:
    """Return one row for each item and each cluster that it has edges to, largest share first.

    Args:
        graph_view: The clustered items.
        partition: Their clusters.
        query_items: The items to list, or None for all.
    """
    rows = compute_memberships(graph_view.graph, partition.labels)
    items: Array = np.arange(len(rows))
    if query_items is not None:
        items = np.array(list(dict.fromkeys(query_items)))
        rows = rows.take_rows(items)
    row_indices = rows.compute_row_indices()
    shares = round_scores(rows["share"])
    order = np.lexsort((-shares, row_indices))
    columns = name_columns(
        "memberships",
        DictionaryColumn(graph_view.ids, items[row_indices]),
        DictionaryColumn(partition.names, rows["cluster"][order]),
        shares[order],
    )
    return add_title_column(columns, graph_view, items[row_indices])


def build_bridge_table(
    graph_view: GraphView, partition: Partition, query_items: Int64Array | None
) -> dict[str, Column]:
    """Return one row for each bridge, by descending score.

    Args:
        graph_view: The clustered items.
        partition: Their clusters.
        query_items: The items to list if their score is positive, or None for all bridges.
    """
    scores, labels, other_labels = compute_bridges(graph_view.graph, partition.labels)
    scores = round_scores(scores)
    items = np.flatnonzero(scores >= _MIN_BRIDGE_SCORE)
    if query_items is not None:
        items = np.unique(query_items[scores[query_items] > 0])
    items = items[np.argsort(-scores[items], kind="stable")]
    columns = name_columns(
        "bridges",
        DictionaryColumn(graph_view.ids, items),
        scores[items],
        DictionaryColumn(partition.names, labels[items]),
        DictionaryColumn(partition.names, other_labels[items]),
    )
    return add_title_column(columns, graph_view, items)
