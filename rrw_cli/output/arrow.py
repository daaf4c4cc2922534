"""Conversion of output columns to an Arrow table.

Every column becomes `large_string`, `int64`, `float64` or `bool`, so that the schema does not
depend on the width of the arrays that an operation uses internally.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa

from rrw_cli.arrays.strings import convert_to_arrow
from rrw_cli.output.columns import Cell, Column, DictionaryColumn
from rrw_cli.output.escaping import format_cell

_INTEGER_COLUMNS = frozenset(
    {"alone", "baskets", "clusters", "items", "largest", "left", "members"}
    | {"neighbours", "rank", "right", "rows", "size", "step", "walks"}
)
_FLOAT_COLUMNS = frozenset(
    {"agreement", "clustered", "distance", "gap", "gap_high", "gap_low", "high", "highest"}
    | {"level", "low", "lowest", "precision", "score", "shared", "similarity"}
    | {"confidence", "lift", "threshold", "value", "weight"}
)
"""The names that determine the type of a column without values. Any other such column is text."""


def build_arrow_table(names: Sequence[str], parts: Iterable[Sequence[Column]]) -> pa.Table:
    """Return a table with one chunk for each part. None and NaN become null.

    Args:
        names: The column names.
        parts: Consecutive groups of rows, each with one column for each of `names`.
    """
    chunks_by_column: list[list[pa.Array]] = [[] for _ in names]
    for part in parts:
        for chunks, column in zip(chunks_by_column, part, strict=True):
            chunks.append(_convert_column(column))
    columns = list(map(_combine_chunks, names, chunks_by_column, strict=True))
    return pa.Table.from_arrays(columns, list(names))


def _convert_column(column: Column) -> pa.Array:
    if isinstance(column, DictionaryColumn):
        return convert_to_arrow(column.dictionary).take(column.indices)
    if isinstance(column, Sequence):
        return _convert_cells(column)
    return pa.array(column, from_pandas=True)  # The option turns NaN into null.


def _convert_cells(cells: Sequence[Cell]) -> pa.Array:
    """Convert Python values, as text if no single Arrow type can represent all of them."""
    cell_types = set(map(type, cells))
    if not {bool, float} <= cell_types:  # Arrow would read these booleans as numbers.
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError, UnicodeEncodeError):
            return pa.array(cells, from_pandas=True)
    return pa.array(map(_encode_cell, cells), pa.large_string())


def _encode_cell(cell: Cell) -> bytes | None:
    """Return the UTF-8 text of `cell`. A file name can contain surrogates, which are escaped."""
    if cell is None or cell != cell:
        return None
    text = cell if isinstance(cell, str) else format_cell(cell, "tsv")
    return text.encode(errors="backslashreplace")


def _combine_chunks(name: str, chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Cast the `chunks` of the column `name` to a common type."""
    chunk_types = {chunk.type for chunk in chunks} - {pa.null()}
    data_type = _select_common_type(chunk_types) if chunk_types else _get_default_type(name)
    return pa.chunked_array([chunk.cast(data_type) for chunk in chunks], data_type)


def _select_common_type(data_types: set[pa.DataType]) -> pa.DataType:
    if data_types == {pa.bool_()}:
        return pa.bool_()
    non_integer_types = [each for each in data_types if not pa.types.is_integer(each)]
    if not non_integer_types:
        return pa.int64()
    return pa.float64() if all(map(pa.types.is_floating, non_integer_types)) else pa.large_string()


def _get_default_type(name: str) -> pa.DataType:
    if name in _INTEGER_COLUMNS:
        return pa.int64()
    return pa.float64() if name in _FLOAT_COLUMNS else pa.large_string()
