"""The child process of `workbook`: it converts one sheet to CSV, from which any form is read.

It takes the memory limit as its argument. Its input and output are pickles.
"""

import csv
import pickle
import resource
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, StringIO
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
    load_workbook,
)

from rrw_cli.errors import InputError
from rrw_cli.items.ids import format_numeric_id, normalize_column_name
from rrw_cli.messages import Parameter


def main() -> None:
    """Answer one request with the CSV or an `InputError`."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A stricter limit is inherited, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]), int(sys.argv[1])))
    try:
        result: bytes | InputError = _convert_sheet(*pickle.load(sys.stdin.buffer))
    except InputError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


def _convert_sheet(name: str, data: bytes, title: str | None, first_column: int) -> bytes:
    """Return one sheet as CSV in UTF-8.

    Args:
        name: The name of the input in messages.
        data: The content of the workbook.
        title: The name or 1-based number of the sheet, or None for the only one with a table.
        first_column: The lowest column index that an option gives. Numbers count from column A,
            unless that would select an empty column left of the table.
    """
    workbook = load_workbook(BytesIO(data))
    sheet = _find_sheet(name, workbook, title) if title else _select_default_sheet(name, workbook)
    output = StringIO()
    if sheet.start:
        padding = [""] * sheet.start[1] if first_column >= sheet.start[1] else []
        # A sheet stores integers as floats.
        csv.writer(output).writerows(
            padding + [format_numeric_id(cell) if type(cell) is float else cell for cell in row]
            for row in _iterate_unmerged_rows(sheet)
        )
    return output.getvalue().encode()


def _load_sheet(workbook: CalamineWorkbook, index: int) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_index(index, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_index(index, load_merged_cells=False)


def _find_sheet(name: str, workbook: CalamineWorkbook, sheet: str) -> CalamineSheet:
    """Look `sheet` up by exact title, then by normalized title, then by number."""
    titles = workbook.sheet_names
    normalized_titles = [normalize_column_name(title) for title in titles]
    for labels in (titles, normalized_titles, range(1, len(titles) + 1)):
        for index, label in enumerate(labels):
            if str(label) in (sheet, normalize_column_name(sheet)):
                return _load_sheet(workbook, index)
    raise InputError(
        t"no sheet is called {sheet!r}. Give {Parameter('sheet')} one of {_format_titles(titles)}.",
        name,
    )


def _select_default_sheet(name: str, workbook: CalamineWorkbook) -> CalamineSheet:
    """Return the only visible sheet with several columns, or else the only one with data."""
    sheets = [
        _load_sheet(workbook, index)
        for index, metadata in enumerate(workbook.sheets_metadata)
        if metadata.visible == SheetVisibleEnum.Visible
    ]
    nonempty_sheets = [sheet for sheet in sheets if sheet.width]
    candidates = [sheet for sheet in sheets if sheet.width > 1] or nonempty_sheets
    if len(candidates) > 1:
        titles = _format_titles([sheet.name for sheet in candidates])
        raise InputError(
            t"several sheets hold data: {titles}. Choose one with {Parameter('sheet')}.", name
        )
    return candidates[0] if candidates else _load_sheet(workbook, 0)


def _format_titles(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))


def _iterate_unmerged_rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Yield the rows, with a cell that is merged over several rows repeated in each of them."""
    first_column = sheet.start[1] if sheet.start else 0
    merges_by_first_row = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (first_row, column), (last_row, _) in sheet.merged_cell_ranges:
            if last_row > first_row and 0 <= column - first_column < sheet.width:
                merges_by_first_row[first_row].append((column - first_column, last_row))
    active_merges: dict[int, tuple[int, Any]] = {}
    for row_index, row in enumerate(sheet.iter_rows()):
        for column, last_row in merges_by_first_row.get(row_index, ()):
            active_merges[column] = (last_row, row[column])
        for column, (last_row, value) in active_merges.items():
            if row_index <= last_row:
                row[column] = value
        yield row


if __name__ == "__main__":
    main()
