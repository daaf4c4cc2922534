"""The exported tables. Each is loaded at once, so it can be read after its snapshot has closed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.strings import StringArray
from rrw_cli.clusters.pairs import extract_step_pairs
from rrw_cli.graph.edges import (
    Edges,
    decode_endpoints,
    extract_upper_triangle,
    select_heaviest_edges,
)
from rrw_cli.items.attributes import ATTRIBUTE_PREFIX, get_display_name
from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR
from rrw_cli.output.columns import Column, DictionaryColumn
from rrw_cli.store.schema import ADJACENCY
from rrw_cli.views.lookups import has_annotations
from rrw_cli.views.stored import StoredGraphView
from rrw_cli.walks.levels import Measure

_ROWS_PER_PART = 1 << 21


class StreamedTable(NamedTuple):
    """The column `names` of a table, and a function that yields its rows in parts."""

    names: Sequence[str]
    generate_parts: Callable[[], Iterator[Sequence[Column]]]


def load_edge_table(view: StoredGraphView) -> StreamedTable:
    """Return each edge of `view` once, with its weight."""
    first_items, second_items, weights = extract_upper_triangle(view.graph.adjacency)
    # Distances are stored negated.
    edges = Edges(encode_pairs(first_items, second_items), np.abs(weights))
    edges = edges.select_edges(np.argsort(edges.codes))
    return StreamedTable(("a", "b", "weight"), partial(_generate_edge_parts, view.ids, edges))


def load_level_table(view: StoredGraphView, measure: Measure) -> StreamedTable:
    """Return each pair that forms a step in `view`, with its highest level under `measure`."""
    first_items, second_items, levels = extract_step_pairs(view.step_counts, measure)
    edges = select_heaviest_edges(Edges(encode_pairs(first_items, second_items), levels))
    return StreamedTable(("a", "b", "level"), partial(_generate_edge_parts, view.ids, edges))


def load_walk_table(view: StoredGraphView) -> StreamedTable:
    """Return each item of each walk of `view`."""
    generate_parts = partial(_generate_walk_parts, view.ids, view.walks, view.walks_per_item)
    return StreamedTable(("start", "walk", "step", "item"), generate_parts)


def load_item_columns(view: StoredGraphView) -> dict[str, Column]:
    """Return the ids, basket counts, degrees and stored annotation columns of `view`."""
    snapshot = view.snapshot
    items = np.arange(len(view))
    columns: dict[str, Column] = {"item": DictionaryColumn(view.ids, items)}
    if snapshot.metadata.graph.source_kind == "baskets":
        columns["baskets"] = view.popularity.astype(np.int64)
    columns["neighbours"] = snapshot.read_rows(ADJACENCY, view.stored_indices, []).compute_sizes()
    stored_columns = snapshot.metadata.counts.annotation_counts
    attributes = sorted(column for column in stored_columns if column.startswith(ATTRIBUTE_PREFIX))
    for column in ("title", "author", "url", "keyword", "hidden", *attributes):
        name = get_display_name(column)
        if has_annotations(snapshot, column) and name not in columns:
            strings = view.get_annotation(column)
            strings["byte"][strings["byte"] == ord(KEYWORD_SEPARATOR)] = ord(";")
            columns[name] = DictionaryColumn(strings, items)
    return columns


def _generate_edge_parts(ids: StringArray, edges: Edges) -> Iterator[Sequence[Column]]:
    for start in range(0, len(edges.codes), _ROWS_PER_PART):
        rows = slice(start, start + _ROWS_PER_PART)
        first_items, second_items = decode_endpoints(edges.codes[rows])
        yield (
            DictionaryColumn(ids, first_items),
            DictionaryColumn(ids, second_items),
            edges.weights[rows],
        )


def _generate_walk_parts(
    ids: StringArray, walks: RaggedArray, walks_per_item: int
) -> Iterator[Sequence[Column]]:
    for start, stop in split_row_ranges(walks.offsets, _ROWS_PER_PART):
        yield _build_walk_part(ids, walks.slice_rows(start, stop), start, walks_per_item)


def _build_walk_part(
    ids: StringArray, walks: RaggedArray, first_walk_index: int, walks_per_item: int
) -> Sequence[Column]:
    """Return the columns of consecutive `walks`, of which the first is `first_walk_index`."""
    row_indices = walks.compute_row_indices()
    start_items, walk_numbers = np.divmod(row_indices + first_walk_index, walks_per_item)
    steps = np.arange(walks.entry_count) - walks.offsets[row_indices]
    return (
        DictionaryColumn(ids, start_items),
        walk_numbers,
        steps,
        DictionaryColumn(ids, walks["item"]),
    )
