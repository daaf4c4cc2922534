"""The items that come first in a list: pinned ones, and then the next volume of a series."""

from collections.abc import Collection, Sequence

import numpy as np

from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, concatenate_rows, expand_ranges
from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings, hash_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.items.attributes import SERIES, VOLUME, parse_volume_number
from rrw_cli.recommendations.filling import Evidence
from rrw_cli.recommendations.filters import PINNED, ListRules
from rrw_cli.recommendations.pair_rules import read_related_items
from rrw_cli.store.schema import get_annotation_table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import find_items, read_annotations, read_item_ids
from rrw_cli.views.memory import GraphView
from rrw_cli.views.new_items import find_new_item_hashes
lazy from rrw_cli.items.attribute_values import encode_attribute
lazy from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR

_MAX_EDITION_COUNT = 16
"""The number of items with the same series and volume that are considered, which bounds memory."""


def find_promoted_items(view: GraphView, rules: ListRules, columns: Collection[str]) -> RaggedArray:
    """Return for each item a row of `item` and `evidence`: its pins, then its next volume.

    The next volume has an entry for each of its editions, the most popular first.

    Args:
        view: The items, among which the next volume is the one with the lowest higher number.
        rules: The rules that the caller selected.
        columns: The result of `rules.list_active_columns`.
    """
    rows = read_related_items(view, PINNED, columns)
    rows.columns["evidence"] = np.full(rows.entry_count, Evidence.PINNED, np.uint8)
    if _uses_series(rules, columns):
        successors = _find_next_volumes(view)
        successors.columns["evidence"] = np.full(successors.entry_count, Evidence.SERIES, np.uint8)
        rows = rows.extend_rows(successors)
    return rows


def read_promotable_ids(
    snapshot: Snapshot, item_ids: Sequence[str], rules: ListRules
) -> StringArray:
    """Return the ids that a view needs to have all that `item_ids` promote under `rules`."""
    columns = rules.list_active_columns(snapshot)
    parts = [encode_strings([])]
    if PINNED not in columns and not _uses_series(rules, columns):
        return parts[0]
    items, unknown_ids = find_items(snapshot, item_ids)
    new_hashes = find_new_item_hashes(snapshot, unknown_ids)
    hashes = np.append(hash_strings(read_item_ids(snapshot, items)), new_hashes)
    cells = filter(None, decode_strings(read_annotations(snapshot, PINNED, hashes)))
    if pinned_ids := [item_id for cell in cells for item_id in cell.split(KEYWORD_SEPARATOR)]:
        merge_targets = snapshot.read_rules().merge_targets
        parts.append(encode_strings(merge_targets.get(key, key) for key in pinned_ids))
    if _uses_series(rules, columns):
        parts.append(read_annotations(snapshot, "item", _find_series_members(snapshot, hashes)))
    return concatenate_rows(parts)


def _uses_series(rules: ListRules, columns: Collection[str]) -> bool:
    return rules.uses_shelf_rules and SERIES in columns and VOLUME in columns


def _find_series_members(snapshot: Snapshot, hashes: Int64Array) -> Int64Array:
    """Return the hashes of all ids that share a series with a numbered one of `hashes`."""
    hashes = hashes[read_annotations(snapshot, VOLUME, hashes).compute_sizes() > 0]
    names = list(filter(None, decode_strings(read_annotations(snapshot, SERIES, hashes))))
    if not names:
        return hashes[:0]
    keys, cells = snapshot.read_table(get_annotation_table(SERIES))
    return keys[encode_attribute(cells).mark_items(*names)]


def _find_next_volumes(view: GraphView) -> RaggedArray:
    series = view.get_annotation(SERIES)
    items = np.flatnonzero(series.compute_sizes())
    codes_by_volume, volume_rows = encode_attribute(view.get_annotation(VOLUME).take_rows(items))
    numbers = np.array(list(map(parse_volume_number, codes_by_volume)), np.float64)
    numbers = numbers[volume_rows["code"][volume_rows.offsets[:-1]]]
    items = items[~np.isnan(numbers)]
    numbers = numbers[~np.isnan(numbers)]
    series_rows = encode_attribute(series.take_rows(items)).rows
    series_codes = series_rows["code"][series_rows.offsets[:-1]]
    order = np.lexsort((-view.graph.popularity[items], numbers, series_codes))
    items = items[order]
    series_codes = series_codes[order]

    # A group is the editions of one volume. Each item links to the following group of its series.
    is_group_start = mark_group_starts(series_codes, numbers[order])
    group_bounds = np.append(np.flatnonzero(is_group_start), [len(items)] * 2)
    next_groups = np.cumsum(is_group_start)
    next_starts = group_bounds[next_groups]
    next_sizes = np.minimum(group_bounds[next_groups + 1] - next_starts, _MAX_EDITION_COUNT)
    starts = np.zeros(len(view), np.int64)
    sizes = np.zeros(len(view), np.int64)
    starts[items] = next_starts
    sizes[items] = next_sizes * (np.append(series_codes, -1)[next_starts] == series_codes)
    return RaggedArray(compute_offsets(sizes), item=items[expand_ranges(starts, sizes)])
