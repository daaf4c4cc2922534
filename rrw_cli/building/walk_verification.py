"""Checking the walks, their visit index and their step counts, chunk by chunk."""

from collections.abc import Iterator

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.external_sort import ItemBuckets, split_partitions
from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.types import UInt64Array
from rrw_cli.building.assertions import (
    hash_records,
    require_condition,
    require_equal,
    require_equal_rows,
)
from rrw_cli.building.stored_walks import StoredWalkSimulator
from rrw_cli.building.walk_tables import VISIT_DESCRIPTION
from rrw_cli.store import schema, table_scan
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.walks.visits import distribute_visits

_STEP_KEY = ("previous", "step", "length")


def check_walks(snapshot: Snapshot) -> None:
    """Check the walks of all items that exist against a replay."""
    counts = snapshot.metadata.counts
    settings = snapshot.metadata.walks
    items = np.arange(counts.allocated_item_count)
    is_live = snapshot.read_rows(schema.ITEMS, items, ["reference_count"])["reference_count"] > 0
    simulator = StoredWalkSimulator(snapshot, len(items), settings)

    def check_chunk(first_walk: int, walks: RaggedArray) -> int:
        walk_indices = np.arange(first_walk, first_walk + len(walks))
        is_selected = is_live[walk_indices // settings.walks_per_item]
        with simulator.reader_mutex:
            stored = snapshot.read_rows(schema.WALKS, walk_indices[is_selected])
        require_equal_rows(stored, walks.filter_rows(is_selected), "the walks differ from a replay")
        return walks.entry_count - len(walks)

    step_count = sum(simulator.map_chunks(check_chunk))
    require_equal(counts.step_count, step_count, "the count of steps is wrong")


def check_visits(snapshot: Snapshot) -> None:
    """Check that the visit index has each step of the stored walks. It may have stale ones too."""
    items = np.arange(snapshot.metadata.counts.allocated_item_count)
    buckets = ItemBuckets.from_sizes(snapshot.read_rows(schema.VISITS, items, []).compute_sizes())
    blocks = list(_distribute_stored_visits(snapshot, buckets))

    def read_chunks() -> Iterator[tuple[RaggedArray, RaggedArray]]:
        partitions = split_partitions(blocks, VISIT_DESCRIPTION)
        for start, expected in map(buckets.read_rows, partitions):
            yield snapshot.read_rows(schema.VISITS, items[start : start + len(expected)]), expected

    def check_chunk(chunk: tuple[RaggedArray, RaggedArray]) -> bool:
        actual, expected = map(_hash_visits, chunk)
        is_fresh = np.array_equal(actual, expected)
        return is_fresh or bool((find_sorted_indices(actual, expected) >= 0).all())

    is_complete = all(parallel.map_lazily(check_chunk, read_chunks()))
    require_condition(is_complete, "the index by edge lacks a step")


def check_step_counts(snapshot: Snapshot) -> None:
    """Check the step counts against the stored walks, by a sum of hashes that ignores the order."""
    items = np.arange(snapshot.metadata.counts.allocated_item_count)
    difference = 0
    for block in _distribute_stored_visits(snapshot, ItemBuckets.from_sizes(np.zeros_like(items))):
        difference += int(hash_records([block[name] for name in ("item", *_STEP_KEY)]).sum())
    offsets = snapshot.read_rows(schema.STEP_COUNTS, items, []).offsets
    for start, stop in split_row_ranges(offsets, table_scan.CHUNK_SIZE):
        rows = snapshot.read_rows(schema.STEP_COUNTS, items[start:stop])
        hashes = hash_records(
            [rows.compute_row_indices() + start, *map(rows.__getitem__, _STEP_KEY)]
        )
        difference -= int((hashes * rows["count"].astype(np.uint64)).sum())
    require_condition(difference % 2**64 == 0, "the cached levels differ from the walks")


def _distribute_stored_visits(snapshot: Snapshot, buckets: ItemBuckets) -> Iterator[RaggedArray]:
    """Yield the blocks of `distribute_visits` for all stored walks."""
    counts = snapshot.metadata.counts
    walk_count = counts.allocated_item_count * snapshot.metadata.walks.walks_per_item
    chunk_size = 1 + 2 * table_scan.CHUNK_SIZE * walk_count // max(
        walk_count + counts.step_count, 1
    )

    def read_chunks() -> Iterator[tuple[RaggedArray, int]]:
        for start in range(0, max(walk_count, 1), chunk_size):
            walk_indices = np.arange(start, min(start + chunk_size, walk_count))
            yield snapshot.read_rows(schema.WALKS, walk_indices), start

    return parallel.map_lazily(lambda chunk: distribute_visits(*chunk, buckets), read_chunks())


def _hash_visits(rows: RaggedArray) -> UInt64Array:
    """Return a hash of each visit with its row index, sorted."""
    columns = [rows[name] for name in schema.VISITS.columns]
    return np.sort(hash_records([rows.compute_row_indices(), *columns]))
