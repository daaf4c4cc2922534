"""pandas and polars data frames and Arrow tables, read like the same data in CSV.

Columns are converted one by one, so an unused column may have a type that Arrow lacks.
"""

from collections.abc import Mapping
from typing import Any
lazy from decimal import Decimal

import pyarrow as pa

from rrw_cli.errors import InputError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, make_row_locator
from rrw_cli.inputs.parsing.table import NESTED_CELL, SAMPLE_ROW_COUNT, ColumnSelection, TableSource
from rrw_cli.inputs.parsing.typed import convert_typed_columns, format_float, format_sample
from rrw_cli.inputs.sources import LazyFrame, MemorySource, is_collection, is_library_instance
from rrw_cli.items.ids import format_decimal_id

_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


class DataFrameTable(TableSource):
    """An in-memory table. A series or an Arrow array is a table with one column.

    Args:
        source: The data frame.
        include_index: Whether the levels of a pandas index are the first columns. With None,
            only the named levels are.
    """

    def __init__(self, source: MemorySource, *, include_index: bool | None = None) -> None:
        self.name = source.name
        names, self._columns = _split_columns(source, include_index)
        samples = [_sample_column(column) for column in self._columns]
        self.sample_rows = [names, *map(list, zip(*samples, strict=True))]

    def read_columns(self, selection: ColumnSelection) -> ColumnBatch:
        columns = {
            role: self._convert_column(role, index, selection.numeric_types)
            for role, index in selection.column_indices.items()
        }
        return convert_typed_columns(columns, selection.numeric_types, make_row_locator(self.name))

    def _convert_column(
        self, role: str, index: int, numeric_types: Mapping[str, pa.DataType]
    ) -> pa.ChunkedArray:
        column = self._columns[index]
        try:
            return _convert_to_arrow(column, keep_times=role in numeric_types)
        except _CONVERSION_ERRORS as error:
            row = next((row for row, value in enumerate(column) if not _is_valid_cell(value)), 0)
            message = f"the {role} column needs one text or number a row ({str(error)!r})."
            raise InputError(message, *make_row_locator(self.name)(row)) from error


def open_frame(source: MemorySource, options: InputOptions) -> DataFrameTable:
    """Return the data frame in `source` as a table, with the labels that `options` imply.

    An unnamed pandas index counts if it labels the rows of a matrix or of vectors. pandas'
    default column labels 0, 1, ... are no header if `options.has_header` is False.
    """
    data = source.data
    if not is_library_instance(data, "pandas", "DataFrame"):
        return DataFrameTable(source)
    has_row_labels = (options.form == "matrix" and set(data.index) == set(data.columns)) or (
        options.form == "vectors" and data.index.dtype.kind not in "iu"
    )
    table = DataFrameTable(source, include_index=has_row_labels or None)
    width = len(table.sample_rows[0])
    has_default_labels = list(data.columns) == list(range(width))
    if options.has_header is False and has_default_labels:
        stored_names = options.header or ()
        table.sample_rows[0] = list(stored_names) if len(stored_names) == width else [""] * width
    return table


def _split_columns(source: MemorySource, include_index: bool | None) -> tuple[list[str], list[Any]]:
    """Return the column names, and the columns in the type of their own library."""
    data = source.data.collect() if isinstance(source.data, LazyFrame) else source.data
    if any(is_library_instance(data, library, "Series") for library in ("pandas", "polars")):
        data = data.to_frame()
    if is_library_instance(data, "pandas", "DataFrame"):
        return _split_pandas_columns(data, include_index)
    if is_library_instance(data, "polars", "DataFrame"):
        return [name.strip() for name in data.columns], data.get_columns()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table([data], names=[""])
    try:
        table = pa.table(data)
    except _CONVERSION_ERRORS as error:
        raise source.make_type_error("an Arrow stream of record batches") from error
    return [name.strip() for name in table.column_names], table.columns


def _split_pandas_columns(frame: Any, include_index: bool | None) -> tuple[list[str], list[Any]]:
    labels = []
    columns = []
    for level, label in enumerate(frame.index.names):
        is_named = label is not None and label not in frame.columns
        if is_named if include_index is None else include_index:
            labels.append(label)
            columns.append(frame.index.get_level_values(level).to_series())
    for label, column in frame.items():
        labels.append(label)
        columns.append(column)
    return ["" if label is None else str(label).strip() for label in labels], columns


def _sample_column(column: Any) -> list[str]:
    is_arrow = isinstance(column, pa.ChunkedArray)
    sample = column[:SAMPLE_ROW_COUNT] if is_arrow else column.head(SAMPLE_ROW_COUNT)
    try:
        return format_sample(_convert_to_arrow(sample, keep_times=True))
    except _CONVERSION_ERRORS:
        return [NESTED_CELL] * len(sample)


def _convert_to_arrow(column: Any, *, keep_times: bool) -> pa.ChunkedArray:
    """Convert a column of any library. Without `keep_times`, pandas formats its own times."""
    if is_library_instance(column, "pandas", "Series"):
        column = _convert_pandas_column(column, keep_times)
    elif is_library_instance(column, "polars", "Series"):
        is_object = column.dtype.is_object()
        column = _format_objects(column.to_list()) if is_object else pa.chunked_array(column)
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if pa.types.is_dictionary(column.type):
        value_type = column.type.value_type
        if pa.types.is_string_view(value_type):  # Arrow cannot take from views.
            value_type = pa.string()
        chunks = [chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in column.chunks]
        column = pa.chunked_array(chunks, value_type)
    if column.type == pa.float32():  # Widen 0.1 to 0.1, as CSV does, not to 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    return column


def _convert_pandas_column(series: Any, keep_times: bool) -> pa.Array | pa.ChunkedArray:
    if series.dtype.kind in ("bm" if keep_times else "bmM"):
        series = series.astype(str).where(series.notna())
    try:
        array = pa.array(series, from_pandas=True)
        if not getattr(array.type, "extension_name", "").startswith("pandas."):
            return array
    except _CONVERSION_ERRORS:
        pass
    # Arrow has no equivalent of mixed objects, periods or intervals.
    codes, distinct_values = series.factorize()
    return _format_objects(distinct_values).take(pa.array(codes, mask=codes < 0))


def _format_objects(values: Any) -> pa.Array:
    return pa.array([_format_object(value) for value in values], pa.string())


def _format_object(value: object) -> str:
    if is_collection(value):
        raise TypeError(f"a cell is of type {type(value).__name__}")
    if isinstance(value, float):
        return format_float(float(value))
    if isinstance(value, Decimal):
        return format_decimal_id(value)
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None else str(value)


def _is_valid_cell(value: object) -> bool:
    try:
        _format_object(value).encode()
    except TypeError, UnicodeError:
        return False
    return True
