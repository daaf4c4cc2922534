"""What a reader returns for one input. Ids are trimmed, in NFC, and never empty or null."""

from collections.abc import Callable
from dataclasses import dataclass

lazy import pyarrow as pa

lazy from rrw_cli.arrays.types import Float64Array, Int64Array
lazy from rrw_cli.inputs.options import InputOptions
lazy from rrw_cli.memory_limit import require_memory

type RowLocator = Callable[[int], tuple[str, int | None]]
"""Returns the input name and the line number of a row index, for a message. It may be slow."""

_MEMORY_PER_PAIR = 24
_MEMORY_PER_EDGE = 112
"""The bytes that encoding and sorting a row take at least, beside its ids."""


@dataclass(frozen=True, kw_only=True, eq=False)
class InputRows:
    """The properties of any input that was read.

    Attributes:
        name: The name of the input in messages.
        resolved_options: The options plus all that this input determined, for later inputs.
        columns: The label of the column that was selected for each role, for the summary.
        skipped: The number of dropped rows, by reason.
        is_repeatable: Whether the rows count even if equal ones were applied before. This holds
            for in-memory baskets without ids.
        input_row_count: The number of rows in the input, if one of them is not one pair or edge.
        consumed_row_count: The number of rows that were handed over in blocks, and are absent here.
    """

    name: str
    resolved_options: InputOptions
    columns: dict[str, str]
    skipped: dict[str, int]
    is_repeatable: bool = False
    input_row_count: int | None = None
    consumed_row_count: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class BasketRows(InputRows):
    """(basket, item) rows in input order, including duplicates.

    Attributes:
        baskets: The basket id of each row.
        items: The item id of each row.
        times: The Unix seconds of each row, or None without a time column.
        persons: The id of the person of each row, empty where unknown, or None without a column.
    """

    baskets: pa.ChunkedArray
    items: pa.ChunkedArray
    times: Int64Array | None
    persons: pa.ChunkedArray | None = None

    def require_encoding_memory(self) -> None:
        """Raise a `ResourceError` unless there is memory to turn the rows into baskets."""
        description = f"{self.name}: grouping {len(self.items):,} rows"
        require_memory(_MEMORY_PER_PAIR * len(self.items), description, "Split the input.")


@dataclass(frozen=True, kw_only=True, eq=False)
class EdgeRows(InputRows):
    """Edges in input order, including duplicates and self-loops.

    Attributes:
        a: The id of the first endpoint of each edge.
        b: The id of the second endpoint.
        weights: The numbers as given; 1 if there are none, NaN for an empty cell of a matrix.
        locate_row: Returns the location of an edge.
        planar_points: The ids and coordinates of the input, if it has two-dimensional vectors.
        is_event_log: Whether each row is one event with a time, so that repeated pairs add up.
    """

    a: pa.ChunkedArray
    b: pa.ChunkedArray
    weights: Float64Array
    locate_row: RowLocator
    planar_points: tuple[pa.Array, Float64Array] | None = None
    is_event_log: bool = False

    def require_encoding_memory(self) -> None:
        """Raise a `ResourceError` unless there is memory to turn the rows into a graph."""
        description = f"{self.name}: sorting {len(self.a):,} edges"
        require_memory(_MEMORY_PER_EDGE * len(self.a), description, "Use fewer edges.")
