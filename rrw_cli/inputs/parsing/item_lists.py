"""Expanding cells that hold several items: typed lists, separated text and bracketed text."""

import re
from collections.abc import Sequence
lazy import ast
lazy import json

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli.arrays.types import Int64Array
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.items.ids import MAX_ID_BYTES
lazy from rrw_cli.resources import require_memory

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST_PATTERN = rf"^(?:\[(?:{_QUOTED}|[^\[\]])*\]|\{{(?:{_QUOTED}|[^{{}}])*\}})$"
"""A list as Python, JSON, PostgreSQL or arules prints it. Only Arrow's engine is linear on it."""
_ELEMENT_PATTERN = rf"[\s,]*({_QUOTED}|[^,]+)[\s,]*"
_UNIT_SEPARATOR = "\x1f"
_UNICODE_ESCAPE = r"x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}"
_PYTHON_LITERAL = re.compile(rf"(?:[^\\\n\0]|\\(?:[\\'\"nrt]|{_UNICODE_ESCAPE}))*+")


def are_bracketed_lists(sample: Sequence[str]) -> bool:
    """Return whether all cells of `sample` are lists such as `['a', 'b']`, unlike an id `[a]`."""
    if not all(cell.startswith(("[", "{")) for cell in sample):
        return False
    if not any("," in cell or cell[1:2] in ("'", '"') for cell in sample):
        return False
    return bool(pc.all(pc.match_substring_regex(pa.array(sample), _LIST_PATTERN)).as_py())


def expand_items(batch: ColumnBatch, separator: str | None) -> None:
    """Give each item of a list in the column `item` its own row. An empty list keeps one row.

    Args:
        batch: The batch to change. Its column `item` holds strings or lists of strings.
        separator: The text between the items of a string. A comma also opens bracketed lists.
    """
    if batch["item"].type != pa.string():
        _flatten_lists(batch, batch["item"])
    if not separator or not len(batch["item"]):
        return
    if separator == "," and cells.may_contain(batch["item"], ("[]", "{}")):
        _split_bracketed_lists(batch)
    else:
        _flatten_lists(batch, pc.split_pattern(batch["item"], separator.encode(errors="replace")))


def _flatten_lists(batch: ColumnBatch, lists: pa.ChunkedArray) -> None:
    """Replace the column `item` by the elements of `lists`, and repeat the other columns."""
    is_empty = pc.equal(pc.list_value_length(lists).fill_null(0), 0)
    lists = pc.if_else(is_empty, pa.scalar([""], lists.type), lists)
    item_counts = pc.list_value_length(lists).to_numpy().astype(np.int64)
    del batch.columns["item"]
    _validate_repeated_cells(batch, item_counts)
    row_indices = np.repeat(np.arange(len(lists)), item_counts)
    for role, column in batch.columns.items():
        batch.columns[role] = (
            cells.take_strings(column.combine_chunks(), row_indices)
            if column.type == pa.string()
            else column.take(row_indices)
        )
    batch.columns["item"] = cells.normalize_ids(pc.list_flatten(lists))
    locate_list = batch.locate_row
    batch.locate_row = lambda row: locate_list(int(row_indices[row]))


def _validate_repeated_cells(batch: ColumnBatch, item_counts: Int64Array) -> None:
    """Raise unless the strings of `batch` can be repeated `item_counts` times."""
    byte_count = 0
    for role, column in batch.columns.items():
        if column.type == pa.string():
            batch.reject_long_ids(role)
            byte_count += int(cells.compute_lengths(column) @ item_counts)
    require_memory(byte_count, "expanding the lists of items", "Split the input.")


def _split_bracketed_lists(batch: ColumnBatch) -> None:
    """Split at commas. In a bracketed list, an element may be quoted and then contain commas."""
    column = batch["item"]
    is_list = pc.match_substring_regex(column, _LIST_PATTERN)
    contents = pc.utf8_slice_codeunits(column, 1, -1)
    elements = pc.replace_substring_regex(contents, _ELEMENT_PATTERN, rf"\1{_UNIT_SEPARATOR}")
    separated = pc.if_else(
        is_list,
        pc.utf8_rtrim(elements, _UNIT_SEPARATOR),
        pc.replace_substring(column, ",", _UNIT_SEPARATOR),
    )
    batch.columns["is_list"] = is_list
    _flatten_lists(batch, pc.split_pattern(separated, _UNIT_SEPARATOR))
    items = batch["item"]
    unquoted = cells.make_string_column(
        cells.map_distinct(chunk, _unquote_element) for chunk in items.chunks
    )
    is_element = batch.columns.pop("is_list")
    batch.columns["item"] = cells.normalize_ids(pc.if_else(is_element, unquoted, items))


def _unquote_element(element: str) -> str:
    """Return the value of a JSON or Python string literal, and any other `element` unchanged."""
    if len(element) < 2 or element[0] not in "'\"" or element[-1] != element[0]:
        return element
    content = element[1:-1]
    if "\\" not in content or len(content) > 10 * MAX_ID_BYTES:
        return content
    try:
        is_python = element[0] == "'" and _PYTHON_LITERAL.fullmatch(content)
        return (
            str(ast.literal_eval(element) if is_python else json.loads(element)).encode().decode()
        )
    except ValueError, SyntaxError:
        return content
