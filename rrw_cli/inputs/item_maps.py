"""Reading an item map: a table of copy and title ids, or the holdings in a MARC file."""

import os
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import pyarrow as pa

from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.formats.detection import open_tables
from rrw_cli.inputs.lists import open_source_tables
from rrw_cli.inputs.marc.files import MarcFile, open_marc_or_read
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.column_names import COPY_NAMES, TITLE_NAMES
from rrw_cli.inputs.parsing.header import Header
from rrw_cli.inputs.parsing.header_detection import resembles_data
from rrw_cli.inputs.parsing.table import ColumnSelection, TableSource
from rrw_cli.inputs.sources import MemorySource, Source, get_source_name, is_table, open_source
from rrw_cli.inputs.threads import limit_arrow_threads
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.formats.python_objects import convert_id_pairs
lazy from rrw_cli.inputs.marc.reader import iterate_holdings

_ROLES = ("copy", "title")
_BATCH_SIZE = 1 << 16
_OTHER_TITLE_NAMES = ("record", "recordid", "title", "item")
"""Names that mean a title id beside a column of copies, and may mean anything else in a log."""


class MarcFields(NamedTuple):
    """The fields of the title id and the copy id, such as `999$c`. None selects the system's."""

    id_field: str | None = None
    copy_field: str | None = None


class CopyLinks(NamedTuple):
    """The rows of an item map.

    Attributes:
        copies: The copy id of each row.
        titles: The title id of each row.
        copy_name: The one of `COPY_NAMES` that says what kind of id the copies have, if known.
        is_marc: Whether the rows are holdings, which list a bound volume under several titles.
    """

    copies: pa.ChunkedArray
    titles: pa.ChunkedArray
    copy_name: str | None = None
    is_marc: bool = False


@limit_arrow_threads()
def read_copy_links(source: Source, fields: MarcFields) -> CopyLinks:
    """Return the links in `source`. Rows that lack either id are dropped."""
    opened = open_source(source)
    options = InputOptions()
    links: CopyLinks | None
    if isinstance(opened, MemorySource) and not is_table(opened.data):
        links = _finish_batch(convert_id_pairs(opened, list(_ROLES)), None)
    elif isinstance(opened, MemorySource) or os.path.isdir(opened):
        links = _read_table(open_source_tables(opened, options))
    elif isinstance(content := open_marc_or_read(opened), MarcFile):
        links = _read_holdings(content, fields)
    else:
        tables = open_tables(get_source_name(opened), content, options)
        links = _read_table(tables) if tables else None
    if links is None or not len(links.copies):
        raise InputError(
            t"this item map links no copy to a title. Export it with the copies, or name their "
            t"MARC field with {Parameter('copy_field')}.",
            get_source_name(source),
        )
    if any(fields) and not links.is_marc:
        raise UsageError(
            t"{Parameter('id_field')} and {Parameter('copy_field')} are for MARC, and "
            t"{get_source_name(source)} is a table. Name its columns copy and title."
        )
    return links


def _read_holdings(file: MarcFile, fields: MarcFields) -> CopyLinks:
    chunks = [
        [pa.array(ids, pa.string()) for ids in zip(*pairs, strict=True)]
        for pairs in batched(iterate_holdings(file, *fields), _BATCH_SIZE, strict=False)
    ]
    copies, titles = (
        pa.chunked_array([chunk[index] for chunk in chunks], pa.string()) for index in (0, 1)
    )
    copy_name = {None: "barcode", "952$9": "itemnumber"}.get(fields.copy_field)
    return CopyLinks(copies, titles, copy_name, is_marc=True)


def _read_table(tables: Sequence[TableSource]) -> CopyLinks:
    """Read the columns that are named as copies and titles, or else two without a header."""
    for table in tables:
        table.discover_columns()
        for row in range(len(table.sample_rows) if table.separator else 1):
            header = Header(table, row, InputOptions())
            copy_name = _find_name((*COPY_NAMES, "item"), header.keys)
            other_keys = [key for key in header.keys if key != copy_name]
            title_name = _find_name((*TITLE_NAMES, *_OTHER_TITLE_NAMES), other_keys)
            if copy_name and title_name:
                indices = {
                    "copy": header.keys.index(copy_name),
                    "title": header.keys.index(title_name),
                }
                batch = table.read_columns(ColumnSelection(row + 1, header.width, indices))
                return _finish_batch(batch, copy_name if copy_name in COPY_NAMES else None)
    table = tables[0]
    header = Header(table, 0, InputOptions())
    if not (table.separator and header.width == 2 and resembles_data(header, 0)):
        raise table.make_error(
            0, "an item map needs a column of copy ids and one of title ids. Name them copy,title."
        )
    return _finish_batch(table.read_columns(ColumnSelection(0, 2, {"copy": 0, "title": 1})), None)


def _find_name(names: Sequence[str], keys: Sequence[str]) -> str | None:
    return next((name for name in names if name in keys), None)


def _finish_batch(batch: ColumnBatch, copy_name: str | None) -> CopyLinks:
    for role in _ROLES:
        batch.require_ids(role, None, literal_ids=False)
    return CopyLinks(batch["copy"], batch["title"], copy_name)
