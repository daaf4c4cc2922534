"""The form "table": one row for each item of each basket."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli.arrays.types import BoolArray
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.forms.basket_columns import (
    find_columns,
    is_basket_guessed,
    is_pair_list,
    resolve_columns,
)
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import MISSING_VALUE_MARKS, ColumnBatch, format_cell
from rrw_cli.inputs.parsing.column_names import is_line_item, is_shopify
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.header_detection import infer_header
from rrw_cli.inputs.parsing.item_lists import expand_items
from rrw_cli.inputs.parsing.known_exports import find_export
from rrw_cli.inputs.parsing.row_filter import (
    Condition,
    apply_conditions,
    get_filter_columns,
    make_loan_conditions,
    parse_conditions,
    resolve_conditions,
)
from rrw_cli.inputs.parsing.table import NESTED_CELL, ColumnSelection, TableSource
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.parsing.times import parse_times

TOTAL_ROW_REASON = "total row"

_ANONYMOUS_IDS = (*MISSING_VALUE_MARKS, "-1")
_BASKET_ROLES = ("time", "time of day", "person")
"""The roles that an export may state on only one row of a basket."""
_TOTAL_LABEL = re.compile(r"(?:grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class BasketTable:
    """A table of baskets whose columns are known, and whose rows have not been read.

    Attributes:
        header: The header, with the table and the options.
        column_indices: The index of the column of each role.
        conditions: All that a row must satisfy.
        resolved_options: The options plus what the header determined.
        labels: The description of each role's column.
    """

    header: Header
    column_indices: dict[str, int]
    conditions: Sequence[Condition]
    resolved_options: InputOptions
    labels: dict[str, str]

    @property
    def selection(self) -> ColumnSelection:
        """The columns to read."""
        all_indices = self.column_indices | get_filter_columns(self.conditions)
        types = _select_column_types(self.header, self.column_indices)
        return ColumnSelection(self.header.row + 1, self.header.width, all_indices, types)

    def list_basket_roles(self) -> list[str]:
        """Return the roles that one row may state for its whole basket, such as a time."""
        keys = self.header.keys
        return [
            role
            for role, index in self.selection.column_indices.items()
            if role in _BASKET_ROLES
            or (
                is_shopify(keys)
                and not is_line_item(keys[index])
                and role not in ("basket", "item")
            )
        ]

    def read_rows(self) -> BasketRows:
        """Read the whole table."""
        return self.convert_batch(self.header.table.read_columns(self.selection))

    def convert_batch(self, batch: ColumnBatch) -> BasketRows:
        """Drop the unusable rows of `batch`, which has the `selection`, and parse the times."""
        options = self.header.options
        self._clean_batch(batch)
        resolved = self.resolved_options
        seconds = None
        if "time" in self.column_indices:
            seconds, time_format = parse_times(batch, options.time_format)
            resolved = replace(resolved, time_format=time_format)
        has_persons = "person" in self.column_indices
        return BasketRows(
            name=self.header.table.name,
            resolved_options=resolved,
            columns=self.labels,
            skipped=batch.skipped,
            baskets=batch["basket"],
            items=batch["item"],
            times=seconds,
            persons=_clear_unknown_persons(batch["person"], options) if has_persons else None,
        )

    def _clean_batch(self, batch: ColumnBatch) -> None:
        header = self.header
        header.drop_repeated_headers(batch, self.column_indices)
        for role in self.list_basket_roles():
            batch.columns[role] = _fill_within_basket(batch[role], batch["basket"])
        apply_conditions(batch, self.conditions)
        if is_basket_guessed(header):
            _reject_sparse_baskets(batch, header, self.column_indices["basket"])
        expand_items(batch, header.options.item_separator)
        drop_unusable_rows(batch, header.options)
        if not header.options.literal_ids:
            _drop_missing_titles(batch, header, self.column_indices["item"])
            _drop_total_row(batch)


def open_baskets(
    tables: Sequence[TableSource], options: InputOptions, times: bool | None
) -> BasketTable:
    """Find the header, the columns and the conditions of an input.

    Args:
        tables: The interpretations of one input, most probable first.
        options: How to read the input.
        times: True requires a time column, False ignores it, and None reads it if it exists.
    """
    header = infer_header(tables, {"basket": options.basket_col, "item": options.item_col}, options)
    column_indices = find_columns(header, times)
    conditions = [] if is_pair_list(header, column_indices) else parse_conditions(header)
    loan_conditions = make_loan_conditions(header, conditions)
    return BasketTable(
        header,
        column_indices,
        conditions + loan_conditions,
        resolve_conditions(resolve_columns(header, column_indices), header, conditions),
        _describe_columns(header, column_indices, loan_conditions),
    )


def drop_unusable_rows(batch: ColumnBatch, options: InputOptions) -> None:
    """Drop the rows of `batch` that lack an id, or whose basket is anonymous under `options`."""
    batch.drop_rows(_mark_anonymous_ids(batch["basket"], options), "anonymous")
    batch.require_ids("basket", "no basket", literal_ids=options.literal_ids)
    batch.require_ids("item", "no item", literal_ids=options.literal_ids)


def _mark_anonymous_ids(column: pa.ChunkedArray, options: InputOptions) -> BoolArray:
    anonymous_ids = [] if options.literal_ids else list(_ANONYMOUS_IDS)
    anonymous_ids += map(normalize_id, options.anonymous or ())
    return cells.match_values(column, anonymous_ids)


def _clear_unknown_persons(persons: pa.ChunkedArray, options: InputOptions) -> pa.ChunkedArray:
    is_anonymous = _mark_anonymous_ids(persons, options)
    return pc.if_else(pa.array(is_anonymous), "", persons) if is_anonymous.any() else persons


def _describe_columns(
    header: Header, column_indices: Mapping[str, int], loan_conditions: Sequence[Condition]
) -> dict[str, str]:
    """Return the labels for the summary, with what was selected from a known export."""
    labels = header.get_labels(column_indices)
    export = find_export(header.keys)
    if export and header.keys[column_indices["item"]] in export.copies:
        labels["item"] += " (copies)" if header.options.copy_col else " (copies, not titles)"
    if loan_conditions and loan_conditions[0].is_negated:
        labels["loans"] = f"rows whose {loan_conditions[0].label} is no return, renewal or the like"
    elif loan_conditions:
        values = " or ".join(repr(condition.value) for condition in loan_conditions)
        labels["loans"] = f"rows whose {loan_conditions[0].label} is {values}"
    return labels


def _select_column_types(
    header: Header, column_indices: Mapping[str, int]
) -> dict[str, pa.DataType]:
    """Return the type to request for each column that should not be read as strings."""
    types = {}
    if "time" in column_indices and _may_be_numeric_time(header, column_indices["time"]):
        types["time"] = pa.int64()
    has_typed_cells = header.table.separator is None
    if has_typed_cells and NESTED_CELL in header.sample_column(column_indices["item"]):
        types["item"] = pa.list_(pa.string())
    return types


def _reject_sparse_baskets(batch: ColumnBatch, header: Header, index: int) -> None:
    """Raise if the basket column `index` is empty in most rows with an item, but not in all."""
    if not cells.has_empty_cell(batch["basket"]):
        return
    is_empty = cells.compute_lengths(batch["basket"]) == 0
    if batch["item"].type == pa.string():
        is_empty = is_empty[cells.compute_lengths(batch["item"]) > 0]
    empty_count = np.count_nonzero(is_empty)
    if len(is_empty) < 2 * empty_count < 2 * len(is_empty):
        raise header.make_error(
            t"the basket column {format_cell(header.get_label(index))} is empty in "
            t"{empty_count:,} of {len(is_empty):,} rows. Fill it in on every row, or give "
            t"{Parameter('basket_col')} another column, or this one to skip those rows."
        )


def _drop_missing_titles(batch: ColumnBatch, header: Header, index: int) -> None:
    """Drop the rows with a known export's own mark for no title in the item column `index`."""
    export = find_export(header.keys)
    if export and export.missing_items and header.keys[index] not in export.copies:
        batch.drop_rows(cells.match_values(batch["item"], export.missing_items), "no item")


