"""Numbering the items of a new generation in id order, and writing their ids and hashes."""

from typing import NamedTuple

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import make_singleton_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings, decode_strings, hash_strings
from rrw_cli.arrays.types import Array, Int32Array, Int64Array
from rrw_cli.building.limits import make_collision_error, validate_graph_size
from rrw_cli.memory_limit import require_item_memory
from rrw_cli.store import schema
from rrw_cli.store.metadata import Counts
from rrw_cli.store.transaction import WriteTransaction

_CHUNK_SIZE = 1 << 15


class NumberedItems(NamedTuple):
    """The items of a new generation.

    Attributes:
        item_indices: For each input id its new item index, or -1 if it is unused.
        input_indices: The inverse of `item_indices`.
        hashes: By new item index, the hash of the id.
        reference_counts: By new item index, the number of pairs or edges that refer to the item.
    """

    item_indices: Int32Array
    input_indices: Int64Array
    hashes: Int64Array
    reference_counts: Int64Array

    def make_counts(self) -> Counts:
        """Return the counts of a database that has these items and nothing else."""
        count = len(self.hashes)
        return Counts(item_count=count, allocated_item_count=count, sorted_item_count=count)


def number_items(item_ids: StringArray, reference_counts: Int64Array) -> NumberedItems:
    """Index those of the distinct `item_ids` whose `reference_counts` are positive."""
    validate_graph_size(int(np.count_nonzero(reference_counts)))
    require_item_memory(len(item_ids), item_ids.entry_count)
    with progress.track_stage("sorting ids"):
        order, hashes = parallel.run_concurrently(
            lambda: argsort_strings(item_ids), lambda: hash_strings(item_ids)
        )
    order = order[reference_counts[order] > 0]
    item_indices = np.full(len(item_ids), -1, np.int32)
    item_indices[order] = np.arange(len(order))
    return NumberedItems(item_indices, order, hashes[order], reference_counts[order])


def write_item_ids(
    transaction: WriteTransaction, item_ids: StringArray, items: NumberedItems
) -> None:
    """Write the ids and hashes of `items`, which `number_items` returned for `item_ids`."""
    hash_order = np.argsort(items.hashes)
    sorted_hashes = items.hashes[hash_order]
    if len(collisions := np.flatnonzero(~mark_group_starts(sorted_hashes))):
        colliding_items = items.input_indices[hash_order[collisions[0] - 1 : collisions[0] + 1]]
        raise make_collision_error(*decode_strings(item_ids.take_rows(colliding_items)))
    transaction.append_rows(
        schema.ITEM_INDEX_BY_HASH, sorted_hashes, make_singleton_rows(item=hash_order)
    )
    transaction.finish_table(schema.ITEM_INDEX_BY_HASH)
    del hash_order, sorted_hashes
    transaction.append_rows(schema.ITEM_HASHES, 0, make_singleton_rows(hash=items.hashes))
    transaction.finish_table(schema.ITEM_HASHES)
    for start in range(0, len(items.hashes), _CHUNK_SIZE):
        ids = item_ids.take_rows(items.input_indices[start : start + _CHUNK_SIZE])
        transaction.append_rows(schema.ITEM_IDS, start, ids)
    transaction.finish_table(schema.ITEM_IDS)


def write_item_counts(
    transaction: WriteTransaction, popularity: Array, reference_counts: Int64Array
) -> None:
    """Write the `popularity` and the `reference_counts` of all items."""
    rows = make_singleton_rows(popularity=popularity, reference_count=reference_counts)
    transaction.append_rows(schema.ITEMS, 0, rows)
    transaction.finish_table(schema.ITEMS)
