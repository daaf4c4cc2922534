"""Parsing columns of numbers that have a decimal point or a decimal comma."""

import re

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli import parallel
from rrw_cli.arrays.types import BoolArray, Float64Array
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell

_NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?|nan|inf|infinity)", re.IGNORECASE
)
_MAX_NUMBER_LENGTH = 400


def is_number(cell: str) -> bool:
    """Return whether `cell` is the text of a number."""
    return len(cell) < _MAX_NUMBER_LENGTH and _NUMBER.fullmatch(cell) is not None


def select_number_type(separator: str | None) -> pa.DataType:
    """Return the type to request for real numbers. A semicolon `separator` suggests commas."""
    return pa.string() if separator == ";" else pa.float64()


def parse_numbers(batch: ColumnBatch, role: str, label: str, separator: str | None) -> Float64Array:
    """Return a column as finite numbers, with NaN for an empty cell.

    Args:
        batch: The batch that has the column.
        role: The key of the column.
        label: The description of a cell in messages, such as "weight".
        separator: The cell separator of the input, which suggests the decimal separator.
    """
    column = batch[role]
    if column.type == pa.string():
        column = _normalize_decimal_separator(batch, role, label, separator)
        column = _cast_to_float(column, batch, role, label)
    elif column.type != pa.float64():
        raise batch.make_error(0, f"the {label} must be one number, not {column.type}.")
    values: Float64Array = cells.convert_to_numpy(column)
    is_invalid = ~np.isfinite(values)
    if column.null_count:
        is_invalid &= cells.convert_to_mask(column.is_valid())
    batch.reject_rows(
        role,
        is_invalid,
        lambda cell: f"the {label} {cell} is not finite. Correct it or remove the row.",
    )
    return values


def _normalize_decimal_separator(
    batch: ColumnBatch, role: str, label: str, separator: str | None
) -> pa.ChunkedArray:
    """Replace decimal commas by points, and reject a possible thousands separator."""
    column = batch[role]
    symbols = [symbol for symbol in ",." if cells.may_contain(column, [symbol])]
    grouping_symbol = "." if separator == ";" else ","
    if grouping_symbol in symbols:
        has_symbol = cells.convert_to_mask(pc.match_substring(column, grouping_symbol))
        if len(symbols) > 1 or _may_group_thousands(column, has_symbol, grouping_symbol):
            batch.reject_rows(
                role,
                has_symbol,
                lambda cell: (
                    f"in the {label} {cell}, {grouping_symbol!r} may separate decimals or "
                    "thousands. Save the numbers with one decimal separator and no thousands "
                    "separator."
                ),
            )
    if "," not in symbols:
        return column
    return cells.make_string_column(
        cells.make_string_array(offsets, data.tobytes().replace(b",", b"."))
        for offsets, data in map(cells.get_string_buffers, column.chunks)
    )


def _may_group_thousands(column: pa.ChunkedArray, has_symbol: BoolArray, symbol: str) -> bool:
    """Points are decimal unless, as in `950` and `1.200`, only large numbers would have one."""
    if symbol == "." and has_symbol.all():
        return False
    is_grouped = pc.match_substring_regex(column, f"^[-+]?[1-9][0-9]{{0,2}}[{symbol}][0-9]{{3}}$")
    return bool(np.array_equal(cells.convert_to_mask(is_grouped), has_symbol))


def _cast_to_float(
    column: pa.ChunkedArray, batch: ColumnBatch, role: str, label: str
) -> pa.ChunkedArray:
    """Cast `column`, the normalized form of `batch[role]`, whose text an error shows."""
    column = cells.replace_empty_with_null(column)
    try:
        chunks = list(parallel.map_ordered(lambda chunk: chunk.cast(pa.float64()), column.chunks))
    except pa.ArrowInvalid as error:
        row = _find_first_invalid_number(column)
        cell = format_cell(batch[role][row].as_py())
        message = f"the {label} {cell} is not a number. Correct it or remove the row."
        raise batch.make_error(row, message) from error
    return pa.chunked_array(chunks, pa.float64())


def _find_first_invalid_number(column: pa.ChunkedArray) -> int:
    """Bisect for the row at which the cast fails, since Arrow does not report it."""
    low = 0
    high = len(column)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            column[low:middle].cast(pa.float64())
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low
