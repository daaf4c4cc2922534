"""Applying filters, shelf rules, blocks and pins to any kind of list, before it is truncated."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, find_sorted_indices, mark_group_starts
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.top_k import truncate_rows
from rrw_cli.arrays.types import Array, BoolArray
from rrw_cli.graph.lookup import find_entry_indices, replace_rows, scatter_rows
from rrw_cli.recommendations.filling import Evidence
from rrw_cli.recommendations.filters import ListRules, mark_matching_items
from rrw_cli.recommendations.pair_rules import PairRules
from rrw_cli.recommendations.promotions import find_promoted_items
from rrw_cli.views.memory import GraphView

type Ranker = Callable[[RaggedArray, int], RaggedArray]
"""Returns, for each of some histories, a list of at most the given length. See `filling`."""

_LENGTH_GROWTH = 8
_CHUNK_ENTRY_COUNT = 1 << 22
_MIN_CHUNK_ROW_COUNT = 256
_MAX_CHUNK_ROW_COUNT = 2048


class ListRequest(NamedTuple):
    """How some lists are computed.

    Attributes:
        rank: Supplies the entries, which are all `allowed`.
        n: The maximum length of a list.
        allowed: For each item, whether it may be listed. It includes `RuleSet.matching_mask`.
        allows_filling: Whether a pin or a next volume is listed even if `rank` never lists it.
    """

    rank: Ranker
    n: int
    allowed: BoolArray
    allows_filling: bool


class RuleSet:
    """`rules` for the items of `view`, from any thread. Only the constructor reads annotations.

    Args:
        view: The items.
        rules: The rules that the caller selected.
        columns: The result of `rules.list_active_columns`.

    Attributes:
        matching_mask: For each item, whether it passes the filters.
        pairs: The rules that depend on the query item too.
    """

    def __init__(self, view: GraphView, rules: ListRules, columns: Collection[str]) -> None:
        self.matching_mask = mark_matching_items(view, rules.conditions)
        self.pairs = PairRules(view, rules, columns)
        self._promoted = find_promoted_items(view, rules, columns)

    def apply_rules(
        self, lists: RaggedArray, histories: RaggedArray, request: ListRequest
    ) -> RaggedArray:
        """Return `lists` without forbidden entries, refilled, and with the promoted items first.

        Args:
            lists: The result of `request.rank` for `histories` and `request.n`.
            histories: Rows of `item`, and of `recency` if they have several items.
            request: How `lists` were computed.
        """
        lists = self._remove_forbidden(lists, histories, request.rank, request.n, request.n)
        if not self._promoted.entry_count:
            return lists
        promoted = self._list_promoted(histories, request.allowed)
        if not promoted.entry_count:
            return lists
        if request.allows_filling:
            top_scores = np.append(lists["score"], 1)[lists.offsets[:-1]]
            top_scores[lists.compute_sizes() == 0] = 1
            promoted.columns["score"] = np.repeat(top_scores, promoted.compute_sizes())
        else:
            promoted = _retain_ranked(promoted, histories, request)
        promoted = _select_promoted(promoted, lists, histories)
        columns = {name: promoted[name].astype(lists[name].dtype) for name in lists.columns}
        others = lists.filter_entries(find_entry_indices(promoted, lists) < 0)
        lists = RaggedArray(promoted.offsets, **columns).extend_rows(others)
        return truncate_rows(lists, request.n)

    def _remove_forbidden(
        self, lists: RaggedArray, histories: RaggedArray, rank: Ranker, length: int, n: int
    ) -> RaggedArray:
        """Return `n` permitted entries a row. A row that `length` cut too early is ranked again."""
        if not self.pairs.is_active:
            return lists
        permitted = truncate_rows(self.pairs.filter_lists(lists, histories), n)
        rows = np.flatnonzero((permitted.compute_sizes() < n) & (lists.compute_sizes() == length))
        if not len(rows):
            return permitted
        length *= _LENGTH_GROWTH
        parts = [
            self._remove_forbidden(rank(chunk, length), chunk, rank, length, n)
            for chunk in _split_histories(histories.take_rows(rows), length)
        ]
        return replace_rows(permitted, rows, concatenate_rows(parts))

    def _list_promoted(self, histories: RaggedArray, allowed: BoolArray) -> RaggedArray:
        """Return for each history the permitted items that its items promote, with `source`."""
        rows = self._promoted.take_rows(histories["item"])
        entries = rows.compute_row_indices()
        recency = histories.columns.get("recency", np.ones(histories.entry_count, np.int64))
        promoted = RaggedArray(
            rows.offsets[histories.offsets],
            **rows.columns,
            source=histories["item"][entries],
            recency=recency[entries],
        )
        return self.pairs.filter_lists(promoted.filter_entries(allowed[rows["item"]]), histories)


def _split_histories(histories: RaggedArray, length: int) -> Iterator[RaggedArray]:
    """Yield chunks of `histories` whose lists of `length` entries fit in bounded memory."""
    row_count = min(max(_CHUNK_ENTRY_COUNT // length, _MIN_CHUNK_ROW_COUNT), _MAX_CHUNK_ROW_COUNT)
    for start in range(0, len(histories), row_count):
        yield histories.slice_rows(start, min(start + row_count, len(histories)))


def _retain_ranked(
    promoted: RaggedArray, histories: RaggedArray, request: ListRequest
) -> RaggedArray:
    """Return the entries of `promoted` that the full ranking has, with its `score` and `level`."""
    row_indices, promoted = promoted.drop_empty_rows()
    length = len(request.allowed)
    parts: list[RaggedArray] = []
    for chunk in _split_histories(histories.take_rows(row_indices), length):
        start = sum(map(len, parts))
        entries = promoted.slice_rows(start, start + len(chunk))
        lists = request.rank(chunk, length)
        indices = find_entry_indices(lists, entries)
        entries = entries.filter_entries(indices >= 0)
        for name in lists.columns.keys() - entries.columns.keys():
            entries.columns[name] = lists[name][indices[indices >= 0]]
        parts.append(entries)
    return scatter_rows(concatenate_rows(parts), row_indices, len(histories))


def _select_promoted(
    promoted: RaggedArray, lists: RaggedArray, histories: RaggedArray
) -> RaggedArray:
    """Order each row of `promoted`: pins first, and then by the recency of the source.

    It keeps one edition of a next volume: the one that `lists` ranks highest or else the first,
    and none if its row of `histories` has one. No item remains twice in a row.
    """
    row_indices = promoted.compute_row_indices()
    is_series = promoted["evidence"] == Evidence.SERIES
    group_keys = encode_pairs(row_indices, promoted["source"])
    is_taken = find_entry_indices(histories, promoted) >= 0
    taken_keys = np.sort(group_keys[is_taken & is_series])
    is_taken |= is_series & (find_sorted_indices(taken_keys, group_keys) >= 0)
    list_indices = find_entry_indices(lists, promoted)
    ranks = np.where(list_indices < 0, lists.entry_count, list_indices) * is_series
    order = np.lexsort((ranks, promoted["source"], promoted["recency"], is_series, row_indices))
    is_selected = ~is_series[order] | mark_group_starts(group_keys[order], is_series[order])
    order = order[is_selected & ~is_taken[order]]
    order = order[_find_first_occurrences(encode_pairs(row_indices, promoted["item"])[order])]
    offsets = np.searchsorted(row_indices[order], np.arange(len(promoted) + 1))
    return RaggedArray(offsets, **{name: cells[order] for name, cells in promoted.columns.items()})


def _find_first_occurrences(keys: Array) -> Array:
    return np.sort(np.unique(keys, return_index=True)[1])
