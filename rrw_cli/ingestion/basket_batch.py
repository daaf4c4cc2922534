"""Inputs of baskets as arrays, with pseudonyms for the baskets and the ingestion rules applied."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.primitives import find_sorted_indices, mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import StringArray, convert_from_arrow, encode_strings
from rrw_cli.arrays.types import BoolArray, Int32Array, Int64Array
from rrw_cli.errors import UsageError
from rrw_cli.ingestion.digest import has_positional_ids
from rrw_cli.ingestion.loader import BatchLoader, ParsedRows, find_input_row, require_row_type
from rrw_cli.ingestion.persons import group_persons, hash_person_columns
from rrw_cli.ingestion.pseudonyms import derive_key, generate_key
from rrw_cli.ingestion.rules import factorize_item_ids
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.messages import Operation, Parameter, is_input_withheld
from rrw_cli.store.metadata import GraphSettings, IngestionRules
lazy from rrw_cli.ingestion.item_map import mark_unmapped_rows

type BasketAction = Literal["add", "replace", "retract"]

_MIN_CONCURRENT_ROW_COUNT = 50_000


@dataclass(frozen=True, eq=False)
class BasketBatch:
    """Rows of (basket, item, time), which may repeat.

    Attributes:
        basket_keys: The pseudonyms of all baskets named, ascending, even if their rows are skipped.
        basket_indices: For each row, the index of its basket in `basket_keys`.
        item_ids: The distinct item ids.
        item_indices: For each row, the index of its item in `item_ids`.
        times: For each row its Unix time, if the inputs have times.
        persons: For each basket a row of `person` keys, if the inputs name persons.
        inputs: The inputs of a retraction, whose rows are those of the batch.
    """

    basket_keys: Int64Array
    basket_indices: Int32Array
    item_ids: StringArray
    item_indices: Int32Array
    times: Int64Array | None
    persons: RaggedArray | None = None
    inputs: Sequence[BasketRows] = ()

    @classmethod
    def make_empty(cls) -> BasketBatch:
        """Return a batch without baskets."""
        no_indices = np.empty(0, np.int32)
        return cls(np.empty(0, np.int64), no_indices, encode_strings([]), no_indices, None)

    @classmethod
    def from_rows(
        cls, keys: Int64Array, rows: RaggedArray, item_ids: StringArray, persons: RaggedArray
    ) -> BasketBatch:
        """Return the baskets with `keys`, from `rows` of a `time` and an `item` in `item_ids`."""
        basket_indices = rows.compute_row_indices().astype(np.int32)
        return cls(keys, basket_indices, item_ids, rows["item"], rows["time"], persons)

    def format_row(self, row_index: int) -> str:
        """Return the basket id and item id of one row of a retraction, for a message."""
        rows, row_index = find_input_row(self.inputs, row_index)
        return f"{rows.baskets[row_index].as_py()}, {rows.items[row_index].as_py()}"


class RowAttributes(NamedTuple):
    """Optional columns for the rows of a `BasketBatch`.

    Attributes:
        persons: The keyed hash of each row's person.
        global_keys: If basket ids are local, their hashes under the key that erasures use.
        is_unmapped: Whether the row names a copy that the item map lacks.
    """

    persons: Int64Array | None
    global_keys: Int64Array | None
    is_unmapped: BoolArray | None


def encode_basket_batch(
    loader: BatchLoader,
    inputs: Sequence[ParsedRows],
    action: BasketAction,
    settings: GraphSettings,
    rules: IngestionRules,
    key: bytes,
) -> BasketBatch:
    """Combine the inputs that the ledger admits into one batch.

    Args:
        loader: Registers the inputs and counts the skipped rows.
        inputs: The parsed inputs.
        action: What is done with their rows.
        settings: Supplies the basket scope and the expiry time.
        rules: The merges, removals and erasures to apply.
        key: The database's key for basket ids.
    """
    keyed_inputs = []
    for input_rows in inputs:
        rows = require_row_type(input_rows, BasketRows)
        if input_key := admit_input(loader, rows, action, settings, key):
            keyed_inputs.append((rows, input_key))
    if not keyed_inputs:
        return BasketBatch.make_empty()
    admitted_inputs = [rows for rows, _ in keyed_inputs]
    item_columns = [rows.items for rows in admitted_inputs]
    if loader.item_map:
        item_columns = [loader.item_map.map_rows(*keyed_input) for keyed_input in keyed_inputs]
    warn_outlier = action == "add" and not is_input_withheld.get()
    is_small = sum(map(len, item_columns)) < _MIN_CONCURRENT_ROW_COUNT
    with progress.track_stage("numbering ids"), parallel.use_threads(1 if is_small else None):
        (basket_keys, basket_indices), (item_ids, item_indices) = parallel.run_concurrently(
            lambda: _factorize_baskets(keyed_inputs, warn_outlier=warn_outlier),
            lambda: factorize_item_ids(item_columns, rules),
        )
    time_columns = [rows.times for rows in admitted_inputs if rows.times is not None]
    times = np.concatenate(time_columns) if time_columns else None
    batch = BasketBatch(basket_keys, basket_indices, item_ids, item_indices, times)
    if action == "retract":
        return replace(batch, inputs=admitted_inputs)
    has_local_erasures = rules.erased_basket_keys and settings.basket_scope == "file"
    attributes = RowAttributes(
        hash_person_columns(admitted_inputs, key),
        hash_basket_ids([(rows, key) for rows in admitted_inputs]) if has_local_erasures else None,
        mark_unmapped_rows(admitted_inputs, item_columns) if loader.item_map else None,
    )
    return apply_row_rules(batch, attributes, settings, rules, loader.skipped_counts)


def admit_input(
    loader: BatchLoader, rows: BasketRows, action: BasketAction, settings: GraphSettings, key: bytes
) -> bytes | None:
    """Register `rows`, and return the key for their basket ids, or None if they are skipped.

    The other arguments are those of `encode_basket_batch`.
    """
    has_local_ids = settings.basket_scope == "file" or has_positional_ids(rows)
    if has_local_ids and action != "add":
        raise UsageError(
            t"cannot {action} baskets whose ids mean nothing outside their own file. Use "
            t"{Parameter('expire_before')} or {Parameter('remove_items')}, or build again "
            t"without the file."
        )
    digest = loader.register_batch(rows, action, deduplicate=has_local_ids)
    if digest is None:
        return None
    if rows.is_repeatable:
        return generate_key()
    return derive_key(key, digest + loader.ledger.batch_id) if has_local_ids else key


def apply_row_rules(
    batch: BasketBatch,
    attributes: RowAttributes,
    settings: GraphSettings,
    rules: IngestionRules,
    skipped_counts: Counter[str],
) -> BasketBatch:
    """Return `batch` with its persons, and without the rows that must not be stored.

    Args:
        batch: All rows of some baskets.
        attributes: Further columns of those rows.
        settings: Supplies the expiry time and the anonymisation time.
        rules: The removals and erasures.
        skipped_counts: Receives the number of dropped rows for each reason.
    """
    persons, global_keys, is_unmapped = attributes
    times = batch.times
    masks_by_reason = {}
    if rules.removed_item_ids:
        masks_by_reason["removed item"] = batch.item_indices < 0
    if rules.erased_basket_keys:
        identities = [keys for keys in (persons, global_keys) if keys is not None]
        masks_by_reason["forgotten basket"] = _mark_erased_rows(batch, identities, rules)
    if settings.expiry_time is not None and times is not None:
        masks_by_reason["older than the cutoff"] = times < settings.expiry_time
    if settings.anonymisation_time is not None and times is not None:
        masks_by_reason["older than the anonymisation date"] = times < settings.anonymisation_time
    if is_unmapped is not None:
        masks_by_reason["unmapped copy"] = is_unmapped
    return _finish_batch(batch, persons, masks_by_reason, skipped_counts)


def hash_basket_ids(keyed_inputs: Sequence[tuple[BasketRows, bytes]]) -> Int64Array:
    """Return the keyed hash of each row's basket id, for pairs of rows and their key."""
    chunks = [
        compute_keyed_hashes(convert_from_arrow(ids), key)
        for rows, key in keyed_inputs
        for ids in rows.baskets.chunks
    ]
    return np.concatenate([np.empty(0, np.int64), *chunks])


