"""HTML from templates whose values are escaped, and the bar chart of the report."""

from collections.abc import Sequence
from html import escape
from string.templatelib import Template
from typing import NamedTuple


class Bar(NamedTuple):
    """A row of a chart: its `label`, its length `value`, and that value as `text`."""

    label: str
    value: float
    text: str
    is_muted: bool = False


def render_html(template: Template) -> str:
    """Return `template` as HTML. Each value is escaped, except templates and lists of them."""
    pieces = []
    for part in template:
        if isinstance(part, str):
            pieces.append(part)
        elif isinstance(part.value, Template):
            pieces.append(render_html(part.value))
        elif isinstance(part.value, list):
            pieces.append("\n".join(map(render_html, part.value)))
        else:
            pieces.append(escape(format(part.value, part.format_spec)))
    return "".join(pieces)


def draw_bars(bars: Sequence[Bar], max_value: float | None = None) -> Template:
    """Return a table of `bars`, in which `max_value`, by default the highest, has full length."""
    full_length = max_value or max(bar.value for bar in bars) or 1
    rows = [
        t'<tr><th scope="row">{bar.label}</th><td class="track">'
        t'<div class="{"bar muted" if bar.is_muted else "bar"}" '
        t'style="width:{bar.value / full_length:.1%}"></div></td><td>{bar.text}</td></tr>'
        for bar in bars
    ]
    return t'<table class="chart">{rows}</table>'
