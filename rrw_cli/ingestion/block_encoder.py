"""Encoding the inputs of a build block by block, into numbers that can be spilled to disk.

Basket ids and person ids leave this module only as keyed hashes.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli import parallel
from rrw_cli.arrays.dictionary import Fingerprints, StringDictionary
from rrw_cli.arrays.external_sort import Columns, store_block
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, group_by_row
from rrw_cli.arrays.strings import StringArray, convert_from_arrow, encode_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import InputError
from rrw_cli.ingestion.basket_batch import admit_input, hash_basket_ids
from rrw_cli.ingestion.loader import BatchLoader, count_rows
from rrw_cli.ingestion.persons import hash_person_columns
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.forms.basket_blocks import BasketBlocks, UnsuitableTableError
from rrw_cli.inputs.forms.baskets import BasketTable
from rrw_cli.memory_limit import require_item_memory
from rrw_cli.resources import ResourceError
from rrw_cli.store.metadata import GraphSettings, IngestionRules
lazy from rrw_cli.ingestion.item_map import report_unmapped_copies

_BUCKET_BITS = 12
"""The high bits of a basket key that select its bucket."""

BLOCK_ROWS = 1 << 18
"""The size of the blocks of an input that is in memory already."""

_SAMPLED_BASKET_COUNT = 16
"""So many evenly spaced rows of a grouped block include any basket with a fifth of its rows."""


class _HashedBlock(NamedTuple):
    """The part of the encoding that needs no shared state.

    Attributes:
        offsets: The range of each bucket in `order`.
        order: The permutation that groups the rows by bucket.
        columns: The columns of `BlockEncoder.blocks`, other than `item`.
        item_ids: The item id of each row, which is empty for an unmapped copy.
        fingerprints: Their fingerprints.
        sampled_ids: The ids of some baskets, by key.
        unmapped_copies: If any copy has no title, the distinct ones and the number of their rows.
    """

    offsets: Int64Array
    order: Int64Array
    columns: Columns
    item_ids: StringArray
    fingerprints: Fingerprints
    sampled_ids: dict[int, str]
    unmapped_copies: list[tuple[pa.Array, int]]


class BlockEncoder:
    """Collects the rows of the inputs that `loader` reads.

    Args:
        loader: Registers the inputs, and supplies the item map.
        settings: Supplies the basket scope.
        rules: The erasures that will be applied.
        key: The database's key for basket ids.

    Attributes:
        blocks: Blocks of `basket` keys and `item` codes. Where they apply, there are also
            `time`, `person`, and `global_basket`: the key that a local id has under `key`.
        dictionary: The item id of each code.
        sampled_ids: The ids of some baskets by key, among them any with a fifth of all rows.
    """

    def __init__(
        self, loader: BatchLoader, settings: GraphSettings, rules: IngestionRules, key: bytes
    ) -> None:
        self._loader = loader
        self._settings = settings
        self._rules = rules
        self._key = key
        self._input_blocks: list[RaggedArray] = []
        self._unmapped_copies: list[tuple[pa.Array, int]] = []
        self.blocks: list[RaggedArray] = []
        self.dictionary = StringDictionary()
        self.sampled_ids: dict[int, str] = {}

    def read_table(self, table: BasketTable) -> BasketRows:
        """Consume the rows of a large `table`, or else return them all. See `read_input`."""
        if self._settings.basket_scope == "file":  # Its key depends on a digest of all rows.
            return table.read_rows()
        blocks = BasketBlocks(table)
        try:
            self._store_blocks(blocks.map_blocks(partial(self._hash_block, key=self._key)))
            return blocks.summarize_blocks()
        except UnsuitableTableError:
            block_error = None
        except InputError as error:
            block_error = error
        self._input_blocks.clear()
        self._unmapped_copies.clear()
        try:
            return table.read_rows()
        except ResourceError as error:
            raise (block_error or error) from None

    def add_input(self, rows: BasketRows) -> None:
        """Register `rows` in the ledger, and add them. `read_table` may have consumed them."""
        key = admit_input(self._loader, rows, "add", self._settings, self._key)
        if key is not None and len(rows.items):
            self._store_blocks(
                parallel.map_ordered(
                    lambda start: self._hash_block(_slice_rows(rows, start), key),
                    range(0, len(rows.items), BLOCK_ROWS),
                )
            )
        if self._unmapped_copies:
            copy_ids = pa.chunked_array([ids for ids, _ in self._unmapped_copies])
            is_every_row = sum(count for _, count in self._unmapped_copies) == count_rows(rows)
            report_unmapped_copies(rows, copy_ids, is_every_row=is_every_row)
        self.blocks += self._input_blocks
        self._input_blocks.clear()
        self._unmapped_copies.clear()

    def _hash_block(self, rows: BasketRows, key: bytes) -> _HashedBlock:
        columns = {"basket": hash_basket_ids([(rows, key)])}
        if rows.times is not None:
            columns["time"] = rows.times
        if (persons := hash_person_columns([rows], self._key)) is not None:
            columns["person"] = persons
        if self._rules.erased_basket_keys and self._settings.basket_scope == "file":
            columns["global_basket"] = hash_basket_ids([(rows, self._key)])
        buckets = (columns["basket"] >> 64 - _BUCKET_BITS) + (1 << _BUCKET_BITS - 1)
        offsets, order = group_by_row(buckets, 1 << _BUCKET_BITS)
        sampled_rows = order[:: len(order) // _SAMPLED_BASKET_COUNT + 1].tolist()
        sampled_ids = {int(columns["basket"][i]): rows.baskets[i].as_py() for i in sampled_rows}
        items = rows.items
        unmapped_copies = []
        if self._loader.item_map and len(items):
            items = self._loader.item_map.map_rows(rows, key)
            if len(copies := rows.items.filter(pc.equal(items, ""))):
                unmapped_copies.append((pc.unique(copies), len(copies)))
        item_ids = concatenate_rows([encode_strings([]), *map(convert_from_arrow, items.chunks)])
        fingerprints = self.dictionary.compute_fingerprints(item_ids)
        return _HashedBlock(
            offsets, order, columns, item_ids, fingerprints, sampled_ids, unmapped_copies
        )

    def _store_blocks(self, hashed_blocks: Iterable[_HashedBlock]) -> None:
        for block in hashed_blocks:
            codes = self.dictionary.assign_codes(block.item_ids, block.fingerprints)
            require_item_memory(self.dictionary.code_count, self.dictionary.byte_count)
            columns = block.columns | {"item": codes}
            self._input_blocks.append(store_block(block.offsets, block.order, columns))
            self._unmapped_copies += block.unmapped_copies
            self.sampled_ids |= block.sampled_ids
            del block, columns


def _slice_rows(rows: BasketRows, start: int) -> BasketRows:
    block = slice(start, start + BLOCK_ROWS)
    return replace(
        rows,
        baskets=rows.baskets[block],
        items=rows.items[block],
        times=None if rows.times is None else rows.times[block],
        persons=None if rows.persons is None else rows.persons[block],
    )
