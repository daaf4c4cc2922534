"""A file of ids: one on each line, or a table of one column as a spreadsheet saves it."""

import re

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli.inputs.formats.delimited import DelimitedTable
from rrw_cli.inputs.formats.detection import is_json_lines, open_tables, open_text
from rrw_cli.inputs.formats.split import split_cells, split_into_blocks
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.column_names import find_columns_by_alias
from rrw_cli.inputs.parsing.source import FEATHER_MAGIC, PARQUET_MAGIC, ByteBuffer, has_magic_number
from rrw_cli.inputs.parsing.table import ColumnSelection
from rrw_cli.items.ids import normalize_column_name

_EMPTY_CELLS = r'^(?:(?:"")?[,;|\t]\s*)+|(?:\s*[,;|\t](?:"")?)+$'
_QUOTED_CELL = r'^=?"((?:[^"]|"")*)"$'
"""With `=`, it is a spreadsheet's way to keep leading zeros."""
_SEVERAL_CELLS = r"[,;]\S|\t"
_QUOTE_HINT = "Give one id on each line, in double quotes if it contains a separator."


def read_id_file(name: str, data: ByteBuffer) -> ColumnBatch:
    """Return the column `id` of `data`, the content of the input `name`. It may have empty ids."""
    if has_magic_number(data, PARQUET_MAGIC + FEATHER_MAGIC) or is_json_lines(data):
        table = open_tables(name, data, InputOptions())[0]
        if (width := len(table.sample_rows[0])) != 1:
            raise table.make_error(0, f"a list of ids has one column, not {width}.")
        return table.read_columns(ColumnSelection(1, 1, {"id": 0}))
    text = open_text(name, data, InputOptions())
    if text.is_sheet and not text.is_empty:
        batch = DelimitedTable(text, ",").read_columns(ColumnSelection(0, 1, {"id": 0}))
    else:
        blocks = [] if text.is_empty else split_into_blocks(text.normalize_newlines())
        lines = cells.make_string_column(split_cells(block, "\n")[0] for block in blocks)
        batch = ColumnBatch({"id": lines}, lambda row: (name, row + 1))
        if cells.may_contain(lines, '",;|\t'):
            _remove_csv_syntax(batch)
    batch.drop_rows(cells.compute_lengths(batch["id"]) == 0, None)
    if _has_header(batch["id"]):
        batch.drop_rows(np.arange(len(batch["id"])) == 0, None)
    return batch


def _remove_csv_syntax(batch: ColumnBatch) -> None:
    """Remove quotes and empty cells from the lines in `batch`. Reject several columns."""
    batch.columns["id"] = pc.replace_substring_regex(batch["id"], _EMPTY_CELLS, "")
    batch.drop_rows(cells.match_values(batch["id"], ["", "sep="]), None)
    lines = batch["id"]
    is_quoted = cells.convert_to_mask(pc.match_substring_regex(lines, _QUOTED_CELL))
    is_split = cells.convert_to_mask(pc.match_substring_regex(lines, _SEVERAL_CELLS)) & ~is_quoted
    if 2 * np.count_nonzero(is_split) > len(lines):
        batch.reject_rows("id", is_split, lambda line: f"{line} has several cells. {_QUOTE_HINT}")
    contents = pc.replace_substring_regex(lines, _QUOTED_CELL, r"\1")
    unquoted = pc.if_else(is_quoted, pc.replace_substring(contents, '""', '"'), lines)
    batch.columns["id"] = cells.normalize_ids(unquoted)


def _has_header(ids: pa.ChunkedArray) -> bool:
    """A usual column name is a header only above ids that all have digits, unlike itself."""
    key = normalize_column_name(ids[0].as_py()) if len(ids) > 1 else ""
    is_name = key == "id" or any(find_columns_by_alias(role, [key]) for role in ("basket", "item"))
    if not is_name or re.search("[0-9]", key):
        return False
    return bool(pc.all(pc.match_substring_regex(ids[1:], "[0-9]")).as_py())
