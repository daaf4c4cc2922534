"""The `describe` table: each cluster's size, central items and most frequent keywords."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, concatenate_rows
from rrw_cli.arrays.strings import StringArray, convert_from_arrow, convert_to_arrow
from rrw_cli.arrays.top_k import sort_rows, truncate_rows
from rrw_cli.arrays.types import Array
from rrw_cli.clusters.edge_selection import compute_closeness
from rrw_cli.clusters.partition import Partition, count_label_pairs, mark_intra_cluster_edges
from rrw_cli.clusters.reductions import sum_rows
from rrw_cli.clusters.tables import name_columns
from rrw_cli.items.vocabulary import build_vocabulary
from rrw_cli.output.columns import Column, DictionaryColumn
from rrw_cli.views.memory import GraphView

_CENTRAL_ITEM_COUNT = 3
_KEYWORD_COUNT = 3


def build_description_table(
    graph_view: GraphView, partition: Partition, clusters: Array | None
) -> dict[str, Column]:
    """Return one row for each cluster.

    Args:
        graph_view: The clustered items.
        partition: Their clusters.
        clusters: The labels of the clusters to describe, or None for all by descending size.
    """
    sizes = partition.members.compute_sizes()
    if clusters is None:
        clusters = np.argsort(-sizes, kind="stable")
    return name_columns(
        "describe",
        DictionaryColumn(partition.names, clusters),
        sizes[clusters],
        DictionaryColumn(_list_central_items(graph_view, partition), clusters),
        DictionaryColumn(_list_frequent_keywords(graph_view, partition), clusters),
    )


def build_captions(graph_view: GraphView) -> StringArray:
    """Return the title of each item of `graph_view`, or its id if it has no title."""
    titles = graph_view.get_annotation("title")
    has_title = titles.compute_sizes() > 0
    indices = np.arange(len(graph_view)) + len(graph_view) * has_title
    return concatenate_rows([graph_view.ids, titles]).take_rows(indices)


def _list_central_items(graph_view: GraphView, partition: Partition) -> StringArray:
    """List, for each cluster, the members with the highest total weight to the other members."""
    adjacency = graph_view.graph.adjacency
    is_intra_cluster = mark_intra_cluster_edges(adjacency, partition.labels)
    weight_sums = sum_rows(adjacency, compute_closeness(graph_view.graph) * is_intra_cluster)
    items = partition.members["item"]
    candidates = RaggedArray(partition.members.offsets, item=items, score=weight_sums[items])
    return _join_top_strings(build_captions(graph_view), candidates, _CENTRAL_ITEM_COUNT)


def _list_frequent_keywords(graph_view: GraphView, partition: Partition) -> StringArray:
    """List each cluster's most frequent keywords. Ties go to the globally rarer keyword."""
    vocabulary, item_keywords = build_vocabulary(graph_view.get_annotation("keyword"))
    labels = np.repeat(partition.labels, item_keywords.compute_sizes())
    clusters, keywords, counts = count_label_pairs(labels, item_keywords["keyword"])
    global_counts = np.bincount(item_keywords["keyword"])
    offsets = compute_offsets(np.bincount(clusters, minlength=len(partition.names)))
    candidates = RaggedArray(offsets, item=keywords, score=counts + 0.5 / global_counts[keywords])
    return _join_top_strings(vocabulary, candidates, _KEYWORD_COUNT)


def _join_top_strings(strings: StringArray, candidates: RaggedArray, count: int) -> StringArray:
    """Join with semicolons the strings of each row's `count` candidates of highest `score`."""
    # `select_top_k` would compare the scores in single precision.
    rows = truncate_rows(sort_rows(candidates, -candidates["score"]), count)
    offsets = pa.Array.from_buffers(pa.int64(), len(rows) + 1, [None, pa.py_buffer(rows.offsets)])
    values = convert_to_arrow(strings.take_rows(rows["item"]))
    lists = pa.LargeListArray.from_arrays(offsets, values)
    return convert_from_arrow(pc.binary_join(lists, pa.scalar("; ", pa.large_string())))
