"""Tables for human readers: aligned text for a terminal, and HTML for a notebook."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
lazy import html
lazy import unicodedata

from rrw_cli.output.columns import Cell
from rrw_cli.output.escaping import escape_control_characters, format_cell

_ROWS_PER_ALIGNMENT = 10_000


def format_aligned_lines(names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    """Yield a header line of `names` and a line for each of `rows`, without line endings.

    Rows are aligned in batches, so that a long table starts at once; columns widen when a later
    batch requires it. Numeric columns are right-aligned.
    """
    widths = [0] * len(names)
    is_numeric = [True] * len(names)
    for batch in batched(chain([names], rows), _ROWS_PER_ALIGNMENT, strict=False):
        formatted_rows = [[_format_display_cell(cell) for cell in row] for row in batch]
        for index in range(len(names)):
            cell_widths = (_compute_display_width(row[index]) for row in formatted_rows)
            widths[index] = max(widths[index], *cell_widths)
            has_text = any(isinstance(row[index], str) for row in batch if row is not names)
            is_numeric[index] &= not has_text
        for row in formatted_rows:
            yield "  ".join(map(_pad_cell, row, widths, is_numeric, strict=True)).rstrip()


def format_html_table(names: Sequence[str], rows: Iterable[Sequence[Cell]], footer: str) -> str:
    """Return an HTML table of `rows` under `names`, followed by the plain text `footer`.

    All text is escaped.
    """
    header = _format_html_row(names, "th")
    body = "".join(_format_html_row(row, "td") for row in rows)
    table = f"<table><thead>{header}</thead><tbody>{body}</tbody></table>"
    # The classes stop MathJax from typesetting the text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{html.escape(footer)}</p></div>'


def _format_html_row(row: Sequence[Cell], tag: str) -> str:
    cells = (f"<{tag}>{html.escape(_format_display_cell(cell))}</{tag}>" for cell in row)
    return f"<tr>{''.join(cells)}</tr>"


def _format_display_cell(cell: Cell) -> str:
    """Return the text of `cell`, with fractions rounded and control characters escaped."""
    if isinstance(cell, str):
        return escape_control_characters(cell)
    if isinstance(cell, float) and cell == cell and not cell.is_integer():
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:.1f}"
    return format_cell(cell, "tsv")


def _pad_cell(text: str, width: int, align_right: bool) -> str:
    padding = " " * (width - _compute_display_width(text))
    return padding + text if align_right else text + padding


def _compute_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    if text.isascii():
        return len(text)
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    combining_count = sum(unicodedata.combining(character) > 0 for character in text)
    return len(text) + wide_count - combining_count
