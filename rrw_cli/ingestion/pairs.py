"""A table of pairs to pin, block or clear."""

from typing import NamedTuple

import numpy as np

from rrw_cli.errors import InputError
from rrw_cli.inputs.lists import open_source_tables
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.header_detection import infer_header
from rrw_cli.inputs.parsing.table import ColumnSelection
from rrw_cli.inputs.sources import Source, get_source_name, open_source
from rrw_cli.inputs.threads import limit_arrow_threads
from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR

PAIR_ACTIONS = ("pin", "block", "clear")
_COLUMNS = ("item", "related", "action")


class PairBatch(NamedTuple):
    """The `rows` of the input `name`, each (item id, related id, one of `PAIR_ACTIONS`)."""

    name: str
    rows: list[tuple[str, str, str]]


@limit_arrow_threads()
def read_pair_batch(source: Source, options: InputOptions) -> PairBatch:
    """Read a table with the columns `item`, `related` and `action`, as `options` say."""
    name = get_source_name(source)
    tables = open_source_tables(open_source(source), options)
    if not tables:
        raise InputError(f"the file is empty. It needs the columns {', '.join(_COLUMNS)}.", name)
    header = infer_header(tables, dict.fromkeys(_COLUMNS), options)
    column_indices = {column: header.require_column(column, None) for column in _COLUMNS}
    batch = header.table.read_columns(ColumnSelection(header.row + 1, header.width, column_indices))
    is_empty = [cells.compute_lengths(batch[column]) == 0 for column in _COLUMNS]
    batch.drop_rows(np.logical_and.reduce(is_empty), None)
    for column in ("item", "related"):
        is_invalid = [not cell or KEYWORD_SEPARATOR in cell for cell in batch[column].to_pylist()]
        message = f"the pair has no valid id in {column}. Complete or remove the row."
        batch.reject_rows(column, np.array(is_invalid, np.bool_), lambda _, text=message: text)  # type: ignore[misc]
        batch.require_ids(column, None, literal_ids=options.literal_ids)
    item_ids, related_ids, actions = (batch[column].to_pylist() for column in _COLUMNS)
    rows = list(zip(item_ids, related_ids, map(str.lower, actions), strict=True))
    for index, (item_id, related_id, action) in enumerate(rows):
        if action not in PAIR_ACTIONS:
            raise batch.make_error(index, f"action is {action!r}. Write pin, block or clear.")
        if item_id == related_id:
            raise batch.make_error(index, f"{item_id} is paired with itself. Remove the row.")
    return PairBatch(name, rows)
