"""Reading every column of a table of annotations, or the descriptions in a MARC file."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import pyarrow as pa
lazy import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.formats.detection import open_tables
from rrw_cli.inputs.formats.exports import ExportedTable
from rrw_cli.inputs.lists import open_source_tables
from rrw_cli.inputs.marc.files import MarcFile, open_marc_or_read
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.cells import normalize_ids
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, format_cell
from rrw_cli.inputs.parsing.column_names import COPY_NAMES, TITLE_NAMES
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.header_detection import infer_header
from rrw_cli.inputs.parsing.table import NESTED_CELL, ColumnSelection, TableSource
from rrw_cli.inputs.sources import Source, get_source_name, open_source
from rrw_cli.inputs.threads import limit_arrow_threads
from rrw_cli.items.attributes import (
    ATTRIBUTE_PREFIX,
    SINGLE_VALUE_COLUMNS,
    TEXT_COLUMNS,
    normalize_attribute_name,
)
from rrw_cli.items.ids import normalize_column_name
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.marc.reader import read_descriptions
lazy from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR

BUILT_IN_COLUMNS = (*TEXT_COLUMNS, "hidden")
MAX_ATTRIBUTE_COUNT = 1000

_EXPORTED_COUNT_COLUMNS = ("baskets", "neighbours")
_COPY_NAMES = tuple(name for name in COPY_NAMES if name != "itemid")
"""In a table of annotations, `item_id` names titles."""


class AnnotationTable(NamedTuple):
    """The rows of one input.

    Attributes:
        batch: `item`, and the other columns under their stored names, as strings.
        is_marc: Whether U+001F alone separates the values in a cell.
        names_copies: Whether `item` holds copy ids, which the item map must turn into titles.
    """

    batch: ColumnBatch
    is_marc: bool
    names_copies: bool = False


@limit_arrow_threads()
def read_annotation_table(
    source: Source,
    options: InputOptions,
    id_field: str | None = None,
    *,
    has_item_map: bool = False,
) -> AnnotationTable:
    """Read the annotations in `source`.

    Args:
        source: A table with the column `item`, or a MARC file.
        options: How to read it.
        id_field: The MARC field of the id, such as `999$c`.
        has_item_map: Whether a table without a column of titles may name copies.
    """
    name = get_source_name(source)
    opened = open_source(source)
    if isinstance(opened, str) and not os.path.isdir(opened):
        content = open_marc_or_read(opened)
        if isinstance(content, MarcFile):
            return AnnotationTable(_read_marc(content, options, id_field), is_marc=True)
        if b"=LDR  " in content[:9]:
            message = "this is MARC as mnemonic text. Export it as ISO 2709 (.mrc) or MARCXML."
            raise InputError(message, name)
        tables = open_tables(name, content, options)
    else:
        tables = open_source_tables(opened, options)
    if id_field is not None:
        raise UsageError(
            t"{Parameter('id_field')} is for MARC, and {name} is a table. Name its column of ids "
            t"with {Parameter('item_col')}."
        )
    if not tables:
        raise InputError("the file is empty. It needs the columns item and title, say.", name)
    return _read_table(tables, options, has_item_map)


def _read_marc(file: MarcFile, options: InputOptions, id_field: str | None) -> ColumnBatch:
    if options.item_col is not None:
        raise UsageError(
            t"{Parameter('item_col')} is for tables, and {file.name} holds MARC. Name its field of "
            t"ids with {Parameter('id_field')}."
        )
    table = read_descriptions(file, id_field, options.encoding)
    columns = {
        name if name in ("item", *BUILT_IN_COLUMNS) else ATTRIBUTE_PREFIX + name: table[name]
        for name in table.column_names
    }
    batch = ColumnBatch(columns, lambda row: (f"{file.name}, record {row + 1:,}", None))
    batch.require_ids("item", None, literal_ids=True)
    return batch


def _read_table(
    tables: Sequence[TableSource], options: InputOptions, has_item_map: bool
) -> AnnotationTable:
    tables[0].discover_columns()
    header = infer_header(tables, {"item": options.item_col}, options)
    item_col = options.item_col
    if has_item_map and header.find_column("item", item_col) is None:
        names = (name for name in (*TITLE_NAMES, *_COPY_NAMES) if name in header.keys)
        item_col = item_col or next(names, None)
    column_indices = {"item": header.require_column("item", item_col)}
    for column in BUILT_IN_COLUMNS:
        if (index := header.find_column(column, None)) is not None:
            column_indices[column] = index
    column_indices |= _find_attribute_columns(header, set(column_indices.values()))
    if len(column_indices) == 1:
        message = "beside item, name a column such as title, url, keyword or hidden."
        raise InputError(message, header.table.name)
    list_columns = [
        column
        for column, index in column_indices.items()
        if column not in ("item", "hidden") and _is_nested(header, index)
    ]
    batch = _read_columns(header, column_indices, list_columns)
    for column in list_columns:
        separator = "; " if column in SINGLE_VALUE_COLUMNS else KEYWORD_SEPARATOR
        if pa.types.is_list(batch[column].type):
            batch.columns[column] = normalize_ids(pc.binary_join(batch[column], separator))
    is_literal = isinstance(header.table, ExportedTable) or options.literal_ids
    batch.require_ids("item", None, literal_ids=is_literal)
    id_name = normalize_column_name(header.get_label(column_indices["item"]))
    names_copies = has_item_map and id_name in _COPY_NAMES
    return AnnotationTable(batch, is_marc=False, names_copies=names_copies)


def _read_columns(
    header: Header, column_indices: Mapping[str, int], list_columns: Iterable[str]
) -> ColumnBatch:
    """Read `column_indices` as strings, and `list_columns` among them as lists of strings."""
    types = dict.fromkeys(list_columns, pa.list_(pa.string()))
    selection = ColumnSelection(header.row + 1, header.width, column_indices, types)
    return header.table.read_columns(selection)


def _is_nested(header: Header, index: int) -> bool:
    return header.table.separator is None and NESTED_CELL in header.sample_column(index)


def _holds_lists(header: Header, index: int) -> bool:
    """Return whether the nested column `index` can be read as lists of texts or numbers."""
    try:
        _read_columns(header, {"attribute": index}, ["attribute"])
    except InputError:
        return False
    return True


def _find_attribute_columns(header: Header, used_indices: set[int]) -> dict[str, int]:
    """Return the index of each other named column. A repeated name gets `_2`, `_3` and so on."""
    if header.width - len(used_indices) > MAX_ATTRIBUTE_COUNT:
        raise header.make_error(
            f"the table has {header.width:,} columns, and at most {MAX_ATTRIBUTE_COUNT:,} can be "
            "attributes. Remove those that no filter needs."
        )
    column_indices: dict[str, int] = {}
    for index, label in enumerate(header.names):
        name = normalize_attribute_name(label)
        is_count = isinstance(header.table, ExportedTable) and name in _EXPORTED_COUNT_COLUMNS
        if index in used_indices or not name or is_count:
            continue
        if _is_nested(header, index) and not _holds_lists(header, index):
            progress.log_warning(
                f"the column {format_cell(label)} holds objects or mixed values and is not stored. "
                "To filter by it, give one value or a list of values in each row."
            )
            continue
        candidates = (ATTRIBUTE_PREFIX + name + f"_{n}" * (n > 1) for n in count(1))
        column_indices[next(key for key in candidates if key not in column_indices)] = index
    return column_indices
