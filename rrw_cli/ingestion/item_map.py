"""Turning the copy ids of input rows into title ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.siphash import compute_keyed_hashes
from rrw_cli.arrays.strings import (
    StringArray,
    convert_from_arrow,
    convert_to_arrow,
    encode_strings,
    hash_strings,
    view_as_numpy,
)
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.ingestion.rules import apply_id_rules, factorize_columns, format_examples
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_names import COPY_NAMES, TITLE_NAMES
from rrw_cli.items.ids import normalize_column_name
from rrw_cli.messages import Parameter
from rrw_cli.store.patches import Patch, read_patched_rows
from rrw_cli.store.schema import BASKETS, COPY_LINKS, TITLE_IDS, Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import find_existing_indices

_MIN_MISMATCH_COUNT = 20
"""An input with this many different copies, none of them mapped, has another kind of id."""


@dataclass(frozen=True)
class ItemMap:
    """The item map of a database, with the changes of the current operation.

    Attributes:
        snapshot: Holds the stored links. Without one, `patches` hold them all.
        patches: The changes to `ITEM_MAP_TABLES`.
    """

    snapshot: Snapshot | None
    patches: Sequence[Patch] = ()

    def map_rows(self, rows: BasketRows, key: bytes | None) -> pa.ChunkedArray:
        """Return the title id of each of `rows`, which is empty for an unmapped copy.

        Args:
            rows: Rows of copies, unless the name of their item column says titles.
            key: Hashes their baskets. With None, each copy's latest link holds for all rows.
        """
        if _is_title_column(rows.columns.get("item")):
            return rows.items
        copy_ids, copies = factorize_columns([rows.items])
        links = self._read_rows(COPY_LINKS, hash_strings(copy_ids))
        link_counts = links.compute_sizes()[copies]
        entries = np.where(link_counts > 0, links.offsets[copies + 1] - 1, links.entry_count)
        title_ids = self._read_rows(TITLE_IDS, links["title"])
        relinked = np.flatnonzero(link_counts > 1)
        if len(relinked) and self.snapshot and key:
            links.columns["entry"] = np.arange(links.entry_count)
            candidates = links.take_rows(copies[relinked])
            if rows.times is None:
                basket_ids = convert_from_arrow(rows.baskets.take(relinked).combine_chunks())
                is_valid = _mark_stored_titles(
                    self.snapshot, compute_keyed_hashes(basket_ids, key), candidates, title_ids
                )
            else:
                times = np.repeat(rows.times[relinked], link_counts[relinked])
                is_valid = candidates["start_time"] <= times
                is_valid[candidates.offsets[:-1]] = True
            indices, valid = candidates.filter_entries(is_valid).drop_empty_rows()
            entries[relinked[indices]] = valid["entry"][valid.offsets[1:] - 1]
        titles = concatenate_rows([title_ids, encode_strings([""])]).take_rows(entries)
        return pa.chunked_array([convert_to_arrow(titles)])

    def _read_rows(self, table: Table, keys: Int64Array) -> RaggedArray:
        return read_patched_rows(self.snapshot, table, keys, self.patches)


def map_query_rows(snapshot: Snapshot, rows: BasketRows) -> pa.ChunkedArray:
    """Return the current title id of each of `rows`, or an unknown id that names the copy."""
    titles = ItemMap(snapshot).map_rows(rows, None).cast(pa.string())
    unknown_ids = pc.binary_join_element_wise(
        "the unmapped copy", rows.items.cast(pa.string()), " "
    )
    return pc.if_else(pc.equal(titles, ""), unknown_ids, titles)


def prefer_copy_column(stored: InputOptions, copy_name: str | None) -> InputOptions:
    """Return the `stored` options for inputs that name copies, in a column `copy_name` if known."""
    item_col = None if _is_title_column(stored.item_col) else stored.item_col
    copy_col = copy_name or stored.copy_col or COPY_NAMES[0]
    if copy_name and normalize_column_name(item_col or "") in set(COPY_NAMES) - {copy_name}:
        item_col = None
    return replace(stored, item_col=item_col, copy_col=copy_col)


def warn_stored_copies(stored: InputOptions) -> None:
    """Warn if a database that gets its first item map has read a column of copies as items."""
    if normalize_column_name(stored.item_col or "") in COPY_NAMES:
        progress.log_warning(
            t"the stored items came from the column {stored.item_col}, and an item map applies "
            t"only to later rows. If they are copies, turn them into titles with "
            t"{Parameter('merge_items')}, or build again with the map."
        )


def mark_unmapped_rows(
    inputs: Sequence[BasketRows], titles: Sequence[pa.ChunkedArray]
) -> BoolArray:
    """Mark the rows of `inputs` whose `titles` are empty, and name their copies in a warning."""
    masks = []
    for rows, column in zip(inputs, titles, strict=True):
        masks.append(view_as_numpy(pc.binary_length(column).combine_chunks()) == 0)
        if masks[-1].any():
            copies = rows.items.filter(pc.equal(column, ""))
            report_unmapped_copies(rows, copies, is_every_row=bool(masks[-1].all()))
    return np.concatenate(masks)


def report_unmapped_copies(
    rows: BasketRows, copies: pa.ChunkedArray, *, is_every_row: bool
) -> None:
    """Warn about the unmapped `copies` of `rows`, or raise if `is_every_row` and they are many."""
    copy_ids = pc.unique(copies).sort()
    examples = format_examples(len(copy_ids), (copy_id.as_py() for copy_id in copy_ids))
    is_mismatch = is_every_row and len(copy_ids) >= _MIN_MISMATCH_COUNT
    if is_mismatch and not rows.resolved_options.allow_empty:
        raise InputError(
            t"none of its copies is in the item map: {examples}. Select the column with the "
            t"map's kind of id by {Parameter('item_col')}, or give "
            t"{Parameter('allow_empty', True)}.",
            rows.name,
        )
    progress.log_warning(
        f"{rows.name}: copies that are not in the item map: {examples}. Their rows are "
        "skipped. Send them again once the map has these copies."
    )


def _is_title_column(name: str | None) -> bool:
    return normalize_column_name(name or "") in TITLE_NAMES


def _mark_stored_titles(
    snapshot: Snapshot, basket_keys: Int64Array, candidates: RaggedArray, title_ids: StringArray
) -> BoolArray:
    """Mark the `candidates` whose title is in the stored basket of their row.

    Args:
        snapshot: The database.
        basket_keys: The basket of each row of `candidates`.
        candidates: Rows of `entry`, an index in `title_ids`.
        title_ids: Ids, which may repeat or be merged away.
    """
    ids, indices = apply_id_rules(title_ids, snapshot.read_rules())
    items = np.append(find_existing_indices(snapshot, hash_strings(ids)), -1)[indices]
    baskets = snapshot.read_rows(BASKETS, basket_keys, ["item"])
    return np.isin(
        encode_pairs(candidates.compute_row_indices(), items[candidates["entry"]]),
        encode_pairs(baskets.compute_row_indices(), baskets["item"]),
    )
