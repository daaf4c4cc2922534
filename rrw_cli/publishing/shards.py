"""The JSON files from which the snippet reads the lists. A hash of the id selects the shard."""

import json
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from rrw_cli.arrays.primitives import factorize_integers
from rrw_cli.arrays.strings import StringArray, decode_strings
from rrw_cli.publishing.item_summaries import build_item_summaries, mark_annotation_evidence
from rrw_cli.publishing.list_table import PublicLists
from rrw_cli.publishing.public_lists import mark_annotation_entries
from rrw_cli.publishing.public_view import PublicCatalogue

type Shard = dict[str, int]
"""The index of the list of each id in one shard."""

SHARD_PATH_PATTERN = r"lists/[0-9a-f]{3}\.json"

_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def get_shard_path(item_id: str) -> str:
    """Return the relative path of the shard of `item_id`.

    It depends on the id alone, so `rrw.js` computes the same path without an index file.
    """
    return f"lists/{zlib.crc32(item_id.encode()) & 0xFFF:03x}.json"


def assign_shards(ids: StringArray) -> dict[str, Shard]:
    """Return the non-empty shards of the lists of `ids`, by relative path."""
    shards: dict[str, Shard] = {}
    for list_index, item_id in enumerate(decode_strings(ids)):
        shards.setdefault(get_shard_path(item_id), {})[item_id] = list_index
    return shards


def render_shards(
    view: PublicCatalogue, lists: PublicLists, shards: Iterable[Shard]
) -> Iterator[bytes]:
    """Yield the content of each shard: a JSON object that maps ids to lists of item summaries.

    Args:
        view: The items and their annotations.
        lists: The lists, whose entries are indices into `view`.
        shards: The shards to render.
    """
    # An item occurs in many lists, so its summary is encoded once and then gathered.
    items = lists.entries["item"]
    entries = np.empty(len(items), object)
    is_from_annotations = mark_annotation_entries(lists.entries)
    for mask, convert in (
        (~is_from_annotations, list),
        (is_from_annotations, mark_annotation_evidence),
    ):
        distinct_items, codes = factorize_integers(items[mask], len(view))
        summaries = convert(build_item_summaries(view, distinct_items))
        entries[mask] = np.array(list(map(_encode_json, summaries)), object)[codes]
    offsets = lists.entries.offsets.tolist()
    for shard in shards:
        lines = (
            f"{_encode_json(item_id)}:[{','.join(entries[offsets[index] : offsets[index + 1]])}]"
            for item_id, index in shard.items()
        )
        yield ("{" + ",\n".join(lines) + "}\n").encode()
