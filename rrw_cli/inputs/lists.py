"""Readers for the auxiliary inputs: lists of ids, merges, annotations and rrw's own output."""

import os
from collections.abc import Mapping, Sequence

import pyarrow as pa

from rrw_cli.errors import InputError
from rrw_cli.inputs.formats.detection import open_tables
from rrw_cli.inputs.formats.exports import ExportedTable
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.header_detection import infer_header
from rrw_cli.inputs.parsing.source import read_source
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.inputs.sources import (
    STANDARD_INPUT,
    MemorySource,
    Source,
    get_source_name,
    is_table,
    open_source,
)
from rrw_cli.inputs.threads import limit_arrow_threads
lazy from rrw_cli.inputs.formats.columnar import open_parquet_directory
lazy from rrw_cli.inputs.formats.dataframe import DataFrameTable, open_frame
lazy from rrw_cli.inputs.formats.python_objects import convert_id_collection, convert_id_pairs
lazy from rrw_cli.inputs.forms.id_lists import read_id_file
lazy from rrw_cli.inputs.forms.merges import find_merge_header, select_merge_columns

_DEFAULT_OPTIONS = InputOptions()
_MERGE_COLUMNS = {"old": 0, "new": 1}


@limit_arrow_threads()
def read_ids(source: Source) -> list[str]:
    """Return the ids in `source`, skipping empty ones.

    It is a file with one id per line, a table with one column, or a collection of ids.
    """
    opened = open_source(source)
    if isinstance(opened, str):
        batch = read_id_file(get_source_name(opened), read_source(opened))
    elif is_table(opened.data):
        batch = _read_by_position(opened, DataFrameTable(opened, include_index=False), {"id": 0})
    else:
        batch = convert_id_collection(opened)
    batch.require_ids("id", None, literal_ids=True)
    return list(batch["id"].to_pylist())


@limit_arrow_threads()
def read_merges(source: Source) -> list[tuple[str, str]]:
    """Return the (old, new) pairs of ids in `source`.

    It is a table of two columns with or without that header, a mapping, or a list of pairs.
    """
    opened = open_source(source)
    if isinstance(opened, MemorySource) and not is_table(opened.data):
        batch = convert_id_pairs(opened, list(_MERGE_COLUMNS))
    elif tables := open_source_tables(opened, _DEFAULT_OPTIONS):
        batch = _read_merge_table(tables, opened)
    else:
        return []
    has_old, has_new = (cells.compute_lengths(batch[role]) > 0 for role in _MERGE_COLUMNS)
    message = "a merge needs both ids, as in `old,new`. Complete or remove it."
    batch.reject_rows("old", has_old != has_new, lambda _: message)
    for role in _MERGE_COLUMNS:
        batch.require_ids(role, None, literal_ids=True)
    return list(zip(batch["old"].to_pylist(), batch["new"].to_pylist(), strict=True))


@limit_arrow_threads()
def read_named_columns(
    source: Source,
    required: Sequence[str],
    optional: Sequence[str] = (),
    options: InputOptions = _DEFAULT_OPTIONS,
    *,
    is_rrw_output: bool = False,
) -> pa.Table:
    """Return columns of a table by name, as strings.

    Args:
        source: A file or a data frame.
        required: The columns that must exist. With `item`, rows without an item are dropped.
        optional: The columns that are returned if they exist.
        options: How to read the table.
        is_rrw_output: Whether rrw wrote the table, so that all its ids are literal.
    """
    tables = open_source_tables(open_source(source), options)
    if not tables:
        message = f"the file is empty. It needs the columns {', '.join(required)}."
        raise InputError(message, get_source_name(source))
    header, column_indices = _find_named_columns(tables, required, optional, options)
    table = header.table
    batch = table.read_columns(ColumnSelection(header.row + 1, header.width, column_indices))
    if "item" in required:
        is_literal = is_rrw_output or isinstance(table, ExportedTable)
        batch.require_ids("item", None, literal_ids=is_literal or options.literal_ids)
    return pa.table(batch.columns)


def open_source_tables(source: str | MemorySource, options: InputOptions) -> list[TableSource]:
    """Return the interpretations of `source` as a table, most probable first; none if empty."""
    if isinstance(source, str):
        if source != STANDARD_INPUT and os.path.isdir(source):
            return [open_parquet_directory(source)]
        return open_tables(get_source_name(source), read_source(source), options)
    if not is_table(source.data):
        raise source.make_type_error("a path or a data frame")
    return [open_frame(source, options)]


def _read_merge_table(tables: Sequence[TableSource], source: str | MemorySource) -> ColumnBatch:
    table = tables[0]
    if header := find_merge_header(tables):
        indices = {role: header.require_column(role, None) for role in _MERGE_COLUMNS}
        return header.table.read_columns(ColumnSelection(header.row + 1, header.width, indices))
    if isinstance(source, MemorySource):
        if len(table.sample_rows[0]) > len(_MERGE_COLUMNS):
            table = DataFrameTable(source, include_index=False)
        return _read_by_position(source, table, _MERGE_COLUMNS)
    return table.read_columns(select_merge_columns(table))


def _read_by_position(
    source: MemorySource, table: TableSource, column_indices: Mapping[str, int]
) -> ColumnBatch:
    """Read a data frame that has exactly these columns, whatever their names."""
    width = len(table.sample_rows[0])
    if width != len(column_indices):
        expected = f"a table with one column for {' and one for '.join(column_indices)}"
        raise source.make_type_error(expected, f"one of width {width}")
    return table.read_columns(ColumnSelection(1, width, column_indices))


def _find_named_columns(
    tables: Sequence[TableSource],
    required: Sequence[str],
    optional: Sequence[str],
    options: InputOptions,
) -> tuple[Header, dict[str, int]]:
    if optional:
        tables[0].discover_columns()
    references = {"item": options.item_col}
    header = infer_header(tables, {role: references.get(role) for role in required}, options)
    column_indices = {role: header.require_column(role, references.get(role)) for role in required}
    for role in optional:
        if (index := header.find_column(role, references.get(role))) is not None:
            column_indices[role] = index
    return header, column_indices
