"""The form "edges": two endpoints and an optional weight, with or without a header."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rrw_cli.inputs.batches import EdgeRows
from rrw_cli.inputs.forms.weights import (
    has_time_column,
    infer_weight_column,
    is_numeric_column,
    resolve_distance,
)
from rrw_cli.inputs.options import NO_COLUMN, InputOptions
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.column_names import parse_column_number
from rrw_cli.inputs.parsing.header import NO_HEADER_ROW, Header, RequestedColumns
from rrw_cli.inputs.parsing.header_detection import find_named_header, mask_digits, resembles_data
from rrw_cli.inputs.parsing.numbers import is_number, parse_numbers, select_number_type
from rrw_cli.inputs.parsing.row_filter import (
    apply_conditions,
    get_filter_columns,
    parse_conditions,
    resolve_conditions,
)
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.messages import Parameter

_ENDPOINTS = ("a", "b")
_ENDPOINT_NAMES = ({"source", "target"}, {"from", "to"}, {"fromnodeid", "tonodeid"})
_INDEX_COLUMN_NAME = r"id|edgeid|index|unnamed\d+"


def read_edges(tables: Sequence[TableSource], options: InputOptions) -> EdgeRows:
    """Read the first of `tables` that fits `options`, keeping duplicates, signs and self-loops."""
    header = find_edge_header(tables, options)
    column_indices = _find_columns(header)
    conditions = parse_conditions(header)
    header = replace(header, options=resolve_distance(header, column_indices.get("weight")))
    options = header.options
    selection = _make_selection(header, column_indices | get_filter_columns(conditions))
    batch = header.table.read_columns(selection)
    if "weight" in column_indices:  # Without a weight, a second `a,b` is an edge.
        header.drop_repeated_headers(batch, column_indices)
    apply_conditions(batch, conditions)
    if header.is_present:
        options = header.resolve_options(_get_requested_columns(options), column_indices)
    options = resolve_conditions(options, header, conditions)
    rows = make_edge_rows(header.table.name, batch, options, header.table.separator)
    if selection.is_last_optional and not header.sample_column(2) and (rows.weights == 1).all():
        column_indices.pop("weight", None)
    other_indices = sorted(set(range(header.width)) - set(column_indices.values()))
    is_event_log = (
        header.options.weight_col is None
        and not options.distance
        and has_time_column(header, other_indices)
        and bool((rows.weights == 1).all())
    )
    return replace(rows, columns=header.get_labels(column_indices), is_event_log=is_event_log)


def make_edge_rows(
    name: str, batch: ColumnBatch, options: InputOptions, separator: str | None = None
) -> EdgeRows:
    """Validate columns and return them as edges.

    Args:
        name: The name of the input in messages.
        batch: The columns `a`, `b` and optionally `weight`.
        options: The resolved options.
        separator: The cell separator of the input, which suggests the decimal separator.
    """
    for role in _ENDPOINTS:
        batch.require_ids(role, "no item", literal_ids=options.literal_ids)
    weights = np.ones(len(batch["a"]))
    if "weight" in batch.columns and len(weights):
        weights = parse_numbers(batch, "weight", "weight", separator)
        message = "the edge has no weight. Add it or remove the row."
        batch.reject_rows("a", np.isnan(weights), lambda _: message)
    return EdgeRows(
        name=name,
        resolved_options=options,
        columns={},
        skipped=batch.skipped,
        a=batch["a"],
        b=batch["b"],
        weights=weights,
        locate_row=batch.locate_row,
    )


def find_endpoint_header(tables: Sequence[TableSource], options: InputOptions) -> Header | None:
    """Return the first full row if it has two names such as `source` and `target`."""
    for table in tables if options.has_header is not False else ():
        header = Header(table, table.find_first_full_row(), options)
        if any(names <= set(header.keys) for names in _ENDPOINT_NAMES):
            return header
    return None


def _get_requested_columns(options: InputOptions) -> RequestedColumns:
    return {"a": options.a_col, "b": options.b_col, "weight": options.weight_col}


def find_edge_header(tables: Sequence[TableSource], options: InputOptions) -> Header:
    """Return the header of an edge list. Below the first full row, `a,b` alone is an edge."""
    references = {role: name or None for role, name in _get_requested_columns(options).items()}
    for requested_columns in (references, dict.fromkeys(references)):
        if header := find_named_header(tables, requested_columns, options):
            return header
    if header := find_endpoint_header(tables, options):
        return header
    table = tables[0]
    header = Header(table, table.find_first_full_row(), options)
    if table.separator is None or options.has_header or _is_header(header):
        return header
    return Header(table, NO_HEADER_ROW, options)


def _is_header(header: Header) -> bool:
    """Return whether a candidate row names the columns rather than being an edge."""
    names = header.names
    options = header.options
    if len(names) > 2 and list(names) == ["", *map(str, range(len(names) - 1))]:
        return True  # pandas' default labels, beside its index.
    if len(names) < 2 or any(map(is_number, names)):
        return False
    if options.has_header is False:
        return tuple(names) == options.header
    if set(names) <= set(options.header or ()):
        return True
    if any(is_numeric_column(header, index) for index in range(len(names))):
        return not (resembles_data(header, 0) and resembles_data(header, 1))
    references = _get_requested_columns(options)
    names_endpoints = all(
        header.match_columns(role, references[role]) or header.match_columns(role, None)
        for role in _ENDPOINTS
    )
    return names_endpoints and not _is_edge_row(header)


def _is_edge_row(header: Header) -> bool:
    """Return whether a first row such as `a b` is an edge. In CSV, ambiguity is an error."""
    separator = header.table.separator
    endpoints = {mask_digits(cell) for row in header.data_rows for cell in row[:2]}
    is_repeated = header.names in header.data_rows
    names_items = not is_repeated and not endpoints.isdisjoint(map(mask_digits, header.names))
    if names_items and separator not in (" ", "\t"):
        raise header.make_error(
            t"this row may be the header or an edge. "
            t"Add {Parameter('has_header', True)} or {Parameter('has_header', False)}."
        )
    return names_items or (separator == " " and header.keys == ["a", "b"])


def _find_columns(header: Header) -> dict[str, int]:
    """Return the indices of `a`, `b` and, if there is one, `weight`."""
    a, b, weight = (_find_named_column(header, role) for role in ("a", "b", "weight"))
    candidates = list(range(header.width))
    if header.is_present and any(header.names):
        candidates = [index for index in candidates if header.names[index]]
        if len(candidates) > 2 and re.fullmatch(_INDEX_COLUMN_NAME, header.keys[candidates[0]]):
            del candidates[0]
    if a is None and b is None and len(candidates) == 2:
        a, b = candidates
    elif a is None and b is None and len(candidates) > 2:
        a, b, *_ = (index for index in candidates if index != weight)
    if a is None or b is None or a == b:
        raise header.make_error(
            t"an edge needs two different columns for its ends. Give {Parameter('a_col')} and "
            t"{Parameter('b_col')}, or check {Parameter('separator')}."
        )
    if weight is None and header.options.weight_col != NO_COLUMN:
        weight = _find_unnamed_weight(
            header, [index for index in candidates if index not in (a, b)]
        )
    return {"a": a, "b": b} | ({} if weight is None else {"weight": weight})


def _find_named_column(header: Header, role: str) -> int | None:
    """Edge lists come from many tools, so a stored name that is absent is not an error."""
    reference = _get_requested_columns(header.options)[role]
    if reference == NO_COLUMN:
        return None
    is_stored = reference in (header.options.header or ())
    if reference and (not is_stored or parse_column_number(reference)):
        return header.require_column(role, reference)
    index = header.find_column(role, reference)
    return header.find_column(role, None) if index is None else index


def _find_unnamed_weight(header: Header, candidates: list[int]) -> int | None:
    """In MCL's format the third cell is the weight even if most sample rows lack it."""
    if _is_abc_format(header) and candidates == list(range(2, header.width)):
        return infer_weight_column(header, [2]) if header.sample_column(2) else 2
    return infer_weight_column(header, candidates)


def _is_abc_format(header: Header) -> bool:
    """Detect MCL's format, in which the weight is optional on each line."""
    return not header.is_present and header.table.separator in (" ", "\t") and header.width <= 3


def _make_selection(header: Header, column_indices: dict[str, int]) -> ColumnSelection:
    numeric_types = {"weight": select_number_type(header.table.separator)}
    order = (column_indices["a"], column_indices["b"], column_indices.get("weight", 2))
    is_abc = _is_abc_format(header) and order == (0, 1, 2)
    width = 3 if is_abc else max(header.width, max(column_indices.values()) + 1)
    return ColumnSelection(
        header.row + 1, width, column_indices, numeric_types, is_last_optional=is_abc
    )
