"""The filters and rules that a caller selects, and the items that pass the filters."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.types import BoolArray
from rrw_cli.errors import UsageError
from rrw_cli.items.attributes import (
    ATTRIBUTE_PREFIX,
    AUDIENCE,
    SERIES,
    TEXT_COLUMNS,
    VOLUME,
    get_display_name,
    get_stored_column,
    normalize_attribute_name,
)
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import has_annotations
from rrw_cli.views.memory import GraphView
lazy from rrw_cli.items.attribute_values import encode_attribute

type Strings = str | tuple[str, ...] | None
"""One string, or a list of them."""

PINNED = "pinned"
BLOCKED = "blocked"


class Condition(NamedTuple):
    """An item has any of `values` in the stored `column`; or none of them if `is_negated`."""

    column: str
    values: tuple[str, ...]
    is_negated: bool

    def __str__(self) -> str:
        return f"{get_display_name(self.column)}{'!' * self.is_negated}={'|'.join(self.values)}"


class ListRules(NamedTuple):
    """What decides, apart from the ranking, which items a list may hold.

    Attributes:
        conditions: Every listed item satisfies all of them.
        same_columns: The stored columns in which an entry must share a value with its query item.
        uses_shelf_rules: Whether the attributes `audience`, `series` and `volume` have an effect.
    """

    conditions: tuple[Condition, ...] = ()
    same_columns: tuple[str, ...] = ()
    uses_shelf_rules: bool = True

    @property
    def filtered_columns(self) -> list[str]:
        """The stored columns that the caller named."""
        return [*(condition.column for condition in self.conditions), *self.same_columns]

    def list_active_columns(self, snapshot: Snapshot) -> list[str]:
        """Return the columns that these rules read and in which `snapshot` has values."""
        shelf_columns = (AUDIENCE, SERIES, VOLUME) if self.uses_shelf_rules else ()
        columns = dict.fromkeys([*self.filtered_columns, *shelf_columns, PINNED, BLOCKED])
        return [column for column in columns if has_annotations(snapshot, column)]


DEFAULT_RULES = ListRules()


def parse_list_rules(filters: Strings, same: Strings, shelf_rules: bool) -> ListRules:
    """Return the rules for the arguments `filter`, `same` and `shelf_rules` of an operation.

    The values of `filters` on one column, and those that `|` or `;` separates, are alternatives.
    """
    values_by_test: dict[tuple[str, bool], list[str]] = {}
    for expression in _list_strings(filters):
        left_side, operator, text = expression.partition("=")
        if not operator or not normalize_attribute_name(left_side):
            raise UsageError(
                t"{Parameter('filter')} takes COLUMN=VALUE or COLUMN!=VALUE, not {expression!r}"
            )
        test = (get_stored_column(left_side), left_side.endswith("!"))
        values = [text, *filter(str.strip, re.split("[;|]", text))]
        values_by_test.setdefault(test, []).extend(map(normalize_id, values))
    conditions = tuple(
        Condition(column, tuple(dict.fromkeys(values)), is_negated)
        for (column, is_negated), values in values_by_test.items()
    )
    return ListRules(conditions, tuple(map(get_stored_column, _list_strings(same))), shelf_rules)


def mark_matching_items(view: GraphView, conditions: Iterable[Condition]) -> BoolArray:
    """Return for each item of `view` whether it satisfies all `conditions`."""
    mask = np.ones(len(view), np.bool_)
    for column, values, is_negated in conditions:
        mask &= encode_attribute(view.get_annotation(column)).mark_items(*values) != is_negated
    return mask


def warn_ineffective_filters(snapshot: Snapshot, rules: ListRules, *, has_match: bool) -> None:
    """Warn of columns of `rules` that `snapshot` lacks, or else unless an item `has_match`."""
    counts = snapshot.metadata.counts.annotation_counts
    if missing := [column for column in rules.filtered_columns if not counts.get(column)]:
        names = sorted(
            get_display_name(column)
            for column, count in counts.items()
            if count and (column in TEXT_COLUMNS or column.startswith(ATTRIBUTE_PREFIX))
        )
        progress.log_warning(
            t"no item has the attribute {get_display_name(missing[0])!r}. The stored ones are: "
            t"{', '.join(names) or 'none'}. Add it with {Operation('annotate')}."
        )
    elif rules.conditions and not has_match:
        expression = " and ".join(map(str, rules.conditions))
        progress.log_warning(t"no item matches {Parameter('filter', expression)}.")


def _list_strings(strings: Strings) -> Iterable[str]:
    return [strings] if isinstance(strings, str) else strings or ()
