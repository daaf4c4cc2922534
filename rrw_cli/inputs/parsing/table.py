"""The interface of all table formats: a sample of rows, and whole columns on request."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from rrw_cli.errors import InputError
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.separators import compute_modal_width
from rrw_cli.messages import Message

SAMPLE_ROW_COUNT = 100
MAX_COLUMNS = 20_000
NESTED_CELL = "[...]"
"""The placeholder for a list or an object in `TableSource.sample_rows`."""

type BlockReader = Callable[[], ColumnBatch]
"""Reads some consecutive rows of a table. Any thread may call it."""


@dataclass(frozen=True, eq=False)
class ColumnSelection:
    """The part of a table to read.

    Attributes:
        first_row: The index of the first data row in `TableSource.sample_rows`.
        width: The expected number of cells in a row.
        column_indices: The 0-based column index of each role.
        numeric_types: The roles that probably hold numbers. Such a column is returned with this
            type, with the type that the input declares, or as strings. All others are strings.
        is_last_optional: Whether a row may omit its last cell, as in `a b [weight]`.
    """

    first_row: int
    width: int
    column_indices: Mapping[str, int]
    numeric_types: Mapping[str, pa.DataType] = field(default_factory=dict)
    is_last_optional: bool = False


class TableSource(ABC):
    """One interpretation of an input as rows and columns.

    Attributes:
        name: The name of the input in messages.
        sample_rows: The first non-blank rows, as trimmed strings.
        separator: The cell separator. It is None if the format declares the column names, which
            are then `sample_rows[0]`.
    """

    name: str
    sample_rows: list[list[str]]
    separator: str | None = None

    @abstractmethod
    def read_columns(self, selection: ColumnSelection) -> ColumnBatch:
        """Read all rows of the columns in `selection`."""

    def split_blocks(self, selection: ColumnSelection) -> Iterator[BlockReader]:
        """Yield readers for consecutive parts of `read_columns`, or none if it has only one."""
        return iter(())

    def get_line_number(self, row: int) -> int | None:
        """Return the line number of `sample_rows[row]`, or None if the format has none."""
        return None

    def discover_columns(self) -> None:  # noqa: B027
        """Add the columns that first occur after the sample, if the format allows such columns."""

    def make_error(self, row: int, message: Message) -> InputError:
        """Return an error with `message` and the location of `sample_rows[row]`."""
        return InputError(message, self.name, self.get_line_number(row))

    def compute_modal_width(self) -> tuple[int, int]:
        """Return the most frequent row width above 1 in the sample, and its row count."""
        return compute_modal_width([len(row) for row in self.sample_rows])

    def find_first_full_row(self) -> int:
        """Return the index of the first sample row that has too many cells to be a title."""
        if self.separator is None or not self.sample_rows:
            return 0
        cell_counts = [sum(map(bool, row)) for row in self.sample_rows]
        modal_count = Counter(reversed(cell_counts)).most_common(1)[0][0]
        for index, row in enumerate(self.sample_rows):
            allowed_gap_count = int(not row[0] or modal_count > 3)
            if cell_counts[index] >= max(2, modal_count - allowed_gap_count):
                return index
        return 0
