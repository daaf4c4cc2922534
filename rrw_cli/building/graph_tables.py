"""Writing the tables of the graph into a new generation, for a build, a rebuild or a full pass."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.external_sort import (
    Columns,
    ItemBuckets,
    Partition,
    split_partitions,
    store_block,
)
from rrw_cli.arrays.lookup_kernel import look_up_items
from rrw_cli.arrays.primitives import count_values
from rrw_cli.arrays.ragged import RaggedArray, group_by_row, split_row_ranges
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.building.capacity import require_graph_capacity
from rrw_cli.building.item_tables import (
    NumberedItems,
    number_items,
    write_item_counts,
    write_item_ids,
)
from rrw_cli.building.limits import validate_graph_size
from rrw_cli.graph.adjacency import sort_adjacency_rows
from rrw_cli.graph.baskets import count_oversized_baskets
from rrw_cli.graph.counting import CHUNK_SIZE, build_pairing_sets, count_pairs
from rrw_cli.graph.edges import Edges, decode_endpoints, is_fractional
from rrw_cli.memory_limit import limit_thread_count
from rrw_cli.store import schema
from rrw_cli.store.metadata import Counts, GraphSettings
from rrw_cli.store.transaction import WriteTransaction
lazy from rrw_cli.building.kept_tables import prepare_kept_sums, write_kept_sums
lazy from rrw_cli.building.transition_tables import write_order_statistics
lazy from rrw_cli.views.kept_source import KeptSource

type EdgeSource = Callable[[], Iterable[Edges]]
"""Returns distinct edges in one or more chunks of bounded size, as often as it is called."""


class WrittenGraph(NamedTuple):
    """The sizes of a written graph, and for each input id its new item index, or -1 if unused."""

    counts: Counts
    item_indices: Int32Array


@limit_thread_count()
def write_basket_graph(
    transaction: WriteTransaction,
    settings: GraphSettings,
    item_ids: StringArray,
    basket_keys: Int64Array,
    baskets: RaggedArray,
    kept: KeptSource | None = None,
) -> WrittenGraph:
    """Write the items, the baskets and the edges that they give.

    Args:
        transaction: The new generation.
        settings: Supplies the pairing period and the maximum basket size.
        item_ids: Distinct ids. Those that no basket holds are dropped.
        basket_keys: The key of each basket, ascending.
        baskets: Nonempty rows of `item`, an index in `item_ids`, and `time`. The items are
            renumbered in place.
        kept: The kept sums of each of `item_ids`, if rows were anonymised.
    """
    period = settings.pairing_period
    chunk_ranges = split_row_ranges(baskets.offsets, CHUNK_SIZE)
    reference_counts = count_values(baskets["item"], len(item_ids))
    if kept:
        reference_counts += kept.get_item_column("reference_count")
    items = number_items(item_ids, reference_counts)

    def renumber_chunk(row_range: tuple[int, int]) -> int:
        chunk = baskets.slice_rows(*row_range)
        chunk["item"][:] = look_up_items(items.item_indices, chunk["item"])
        return count_oversized_baskets(chunk, period, settings.max_basket_size)

    def write_primary_tables() -> None:
        write_item_ids(transaction, item_ids, items)
        transaction.append_rows(schema.BASKETS, basket_keys, baskets)
        transaction.finish_table(schema.BASKETS)

    if not baskets["item"].flags.writeable:
        baskets.columns["item"] = baskets["item"].copy()
    oversized_basket_count = sum(parallel.map_ordered(renumber_chunk, chunk_ranges))
    with progress.track_stage("counting pairs"):
        pairing_sets, _ = parallel.run_concurrently(
            lambda: build_pairing_sets(
                baskets, period, settings.max_basket_size, len(items.hashes)
            ),
            write_primary_tables,
        )
        require_graph_capacity(pairing_sets, transaction.database_directory)
        popularity = pairing_sets.popularity
        if kept:
            kept, popularity = prepare_kept_sums(kept, items.item_indices, popularity)
            chunks = write_kept_sums(transaction, kept, pairing_sets, items.hashes)
        else:
            chunks = count_pairs(pairing_sets, items.hashes, is_narrow=True)
        write_item_counts(transaction, popularity, items.reference_counts)
        edge_count = _write_adjacency(transaction, chunks)
    if settings.is_ordered:
        write_order_statistics(transaction, settings, baskets, items.hashes, kept)
    counts = replace(
        items.make_counts(),
        edge_count=edge_count,
        basket_count=len(baskets),
        pair_count=baskets.entry_count,
        oversized_basket_count=oversized_basket_count,
    )
    return WrittenGraph(counts, items.item_indices)


@limit_thread_count()
def write_edge_graph(
    transaction: WriteTransaction, item_ids: StringArray, iterate_edges: EdgeSource
) -> WrittenGraph:
    """Write the items and the adjacency of edges whose endpoints are indices in `item_ids`."""
    degrees = np.zeros(len(item_ids), np.int64)
    fractional_edge_count = 0
    for edges in iterate_edges():
        np.add.at(degrees, np.concatenate(decode_endpoints(edges.codes)), 1)
        fractional_edge_count += int(np.count_nonzero(is_fractional(edges.weights)))
    items = number_items(item_ids, degrees)
    write_item_ids(transaction, item_ids, items)
    write_item_counts(transaction, items.reference_counts, items.reference_counts)
    with progress.track_stage("sorting edges"):
        edge_count = _write_adjacency(transaction, _sort_edges(iterate_edges(), items))
    counts = replace(
        items.make_counts(), edge_count=edge_count, fractional_edge_count=fractional_edge_count
    )
    return WrittenGraph(counts, items.item_indices)


def _sort_edges(chunks: Iterable[Edges], items: NumberedItems) -> Iterator[RaggedArray]:
    """Yield the sorted adjacency rows of `items`, given `chunks` of edges between input indices."""
    buckets = ItemBuckets.from_sizes(items.reference_counts)

    def distribute_edges(edges: Edges) -> RaggedArray:
        sources, targets = (items.item_indices[ends] for ends in decode_endpoints(edges.codes))
        columns: Columns = {
            "item": np.concatenate((sources, targets)),
            "neighbour": np.concatenate((targets, sources)),
            "weight": np.tile(edges.weights, 2),
        }
        grouping = group_by_row(buckets.indices[columns["item"]], buckets.bucket_count)
        return store_block(*grouping, columns)

    def sort_partition(partition: Partition) -> RaggedArray:
        _, rows = buckets.read_rows(partition)
        adjacency = RaggedArray(
            rows.offsets,
            neighbour=rows["neighbour"].astype(np.int32),
            weight=rows["weight"].astype(np.float64),
            inverse_size_sum=np.zeros(rows.entry_count, np.int64),
        )
        return sort_adjacency_rows(adjacency, items.hashes)

    blocks = list(parallel.map_lazily(distribute_edges, chunks))
    return parallel.map_ordered(sort_partition, split_partitions(blocks, "edges of a few items"))


def _write_adjacency(transaction: WriteTransaction, chunks: Iterable[RaggedArray]) -> int:
    """Write consecutive chunks of adjacency rows, and return the number of edges."""
    item_count = 0
    entry_count = 0
    for chunk in chunks:
        transaction.append_rows(schema.ADJACENCY, item_count, chunk)
        item_count += len(chunk)
        entry_count += chunk.entry_count
        validate_graph_size(item_count, entry_count // 2)
    transaction.finish_table(schema.ADJACENCY)
    return entry_count // 2
