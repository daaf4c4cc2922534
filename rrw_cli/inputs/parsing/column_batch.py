"""The selected columns of an input during validation, with the location of each row."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli.arrays.types import BoolArray
from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import RowLocator
from rrw_cli.inputs.parsing import cells
from rrw_cli.items.ids import MAX_ID_BYTES
from rrw_cli.messages import WITHHELD, Message, Parameter, is_input_withheld

MISSING_VALUE_MARKS = ("NULL", "null", "\\N", "None", "NA", "N/A", "#N/A", "nan", "NaN")
"""What databases, spreadsheets, R and pandas write for a missing value."""

_SCIENTIFIC_NOTATION_SUBSTRINGS = ("+", ".E")
_SCIENTIFIC_NOTATION_PATTERN = r"^[0-9](?:(?:[.,][0-9]+)?[eE]\+|[.,][0-9]+E)[0-9]{2,3}$"
_MAX_CELL_WIDTH = 60


def format_cell(value: object) -> str:
    """Return `value` for a message: truncated, quoted, and with control characters escaped."""
    if is_input_withheld.get():
        return WITHHELD
    text = str(value)
    return repr(text if len(text) <= _MAX_CELL_WIDTH else text[: _MAX_CELL_WIDTH - 3] + "...")


def make_row_locator(name: str) -> RowLocator:
    """Return a locator that gives 1-based row numbers in the input `name`, which has no lines."""
    return lambda row: (f"{name}, row {row + 1}", None)


@dataclass(eq=False)
class ColumnBatch:
    """Columns of equal length. Strings are normalized as ids are, and never null.

    Attributes:
        columns: The column of each role.
        locate_row: Returns the input name and line number of a row index.
        skipped: The number of dropped rows, by reason.
    """

    columns: dict[str, pa.ChunkedArray]
    locate_row: RowLocator
    skipped: dict[str, int] = field(default_factory=dict)

    def __getitem__(self, role: str) -> pa.ChunkedArray:
        return self.columns[role]

    def make_error(self, row: int, message: Message) -> InputError:
        """Return an error with `message` and the location of `row`."""
        return InputError(message, *self.locate_row(int(row)))

    def reject_rows(
        self, role: str, is_invalid: BoolArray, make_message: Callable[[str], Message]
    ) -> None:
        """Raise an `InputError` for the first invalid row, if there is one.

        Args:
            role: The column whose cell is passed to `make_message`.
            is_invalid: The mask of invalid rows.
            make_message: Returns the message for the formatted cell.
        """
        if is_invalid.any():
            row = int(is_invalid.argmax())
            raise self.make_error(row, make_message(format_cell(self[role][row].as_py())))

    def drop_rows(self, is_dropped: BoolArray, reason: str | None) -> None:
        """Drop the rows in the mask `is_dropped`, and count them under `reason` unless None."""
        dropped_count = int(np.count_nonzero(is_dropped))
        if not dropped_count:
            return
        if reason:
            self.skipped[reason] = self.skipped.get(reason, 0) + dropped_count
        is_retained = pa.array(~is_dropped)
        for role in self.columns:
            self.columns[role] = self[role].filter(is_retained)
        locate_unfiltered_row = self.locate_row
        self.locate_row = lambda row: locate_unfiltered_row(
            int(np.flatnonzero(cells.convert_to_mask(is_retained))[row])
        )

    def reject_long_ids(self, role: str) -> None:
        """Raise for the first cell of the column `role` that exceeds `MAX_ID_BYTES`."""
        self.reject_rows(role, cells.compute_lengths(self[role]) > MAX_ID_BYTES, _describe_long_id)

    def require_ids(self, role: str, reason: str | None, *, literal_ids: bool | None) -> None:
        """Drop the rows whose id is empty or one of `MISSING_VALUE_MARKS`, and reject invalid ids.

        Args:
            role: The column of ids.
            reason: The key under which dropped rows are counted, or None not to count them.
            literal_ids: Whether the marks and numbers in scientific notation are ordinary ids.
        """
        min_length, max_length = cells.compute_length_range(self[role])
        if max_length > MAX_ID_BYTES:
            self.reject_long_ids(role)
        if not min_length:
            self.drop_rows(cells.compute_lengths(self[role]) == 0, reason)
        special_ids = () if literal_ids else MISSING_VALUE_MARKS + _SCIENTIFIC_NOTATION_SUBSTRINGS
        if not cells.may_contain(self[role], ("\0", *special_ids)):
            return
        if cells.may_contain(self[role], "\0"):
            has_nul = cells.convert_to_mask(pc.match_substring(self[role], "\0"))
            self.reject_rows(role, has_nul, _describe_nul_byte)
        if literal_ids:
            return
        self.drop_rows(cells.match_values(self[role], MISSING_VALUE_MARKS), reason)
        if cells.may_contain(self[role], _SCIENTIFIC_NOTATION_SUBSTRINGS):
            is_rounded = pc.match_substring_regex(self[role], _SCIENTIFIC_NOTATION_PATTERN)
            self.reject_rows(role, cells.convert_to_mask(is_rounded), _describe_rounded_id)


def _describe_long_id(cell: str) -> Message:
    return (
        f"the id {cell} is longer than {MAX_ID_BYTES} bytes. Check the column and the "
        "separator, or shorten the id."
    )


def _describe_nul_byte(cell: str) -> Message:
    return f"the id {cell} contains a NUL byte. Remove the byte, or export the data again."


def _describe_rounded_id(cell: str) -> Message:
    return (
        t"the id {cell} was rounded by a spreadsheet, so different ids may have become one. "
        t"Export it again with the column as text, or keep it with "
        t"{Parameter('literal_ids', True)}."
    )
