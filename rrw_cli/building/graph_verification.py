"""Checking the edges and the order statistics, chunk by chunk and in stored item indices."""

from functools import partial

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.primitives import count_values
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.building.assertions import (
    hash_records,
    require_condition,
    require_equal,
    require_equal_rows,
    require_stored_rows,
)
from rrw_cli.building.primary_data import iterate_adjacency, read_all_baskets
from rrw_cli.graph.adjacency import sort_adjacency_rows
from rrw_cli.graph.baskets import count_oversized_baskets
from rrw_cli.graph.counting import CHUNK_SIZE, build_pairing_sets, count_pairs
from rrw_cli.graph.edges import encode_edges, extract_upper_triangle, is_fractional
from rrw_cli.graph.kept_sums import add_kept_edges, add_kept_transitions
from rrw_cli.graph.transitions import build_sequences, count_transitions, sum_end_weights
from rrw_cli.store import schema
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.kept_source import open_kept_source

_WRONG_EDGES = "the edges are not those that the data gives"


def check_edges(snapshot: Snapshot) -> None:
    """Check the adjacency rows and the item counts against the baskets, or against each other."""
    counts = snapshot.metadata.counts
    item_rows = snapshot.read_rows(schema.ITEMS, np.arange(counts.allocated_item_count))
    is_live = item_rows["reference_count"] > 0
    if snapshot.metadata.graph.source_kind == "baskets":
        entry_count, popularity, reference_counts = _check_basket_edges(snapshot, is_live)
    else:
        reference_counts = popularity = _check_given_edges(snapshot)
        entry_count = int(reference_counts.sum())
    require_equal(counts.edge_count, entry_count // 2, "the count of edges is wrong")
    require_equal(
        item_rows["popularity"][is_live], popularity[is_live], "an item's popularity is wrong"
    )
    require_equal(
        item_rows["reference_count"], reference_counts, "an item's reference count is wrong"
    )


def check_order_statistics(snapshot: Snapshot) -> None:
    """Check the transitions and the end weights against the baskets."""
    settings = snapshot.metadata.graph
    hashes = _read_hashes(snapshot)
    _, baskets = read_all_baskets(snapshot, settings)
    sequences = build_sequences(baskets, settings.pairing_period, settings.max_basket_size)
    end_weights = sum_end_weights(sequences, len(hashes))
    chunks = count_transitions(sequences, len(hashes), hashes)
    if settings.anonymisation_time is not None:
        kept = open_kept_source(snapshot)
        chunks = kept.combine_rows(partial(add_kept_transitions, hashes=hashes), chunks)
        end_weights += kept.get_item_column("end_weight")
    diagnosis = "the order statistics are not those that the baskets give"
    require_stored_rows(snapshot, schema.TRANSITIONS, chunks, diagnosis)
    items, stored = snapshot.read_table(schema.END_WEIGHTS)
    require_equal(stored["weight"], end_weights[items], diagnosis)
    require_condition(not np.delete(end_weights, items).any(), diagnosis)


def _check_basket_edges(snapshot: Snapshot, is_live: Array) -> tuple[int, Array, Int64Array]:
    """Return the number of adjacency entries, and the expected popularity and reference counts."""
    settings = snapshot.metadata.graph
    hashes = _read_hashes(snapshot)
    _, baskets = read_all_baskets(snapshot, settings)
    _check_baskets(snapshot, baskets, is_live)
    reference_counts = count_values(baskets["item"], len(hashes))
    sets = build_pairing_sets(
        baskets, settings.pairing_period, settings.max_basket_size, len(hashes)
    )
    popularity = sets.popularity
    if settings.anonymisation_time is None:
        chunks = count_pairs(sets, hashes)
    else:
        kept = open_kept_source(snapshot)
        chunks = kept.combine_rows(
            lambda rows, edges: sort_adjacency_rows(add_kept_edges(rows, edges)[0], hashes),
            count_pairs(sets, None),
        )
        popularity += kept.get_item_column("popularity")
        reference_counts += kept.get_item_column("reference_count")
    entry_count = require_stored_rows(snapshot, schema.ADJACENCY, chunks, _WRONG_EDGES)
    return entry_count, popularity, reference_counts


def _check_baskets(snapshot: Snapshot, baskets: RaggedArray, is_live: Array) -> None:
    counts = snapshot.metadata.counts
    settings = snapshot.metadata.graph
    oversized_count = 0
    for row_range in split_row_ranges(baskets.offsets, CHUNK_SIZE):
        chunk = baskets.slice_rows(*row_range)
        is_valid = _are_item_indices(chunk["item"], len(is_live)) and is_live[chunk["item"]].all()
        require_condition(is_valid, "a basket holds a removed item")
        oversized_count += count_oversized_baskets(
            chunk, settings.pairing_period, settings.max_basket_size
        )
    require_equal(counts.basket_count, len(baskets), "the count of baskets is wrong")
    require_equal(counts.pair_count, baskets.entry_count, "the count of pairs is wrong")
    require_equal(
        counts.oversized_basket_count, oversized_count, "the count of oversized baskets is wrong"
    )


def _check_given_edges(snapshot: Snapshot) -> Int64Array:
    """Check that the rows are sorted and symmetric, and return their sizes."""
    hashes = _read_hashes(snapshot)

    def check_chunk(chunk: tuple[int, RaggedArray]) -> tuple[Int64Array, int, int]:
        first_item, rows = chunk
        require_condition(_are_item_indices(rows["neighbour"], len(hashes)), _WRONG_EDGES)
        require_condition(not rows["inverse_size_sum"].any(), _WRONG_EDGES)
        columns = {name: column.copy() for name, column in rows.columns.items()}
        sorted_rows = sort_adjacency_rows(RaggedArray(rows.offsets, **columns), hashes)
        require_equal_rows(rows, sorted_rows, _WRONG_EDGES)
        fractional_count = is_fractional(extract_upper_triangle(rows, first_item)[2]).sum()
        return rows.compute_sizes(), _compute_asymmetry(first_item, rows), int(fractional_count)

    results = parallel.map_lazily(check_chunk, iterate_adjacency(snapshot))
    sizes, asymmetries, fractional_counts = zip(*results, strict=True)
    require_condition(sum(asymmetries) % 2**64 == 0, _WRONG_EDGES)
    require_equal(
        snapshot.metadata.counts.fractional_edge_count,
        sum(fractional_counts),
        "the count of fractional edges is wrong",
    )
    return np.concatenate(sizes)


def _compute_asymmetry(first_item: int, rows: RaggedArray) -> int:
    """Return a sum of hashes in which an entry and an equal reverse entry cancel, modulo 2**64."""
    items = rows.compute_row_indices() + first_item
    weight_bits = (rows["weight"] + 0.0).view(np.int64)  # The addition turns -0.0 into 0.0.
    hashes = hash_records([encode_edges(items, rows["neighbour"]), weight_bits]).view(np.int64)
    return int(np.where(items > rows["neighbour"], -hashes, hashes).sum())


def _are_item_indices(items: Array, item_count: int) -> bool:
    return not len(items) or bool(items.min() >= 0 and items.max() < item_count)


def _read_hashes(snapshot: Snapshot) -> Int64Array:
    items = np.arange(snapshot.metadata.counts.allocated_item_count)
    return snapshot.read_rows(schema.ITEM_HASHES, items)["hash"]
