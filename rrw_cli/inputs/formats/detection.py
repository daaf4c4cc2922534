"""Detecting the format of a file from its content."""

import re
from dataclasses import replace

from rrw_cli.inputs.formats.delimited import DelimitedTable
from rrw_cli.inputs.formats.exports import open_export
from rrw_cli.inputs.formats.known_formats import reject_known_format
from rrw_cli.inputs.formats.split import UnquotedTable
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.encoding import (
    SAMPLE_BYTES,
    Utf8Buffer,
    decode_source,
    log_windows_1252,
)
from rrw_cli.inputs.parsing.separators import find_separators, rank_separators
from rrw_cli.inputs.parsing.source import (
    FEATHER_MAGIC,
    NPY_MAGIC,
    PARQUET_MAGIC,
    WORKBOOK_MAGIC,
    ZIP_MAGIC,
    ByteBuffer,
    has_magic_number,
    list_zip_members,
    require_buffer_memory,
    require_text_memory,
)
from rrw_cli.inputs.parsing.table import TableSource
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.formats.columnar import FeatherTable, ParquetPart, ParquetTable
lazy from rrw_cli.inputs.formats.comments import skip_comments
lazy from rrw_cli.inputs.formats.jsonl import JsonLinesTable
lazy from rrw_cli.inputs.formats.workbook import convert_sheet_to_csv

DOUBLE_COLON = "::"
UNIT_SEPARATOR = "\x1f"
"""It replaces `DOUBLE_COLON`, because the parsers split at one character."""

_GRAPH_SIGNATURES = {
    "GraphML": rb"\s*+(?:<[?!].*?)?<graphml\b",
    "GML": rb'(?:\s|#[^\r\n]*+|(?!graph)\w++[ \t]++(?:"[^"]*+"|[\d.]++))*+graph\s*+\[',
    "Pajek": rb"(?:\s|%[^\r\n]*+)*+(?i:\*network\b|\*vertices[ \t]++\d)",
    "NetworkX": rb"(?:\s|# [^\r\n]*+)*+[^\r\n{\"]+?[ \t,;]\{(?:'[^\r\n]*)?\}(?:[\r\n]|\Z)",
}
_BIPARTITE_COMMENT = rb"% bip\s"
_QUOTED_DOUBLE_COLON_CELL = rb'(?:^|(?<=[\r\n])|(?<=::))( *+"(?:[^"]++|"")*+")'
_DOUBLE_COLON_ROW = rb"\s*+(?:[^\s,;|:]++::)++[^\s,;|:]*+(?:[\r\n]|\Z)"
_JSON_START = re.compile(rb'(?:(?://|```)[^\r\n]*+)?\s*+(?:\[\s*+)?\{\s*+["}]')
_SEPARATOR_DECLARATION = re.compile(rb'"?sep=([\t;|,])"?[\t;|,]*+(?:\r\n?|\n)', re.IGNORECASE)
_SPACE_DELIMITED_QUOTE = re.compile(rb'(?<!\S)"[^"\r\n]*"(?!\S)')


def detect_matrix_format(data: ByteBuffer) -> str | None:
    """Return the name of the format of `data` if it is one that `formats.arrays` reads."""
    if has_magic_number(data, NPY_MAGIC):
        return "npy"
    if re.match(rb"(?i)%%?matrixmarket", data):
        return "Matrix Market"
    members = list_zip_members(data) if has_magic_number(data, ZIP_MAGIC) else []
    return "npz" if any(member.filename.endswith(".npy") for member in members) else None


def detect_graph_format(data: ByteBuffer, options: InputOptions) -> str | None:
    """Return the name of the format of `data` if it is one that `formats.graphs` reads."""
    prefix = data[:SAMPLE_BYTES].removeprefix(b"\xef\xbb\xbf")
    for format_name, pattern in _GRAPH_SIGNATURES.items():
        if re.match(pattern, prefix, re.DOTALL):
            is_basket_table = format_name == "NetworkX" and (options.basket_col or options.item_col)
            return None if is_basket_table else format_name
    return None


def decode_text(name: str, data: ByteBuffer, options: InputOptions) -> Utf8Buffer:
    """Return a text file as UTF-8, or a sheet of a workbook as CSV.

    Args:
        name: The name of the input in messages.
        data: The content of the file.
        options: Its `encoding`, `sheet` and column numbers apply.
    """
    if has_magic_number(data, WORKBOOK_MAGIC):
        csv_data = convert_sheet_to_csv(name, data, options)
        return replace(decode_source(name, csv_data, None), is_sheet=True)
    return decode_source(name, data, options.encoding)


def open_text(name: str, data: ByteBuffer, options: InputOptions) -> Utf8Buffer:
    """Call `decode_text`, after rejecting unsupported formats, and report an assumed codec."""
    text = _decode_supported_text(name, data, options)
    require_text_memory(name, text.data)
    return text


