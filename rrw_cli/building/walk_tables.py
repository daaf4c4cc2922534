"""Running all walks, and writing them with their visit index and step counts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.external_sort import ItemBuckets, Partition, split_partitions
from rrw_cli.arrays.narrowing import narrow_rows
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.building.capacity import require_walk_capacity
from rrw_cli.building.limits import validate_walk_count
from rrw_cli.building.stored_walks import StoredWalkSimulator
from rrw_cli.memory_limit import limit_thread_count, require_item_memory
from rrw_cli.store import schema
from rrw_cli.store.metadata import Metadata, WalkSettings
from rrw_cli.store.transaction import WriteTransaction
from rrw_cli.store.writer import Writer
from rrw_cli.walks.visits import count_steps, distribute_visits

VISIT_DESCRIPTION = "steps that arrive at a few items"

type WalkInspector = Callable[[int, RaggedArray], object]
"""Receives the walk index of the first of some consecutive walks, and those walks."""


def replace_walks(writer: Writer, settings: WalkSettings) -> Metadata:
    """Commit new walks with `settings` in the current generation, and return the metadata."""
    with writer.open_snapshot() as snapshot, writer.begin_transaction(snapshot) as transaction:
        stored = snapshot.metadata
        step_count = write_walks(transaction, stored.counts.allocated_item_count, settings)
        metadata = replace(
            stored, walks=settings, counts=replace(stored.counts, step_count=step_count)
        ).renew_stamps(graph=False, walks=settings != stored.walks)
        has_patches = any(run.is_patch for runs in snapshot.runs.values() for run in runs)
        return writer.commit(transaction, metadata, is_compact=not has_patches)


@limit_thread_count()
def write_walks(
    transaction: WriteTransaction,
    item_count: int,
    settings: WalkSettings,
    inspect_walks: WalkInspector | None = None,
) -> int:
    """Replace the walk tables by those of the transaction's graph, and return the step count.

    Args:
        transaction: Holds the graph, committed or not.
        item_count: The number of allocated item indices.
        settings: The number of walks per item and the seed.
        inspect_walks: Receives each chunk of walks, in order.
    """
    validate_walk_count(item_count, settings.walks_per_item)
    require_item_memory(item_count)
    for table in schema.WALK_TABLES:
        transaction.clear_table(table)
    blocks = []
    with transaction.open_reader() as reader, progress.track_stage("walking"):
        simulator = StoredWalkSimulator(reader, item_count, settings)
        require_walk_capacity(
            item_count, settings, simulator.mean_length, transaction.database_directory
        )
        buckets = simulator.make_visit_buckets()
        for first_walk, walks, block in simulator.map_chunks(partial(_index_walks, buckets)):
            transaction.append_rows(schema.WALKS, first_walk, walks)
            blocks.append(block)
            if inspect_walks:
                inspect_walks(first_walk, walks)
        del simulator
    transaction.finish_table(schema.WALKS)
    with progress.track_stage("indexing walks"):
        chunks = parallel.map_ordered(
            partial(_group_visits, buckets),
            split_partitions(blocks, VISIT_DESCRIPTION),
            parallel.WRITER_LOOKAHEAD,
        )
        for first_item, visits, step_counts in chunks:
            transaction.append_rows(schema.VISITS, first_item, visits)
            transaction.append_rows(schema.STEP_COUNTS, first_item, step_counts)
    return sum(block.entry_count for block in blocks)


def _index_walks(
    buckets: ItemBuckets, first_walk: int, walks: RaggedArray
) -> tuple[int, RaggedArray, RaggedArray]:
    return first_walk, walks, distribute_visits(walks, first_walk, buckets)


def _group_visits(
    buckets: ItemBuckets, partition: Partition
) -> tuple[int, RaggedArray, RaggedArray]:
    first_item, visits = buckets.read_rows(partition)
    step_counts = count_steps(visits, np.ones(visits.entry_count, np.int32))
    step_counts.columns["previous"] = step_counts["previous"].copy()  # A view of a larger buffer.
    return first_item, visits, narrow_rows(step_counts)
