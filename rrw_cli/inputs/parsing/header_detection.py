"""Finding the header row of a table, which also determines its separator."""

import re
from collections.abc import Iterator, Sequence

from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_names import parse_column_number
from rrw_cli.inputs.parsing.header import NO_HEADER_ROW, Header, RequestedColumns
from rrw_cli.inputs.parsing.numbers import is_number
from rrw_cli.inputs.parsing.separators import describe_ambiguous_separator
from rrw_cli.inputs.parsing.table import TableSource
from rrw_cli.messages import Parameter

_MAX_HEADER_DISTANCE = 5
"""The number of rows below the first full row in which a partly matching header is accepted."""


def find_named_header(
    tables: Sequence[TableSource], requested_columns: RequestedColumns, options: InputOptions
) -> Header | None:
    """Return the first sample row that names all requested columns, or None.

    Args:
        tables: The interpretations of one input, most probable first.
        requested_columns: The column reference of each required role.
        options: The options with which the input is read.
    """
    for header in _iterate_candidates(tables, options):
        if _count_matching_roles(header, requested_columns) == len(requested_columns):
            return header
    return None


def infer_header(
    tables: Sequence[TableSource], requested_columns: RequestedColumns, options: InputOptions
) -> Header:
    """Return the row that names all requested columns, or else the most probable header.

    Args:
        tables: The interpretations of one input, most probable first.
        requested_columns: The column reference of each required role.
        options: The options with which the input is read.
    """
    if header := find_named_header(tables, requested_columns, options):
        return header
    table = tables[0]
    if table.separator is None:
        table.discover_columns()
        return Header(table, 0, options)
    if options.has_header is False:
        _reject_ambiguous_separator(tables)
        return Header(table, NO_HEADER_ROW, options)
    header = _find_best_partial_match(tables, requested_columns, options)
    _reject_data_row(header, requested_columns)
    return header


def resembles_data(header: Header, index: int) -> bool:
    """Return whether the name of the column `index` is a number, or is like the cells below."""
    name = header.names[index]
    return is_number(name) or mask_digits(name) in map(mask_digits, header.sample_column(index))


def mask_digits(cell: str) -> str:
    """Return `cell` with each run of digits replaced by 0, so that `u17` equals `u204`."""
    return re.sub("[0-9]+", "0", cell)


def _iterate_candidates(tables: Sequence[TableSource], options: InputOptions) -> Iterator[Header]:
    for table in tables:
        for row in range(len(table.sample_rows) if table.separator else 1):
            yield Header(table, row, options)


def _count_matching_roles(header: Header, requested_columns: RequestedColumns) -> int:
    """Count the roles that `header` names. A role requested by number matches by its aliases."""
    return sum(
        bool(header.match_columns(role, name if parse_column_number(name) is None else None))
        for role, name in requested_columns.items()
    )


def _find_best_partial_match(
    tables: Sequence[TableSource], requested_columns: RequestedColumns, options: InputOptions
) -> Header:
    first_full_row = tables[0].find_first_full_row()
    candidates = [Header(tables[0], first_full_row, options)]
    candidates += [
        header
        for header in _iterate_candidates(tables, options)
        if header.row <= first_full_row + _MAX_HEADER_DISTANCE
        and header.width == header.table.compute_modal_width()[0] > 1
    ]
    return max(candidates, key=lambda header: _count_matching_roles(header, requested_columns))


def _reject_data_row(header: Header, requested_columns: RequestedColumns) -> None:
    """Raise if all columns are requested by number and `header` may be a row of data."""
    indices = [parse_column_number(reference) for reference in requested_columns.values()]
    if header.options.has_header or None in indices:
        return
    if any(resembles_data(header, index) for index in range(header.width) if index in indices):
        raise header.make_error(
            t"this row looks like data. Add {Parameter('has_header', False)} if it is, "
            t"else {Parameter('has_header', True)}."
        )


def _reject_ambiguous_separator(tables: Sequence[TableSource]) -> None:
    """Raise for headerless text such as `1,a;b`, which two separators split equally well."""
    best, *alternatives = tables
    if best.separator == "\t":
        return
    for table in alternatives:
        has_quotes = '"' in "".join(table.sample_rows[0])
        if table.compute_modal_width() == best.compute_modal_width() and not has_quotes:
            message = describe_ambiguous_separator(str(best.separator), str(table.separator))
            raise best.make_error(0, message)
