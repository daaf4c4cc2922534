"""Grouping the encoded blocks of a build into baskets, one range of basket keys at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.external_sort import Partition, split_partitions
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.baskets import group_baskets
from rrw_cli.ingestion.basket_batch import (
    BasketBatch,
    RowAttributes,
    apply_row_rules,
    factorize_basket_keys,
    is_outlier_basket,
    warn_outlier_basket,
)
from rrw_cli.ingestion.block_encoder import BlockEncoder
from rrw_cli.ingestion.persons import NO_PERSON
from rrw_cli.ingestion.rules import apply_id_rules
from rrw_cli.store.metadata import GraphSettings, IngestionRules


class BasketChunk(NamedTuple):
    """The baskets in one range of keys. A row may be empty.

    Attributes:
        keys: The key of each basket, ascending.
        baskets: Rows of `item` and `time`.
        persons: Rows of `person`, if the inputs name persons.
        skipped_counts: The number of input rows that the rules dropped, by reason.
        largest_basket: The number of input rows and the key of the basket that has the most.
    """

    keys: Int64Array
    baskets: RaggedArray
    persons: RaggedArray | None
    skipped_counts: Counter[str]
    largest_basket: tuple[int, int]


class BlockGrouper:
    """Takes over the blocks of `encoder`, and applies `settings` and `rules` to their rows.

    Attributes:
        item_ids: The distinct item ids after merges. Some may be in no basket.
        row_count: The number of rows in the blocks.
    """

    def __init__(
        self, encoder: BlockEncoder, settings: GraphSettings, rules: IngestionRules
    ) -> None:
        self._settings = settings
        self._rules = rules
        self._blocks = encoder.blocks
        self._sampled_ids = encoder.sampled_ids
        input_ids = encoder.dictionary.get_strings()
        self._is_unmapped = input_ids.compute_sizes() == 0
        self.item_ids, self._item_indices = apply_id_rules(input_ids, rules)
        self.row_count = sum(block.entry_count for block in self._blocks)
        for block in self._blocks if settings.has_persons else ():
            block.columns.setdefault(
                "person", np.broadcast_to(np.int64(NO_PERSON), block.entry_count)
            )

    def iterate_chunks(self) -> Iterator[BasketChunk]:
        """Yield all baskets by ascending key, and then release the blocks."""
        partitions = split_partitions(self._blocks, "rows of a few baskets")
        largest_basket = (0, 0)
        basket_count = 0
        for chunk in parallel.map_ordered(self._group_partition, partitions):
            largest_basket = max(largest_basket, chunk.largest_basket)
            basket_count += len(chunk.keys)
            yield chunk
        self._blocks.clear()
        max_size, key = largest_basket
        if is_outlier_basket(max_size, self.row_count, basket_count) and key in self._sampled_ids:
            warn_outlier_basket(self._sampled_ids[key], max_size, self.row_count)

    def _group_partition(self, partition: Partition) -> BasketChunk:
        columns = partition.read_columns(self._blocks[0].columns)
        codes = columns.pop("item")
        columns = {name: column.astype(np.int64, copy=False) for name, column in columns.items()}
        keys, basket_indices = factorize_basket_keys(columns.pop("basket"))
        sizes = np.bincount(basket_indices)
        largest_basket = (int(sizes.max()), int(keys[sizes.argmax()])) if len(keys) else (0, 0)
        item_indices = self._item_indices.take(codes)
        batch = BasketBatch(keys, basket_indices, self.item_ids, item_indices, columns.get("time"))
        attributes = RowAttributes(
            columns.get("person"),
            columns.get("global_basket"),
            self._is_unmapped.take(codes) if self._settings.has_item_map else None,
        )
        skipped_counts: Counter[str] = Counter()
        batch = apply_row_rules(batch, attributes, self._settings, self._rules, skipped_counts)
        period = self._settings.pairing_period
        baskets = group_baskets(
            batch.basket_indices, len(keys), batch.item_indices, batch.times, period
        )
        return BasketChunk(keys, baskets, batch.persons, skipped_counts, largest_basket)