def open_tables(name: str, data: ByteBuffer, options: InputOptions) -> list[TableSource]:
    """Return the interpretations of a file as a table, most probable first; none if it is empty.

    Args:
        name: The name of the input in messages.
        data: The content of the file.
        options: The options with which the file is read.
    """
    if has_magic_number(data, PARQUET_MAGIC):
        return [ParquetTable(name, [ParquetPart(data, {})])]
    if has_magic_number(data, FEATHER_MAGIC):
        return [FeatherTable(name, data)]
    text = _decode_supported_text(name, data, options)
    if text.is_empty:
        return []
    if is_json_lines(text.data) and not text.is_sheet:
        require_text_memory(name, text.data)
        return [JsonLinesTable(text)]
    tables = [table for table in _open_delimited_tables(text, options) if table.sample_rows]
    if not all(isinstance(table, DelimitedTable) for table in tables):  # Those may use blocks.
        require_text_memory(name, text.data)
    return tables


def is_json_lines(data: ByteBuffer) -> bool:
    """Return whether `data` starts with a JSON object."""
    return _JSON_START.match(data) is not None


def replace_double_colons(text: Utf8Buffer, *, is_quoted: bool = False) -> Utf8Buffer:
    """Return `text` with `UNIT_SEPARATOR` for each `DOUBLE_COLON`.

    With `is_quoted`, the quoted cells are left as they are.
    """
    has_quotes = is_quoted and text.data.find(b'"') >= 0
    parts = re.split(_QUOTED_DOUBLE_COLON_CELL, text.data) if has_quotes else [bytes(text.data)]
    parts[::2] = [
        part.replace(DOUBLE_COLON.encode(), UNIT_SEPARATOR.encode()) for part in parts[::2]
    ]
    return replace(text, data=b"".join(parts))


def _decode_supported_text(name: str, data: ByteBuffer, options: InputOptions) -> Utf8Buffer:
    reject_known_format(name, data)
    text = decode_text(name, data, options)
    require_buffer_memory(name, text.data)
    if text.has_windows_1252:
        log_windows_1252(name)
    return text


def _open_delimited_tables(text: Utf8Buffer, options: InputOptions) -> list[TableSource]:
    """Return one table for each candidate separator."""
    if text.is_sheet:
        return [DelimitedTable(text, ",")]
    if export := open_export(text):
        return [export]
    if declaration := _SEPARATOR_DECLARATION.match(text.data):
        return [DelimitedTable(text, declaration[1].decode(), declaration.end())]
    start = 0
    if re.match(_BIPARTITE_COMMENT, text.data):
        _require_bipartite_columns(text, options)
        text, start = skip_comments(text)
    elif not options.holds_baskets and text.data[:SAMPLE_BYTES].lstrip()[:1] in b"#%":
        text, start = skip_comments(text)
    sample = text.data[start : start + SAMPLE_BYTES]
    if options.separator == " ":
        return [_open_space_delimited_table(text, start)]
    is_double_colon = not options.separator and re.match(_DOUBLE_COLON_ROW, sample)
    if is_double_colon or options.separator == DOUBLE_COLON:
        return [DelimitedTable(replace_double_colons(text), UNIT_SEPARATOR, start, is_quoted=False)]
    separators = options.separator or find_separators(sample)
    tables: list[TableSource] = [DelimitedTable(text, separator, start) for separator in separators]
    if options.separator or any(map(_splits_most_rows, tables)):
        return _rank_tables(tables)
    space_table = _open_space_delimited_table(text, start)
    if options.holds_baskets and not options.basket_col:
        # One column may hold ids with spaces, so only a header can select this interpretation.
        return [*(_rank_tables(tables) or [DelimitedTable(text, ",")]), space_table]
    return _rank_tables([*tables, space_table])


def _require_bipartite_columns(text: Utf8Buffer, options: InputOptions) -> None:
    """Both sides are numbered from 1, so an edge list would confuse their nodes."""
    if not (options.basket_col if options.holds_baskets else options.a_col):
        raise text.make_error(
            0,
            t"this is a bipartite KONECT graph, whose two columns number different things. Read "
            t"it as baskets with {Parameter('form', 'table')} {Parameter('has_header', False)} "
            t"{Parameter('basket_col', '1')} {Parameter('item_col', '2')}.",
        )


def _open_space_delimited_table(text: Utf8Buffer, start: int) -> TableSource:
    has_quoted_cells = _SPACE_DELIMITED_QUOTE.search(text.data[start : start + SAMPLE_BYTES])
    return DelimitedTable(text, " ", start) if has_quoted_cells else UnquotedTable(text, " ", start)


def _splits_most_rows(table: TableSource) -> bool:
    return 2 * sum(len(row) > 1 for row in table.sample_rows) > len(table.sample_rows)


def _rank_tables(tables: list[TableSource]) -> list[TableSource]:
    """Sort by the support for each separator, then by the fewest unpaired quotes in cells."""
    by_separator = {str(table.separator): table for table in sorted(tables, key=_count_odd_quotes)}
    row_widths = {
        separator: [len(row) for row in table.sample_rows]
        for separator, table in by_separator.items()
    }
    return [
        by_separator[separator] for separator, _ in rank_separators(row_widths, is_ragged=False)
    ]


def _count_odd_quotes(table: TableSource) -> int:
    return sum(cell.count('"') % 2 for row in table.sample_rows for cell in row)
