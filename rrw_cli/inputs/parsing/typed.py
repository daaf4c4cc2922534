"""Converting typed columns, from Parquet, JSON or a data frame, to the text that CSV would hold."""

import math
from collections.abc import Mapping
lazy import uuid

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import RowLocator
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.table import NESTED_CELL
from rrw_cli.items.ids import format_decimal_id, format_numeric_id

_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def convert_typed_columns(
    columns: Mapping[str, pa.ChunkedArray],
    numeric_types: Mapping[str, pa.DataType],
    locate_row: RowLocator,
) -> ColumnBatch:
    """Return typed columns as a batch.

    Args:
        columns: The column of each role.
        numeric_types: The roles that keep numbers, timestamps and lists. All other columns
            become normalized strings.
        locate_row: Returns the location of a row index.
    """
    batch = ColumnBatch({}, locate_row)
    for role, column in columns.items():
        try:
            converted = (
                _cast_numbers(column, numeric_types[role]) if role in numeric_types else None
            )
            if converted is None:
                converted = cells.normalize_ids(convert_to_strings(column))
        except pa.ArrowException as error:
            message = f"the {role} column holds {column.type}. It needs one text or number a row."
            raise batch.make_error(0, message) if len(column) else InputError(message) from error
        batch.columns[role] = converted
    return batch


def convert_to_strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column` as strings, with the empty string for null and NaN."""
    if column.type == pa.uuid():
        return cells.make_string_column(
            cells.map_distinct(chunk.storage, _format_uuid) for chunk in column.chunks
        )
    if pa.types.is_decimal(column.type):
        wide_type = pa.decimal256(column.type.precision, column.type.scale)
        return cells.make_string_column(
            cells.map_distinct(chunk, format_decimal_id) for chunk in column.cast(wide_type).chunks
        )
    if pa.types.is_floating(column.type):
        return cells.make_string_column(
            cells.map_distinct(chunk, format_float) for chunk in column.cast(pa.float64()).chunks
        )
    if column.type != pa.string():
        column = column.cast(pa.string())
    return column.fill_null("") if column.null_count else column


def format_sample(column: pa.ChunkedArray) -> list[str]:
    """Return the cells of a short `column` for `TableSource.sample_rows`."""
    try:
        return list(convert_to_strings(column).to_pylist())
    except pa.ArrowException:
        return [NESTED_CELL] * len(column)


def format_float(number: float) -> str:
    """Return `number` as an id, or the empty string for NaN."""
    return "" if math.isnan(number) else format_numeric_id(number)


def _format_uuid(value: bytes) -> str:
    return str(uuid.UUID(bytes=value))


def _convert_to_string_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = []
    for chunk in column.chunks:
        elements = convert_to_strings(pa.chunked_array([chunk.flatten()])).combine_chunks()
        offsets = np.append(0, np.cumsum(pc.list_value_length(chunk).fill_null(0).to_numpy()))
        chunks.append(pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), elements))
    return pa.chunked_array(chunks, pa.list_(pa.string()))


def _cast_numbers(column: pa.ChunkedArray, requested_type: pa.DataType) -> pa.ChunkedArray | None:
    """Cast to the nearest equivalent of `requested_type`. Return None if there is none."""
    actual_type = column.type
    if requested_type == pa.list_(pa.string()):
        return _convert_to_string_lists(column) if isinstance(actual_type, _LIST_TYPES) else None
    if requested_type == pa.int64() and pa.types.is_timestamp(actual_type):
        utc_times = column.cast(pa.timestamp(actual_type.unit))
        return pc.floor_temporal(utc_times, unit="second").cast(pa.timestamp("s"))
    if requested_type == pa.int64() and pa.types.is_date(actual_type):
        return column.cast(pa.timestamp("s"))
    if requested_type == pa.float64() and pa.types.is_nested(actual_type):
        return column.cast(pa.list_(pa.float64()))
    if pa.types.is_integer(actual_type) or pa.types.is_floating(actual_type):
        return column if actual_type == requested_type else column.cast(pa.float64(), safe=False)
    return None
