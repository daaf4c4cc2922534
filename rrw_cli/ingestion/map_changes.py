"""Storing item maps. A link is never dropped: a relinked copy has one for each range of time."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import encode_pairs, mark_group_starts, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, make_singleton_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings, decode_strings, hash_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import InputError
from rrw_cli.ingestion.ledger import Ledger
from rrw_cli.ingestion.rules import factorize_columns
from rrw_cli.inputs.item_maps import CopyLinks, MarcFields, read_copy_links
from rrw_cli.inputs.sources import Source, get_source_name
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import BASKETS, COPY_LINKS, TITLE_IDS
from rrw_cli.store.snapshot import Snapshot


class MapChanges(NamedTuple):
    """The `patches` for `ITEM_MAP_TABLES`, and the `copy_name` of the inputs' `CopyLinks`."""

    patches: list[Patch]
    copy_name: str | None


class _Links(NamedTuple):
    """The ascending `copy_hashes`, and for each its index in the distinct `title_ids`."""

    copy_hashes: Int64Array
    title_indices: Int64Array
    title_ids: StringArray


def plan_map_changes(
    snapshot: Snapshot | None, sources: Sequence[Source], fields: MarcFields, ledger: Ledger
) -> MapChanges:
    """Read item maps, and return what they add to the stored one.

    Args:
        snapshot: The database, or None for a new one.
        sources: At least one item map.
        fields: Where MARC records have their ids.
        ledger: Receives an entry for each source.
    """
    inputs = []
    for source in sources:
        with progress.track_stage(f"reading {os.path.basename(get_source_name(source))}"):
            inputs.append(read_copy_links(source, fields))
        ledger.append_entry(get_source_name(source), "map items", len(inputs[-1].copies))
    links = _combine_inputs(inputs, ", ".join(map(get_source_name, sources)))
    title_hashes = hash_strings(links.title_ids)
    link_patch = _plan_link_patch(snapshot, links.copy_hashes, title_hashes[links.title_indices])
    order = np.argsort(title_hashes)
    if snapshot:
        order = order[snapshot.read_rows(TITLE_IDS, title_hashes[order], []).compute_sizes() == 0]
    relinked_count = np.count_nonzero(link_patch.rows.compute_sizes() > 1)
    progress.log_info(
        f"Item map: {len(links.copy_hashes):,} copies of {len(links.title_ids):,} titles. "
        f"{len(link_patch.keys) - relinked_count:,} copies are new, {relinked_count:,} relinked."
    )
    title_patch = Patch(TITLE_IDS, title_hashes[order], links.title_ids.take_rows(order))
    return MapChanges([link_patch, title_patch], inputs[0].copy_name)


def _combine_inputs(inputs: Sequence[CopyLinks], source_name: str) -> _Links:
    """Return one title for each copy. Of several in MARC holdings, it is the first by id."""
    copy_ids, copies = factorize_columns([links.copies for links in inputs])
    title_ids, titles = factorize_columns([links.titles for links in inputs])
    title_order = argsort_strings(title_ids)
    codes = sort_unique_values(encode_pairs(copies, np.argsort(title_order)[titles]))
    title_indices = title_order[codes & 0xFFFFFFFF]
    is_first = mark_group_starts(codes >> 32)
    if not is_first.all():
        index = int(np.argmin(is_first))
        (copy_id,) = decode_strings(copy_ids.take_rows(codes[[index]] >> 32))
        first_id, second_id = decode_strings(title_ids.take_rows(title_indices[[index - 1, index]]))
        conflict = f"the copy {copy_id} is linked to both {first_id} and {second_id}"
        if not all(links.is_marc for links in inputs):
            raise InputError(f"{conflict}. Keep one row for each copy.", source_name)
        progress.log_warning(
            f"{conflict}. Such a copy counts for the first title by id. Links ignored: "
            f"{np.count_nonzero(~is_first):,}."
        )
    copy_hashes = hash_strings(copy_ids)
    order = np.argsort(copy_hashes)
    return _Links(copy_hashes[order], title_indices[is_first][order], title_ids)


def _plan_link_patch(snapshot: Snapshot | None, copies: Int64Array, titles: Int64Array) -> Patch:
    """Return the patch that makes `titles` the latest links of `copies`. Both are hashes."""
    start_times = np.zeros(len(copies), np.int64)
    if snapshot is None:
        return Patch(COPY_LINKS, copies, make_singleton_rows(title=titles, start_time=start_times))
    stored = snapshot.read_rows(COPY_LINKS, copies)
    is_known = stored.compute_sizes() > 0
    is_changed = ~is_known | (np.append(0, stored["title"])[stored.offsets[1:]] != titles)
    if (is_known & is_changed).any():
        start_times[is_known] = _find_latest_time(snapshot) + 1
    new_links = RaggedArray(
        compute_offsets(is_changed), title=titles[is_changed], start_time=start_times[is_changed]
    )
    return Patch(
        COPY_LINKS, copies[is_changed], stored.extend_rows(new_links).filter_rows(is_changed)
    )


def _find_latest_time(snapshot: Snapshot) -> int:
    """Return the time of the latest stored row, or 0."""
    times = snapshot.read_rows(BASKETS, snapshot.read_keys(BASKETS), ["time"])["time"]
    return int(times.max(initial=0))