def factorize_basket_keys(row_keys: Int64Array) -> tuple[Int64Array, Int32Array]:
    """Return the distinct `row_keys`, ascending, and each row's index among them."""
    group_starts = np.flatnonzero(mark_group_starts(row_keys))  # Most baskets' rows are adjacent.
    basket_keys, group_indices = np.unique(row_keys[group_starts], return_inverse=True)
    group_sizes = np.diff(group_starts, append=len(row_keys))
    return basket_keys, np.repeat(group_indices.astype(np.int32), group_sizes)


def is_outlier_basket(size: int, row_count: int, basket_count: int) -> bool:
    """Return whether `size` is a fifth of `row_count`, and ten times the mean of other baskets."""
    mean_other_size = (row_count - size) / max(basket_count - 1, 1)
    return basket_count > 1 and size >= max(50, row_count / 5, 10 * mean_other_size)


def warn_outlier_basket(basket_id: str, size: int, row_count: int) -> None:
    """Warn that the basket `basket_id` has `size` of `row_count` rows."""
    progress.log_warning(
        t"basket {basket_id} has {size:,} of the {row_count:,} rows. If it is a robot or "
        t"stands for anonymous users, remove it with "
        t"{Operation('update', Parameter('anonymous', basket_id))}."
    )


def _factorize_baskets(
    keyed_inputs: Sequence[tuple[BasketRows, bytes]], warn_outlier: bool
) -> tuple[Int64Array, Int32Array]:
    """Return the distinct keyed hashes of the basket ids, and each row's index among them."""
    basket_keys, basket_indices = factorize_basket_keys(hash_basket_ids(keyed_inputs))
    sizes = np.bincount(basket_indices)
    max_size = int(sizes.max(initial=0))
    if warn_outlier and is_outlier_basket(max_size, len(basket_indices), len(basket_keys)):
        row_index = int(np.argmax(basket_indices == sizes.argmax()))
        rows, row_index = find_input_row([rows for rows, _ in keyed_inputs], row_index)
        warn_outlier_basket(rows.baskets[row_index].as_py(), max_size, len(basket_indices))
    return basket_keys, basket_indices


