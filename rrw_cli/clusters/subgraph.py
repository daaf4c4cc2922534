"""Selecting the neighbourhood of an item, and restricting a graph to a subset of its items."""

from dataclasses import replace

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.views.memory import GraphView


def select_neighbourhood(graph_view: GraphView, item: int, max_size: int) -> Int64Array:
    """Return `item` and its closest neighbours, at most `max_size` in total, ascending."""
    neighbours = graph_view.graph.adjacency.slice_rows(item, item + 1)["neighbour"]
    return np.sort(np.append(neighbours[: max_size - 1], item)).astype(np.int64)


def build_index_map(items: Int64Array, item_count: int) -> Int32Array:
    """Return, for each of `item_count` items, its index in `items` or -1."""
    index_map = np.full(item_count, -1, np.int32)
    index_map[items] = np.arange(len(items))
    return index_map


def induce_subgraph(graph_view: GraphView, items: Int64Array) -> GraphView:
    """Return a view of the ascending `items`, with their titles, keywords and mutual edges."""
    graph = graph_view.graph
    rows = graph.adjacency.take_rows(items)
    neighbours = build_index_map(items, len(graph_view))[rows["neighbour"]]
    rows = RaggedArray(rows.offsets, **rows.columns | {"neighbour": neighbours})
    subgraph = replace(
        graph,
        adjacency=rows.filter_entries(neighbours >= 0),
        popularity=graph.popularity[items],
        hashes=graph.hashes[items],
    )
    annotations = {
        name: graph_view.get_annotation(name).take_rows(items) for name in ("title", "keyword")
    }
    ids = graph_view.ids.take_rows(items)
    return GraphView(ids, subgraph, graph_view.walks_per_item, graph_view.seed, annotations)
