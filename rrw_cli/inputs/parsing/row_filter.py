"""Filtering rows by the conditions in `InputOptions.where`, and to the loans of a known export."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli.arrays.types import BoolArray
from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.batches import InputRows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.header import FILTER_ROLE, Header
from rrw_cli.inputs.parsing.known_exports import (
    COMMON_LOAN_EVENTS,
    find_event_column,
    find_export,
    get_other_events,
)
from rrw_cli.items.ids import normalize_column_name, normalize_id
from rrw_cli.messages import Message, Parameter

_CONDITION_REASON = "left out by a condition"
_NO_LOAN_REASON = "not a loan"
_EMPTY_CELL_ROLES = {"no basket": "basket", "no item": "item"}
_MAX_LISTED_VALUES = 8
_ALLOW_EMPTY = Parameter("allow_empty", True)


@dataclass(frozen=True)
class Condition:
    """One `COLUMN=VALUE` or, if `is_negated`, `COLUMN!=VALUE`, on a column of `header`.

    Its `skip_reason` is the key under which the rows that fail it are counted.
    """

    header: Header
    column_index: int
    value: str
    is_negated: bool = False
    skip_reason: str = _CONDITION_REASON

    @property
    def role(self) -> str:
        """The key of the column in a `ColumnBatch`."""
        return f"{FILTER_ROLE} {self.column_index + 1}"

    @property
    def label(self) -> str:
        """The name of the column in messages."""
        return self.header.get_label(self.column_index)


def parse_conditions(header: Header) -> list[Condition]:
    """Return the conditions of `header.options`, with their columns looked up in `header`."""
    conditions = []
    for expression in header.options.where or ():
        left_side, operator, value = expression.partition("=")
        name = left_side.removesuffix("!").strip()
        if not operator or not name:
            raise UsageError(
                t"{Parameter('where')} takes COLUMN=VALUE or COLUMN!=VALUE, not {expression!r}"
            )
        index = header.require_column(FILTER_ROLE, name)
        conditions.append(Condition(header, index, normalize_id(value), left_side.endswith("!")))
    return conditions


def make_loan_conditions(header: Header, conditions: Sequence[Condition]) -> list[Condition]:
    """Return the conditions that select the loans, if `header` has a known event column.

    There are none if one of `conditions` tests the same column.
    """
    export = find_export(header.keys)
    if export is None:
        return _make_event_exclusions(header, conditions)
    index = next((header.keys.index(key) for key in export.events.names if key in header.keys), -1)
    if index < 0 or index in get_filter_columns(conditions).values():
        return []
    return [
        Condition(header, index, value, False, _NO_LOAN_REASON) for value in export.events.loans
    ]


def _make_event_exclusions(header: Header, conditions: Sequence[Condition]) -> list[Condition]:
    """Return the conditions that drop returns and the like from a report with its own id columns.

    A name such as `type` is common, so the sample must have a loan, or only a library's other
    events. A row of an unknown kind is retained.
    """
    match find_event_column(header.keys):
        case index, events if index not in get_filter_columns(conditions).values():
            other_events = get_other_events(header.keys[index])
        case _:
            return []
    sample = {value.lower() for value in header.sample_column(index)}
    has_loan = not sample.isdisjoint(map(str.lower, events.loans + COMMON_LOAN_EVENTS))
    has_only_others = sample <= {value.lower() for value in events.others}
    is_ambiguous = "payment" in sample and sample <= {"payment", "return"}  # As in a shop.
    if not (has_loan or (sample and has_only_others and not is_ambiguous)):
        return []
    return [Condition(header, index, value, True, _NO_LOAN_REASON) for value in other_events]


def get_filter_columns(conditions: Sequence[Condition]) -> dict[str, int]:
    """Return the column index of each role that `conditions` need."""
    return {condition.role: condition.column_index for condition in conditions}


def resolve_conditions(
    options: InputOptions, header: Header, conditions: Sequence[Condition]
) -> InputOptions:
    """Return options whose conditions name their columns, so that the column order may change.

    Args:
        options: The options to update.
        header: The header in which the columns were looked up.
        conditions: The parsed conditions, one for each in `options.where`.
    """
    if not conditions or options.has_header is False:
        return options
    expressions = []
    for condition, expression in zip(conditions, options.where or (), strict=True):
        reference = header.get_column_reference(condition.column_index)
        operator = "!=" if condition.is_negated else "="
        expressions.append(
            expression if "=" in reference else reference + operator + condition.value
        )
    return replace(options, where=tuple(expressions))


def apply_conditions(batch: ColumnBatch, conditions: Sequence[Condition]) -> None:
    """Remove the filter columns from `batch`, and the rows that fail `conditions`.

    A row is retained if each column has one of its `=` values and none of its `!=` values. If no
    row is retained and one has an unexpected value, raise unless `allow_empty` is set.
    """
    groups = [
        [condition for condition in conditions if condition.role == role]
        for role in get_filter_columns(conditions)
    ]
    masks = [_mark_failures(batch[group[0].role], group) for group in groups]
    is_exhaustive = bool(masks) and np.logical_or.reduce(masks).all()
    if is_exhaustive and not conditions[0].header.options.allow_empty:
        _reject_unexpected_values(batch, groups, masks)
    for group in groups:
        del batch.columns[group[0].role]
    for index, group in enumerate(groups):
        batch.drop_rows(masks[index], group[0].skip_reason)
        masks[index + 1 :] = [mask[~masks[index]] for mask in masks[index + 1 :]]


def reject_empty_cells(rows: InputRows) -> None:
    """Raise if `rows`, which has no row left, lost to empty cells all that met the conditions."""
    reasons = [reason for reason in _EMPTY_CELL_ROLES if reason in rows.skipped]
    if not reasons or rows.resolved_options.allow_empty:
        return
    if "anonymous" in rows.skipped and "no item" not in reasons:
        return
    counts = " and ".join(f"{rows.skipped[reason]:,} with {reason}" for reason in reasons)
    role = _EMPTY_CELL_ROLES[reasons[0]]
    remedy: Message = "Check the export and the columns"
    if label := rows.columns.get(role):
        remedy = t"Fill in {format_cell(label)}, give {Parameter(f'{role}_col')} another column"
    raise InputError(
        t"no usable rows: {counts}, as the cell is empty or marks a missing value. {remedy}, "
        t"or accept the file with {_ALLOW_EMPTY}.",
        rows.name,
    )


def _match_patterns(column: pa.ChunkedArray, patterns: Iterable[str]) -> BoolArray:
    """Return the mask of the cells that equal a pattern in any case. A final `*` is a glob."""
    is_match = np.zeros(len(column), np.bool_)
    encoded = pa.array([pattern.encode(errors="replace") for pattern in patterns], pa.string())
    if len(encoded):
        lowercase = pc.utf8_lower(column)
        for pattern in pc.utf8_lower(encoded).to_pylist():
            compare = pc.starts_with if pattern.endswith("*") else pc.equal
            is_match |= cells.convert_to_mask(compare(lowercase, pattern.removesuffix("*")))
    return is_match


def _list_values(group: Sequence[Condition], *, is_negated: bool) -> list[str]:
    return [condition.value for condition in group if condition.is_negated == is_negated]


def _mark_failures(column: pa.ChunkedArray, group: Sequence[Condition]) -> BoolArray:
    """Return the mask of the cells of `column` that fail `group`, the conditions on it."""
    is_failure = _match_patterns(column, _list_values(group, is_negated=True))
    if required_values := _list_values(group, is_negated=False):
        is_failure |= ~_match_patterns(column, required_values)
    return is_failure


def _reject_unexpected_values(
    batch: ColumnBatch, groups: Sequence[Sequence[Condition]], masks: Sequence[BoolArray]
) -> None:
    """Raise for a failed row that neither a `!=` condition nor a known kind of event explains."""
    is_explained = np.zeros(len(masks[0]), np.bool_)
    for group, is_failure in zip(groups, masks, strict=True):
        other_events = get_other_events(normalize_column_name(group[0].label))
        patterns = [*_list_values(group, is_negated=True), *other_events]
        is_explained |= is_failure & _match_patterns(batch[group[0].role], patterns)
    for group, is_failure in zip(groups, masks, strict=True):
        if (is_unexpected := is_failure & ~is_explained).any():
            values = batch[group[0].role].filter(is_unexpected).unique()
            actual = ", ".join(map(format_cell, values[:_MAX_LISTED_VALUES].to_pylist()))
            actual += ", ..." if len(values) > _MAX_LISTED_VALUES else ""
            expected = " or ".join(map(format_cell, _list_values(group, is_negated=False)))
            raise batch.make_error(
                int(is_unexpected.argmax()),
                t"no usable rows: the column {format_cell(group[0].label)} has {actual}, where "
                t"{expected} is expected. Select the rows with {Parameter('where')}, or accept "
                t"the file with {_ALLOW_EMPTY}.",
            )
