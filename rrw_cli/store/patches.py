"""Patches: the new rows that a commit gives to a table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.store.runs import make_empty_rows
from rrw_cli.store.schema import Table
from rrw_cli.store.tables import TableReader


class Patch(NamedTuple):
    """New `rows` for the ascending `keys` of `table`. An empty row deletes the stored one."""

    table: Table
    keys: Int64Array
    rows: RaggedArray


def read_patched_rows(
    reader: TableReader | None, table: Table, keys: Int64Array, patches: Iterable[Patch] = ()
) -> RaggedArray:
    """Return the row of each of `keys` after a patch, as `read_patched_table` applies it.

    Without a `reader`, no rows are stored.
    """

    def read_stored_rows(keys: Int64Array) -> RaggedArray:
        if reader:
            return reader.read_rows(table, keys)
        return make_empty_rows(table, len(keys), table.columns)

    patch = _find_patch(patches, table)
    if patch is None:
        return read_stored_rows(keys)
    columns = {name: patch.rows[name] for name in table.columns}
    patch_rows = RaggedArray(patch.rows.offsets, **columns)
    if np.array_equal(patch.keys, keys):
        return patch_rows
    row_indices = find_sorted_indices(patch.keys, keys)
    is_patched = row_indices >= 0
    parts = [read_stored_rows(keys[~is_patched]), patch_rows.take_rows(row_indices[is_patched])]
    return concatenate_rows(parts).take_rows(np.argsort(np.argsort(is_patched, kind="stable")))


def read_patched_table(
    reader: TableReader, table: Table, patches: Iterable[Patch] = ()
) -> tuple[Int64Array, RaggedArray]:
    """Return the keys and rows that a table has after a patch, without empty rows.

    Args:
        reader: Holds the stored rows.
        table: A table whose patches replace rows.
        patches: Only the first one that belongs to `table` is applied.
    """
    patch = _find_patch(patches, table)
    if patch is None or not len(patch.keys):
        return reader.read_table(table)
    stored_keys = reader.read_keys(table)
    unchanged_keys = stored_keys[find_sorted_indices(patch.keys, stored_keys) < 0]
    if not len(unchanged_keys):
        nonempty_indices, rows = read_patched_rows(
            None, table, patch.keys, [patch]
        ).drop_empty_rows()
        return patch.keys[nonempty_indices], rows
    keys = np.concatenate((unchanged_keys, patch.keys))
    order = np.argsort(keys, kind="stable")
    rows = concatenate_rows([reader.read_rows(table, unchanged_keys), patch.rows])
    nonempty_indices, rows = rows.take_rows(order).drop_empty_rows()
    return keys[order][nonempty_indices], rows


def supersede_patches(patches: Iterable[Patch], new_patches: Sequence[Patch]) -> list[Patch]:
    """Return `new_patches`, and those of `patches` that belong to other tables."""
    names = {patch.table.name for patch in new_patches}
    return [*(patch for patch in patches if patch.table.name not in names), *new_patches]


def _find_patch(patches: Iterable[Patch], table: Table) -> Patch | None:
    return next((patch for patch in patches if patch.table.name == table.name), None)
