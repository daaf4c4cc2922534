"""The section of a report on growth by month."""

from calendar import month_abbr
from collections.abc import Mapping
from string.templatelib import Template

import numpy as np

from rrw_cli.reporting.markup import Bar, draw_bars

_MAX_MONTH_COUNT = 24


def describe_growth(rows_by_month: Mapping[str, int], min_shared: int) -> Template:
    """Return the sentences and the chart for `rows_by_month`, without counts below `min_shared`."""
    if not rows_by_month:
        return t"<p>The data has no dates, so growth cannot be shown.</p>"
    counts = {month: count for month, count in rows_by_month.items() if count >= min_shared}
    if not counts:
        return t"<p>There is too little use so far to show growth.</p>"
    first_month = np.datetime64(min(counts))
    last_month = np.datetime64(max(counts))
    start = max(first_month, last_month - np.timedelta64(_MAX_MONTH_COUNT - 1, "M"))
    months = list(map(str, np.arange(start, last_month + np.timedelta64(1, "M"))))
    censored_text = f"under {min_shared}" if min_shared > 1 else "0"
    bars = [
        Bar(_format_month(month), counts[month], f"{counts[month]:,}")
        if month in counts
        else Bar(_format_month(month), 0, censored_text)
        for month in months
    ]
    return t"""<p><strong>Items were taken {sum(counts.values()):,} times</strong> since
{_format_month(str(first_month))}. {_compare_months(bars)}</p>{draw_bars(bars)}
<p class="note">The first and the last month of the data may be incomplete. An item that one
basket took repeatedly counts once, in the latest of those months, which favours recent ones.</p>"""


def _compare_months(bars: list[Bar]) -> str:
    """Compare the last complete month with the same month a year earlier, or the month before."""
    complete_bars = bars[1:-1]
    distance = 12 if len(complete_bars) > 12 else 1
    if len(complete_bars) <= distance:
        return ""
    latest = complete_bars[-1]
    earlier = complete_bars[-1 - distance]
    if not (latest.value and earlier.value):
        return ""
    percentage = round(100 * (latest.value / earlier.value - 1))
    change = f"{abs(percentage)}% {'higher' if percentage > 0 else 'lower'} than"
    return (
        f"In {latest.label} use was {change if percentage else 'the same as'} in {earlier.label}."
    )


def _format_month(month: str) -> str:
    year, _, number = month.rpartition("-")
    return f"{month_abbr[int(number)]} {year}"
