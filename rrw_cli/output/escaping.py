"""Formatting and escaping of single cells for TSV, CSV, JSON Lines and terminals."""

import re
lazy import json

from rrw_cli.output.columns import Cell

_TSV_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_CONTROL_PATTERN = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_FORMULA_PATTERN = r"['\t\r]| *[-=+@\uff0d\uff1d\uff0b\uff20\ufe63\ufe66\ufe62\ufe6b]"
"""A cell that starts like this gets an apostrophe, so that spreadsheets read it as text.

The non-ASCII characters are the full-width and the small forms of `-=+@`.
"""


def escape_control_characters(text: str) -> str:
    """Return `text` with backslash escapes for the characters that a terminal would interpret."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL_PATTERN, lambda match: ascii(match[0])[1:-1], text)


def format_cell(
    cell: Cell, output_format: str, for_terminal: bool = False, for_spreadsheet: bool = False
) -> str:
    """Return the text of one cell.

    Args:
        cell: The value. None and NaN are empty.
        output_format: `tsv`, `csv` or `jsonl`.
        for_terminal: Whether to escape all control characters too.
        for_spreadsheet: Whether to escape formulas in TSV as in CSV.
    """
    if cell is None or cell != cell:
        return "null" if output_format == "jsonl" else ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if not isinstance(cell, str):
        return repr(cell + 0).removesuffix(".0")  # Adding 0 turns -0.0 into 0.0.
    if output_format == "jsonl":
        return json.dumps(cell, ensure_ascii=for_terminal and not cell.isprintable())
    text = (
        _escape_tsv_cell(cell, for_spreadsheet)
        if output_format == "tsv"
        else _escape_csv_cell(cell)
    )
    return escape_control_characters(text) if for_terminal else text


def _starts_like_formula(text: str) -> bool:
    return not text[:1].isalnum() and re.match(_FORMULA_PATTERN, text) is not None


def _escape_tsv_cell(text: str, for_spreadsheet: bool) -> str:
    # A spreadsheet removes the quotes around a TSV cell, and evaluates what they enclose.
    if for_spreadsheet and (_starts_like_formula(text) or text.lstrip(" ").startswith('"')):
        text = "'" + text
    return text.translate(_TSV_ESCAPES)


def _escape_csv_cell(text: str) -> str:
    if _starts_like_formula(text):
        text = "'" + text
    if any(character in text for character in ',;"\t\r\n'):
        text = '"' + text.replace('"', '""') + '"'
    return text
