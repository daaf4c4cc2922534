"""Rendering of results as TSV, CSV or JSON Lines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
lazy import json

from rrw_cli.operations.result import Result
from rrw_cli.output.columns import Cell, iterate_rows
from rrw_cli.output.escaping import format_cell
lazy from rrw_cli.output.writers import BulkFormatter

FORMATS = ("tsv", "csv", "jsonl")

_MIN_BULK_CELL_COUNT = 200_000
"""From this many cells on, starting Numba costs less than a loop in Python."""


def render(
    result: Result, to: str, *, for_terminal: bool = False, for_spreadsheet: bool = False
) -> Iterator[memoryview]:
    """Yield the text of a result as consecutive chunks of UTF-8.

    Args:
        result: The table to render.
        to: `tsv`, `csv` or `jsonl`. CSV cells are escaped so that none is a spreadsheet formula.
        for_terminal: Whether to escape all control characters too.
        for_spreadsheet: Whether to escape formulas in TSV as in CSV.
    """
    cell_formatter = partial(
        format_cell, output_format=to, for_terminal=for_terminal, for_spreadsheet=for_spreadsheet
    )
    separators = _build_separators(result.columns, to)
    if to != "jsonl":
        yield _format_rows([result.columns], cell_formatter, separators)
    bulk_formatter = None
    cell_count = 0
    for part in result.parts:
        cell_count += len(part) * len(part[0])
        if cell_count < _MIN_BULK_CELL_COUNT or for_terminal:
            yield _format_rows(iterate_rows([part]), cell_formatter, separators)
        else:
            quote = '"' if to == "jsonl" else ""
            bulk_formatter = bulk_formatter or BulkFormatter(cell_formatter, separators, quote)
            yield from bulk_formatter.format_part(part)


def _build_separators(names: Sequence[str], output_format: str) -> list[str]:
    """Return the text before each cell of a row, and the text after the last."""
    if output_format == "jsonl":
        first_key, *other_keys = (f"{json.dumps(name)}: " for name in names)
        return ["{" + first_key, *(", " + key for key in other_keys), "}\n"]
    delimiter = "\t" if output_format == "tsv" else ","
    return ["", *[delimiter] * (len(names) - 1), "\n"]


def _format_rows(
    rows: Iterable[Sequence[Cell]], cell_formatter: Callable[[Cell], str], separators: Sequence[str]
) -> memoryview:
    """Return the lines of `rows`, formatted in Python."""
    template = "%s".join(separator.replace("%", "%%") for separator in separators)
    text = "".join([template % tuple(map(cell_formatter, row)) for row in rows])
    return memoryview(text.encode(errors="backslashreplace"))
