"""The entry point for reading baskets and edges: it selects the format and the form."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.inputs.formats.detection import (
    DOUBLE_COLON,
    UNIT_SEPARATOR,
    decode_text,
    detect_graph_format,
    detect_matrix_format,
    open_tables,
    open_text,
    replace_double_colons,
)
from rrw_cli.inputs.forms.baskets import BasketTable, open_baskets
from rrw_cli.inputs.options import NO_LINE_SEPARATOR, InputOptions
from rrw_cli.inputs.parsing.cells import make_string_column
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, make_row_locator
from rrw_cli.inputs.parsing.encoding import Utf8Buffer, log_windows_1252
from rrw_cli.inputs.parsing.header_detection import find_named_header
from rrw_cli.inputs.parsing.source import ByteBuffer, read_source
from rrw_cli.inputs.parsing.table import NESTED_CELL, TableSource
from rrw_cli.inputs.sources import (
    STANDARD_INPUT,
    MemorySource,
    Source,
    SparseMatrix,
    get_source_name,
    is_table,
    open_source,
)
from rrw_cli.inputs.threads import limit_arrow_threads
from rrw_cli.messages import Message, Parameter
lazy from rrw_cli.inputs.formats.arrays import load_matrix
lazy from rrw_cli.inputs.formats.columnar import open_parquet_directory
lazy from rrw_cli.inputs.formats.dataframe import open_frame
lazy from rrw_cli.inputs.formats.graphs import open_graph, resolve_weight_attribute
lazy from rrw_cli.inputs.forms.arrays import read_matrix_baskets, read_stored_matrix
lazy from rrw_cli.inputs.forms.edges import find_endpoint_header, make_edge_rows, read_edges
lazy from rrw_cli.inputs.forms.lines import read_lines
lazy from rrw_cli.inputs.forms.matrix import read_dense_matrix, read_matrix, read_sparse_matrix
lazy from rrw_cli.inputs.forms.memory_baskets import (
    read_list_column,
    read_memory_baskets,
    read_rows_as_baskets,
)
lazy from rrw_cli.inputs.forms.onehot import read_onehot
lazy from rrw_cli.inputs.forms.raw import read_raw, read_raw_directory
lazy from rrw_cli.inputs.forms.vectors import read_vector_array, read_vectors

type BasketReader = Callable[[BasketTable], BasketRows]
type _OpenedInput = BasketRows | EdgeRows | BasketTable

_EDGE_COLUMNS = ["a", "b", "weight"]
_EDGE_HEADER = rb"a[,;\t]b[,;\t]weight[\r\n]"
"""It identifies an edge list even if the stored form is "raw" or "matrix"."""


def read_input(
    source: Source,
    options: InputOptions,
    *,
    times: bool | None = None,
    read_table: BasketReader = BasketTable.read_rows,
) -> BasketRows | EdgeRows:
    """Read the baskets or edges of one input.

    Args:
        source: A path, or in-memory data.
        options: How to read it.
        times: True requires times, False ignores them, and None reads them if they are there.
        read_table: Reads the rows, if the input is a table with a column of baskets.
    """
    options.validate_choices()
    if options.form == "lines" and options.line_separator == NO_LINE_SEPARATOR:
        options = replace(options, form=None)
    opened = open_source(source)
    with limit_arrow_threads():
        if isinstance(opened, str):
            rows = _read_file(opened, options, times)
        elif is_table(opened.data):
            rows = _read_frame(open_frame(opened, options), options, times)
        else:
            rows = _read_collection(opened, options, times)
        if isinstance(rows, BasketTable):
            rows = read_table(rows)
    rows.require_encoding_memory()
    return rows


def _read_frame(table: TableSource, options: InputOptions, times: bool | None) -> _OpenedInput:
    is_list_column = [NESTED_CELL] in table.sample_rows[1:]
    if is_list_column and options.form in (None, "table", "lines"):
        return read_list_column(table, options, times)
    return _read_named_table(table, options, times)


def _read_file(path: str, options: InputOptions, times: bool | None) -> _OpenedInput:
    if path != STANDARD_INPUT and os.path.isdir(path):
        if options.form == "raw":
            return read_raw_directory(path, options)
        return _read_named_table(open_parquet_directory(path), options, times)
    name = get_source_name(path)
    data = read_source(path)
    if format_name := detect_matrix_format(data):
        _reject_times(times, f"a file in the format {format_name}")
        return read_stored_matrix(name, load_matrix(name, data, format_name), options)
    if format_name := detect_graph_format(data, options):
        return _read_graph(name, data, format_name, options)
    if options.form in ("raw", "matrix") and re.match(_EDGE_HEADER, data):
        options = replace(options, form="edges")
    if options.form == "raw":
        return read_raw(name, [(name, data)], options)
    if options.form == "lines":
        return _read_line_file(open_text(name, data, options), options, times)
    tables = open_tables(name, data, options)
    return _read_table(tables, options, times) if tables else _make_empty_rows(name, options, times)


def _read_graph(name: str, data: ByteBuffer, format_name: str, options: InputOptions) -> EdgeRows:
    """Read a graph file. Its edge attributes have names, but no column numbers."""
    if options.form and options.holds_baskets:
        message = t"this is a {format_name} graph. Read it with {Parameter('form', 'edges')}."
        raise InputError(message, name)
    text = decode_text(name, data, options)
    if text.has_windows_1252:
        log_windows_1252(name)
    table, id_attribute = open_graph(text, format_name)
    weight_col = resolve_weight_attribute(table, options.weight_col)
    options = replace(options, form="edges", a_col=None, b_col=None, weight_col=weight_col)
    edges = read_edges([table], options)
    labels = {"format": format_name, "item": id_attribute, "weight": edges.columns.get("weight")}
    return replace(edges, columns={role: label for role, label in labels.items() if label})


def _read_line_file(
    text: Utf8Buffer, options: InputOptions, times: bool | None
) -> BasketRows | EdgeRows:
    _reject_times(times, t"{Parameter('form', 'lines')}")
    if text.is_empty:
        return _make_empty_rows(text.name, options, times)
    if options.separator != DOUBLE_COLON:
        return read_lines(text, options)
    text = replace_double_colons(text, is_quoted=True)
    rows = read_lines(text, replace(options, separator=UNIT_SEPARATOR))
    return replace(rows, resolved_options=options)


def _reject_times(times: bool | None, subject: Message) -> None:
    """Raise if `times` are required of an input, described by `subject`, that cannot have any."""
    if times:
        raise UsageError(t"the database keeps times, and {subject} has none")


def _read_named_table(
    table: TableSource, options: InputOptions, times: bool | None
) -> _OpenedInput:
    """Read a table with a schema. Its column names override a form that describes earlier files."""
    names = table.sample_rows[0]
    if not names:
        return _make_empty_rows(table.name, options, times)
    if options.form == "raw" or (options.form == "matrix" and names == _EDGE_COLUMNS):
        options = replace(options, form="edges")
    elif options.form == "lines":
        if not _has_basket_columns([table], options):
            return read_rows_as_baskets(table, options, times)
        options = replace(options, form="table")
    return _read_table([table], options, times)


def _read_collection(
    source: MemorySource, options: InputOptions, times: bool | None
) -> BasketRows | EdgeRows:
    """Read a sparse matrix, a NumPy array, or a Python collection of baskets."""
    if isinstance(source.data, np.ndarray) and options.form == "matrix" and source.data.ndim:
        return read_dense_matrix(source.name, source.data, options, 0)
    if isinstance(source.data, np.ndarray) and options.form == "onehot":
        _reject_times(times, t"{Parameter('form', 'onehot')}")
        return replace(read_matrix_baskets(source, options, 0), is_repeatable=True)
    if options.holds_baskets:
        return read_memory_baskets(source, options, times)
    if isinstance(source.data, SparseMatrix):
        if options.form == "matrix":
            return read_sparse_matrix(source, options)
        raise UsageError(
            t"{Parameter(source.parameter_name)} takes a sparse matrix of weights only with "
            t"{Parameter('form', 'matrix')}, not with {Parameter('form', options.form)}."
        )
    if options.form == "vectors" and isinstance(source.data, np.ndarray):
        return read_vector_array(source.name, source.data, options)
    raise source.make_type_error(f"a path or a data frame for the form {options.form!r}")


def _read_table(
    tables: Sequence[TableSource], options: InputOptions, times: bool | None
) -> _OpenedInput:
    options = replace(options, form=options.form or _infer_form(tables, options))
    match options.form:
        case "edges":
            return read_edges(tables, options)
        case "matrix":
            return read_matrix(tables[0], options)
        case "vectors":
            return read_vectors(tables[0], options)
        case "onehot":
            _reject_times(times, t"{Parameter('form', 'onehot')}")
            return read_onehot(tables[0], options)
        case _:
            return open_baskets(tables, options, times)


def _infer_form(tables: Sequence[TableSource], options: InputOptions) -> str:
    """Without column options, only a header such as `a,b,weight` or `from,to` implies edges."""
    if options.a_col or options.b_col or options.weight_col:
        return "edges"
    if options.vector_cols:
        return "vectors"
    if _has_basket_columns(tables, options):
        return "table"
    edge_header = find_named_header(tables, {name: name for name in _EDGE_COLUMNS}, options)
    return "edges" if edge_header or find_endpoint_header(tables, options) else "table"


def _has_basket_columns(tables: Sequence[TableSource], options: InputOptions) -> bool:
    requested_columns = {"basket": None, "item": options.item_col}
    return bool(options.basket_col or find_named_header(tables, requested_columns, options))


def _make_empty_rows(name: str, options: InputOptions, times: bool | None) -> BasketRows | EdgeRows:
    """Return the result for an input that has neither a header nor rows."""
    options = replace(options, form=options.form or "table")
    no_ids = make_string_column([])
    if not options.holds_baskets:
        batch = ColumnBatch({"a": no_ids, "b": no_ids}, make_row_locator(name))
        return make_edge_rows(name, batch, options)
    has_times = times or (times is None and options.time_col)
    return BasketRows(
        name=name,
        resolved_options=options,
        columns={},
        skipped={},
        baskets=no_ids,
        items=no_ids,
        times=np.zeros(0, np.int64) if has_times else None,
    )
