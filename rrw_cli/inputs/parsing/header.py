"""The header of a table, and the lookup of the column for each role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rrw_cli.errors import InputError
from rrw_cli.inputs.options import NO_COLUMN, InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.column_names import (
    COPY_NAMES,
    find_columns_by_alias,
    parse_column_number,
)
from rrw_cli.inputs.parsing.table import TableSource
from rrw_cli.items.ids import normalize_column_name, normalize_id
from rrw_cli.messages import Message, Parameter

type RequestedColumns = Mapping[str, str | None]
"""For each role a column reference: a name, a 1-based number, or None for the role's aliases."""

NO_HEADER_ROW = -1
FILTER_ROLE = "filter"
"""The role of a column that `InputOptions.where` names."""

_ROLES_WITH_OPTION = ("basket", "item", "time", "person", "a", "b", "weight")
_MAX_LISTED_COLUMNS = 30
_OTHER_FORMS_HINT = (
    t" Use {Parameter('form', 'edges')} for an edge list, {Parameter('form', 'lines')} for one "
    t"basket per line, or {Parameter('form', 'onehot')} for a 0/1 table."
)


@dataclass(frozen=True, eq=False)
class Header:
    """The row that names the columns. A table without one uses the names stored by the build.

    Attributes:
        table: The table.
        row: The index of the header in `table.sample_rows`, or `NO_HEADER_ROW`.
        options: The options with which the table is read.
    """

    table: TableSource
    row: int
    options: InputOptions

    @property
    def is_present(self) -> bool:
        """Whether the table has a header row."""
        return self.row != NO_HEADER_ROW

    @cached_property
    def names(self) -> Sequence[str]:
        """The column names that apply to this table, which may be none."""
        if self.is_present:
            return self.table.sample_rows[self.row]
        stored_names = self.options.header or ()
        return stored_names if len(stored_names) == self.width else ()

    @cached_property
    def keys(self) -> list[str]:
        """The normalized column names."""
        return [normalize_column_name(name) for name in self.names]

    @property
    def width(self) -> int:
        """The number of cells that a row must have."""
        if self.is_present:
            return len(self.table.sample_rows[self.row])
        return self.table.compute_modal_width()[0]

    @property
    def data_rows(self) -> list[list[str]]:
        """The sample rows below the header."""
        return self.table.sample_rows[self.row + 1 :]

    def sample_column(self, index: int) -> list[str]:
        """Return the non-empty sample cells of the column `index`."""
        return [row[index] for row in self.data_rows if index < len(row) and row[index]]

    def get_label(self, index: int) -> str:
        """Return the name of the column `index` in the summary."""
        return (self.names[index] if self.names else "") or f"column {index + 1}"

    def get_labels(self, column_indices: Mapping[str, int]) -> dict[str, str]:
        """Return the label of the column of each role in `column_indices`."""
        return {role: self.get_label(index) for role, index in column_indices.items()}

    def get_column_reference(self, index: int) -> str:
        """Return the name of the column `index` if it is unique, otherwise its number."""
        name = self.names[index] if self.names else ""
        return name if name and self.names.count(name) == 1 else str(index + 1)

    def match_columns(self, role: str, reference: str | None) -> list[int]:
        """Return the indices of the columns named `reference`, or an alias of `role` if None.

        If `reference` was stored by the build and is absent here, the name `role` matches.
        """
        if reference is None:
            if role == "item" and self.options.copy_col:
                for name in (self.options.copy_col, *COPY_NAMES):
                    if name in self.keys:
                        return [self.keys.index(name)]
            return find_columns_by_alias(role, self.keys)
        expected = normalize_id(reference)
        exact = [index for index, name in enumerate(self.names) if normalize_id(name) == expected]
        if exact:
            return exact
        expected_key = normalize_column_name(reference)
        if expected_key not in self.keys and reference in (self.options.header or ()):
            expected_key = role
        return [index for index, key in enumerate(self.keys) if key == expected_key]

    def find_column(self, role: str, reference: str | None) -> int | None:
        """Return the index of the column `reference` for `role`, or None. Raise if ambiguous."""
        indices = self.match_columns(role, reference)
        if len(indices) > 1:
            candidates = ", ".join(
                f"{format_cell(self.names[index])} (column {index + 1})"
                for index in indices[:_MAX_LISTED_COLUMNS]
            )
            raise self.make_error(
                t"several columns could be the {role}: {candidates}. {_make_hint(role)}"
            )
        index = parse_column_number(reference)
        if indices:
            if index not in (None, indices[0]):
                self._reject_numeric_name(str(reference), indices[0])
            return indices[0]
        if index is None:
            return None
        if self.is_present and self.options.has_header is False and role in self.keys:
            return self.keys.index(role)
        return index if 0 <= index < self.width else None

    def require_column(self, role: str, reference: str | None) -> int:
        """Return the index of the column `reference` for `role`. Raise if there is none."""
        index = self.find_column(role, reference)
        if index is None:
            raise self.make_error(self._describe_missing_column(role, reference))
        return index

    def make_error(self, message: Message) -> InputError:
        """Return an error with `message` and the location of the header."""
        return self.table.make_error(max(self.row, 0), message)

    def resolve_options(
        self, requested_columns: RequestedColumns, column_indices: Mapping[str, int]
    ) -> InputOptions:
        """Return the options with the selected columns, by name if the table has names.

        Args:
            requested_columns: The references that the options gave.
            column_indices: The column that was selected for each role.
        """
        options = self.options
        if all(requested_columns[role] in (options.header or ()) for role in column_indices):
            return options
        if self.is_present and options.has_header is False:
            return options
        references: dict[str, Any] = {
            f"{role}_col": self.get_column_reference(index)
            for role, index in column_indices.items()
        }
        names = tuple(self.names) if self.is_present else options.header
        return replace(options, header=names, **references)

    def drop_repeated_headers(self, batch: ColumnBatch, column_indices: Mapping[str, int]) -> None:
        """Drop the rows of `batch` that repeat the header in all of `column_indices`.

        They occur in concatenated exports.
        """
        if not self.is_present or any(batch[role].type != pa.string() for role in column_indices):
            return
        is_header = np.ones(1, np.bool_)
        for role, index in column_indices.items():
            name = normalize_id(self.names[index])
            is_header = is_header & cells.match_values(batch[role], [name, "\ufeff" + name])
            if not is_header.any():
                return
        batch.drop_rows(is_header, "repeated header")

    def _reject_numeric_name(self, reference: str, named_index: int) -> None:
        """Raise if `reference`, the name of the column `named_index`, is another one's number."""
        is_stored = reference in (self.options.header or ())
        is_column_number = reference.isdigit() and 0 < int(reference) <= self.width
        if is_column_number and self.table.separator and not is_stored:
            raise self.make_error(
                f"{format_cell(reference)} is the number of one column and the name of another. "
                f"Give 'column {reference}' for the number, or 'column {named_index + 1}' for the "
                "name."
            )

    def _describe_missing_column(self, role: str, reference: str | None) -> Message:
        fault = f"there is no {role} column" + (f" {reference!r}" if reference else "")
        may_be_other_form = role == "basket" and reference is None and self.table.separator
        other_forms = _OTHER_FORMS_HINT if may_be_other_form else ""
        if self.width == 1 and self.table.separator and self.table.sample_rows:
            line = self.table.sample_rows[max(self.row, 0)][0]
            for separator in ("::", " "):
                if separator in line:
                    option = Parameter("separator", separator)
                    return (
                        t"{fault}: {format_cell(line)} is one cell. Split it with {option}."
                        t"{other_forms}"
                    )
        if not self.is_present:
            fault += f": rows have {self.width} cells"
            stored_width = len(self.options.header or ())
            if stored_width not in (0, self.width):
                fault += f", and the build's header had {stored_width}"
            return t"{fault}. {_make_hint(role, 'its number')}{other_forms}"
        names = ", ".join(map(format_cell, self.names[:_MAX_LISTED_COLUMNS]))
        if self.width > _MAX_LISTED_COLUMNS:
            names += ", ..."
        message = t"{fault} among {names}. {_make_hint(role)}"
        if role == "basket" and self.table.separator and parse_column_number(reference) is None:
            message += t" If this row is data, add {Parameter('has_header', False)}."
        return t"{message}{other_forms}"


def _make_hint(role: str, accepted_values: str = "a name or number") -> Message:
    """Return the sentence that says how to select the column for `role`."""
    if role == FILTER_ROLE:
        where = Parameter("where")
        return t"Correct {where}, or drop the stored conditions with an empty {where}."
    if role not in _ROLES_WITH_OPTION:
        return f"Name one column {role}."
    hint = t"Give {Parameter(f'{role}_col')} {accepted_values}"
    if role in ("time", "person", "weight"):
        return t"{hint}, or omit the column with {Parameter(f'{role}_col', NO_COLUMN)}."
    return t"{hint}."
