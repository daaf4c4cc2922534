"""The form "onehot": one row for each basket, and one column of flags for each item."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli.arrays.types import Int64Array
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.forms.baskets import drop_unusable_rows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import MISSING_VALUE_MARKS, ColumnBatch, format_cell
from rrw_cli.inputs.parsing.header import NO_HEADER_ROW, Header
from rrw_cli.inputs.parsing.numbers import is_number
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Parameter

_FLAG_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(
        ("false", "f", "no", "n", "?", "", *map(str.lower, MISSING_VALUE_MARKS)), False
    ),
}
_FLAG_NUMBERS = {0.0: False, 1.0: True}


def read_onehot(table: TableSource, options: InputOptions) -> BasketRows:
    """Read `table` under `options`. The column names are the item ids."""
    header = _find_header(table, options)
    id_columns = _find_basket_column(header)
    item_columns = _find_item_columns(header, id_columns)
    roles = {f"item {format_cell(item)} {index}": index for item, index in item_columns.items()}
    batch = table.read_columns(ColumnSelection(header.row + 1, header.width, roles | id_columns))
    true_rows = [
        _find_true_rows(batch, role, item) for role, item in zip(roles, item_columns, strict=True)
    ]
    rows = np.concatenate(true_rows)
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    item_indices = np.repeat(np.arange(len(true_rows)), list(map(len, true_rows)))[order]
    baskets = batch["basket"].take(rows) if id_columns else cells.format_integer_column(rows + 1)
    items = cells.take_strings(pa.array(list(item_columns), pa.string()), item_indices)
    pairs = ColumnBatch(
        {"basket": baskets, "item": items}, lambda pair: batch.locate_row(int(rows[pair]))
    )
    drop_unusable_rows(pairs, options)
    return BasketRows(
        name=table.name,
        resolved_options=options,
        columns=header.get_labels(id_columns),
        skipped=pairs.skipped,
        baskets=pairs["basket"],
        items=pairs["item"],
        times=None,
        input_row_count=len(batch[next(iter(roles))]),
    )


def _find_header(table: TableSource, options: InputOptions) -> Header:
    if table.separator is None:
        return Header(table, 0, options)
    if options.has_header is False:
        return Header(table, NO_HEADER_ROW, options)
    header = Header(table, table.find_first_full_row(), options)
    if not options.has_header and None not in map(_parse_flag, header.names):
        raise header.make_error(
            t"this row must name the items, but it holds flags. Add "
            t"{Parameter('has_header', False)} to number the items from 0, or "
            t"{Parameter('has_header', True)} if these are their ids."
        )
    return header


def _find_basket_column(header: Header) -> dict[str, int]:
    """The first column holds basket ids if its name says so, or if most cells are no flags."""
    if header.options.basket_col:
        return {"basket": header.require_column("basket", header.options.basket_col)}
    sample = header.sample_column(0)
    is_named = header.is_present and (
        header.keys[0] in ("", "id") or header.match_columns("basket", None) == [0]
    )
    has_ids = 2 * sum(_parse_flag(cell) is None for cell in sample) > len(sample)
    is_unique = len(set(sample)) == len(header.data_rows)
    return {"basket": 0} if sample and (is_named or (has_ids and is_unique)) else {}


def _parse_flag(cell: str) -> bool | None:
    """Return whether `cell` marks an item, or None if it is not a flag."""
    if cell.lower() in _FLAG_WORDS:
        return _FLAG_WORDS[cell.lower()]
    return _FLAG_NUMBERS.get(float(cell.replace(",", "."))) if is_number(cell) else None


def _find_item_columns(header: Header, id_columns: dict[str, int]) -> dict[str, int]:
    """Return the column index of each item id."""
    indices = [index for index in range(header.width) if index not in id_columns.values()]
    if header.is_present:
        indices = [index for index in indices if header.names[index] or header.sample_column(index)]
        items = [normalize_id(header.names[index]) for index in indices]
    else:
        items = list(map(str, range(len(indices))))
    if len(items) < 2 or "" in items:
        raise header.make_error(
            t"a 0/1 table needs two or more columns, each named by its item. "
            t"Check the header and {Parameter('separator')}."
        )
    item, count = Counter(items).most_common(1)[0]
    if count > 1:
        raise header.make_error(f"{format_cell(item)} names {count} columns. Keep one of them.")
    return dict(zip(items, indices, strict=True))


def _find_true_rows(batch: ColumnBatch, role: str, item: str) -> Int64Array:
    """Return the rows in which the column `role` marks `item`. Reject a cell that is no flag."""
    values = pc.unique(batch[role]).to_pylist()
    if invalid_values := [value for value in values if _parse_flag(value) is None]:
        batch.reject_rows(
            role,
            cells.match_values(batch[role], invalid_values),
            lambda cell: (
                f"the column {format_cell(item)} holds {cell}, which is not 0, 1, true or false. "
                "Correct the cell or remove the column."
            ),
        )
    true_values = [value for value in values if _parse_flag(value)]
    return np.flatnonzero(cells.match_values(batch[role], true_values))
