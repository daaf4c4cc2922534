"""The time that the parameter `expire_before` or `anonymise_before` stands for."""

import re
from datetime import UTC, date, datetime, time, timedelta
lazy from calendar import monthrange

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

_AGE_PATTERN = re.compile(r"\s*([0-9]+)([dwmy])\s*", re.IGNORECASE)


def is_age(text: str) -> bool:
    """Return whether `text` is an age such as `24m`, rather than a date."""
    return bool(_AGE_PATTERN.fullmatch(text))


def parse_expiry_time(text: str, today: date | None = None, name: str = "expire_before") -> int:
    """Return the Unix time for `text`: an ISO date or time, or an age before `today` in UTC.

    An error message calls the parameter `name`.
    """
    today = today or datetime.now(UTC).date()
    try:
        if age := _AGE_PATTERN.fullmatch(text):
            expiry = datetime.combine(_subtract_age(today, int(age[1]), age[2].lower()), time())
        else:
            expiry = datetime.fromisoformat(text.strip())
    except ValueError, OverflowError:
        raise UsageError(
            t"{Parameter(name, text)}: give a date such as 2026-01-31, or an age such "
            t"as 90d, 12w, 24m or 2y."
        ) from None
    return int(expiry.replace(tzinfo=expiry.tzinfo or UTC).timestamp())


def parse_anonymisation_time(text: str, force: bool) -> int:
    """Return the Unix time for `text`. One in the future is refused without `force`."""
    cutoff = parse_expiry_time(text, name="anonymise_before")
    if cutoff > datetime.now(UTC).timestamp() and not force:
        raise UsageError(
            t"{Parameter('anonymise_before', text)} is in the future. All rows until then would be "
            t"skipped, and that cannot be undone. Check the date, or give "
            t"{Parameter('force', True)}."
        )
    return cutoff


def format_expiry_time(expiry_time: int) -> str:
    """Return the Unix time `expiry_time` as an ISO date, with its UTC time unless midnight."""
    text = datetime.fromtimestamp(expiry_time, UTC).isoformat().replace("+00:00", "Z")
    return text.removesuffix("T00:00:00Z")


def _subtract_age(today: date, count: int, unit: str) -> date:
    if unit in "dw":
        return today - timedelta(days=count * (7 if unit == "w" else 1))
    month_count = count * (12 if unit == "y" else 1)
    year, month_index = divmod(today.year * 12 + today.month - 1 - month_count, 12)
    last_day = monthrange(year, month_index + 1)[1]
    return date(year, month_index + 1, min(today.day, last_day))