def _drop_total_row(batch: ColumnBatch) -> None:
    """Drop the last row if its basket is a label such as `Total` that no other row has."""
    baskets = batch["basket"]
    if len(baskets) and _TOTAL_LABEL.fullmatch(label := baskets[-1].as_py()):
        is_total = cells.match_values(baskets, [label])
        if np.count_nonzero(is_total) == 1:
            batch.drop_rows(is_total, TOTAL_ROW_REASON)


def _may_be_numeric_time(header: Header, index: int) -> bool:
    if header.table.separator is None:
        return True
    has_pattern = "%" in (header.options.time_format or "")
    return not has_pattern and all(map(str.isdigit, header.sample_column(index)))


def _fill_within_basket(column: pa.ChunkedArray, baskets: pa.ChunkedArray) -> pa.ChunkedArray:
    """Fill the empty cells of each basket that has exactly one distinct value."""
    column = cells.replace_empty_with_null(column)
    if not column.null_count:
        return column
    valid_rows = pa.table({"basket": baskets, "value": column}).drop_null()
    ranges = valid_rows.group_by("basket").aggregate([("value", "min"), ("value", "max")])
    constants = ranges.filter(pc.equal(ranges["value_min"], ranges["value_max"]))
    constant_indices = pc.index_in(baskets, constants["basket"].combine_chunks())
    filled = pc.coalesce(column, constants["value_min"].take(constant_indices))
    return filled.fill_null("") if column.type == pa.string() else filled
