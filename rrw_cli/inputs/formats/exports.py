"""The CSV and TSV that rrw writes. Their escapes are removed only under an export's header."""

import re

import pyarrow as pa

from rrw_cli.inputs.formats.delimited import DelimitedTable
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch
from rrw_cli.inputs.parsing.encoding import Utf8Buffer
from rrw_cli.inputs.parsing.table import ColumnSelection
from rrw_cli.items.ids import normalize_id

_EXPORT_HEADER = re.compile(
    rb"(?=[a-z]++([,\t]))(?:a\1b\1(?:weight|level)"
    rb"|item\1(?:baskets\1)?neighbours(?:\1[^,\t\r\n]++)*+"
    rb"|cluster\1item(?:\1title)?"
    rb"|start\1walk\1step\1item)(?:[\r\n]|\Z)"
)
_TSV_ESCAPES = {"\\t": "\t", "\\n": "\n", "\\r": "\r", "\\\\": "\\"}
_FORMULA_GUARD = "^'(?=[-=+@'\t\r\uff1d\uff0b\uff0d\uff20])"
"""The apostrophe that `output.escaping` puts before a cell that a spreadsheet would evaluate."""


class ExportedTable(DelimitedTable):
    """An export: TSV with backslash escapes and no quoting, or CSV with guarded formulas."""

    def _read_range(self, start: int, stop: int, selection: ColumnSelection) -> ColumnBatch:
        batch = super()._read_range(start, stop, selection)
        escape_character = "\\" if self.separator == "\t" else "'"
        for role, column in batch.columns.items():
            if column.type == pa.string() and cells.may_contain(column, [escape_character]):
                batch.columns[role] = cells.make_string_column(
                    cells.map_distinct(chunk, self._unescape_cell) for chunk in column.chunks
                )
        return batch

    def _unescape_cell(self, cell: str) -> str:
        if self.separator == "\t":
            return normalize_id(re.sub(r"\\[tnr\\]", lambda match: _TSV_ESCAPES[match[0]], cell))
        return normalize_id(re.sub(_FORMULA_GUARD, "", cell))


def open_export(text: Utf8Buffer) -> ExportedTable | None:
    """Return `text` as a table if its first line is exactly the header of an export."""
    header = _EXPORT_HEADER.match(text.data)
    if header is None:
        return None
    separator = header[1].decode()
    return ExportedTable(text, separator, is_quoted=separator == ",")
