"""The format and the header of a stream, which apply to all its rows."""

import codecs
from dataclasses import dataclass, replace

from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.inputs.formats.detection import (
    DOUBLE_COLON,
    UNIT_SEPARATOR,
    decode_text,
    is_json_lines,
    open_tables,
)
from rrw_cli.inputs.forms.baskets import open_baskets
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.encoding import SAMPLE_BYTES
from rrw_cli.inputs.parsing.header_detection import infer_header
from rrw_cli.inputs.parsing.source import is_binary_file
from rrw_cli.inputs.parsing.table import TableSource
lazy from rrw_cli.inputs.formats.jsonl import JsonLinesTable
lazy from rrw_cli.inputs.forms.edges import find_edge_header, read_edges


@dataclass(frozen=True)
class StreamLayout:
    """How to read any rows of a stream as a file.

    Attributes:
        name: The name of the input in messages.
        separator: The text between cells, or None for JSON Lines.
        preamble: The lines up to and including the header, if there is one.
        width: The number of cells in a row.
    """

    name: str
    separator: str | None
    preamble: bytes = b""
    width: int = 0

    def read_rows(
        self, rows: bytes, options: InputOptions, *, times: bool
    ) -> BasketRows | EdgeRows:
        """Read the preamble followed by `rows`. See `read_input` for `options` and `times`."""
        tables: list[TableSource]
        if self.separator is None:
            tables = [JsonLinesTable(decode_text(self.name, rows, options))]
        else:
            options = replace(options, separator=self.separator)
            tables = open_tables(self.name, self.preamble + rows, options)
        if not tables:
            raise InputError("the row is empty. Remove it.", self.name)
        if options.holds_baskets:
            return open_baskets(tables, options, times).read_rows()
        return read_edges(tables, options)


def require_plain_text(name: str, start: bytes) -> None:
    """Refuse the stream `name` if its first bytes, `start`, cannot be divided at line ends."""
    if is_binary_file(start) or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(
            "only CSV, TSV or JSON Lines in plain text can be followed, and this is compressed, "
            "binary or UTF-16. Convert it in the pipe, with a program such as zcat or iconv.",
            name,
        )


def detect_layout(name: str, lines: bytes, options: InputOptions) -> StreamLayout | None:
    """Return the layout of the stream `name` from its first `lines`, or None if they are blank."""
    if is_json_lines(lines.removeprefix(codecs.BOM_UTF8)):
        return StreamLayout(name, None)
    sample = lines[:SAMPLE_BYTES].partition(b"\0")[0]  # A later bad row must not refuse the stream.
    sample_end = max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1
    tables = open_tables(name, lines[:sample_end] or lines, options)
    if not tables:
        return None
    if options.holds_baskets:
        columns = {"basket": options.basket_col, "item": options.item_col}
        header = infer_header(tables, columns, options)
    else:
        header = find_edge_header(tables, options)
    line_count = header.table.get_line_number(header.row) if header.is_present else 0
    preamble = b"".join(lines.splitlines(keepends=True)[:line_count])
    separator = header.table.separator
    return StreamLayout(
        name, DOUBLE_COLON if separator == UNIT_SEPARATOR else separator, preamble, header.width
    )