def _mark_erased_rows(
    batch: BasketBatch, identities: Sequence[Int64Array], rules: IngestionRules
) -> BoolArray:
    """Mark the rows of each basket whose key, or any per-row key in `identities`, is erased."""
    erased_keys = np.array(rules.erased_basket_keys, np.int64)
    is_erased = find_sorted_indices(erased_keys, batch.basket_keys) >= 0
    for keys in identities:
        is_erased[batch.basket_indices[find_sorted_indices(erased_keys, keys) >= 0]] = True
    return is_erased[batch.basket_indices]


def _finish_batch(
    batch: BasketBatch,
    persons: Int64Array | None,
    masks_by_reason: Mapping[str, BoolArray],
    skipped_counts: Counter[str],
) -> BasketBatch:
    """Drop and count the rows that any mask marks, and group the `persons` of the others."""
    if masks_by_reason:
        is_retained = np.ones(len(batch.item_indices), np.bool_)
        for reason, is_skipped in masks_by_reason.items():
            skipped_counts[reason] += int(np.count_nonzero(is_skipped & is_retained))
            is_retained &= ~is_skipped
        persons = None if persons is None else persons[is_retained]
        batch = replace(
            batch,
            basket_indices=batch.basket_indices[is_retained],
            item_indices=batch.item_indices[is_retained],
            times=None if batch.times is None else batch.times[is_retained],
        )
    if persons is None:
        return batch
    return replace(
        batch, persons=group_persons(batch.basket_indices, len(batch.basket_keys), persons)
    )
