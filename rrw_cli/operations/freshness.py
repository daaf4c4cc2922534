"""Checking that a database still receives rows."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from rrw_cli.errors import StaleDataError, UsageError
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import DATA_ACTIONS, LedgerEntry

_HOURS_BY_UNIT = {"h": 1, "d": 24, "w": 7 * 24, "m": 31 * 24, "y": 366 * 24}


def _parse_max_age(max_age: str) -> timedelta:
    """Return the duration `max_age`, such as `8d`. A month has 31 days, and a year 366."""
    match = re.fullmatch(r"([0-9]{1,6})([hdwmy])", max_age.strip().lower())
    if match is None:
        raise UsageError(
            t"{Parameter('max_age', max_age)}: give hours, days, weeks, months or years, such as "
            t"36h, 8d, 2w, 1m or 1y."
        )
    return timedelta(hours=int(match[1]) * _HOURS_BY_UNIT[match[2]])


def require_recent_rows(ledger: Iterable[LedgerEntry], max_age: str) -> None:
    """Raise a `StaleDataError` unless an input in `ledger` added a row within `max_age`."""
    duration = _parse_max_age(max_age)
    times = [
        entry["time"]
        for entry in ledger
        if entry["action"] in DATA_ACTIONS and entry["rows"] and not entry.get("added_nothing")
    ]
    if times and datetime.now(UTC) - datetime.fromisoformat(max(times)) <= duration:
        return
    finding = f"rows were last added on {max(times)}" if times else "no rows were ever added"
    raise StaleDataError(
        t"{finding}, which exceeds {Parameter('max_age', max_age)}. Check the export and the job "
        t"that applies it."
    )
