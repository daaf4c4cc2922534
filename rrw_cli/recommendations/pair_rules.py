"""The rules that depend on both a query item and a candidate: audience, `same` and blocks."""

from collections.abc import Collection

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.arrays.types import Array, BoolArray
from rrw_cli.items.attributes import AUDIENCE
from rrw_cli.recommendations.filters import BLOCKED, ListRules
from rrw_cli.recommendations.recommender import PairTest
from rrw_cli.views.memory import GraphView
lazy from rrw_cli.items.attribute_values import encode_attribute
lazy from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR

_SIGNATURE_BITS = 64


class _SharedValueTest:
    """Tests whether two items of `view` have a value of `column` in common."""

    def __init__(self, view: GraphView, column: str) -> None:
        codes_by_value, self._rows = encode_attribute(view.get_annotation(column))
        bits = 1 << (self._rows["code"] % _SIGNATURE_BITS)
        self.signatures = np.bitwise_or.reduceat(bits, self._rows.offsets[:-1])
        self._is_signature_exact = len(codes_by_value) <= _SIGNATURE_BITS
        self._keys = np.sort(encode_pairs(self._rows.compute_row_indices(), self._rows["code"]))

    def mark_pairs(self, sources: Array, items: Array) -> BoolArray:
        mask: BoolArray = self.signatures[sources] & self.signatures[items] != 0
        if not self._is_signature_exact:
            rows = self._rows.take_rows(items[mask])
            keys = encode_pairs(np.repeat(sources[mask], rows.compute_sizes()), rows["code"])
            mask[mask] = rows.compute_row_mask(find_sorted_indices(self._keys, keys) >= 0)
        return mask


class PairRules:
    """Decides which items may be listed for which, from any thread.

    Args:
        view: The items. Only the constructor reads their annotations.
        rules: The rules that the caller selected.
        columns: The result of `rules.list_active_columns`.

    Attributes:
        blocked: For each item, a row of the `item`s that no list with it as a query item holds.
        signatures: With `same`, a bit mask for each item. A permitted pair has a bit in common.
        is_active: Whether any pair can be forbidden.
    """

    def __init__(self, view: GraphView, rules: ListRules, columns: Collection[str]) -> None:
        self._tests = [_SharedValueTest(view, column) for column in rules.same_columns]
        self.signatures = self._tests[0].signatures if self._tests else None
        self._is_for_children = np.zeros(len(view), np.bool_)
        self._is_for_adults = self._is_for_children
        if rules.uses_shelf_rules and AUDIENCE in columns:
            audiences = encode_attribute(view.get_annotation(AUDIENCE))
            self._is_for_children = audiences.mark_items("children")
            self._is_for_adults = audiences.mark_items("adult")
        self._has_children = bool(self._is_for_children.any() and self._is_for_adults.any())
        self.blocked = read_related_items(view, BLOCKED, columns)
        self.is_active = bool(self.get_test() or self.blocked.entry_count)

    def get_test(self) -> PairTest | None:
        """Return `mark_permitted`, or None if it permits every pair."""
        return self.mark_permitted if self._tests or self._has_children else None

    def mark_permitted(self, sources: Array, items: Array) -> BoolArray:
        """Return whether audience and shared values permit each of `items` for its `sources`."""
        mask = np.ones(len(items), np.bool_)
        if self._has_children:
            mask &= ~(self._is_for_children[sources] & self._is_for_adults[items])
        for test in self._tests:
            mask &= test.mark_pairs(sources, items)
        return mask

    def filter_lists(self, lists: RaggedArray, histories: RaggedArray) -> RaggedArray:
        """Return `lists` without the forbidden entries.

        An entry is tested against its `source`, or without one against all items of its row in
        `histories`. A block of any of those items holds.
        """
        row_indices = lists.compute_row_indices()
        has_source = lists["source"] >= 0
        mask = ~has_source | self.mark_permitted(lists["source"], lists["item"])
        if not has_source.all():
            sources = histories.take_rows(row_indices[~has_source])
            items = np.repeat(lists["item"][~has_source], sources.compute_sizes())
            is_forbidden = ~self.mark_permitted(sources["item"], items)
            mask[~has_source] = ~sources.compute_row_mask(is_forbidden)
        if self.blocked.entry_count:
            blocked = self.blocked.take_rows(histories["item"])
            blocking_rows = histories.compute_row_indices()[blocked.compute_row_indices()]
            blocked_keys = np.sort(encode_pairs(blocking_rows, blocked["item"]))
            mask &= find_sorted_indices(blocked_keys, encode_pairs(row_indices, lists["item"])) < 0
        return lists.filter_entries(mask)


def read_related_items(view: GraphView, column: str, columns: Collection[str]) -> RaggedArray:
    """Return for each item a row of the `item`s of `view` that its ids in `column` stand for.

    Args:
        view: The items.
        column: `PINNED` or `BLOCKED`.
        columns: The columns that have values. If `column` is not among them, it is not read.
    """
    if column not in columns:
        return RaggedArray(np.zeros(len(view) + 1, np.int64), item=np.empty(0, np.int64))
    sources, cells = view.get_annotation(column).drop_empty_rows()
    id_lists = [cell.split(KEYWORD_SEPARATOR) for cell in decode_strings(cells)]
    sizes = np.zeros(len(view), np.int64)
    sizes[sources] = list(map(len, id_lists))
    items = view.resolve_ids([item_id for ids in id_lists for item_id in ids])
    return RaggedArray(compute_offsets(sizes), item=items).filter_entries(items >= 0)
