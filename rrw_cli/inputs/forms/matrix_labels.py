"""The labels of a matrix in a table: on both axes, along the top only, or absent."""

from collections import Counter
from typing import NamedTuple

from rrw_cli import progress
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.numbers import is_number
from rrw_cli.inputs.parsing.table import TableSource
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Parameter

MAX_MATRIX_ITEMS = 10_000


class MatrixLayout(NamedTuple):
    """Where a table has the values of a matrix.

    Attributes:
        labels: The item id of each column of values.
        first_row: The index of the first row of values in `TableSource.sample_rows`.
        width: The number of cells in a row.
        has_row_labels: Whether the first column holds labels. Otherwise the rows are in the
            order of the columns.
    """

    labels: list[str]
    first_row: int
    width: int
    has_row_labels: bool


def find_layout(table: TableSource, options: InputOptions) -> MatrixLayout:
    """Return the layout of `table`. Without labels, the items are numbered from 0."""
    is_numeric = is_number(table.sample_rows[0][0]) and len(table.sample_rows[0]) > 1
    header_row = 0 if is_numeric or options.has_header is False else _find_header_row(table)
    header, *data_rows = table.sample_rows[header_row:]
    if table.separator and not _has_header(table, header_row, options):
        size = max(len(_strip_trailing_cells(row)) for row in table.sample_rows[header_row:])
        size += size < len(header) and not header[0]  # The lower triangle, without a diagonal.
        progress.log_info(f"{table.name}: there are no labels, so the items are numbered from 0.")
        labels = _validate_labels(table, header_row, list(map(str, range(size))))
        return MatrixLayout(labels, header_row, max(len(header), size), False)
    if data_rows and len(data_rows[0]) == len(header) + 1 and header[0] and data_rows[0][-1]:
        header = ["", *header]  # R omits the corner cell.
    names = [normalize_id(name) for name in _strip_trailing_cells(header)]
    first_cells = {row[0] for row in data_rows} - {""}
    has_only_values = all(map(is_number, first_cells)) and not first_cells <= set(names[1:])
    has_row_labels = not (header[0] and has_only_values)
    labels = _validate_labels(table, header_row, names[has_row_labels:])
    return MatrixLayout(labels, header_row + 1, len(header), has_row_labels)


def match_rows(layout: MatrixLayout, batch: ColumnBatch, table: TableSource) -> list[int]:
    """Return the index in `batch` of the row of each label of `layout`, the layout of `table`."""
    header_row = max(layout.first_row - 1, 0)
    if layout.has_row_labels:
        batch.require_ids("label", "no item", literal_ids=True)
        return _match_row_labels(layout.labels, batch, table, header_row)
    if len(batch["0"]) != len(layout.labels):
        raise table.make_error(
            header_row,
            t"a matrix without row labels must be square, not {len(batch['0']):,} by "
            t"{len(layout.labels):,}. If this row holds labels, add "
            t"{Parameter('has_header', True)}; for points, give {Parameter('form', 'vectors')}.",
        )
    return list(range(len(layout.labels)))


def _has_header(table: TableSource, row: int, options: InputOptions) -> bool:
    """A row of numbers, the corner included, holds values. If they count up, that is unclear."""
    if options.has_header is not None:
        return options.has_header
    first_row = _strip_trailing_cells(table.sample_rows[row])
    if not first_row or not all(map(is_number, first_row)):
        return True
    counters = [list(map(str, range(first, first + len(first_row) - 1))) for first in (0, 1)]
    if len(first_row) > 2 and first_row[1:] in counters:
        raise table.make_error(
            row,
            t"this row may hold labels or values. "
            t"Add {Parameter('has_header', True)} or {Parameter('has_header', False)}.",
        )
    return False


def _find_header_row(table: TableSource) -> int:
    """Return the first row that is as wide as the rest and labels all its columns."""
    for index, row in enumerate(table.sample_rows):
        labels = _strip_trailing_cells(row)[1:]
        if labels and all(labels) and len(row) >= table.compute_modal_width()[0] - 1:
            max_width = max(map(len, map(_strip_trailing_cells, table.sample_rows[index:])))
            if len(labels) + 2 >= max_width:
                return index
    return 0


def _strip_trailing_cells(row: list[str]) -> list[str]:
    """Return `row` without the empty cells at its end."""
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]


def _validate_labels(table: TableSource, header_row: int, labels: list[str]) -> list[str]:
    if not 0 < len(labels) <= MAX_MATRIX_ITEMS or "" in labels:
        raise table.make_error(
            header_row,
            f"a matrix needs a label above each column, and 1 to {MAX_MATRIX_ITEMS:,} of them. "
            "Give larger data as edges.",
        )
    label, count = Counter(labels).most_common(1)[0]
    if count > 1:
        message = f"{format_cell(label)} labels {count} columns. Keep one of them."
        raise table.make_error(header_row, message)
    return labels


def _match_row_labels(
    labels: list[str], batch: ColumnBatch, table: TableSource, header_row: int
) -> list[int]:
    """Return the index of the row that has each of the column `labels`."""
    hint = "A matrix has the same labels along the top and down the first column."
    label_set = set(labels)
    row_by_label: dict[str, int] = {}
    for row, label in enumerate(batch["label"][: len(labels) + 1].to_pylist()):
        if label in row_by_label or label not in label_set:
            fault = "occurs twice" if label in row_by_label else "has no column"
            raise batch.make_error(row, f"the row {format_cell(label)} {fault}. {hint}")
        row_by_label[label] = row
    for label in labels:
        if label not in row_by_label:
            raise table.make_error(
                header_row, f"the column {format_cell(label)} has no row. {hint}"
            )
    return [row_by_label[label] for label in labels]
