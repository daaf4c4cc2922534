"""Baskets held in memory: a list, a mapping from basket ids, or the rows of a sparse matrix."""

import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from rrw_cli import progress
from rrw_cli.arrays.types import Int64Array
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.formats.python_objects import convert_ids, flatten_baskets
from rrw_cli.inputs.formats.sparse import read_sparse_entries
from rrw_cli.inputs.forms.baskets import drop_unusable_rows
from rrw_cli.inputs.options import NO_LINE_SEPARATOR, InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, make_row_locator
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.item_lists import expand_items
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.inputs.sources import MemorySource, SparseMatrix
from rrw_cli.items.ids import normalize_column_name
lazy from rrw_cli.inputs.forms.lines import select_items

_MAX_CHECKED_NAMES = 100


def read_memory_baskets(
    source: MemorySource, options: InputOptions, times: bool | None
) -> BasketRows:
    """Read a sparse matrix, a mapping from basket id to items, or an iterable of baskets.

    Args:
        source: The baskets. In a sparse matrix, the column indices are the item ids.
        options: Its `anonymous` and `literal_ids` apply.
        times: Whether the rows need a time. They are then given the current time.
    """
    data = source.data
    if isinstance(data, Mapping):
        _reject_column_names(source, data)
        return _read_mapping(source, options, times)
    if isinstance(data, SparseMatrix):
        basket_indices, item_indices, _ = read_sparse_entries(source)
        items = cells.format_integer_column(item_indices)
    elif isinstance(data, np.ndarray) and (data.ndim != 1 or data.dtype != object):
        # Its rows could be lists of ids or indicator vectors.
        raise source.make_type_error("baskets as lists or as a sparse matrix", "a dense array")
    else:
        baskets = list(data)
        _reject_column_names(source, getattr(baskets[0], "_fields", ()) if baskets else ())
        basket_indices, items = flatten_baskets(source, baskets)
    batch = _number_baskets(source.name, basket_indices, items)
    batch.require_ids("item", "no item", literal_ids=options.literal_ids)
    return _make_numbered_rows(source.name, batch, options, times)


def read_rows_as_baskets(
    table: TableSource, options: InputOptions, times: bool | None
) -> BasketRows:
    """Read a data frame in the form "lines": each row is a basket, and each cell an item.

    Args:
        table: The data frame.
        options: Its `literal_ids`, `skip_cols` and `item_separator` apply.
        times: Whether the rows need a time. They are then given the current time.
    """
    width = len(table.sample_rows[0])
    column_indices = {f"item {index + 1}": index for index in range(width)}
    columns = table.read_columns(ColumnSelection(1, width, column_indices)).columns.values()
    items = cells.make_string_column(chunk for column in columns for chunk in column.chunks)
    row_major_order = np.arange(len(items)).reshape(width, -1).T.ravel()
    basket_indices = np.arange(len(items)) // width
    batch = _number_baskets(table.name, basket_indices, items.take(row_major_order))
    select_items(batch, replace(options, has_header=False))
    return _make_numbered_rows(table.name, batch, options, times)


def read_list_column(table: TableSource, options: InputOptions, times: bool | None) -> BasketRows:
    """Read each list in the only column of `table` as a basket, like `read_rows_as_baskets`."""
    batch = table.read_columns(ColumnSelection(1, 1, {"item": 0}, {"item": pa.list_(pa.string())}))
    batch.columns["basket"] = cells.format_integer_column(np.arange(len(batch["item"])) + 1)
    expand_items(batch, options.item_separator)
    batch.require_ids("item", "no item", literal_ids=options.literal_ids)
    return _make_numbered_rows(table.name, batch, options, times)


def _reject_column_names(source: MemorySource, names: Collection[object]) -> None:
    """Raise if `names`, the keys of a dict or the fields of a tuple, are a table's header."""
    keys = [normalize_column_name(str(name)) for name in islice(names, _MAX_CHECKED_NAMES)]
    if find_columns_by_alias("basket", keys) and find_columns_by_alias("item", keys):
        raise source.make_type_error(
            "named columns as a data frame, such as pandas.DataFrame(data)", "a dict or tuples"
        )


def _read_mapping(source: MemorySource, options: InputOptions, times: bool | None) -> BasketRows:
    basket_ids = convert_ids(source, list(source.data)).combine_chunks()
    basket_indices, items = flatten_baskets(source, list(source.data.values()))
    baskets = cells.take_strings(basket_ids, basket_indices)
    batch = _make_batch(source.name, baskets, items, basket_indices)
    drop_unusable_rows(batch, options)
    return _make_rows(source.name, batch, replace(options, form="table"), times)


def _number_baskets(name: str, basket_indices: Int64Array, items: pa.ChunkedArray) -> ColumnBatch:
    """Return baskets that have no ids. As in a file of lines, they are numbered from 1."""
    baskets = cells.format_integer_column(basket_indices + 1)
    return _make_batch(name, baskets, items, basket_indices)


def _make_numbered_rows(
    name: str, batch: ColumnBatch, options: InputOptions, times: bool | None
) -> BasketRows:
    if options.form is None:
        options = replace(options, line_separator=NO_LINE_SEPARATOR)
    rows = _make_rows(name, batch, replace(options, form="lines"), times)
    return replace(rows, is_repeatable=True)


def _make_batch(
    name: str, baskets: pa.ChunkedArray, items: pa.ChunkedArray, basket_indices: Int64Array
) -> ColumnBatch:
    locate_basket = make_row_locator(name)
    columns = {"basket": baskets, "item": items}
    return ColumnBatch(columns, lambda row: locate_basket(int(basket_indices[row])))


def _make_rows(
    name: str, batch: ColumnBatch, options: InputOptions, times: bool | None
) -> BasketRows:
    seconds = None
    if times:
        progress.log_warning(f"{name} has no times, so its baskets are given the current time.")
        seconds = np.full(len(batch["item"]), int(time.time()), np.int64)
    return BasketRows(
        name=name,
        resolved_options=options,
        columns={},
        skipped=batch.skipped,
        baskets=batch["basket"],
        items=batch["item"],
        times=seconds,
    )
