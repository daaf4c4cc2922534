"""Telling the header of a table of merges from its first merge."""

import re
from collections.abc import Sequence

from rrw_cli import progress
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_batch import format_cell
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.header_detection import find_named_header, mask_digits
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.items.ids import normalize_column_name

_OLD_WORDS = "old|from|source|duplicate|previous"
_NEW_WORDS = "new|into|to|target|survivor|canonical"
_ID_WORDS = "id|number|code|bar|item|copy|title|record|biblio|instance|product|sku|isbn|mms"
_COLUMN_NAME = rf"(?:{_OLD_WORDS}|{_NEW_WORDS}|{_ID_WORDS})+"
_HEADER_HINT = "Start the file with the header `old,new`."


def find_merge_header(tables: Sequence[TableSource]) -> Header | None:
    """Return the row of `tables` with the names `old` and `new`. Only titles may precede it."""
    header = find_named_header(tables, {"old": None, "new": None}, InputOptions())
    for index, row in enumerate(header.table.sample_rows[: header.row] if header else []):
        if header and len(row) == header.width and sum(map(bool, row)) > 1:
            message = f"this row stands above the header, and may be a merge. {_HEADER_HINT}"
            raise header.table.make_error(index, message)
    return header


def select_merge_columns(table: TableSource) -> ColumnSelection:
    """Return the columns `old` and `new` of a `table` that does not have these names."""
    names = table.sample_rows[0]
    if table.separator is None and len(names) != 2:
        raise table.make_error(0, "a table of merges needs two columns, or the names old and new.")
    if table.separator and not _has_header(table):
        return ColumnSelection(0, 2, {"old": 0, "new": 1})
    first_key, second_key = map(normalize_column_name, names[:2])
    is_reversed = re.match(_NEW_WORDS, first_key) or re.match(_OLD_WORDS, second_key)
    old, new = (1, 0) if is_reversed else (0, 1)
    roles = f"old = {names[old]}, new = {names[new]}"
    progress.log_info(f"{table.name}: the first row is the header, with {roles}.")
    return ColumnSelection(1, 2, {"old": old, "new": new})


def _has_header(table: TableSource) -> bool:
    """Column names above ids with digits are a header. Any other doubtful first row is an error."""
    first_row, *rows = (row[:2] for row in table.sample_rows)
    if len(first_row) < 2 or not all(first_row):
        return False
    keys = [normalize_column_name(cell) for cell in first_row]
    has_digits = any(re.search("[0-9]", cell) for cell in first_row)
    are_names = all(_is_column_name(re.sub("[0-9]", "", key)) for key in keys)
    is_above_digits = any(
        all(re.search("[0-9]", "".join(row[index : index + 1])) for row in rows) for index in (0, 1)
    )
    if has_digits:
        shapes = {mask_digits(cell) for row in rows for cell in row}
        is_doubtful = are_names and shapes.isdisjoint(map(mask_digits, first_row))
    elif are_names and (is_above_digits or re.match(f"{_OLD_WORDS}|{_NEW_WORDS}", keys[0])):
        return True
    else:
        is_doubtful = are_names or is_above_digits
    if is_doubtful and rows:
        row = " and ".join(map(format_cell, first_row))
        raise table.make_error(0, f"{row} may be column names or a merge. {_HEADER_HINT}")
    return False


def _is_column_name(key: str) -> bool:
    return bool(re.fullmatch(_COLUMN_NAME, key) or find_columns_by_alias("item", [key]))
