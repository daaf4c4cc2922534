"""The public lists as a table: the published TSV file, and what staff query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.strings import StringArray, argsort_strings, encode_strings
from rrw_cli.arrays.top_k import compute_ranks
from rrw_cli.items.ids import normalize_id
from rrw_cli.output.columns import Column, DictionaryColumn
from rrw_cli.publishing.public_lists import PublicRecommender, mark_annotation_entries
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.views.lookups import split_unknown_ids

_EVIDENCE_NAMES = ("baskets", "annotations")


class PublicLists(NamedTuple):
    """The lists of some ids.

    Attributes:
        ids: The id that each list belongs to.
        entries: For each id, a row of `item` indices into the catalogue and their `evidence`.
    """

    ids: StringArray
    entries: RaggedArray


def compute_all_lists(
    catalogue: PublicCatalogue, n: int, level: float | None = None
) -> PublicLists:
    """Return the non-empty lists of all items, and of the ids merged into them, in id order."""
    lists = PublicRecommender(catalogue).rank_per_item(np.arange(len(catalogue)), n, level)
    survivors = catalogue.find_item_indices(encode_strings(catalogue.merge_targets.values()))
    merged_ids = encode_strings(catalogue.merge_targets).filter_rows(survivors >= 0)
    ids = concatenate_rows([catalogue.ids, merged_ids])
    items = np.append(np.arange(len(catalogue)), survivors[survivors >= 0])
    order = argsort_strings(ids)
    order = order[lists.compute_sizes()[items[order]] > 0]
    items = items[order]
    return PublicLists(ids.take_rows(order), lists.take_rows(items))


def compute_item_lists(
    catalogue: PublicCatalogue, item_ids: Sequence[str], n: int, level: float | None
) -> tuple[PublicLists, list[str]]:
    """Return the list of each of `item_ids` that is public, and the other ids."""
    indices = catalogue.find_survivors(item_ids, catalogue.merge_targets)
    items, unknown_ids = split_unknown_ids(item_ids, indices)
    ids = encode_strings(map(normalize_id, item_ids)).filter_rows(indices >= 0)
    entries = PublicRecommender(catalogue).rank_per_item(items, n, level)
    return PublicLists(ids, entries), unknown_ids


def compute_combined_list(
    catalogue: PublicCatalogue, item_ids: Sequence[str], n: int, level: float | None
) -> tuple[PublicLists, list[str]]:
    """Return one list, with an empty id, for the public ones of `item_ids`; and the other ids."""
    indices = catalogue.find_survivors(item_ids, catalogue.merge_targets)
    items, unknown_ids = split_unknown_ids(item_ids, indices)
    entries = PublicRecommender(catalogue).rank_combined(items, n, level)
    return PublicLists(encode_strings([""]), entries), unknown_ids


def build_table_columns(catalogue: PublicCatalogue, lists: PublicLists) -> dict[str, Column]:
    """Return the columns of a table with one row for each entry of `lists`."""
    row_indices = lists.entries.compute_row_indices()
    related_items = lists.entries["item"]
    evidence_codes = mark_annotation_entries(lists.entries).astype(np.int32)
    return {
        "item": DictionaryColumn(lists.ids, row_indices),
        "rank": compute_ranks(lists.entries),
        "related": DictionaryColumn(catalogue.ids, related_items),
        "title": DictionaryColumn(catalogue.get_annotation("title"), related_items),
        "evidence": DictionaryColumn(encode_strings(_EVIDENCE_NAMES), evidence_codes),
    }
