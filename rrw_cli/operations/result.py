"""The table that a query returns. Importing this module imports neither NumPy nor Arrow."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any
lazy from importlib.util import find_spec

lazy import pandas as pd
lazy import pyarrow as pa

from rrw_cli.errors import RrwError
from rrw_cli.output.columns import Cell, Column, iterate_rows, transpose_rows
lazy from rrw_cli.output.arrow import build_arrow_table
lazy from rrw_cli.output.display import format_aligned_lines, format_html_table

_PREVIEW_ROW_COUNT = 10


@dataclass(repr=False)
class Result:
    """A table that can be read any number of times.

    Iterate over it for one dict per row, or convert it with `to_arrow()`, `to_pandas()` or
    `polars.DataFrame(result)`. A large result is computed in parts while it is read, and again
    on each reading, so convert it once if you need it repeatedly.

    Attributes:
        columns: The column names.
        parts: Consecutive groups of rows, each with one column for each name.
        unknown: The requested ids that name no item.
    """

    columns: Sequence[str]
    parts: Iterable[Sequence[Column]]
    unknown: Sequence[str] = ()

    @classmethod
    def from_rows(cls, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Result:
        """Return a small result with the column names `columns` and the given `rows`."""
        return cls.from_columns(transpose_rows(columns, rows))

    @classmethod
    def from_columns(cls, columns: Mapping[str, Column], unknown: Sequence[str] = ()) -> Result:
        """Return a result of one part, which holds `columns` under their names."""
        return cls(list(columns), [list(columns.values())], unknown)

    @classmethod
    def from_generator(
        cls,
        columns: Sequence[str],
        generate_parts: Callable[[], Iterator[Sequence[Column]]],
        unknown: Sequence[str] = (),
    ) -> Result:
        """Return a result whose parts are computed while they are read, on each reading.

        Args:
            columns: The column names.
            generate_parts: Yields the parts. It must not need a snapshot that has been closed.
            unknown: The requested ids that name no item.
        """
        return cls(columns, _GeneratedParts(generate_parts), unknown)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in iterate_rows(self.parts):
            yield dict(zip(self.columns, row, strict=True))

    def to_arrow(self) -> pa.Table:
        """Return all rows as an Arrow table.

        Columns are `large_string`, `int64`, `float64` or `bool`, and None and NaN become null.
        A column that mixes text, numbers or booleans becomes text.
        """
        return build_arrow_table(self.columns, self.parts)

    def to_pandas(self) -> pd.DataFrame:
        """Return all rows as a pandas DataFrame.

        Raises:
            RrwError: pandas is not installed.
        """
        if not find_spec("pandas"):
            raise RrwError("to_pandas() needs pandas: run pip install pandas, or use to_arrow()")
        return self.to_arrow().to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Export the rows through the Arrow PyCapsule interface, which polars and pyarrow read."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        rows, summary = self._read_preview()
        return "\n".join([*format_aligned_lines(self.columns, rows), f"[{summary}]"])

    def _repr_html_(self) -> str:
        """Return the first rows as HTML, for a notebook."""
        return format_html_table(self.columns, *self._read_preview())

    def _read_preview(self) -> tuple[list[Sequence[Cell]], str]:
        """Return the first rows and a summary line, computing only the parts that hold them."""
        rows: list[Sequence[Cell]] = list(islice(iterate_rows(self.parts), _PREVIEW_ROW_COUNT + 1))
        if len(rows) > _PREVIEW_ROW_COUNT:
            summary = f"first {_PREVIEW_ROW_COUNT} rows"
        else:
            summary = "1 row" if len(rows) == 1 else f"{len(rows)} rows"
        if self.unknown:
            summary += "; unknown ids: " + ", ".join(map(repr, self.unknown[:_PREVIEW_ROW_COUNT]))
        if len(self.unknown) > _PREVIEW_ROW_COUNT:
            summary += f" and {len(self.unknown) - _PREVIEW_ROW_COUNT:,} more"
        return rows[:_PREVIEW_ROW_COUNT], summary


@dataclass(frozen=True)
class _GeneratedParts:
    """An iterable that restarts its generator for each iteration."""

    generate_parts: Callable[[], Iterator[Sequence[Column]]]

    def __iter__(self) -> Iterator[Sequence[Column]]:
        return self.generate_parts()
