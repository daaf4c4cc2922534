"""Detecting the format of a time by its shape.

The shape of `13/01/2024 9:05` is `00/00/0000 0:00`. A column has few shapes, so a regular
expression locates the fields once per shape. Month and weekday names are English in every locale.
"""

import re
from functools import cache, lru_cache

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

type DateOrder = tuple[str, ...]

DATE_ORDERS = {
    "day-first": ("day", "month", "year"),
    "month-first": ("month", "day", "year"),
    "year-first": ("year", "month", "day"),
}
SHAPE_TRANSLATION = bytes.maketrans(b"123456789", b"0" * 9)

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}

_MONTH_NAME = f"(?P<month_name>{'|'.join(MONTH_NUMBERS)})"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_ZONE = r"(?:z|utc|gmt)?(?:(?P<zone_sign>[-+])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)?"
_MERIDIEM = r"(?P<meridiem>[ap])\.?m\.?"
_TIME_OF_DAY = (
    r"(?P<hour>00|0(?!0))(?:[:.]?(?P<minute>00)(?:[:.]?(?P<second>00)(?:[.,]0+)?)?)?"
    rf"\s*(?:{_MERIDIEM})? ?{_ZONE}"
)
_DATE_PATTERNS = (
    r"(?P<year>0000)[-/.](?P<month>00?)[-/.](?P<day>00?)",
    r"(?P<first>00?)[-/.] ?(?P<middle>00?)[-/.] ?(?P<last>0000|00)",
    rf"(?P<day>00?)\.?[-/ ]?{_MONTH_NAME}\.?,?[-/ ]?(?P<year>0000|00)",
    rf"{_MONTH_NAME}\.? (?P<day>00?),? (?P<year>0000)",
)
_DATETIME_PATTERNS = (
    *(rf"(?:{_WEEKDAY},? )?{date}(?:(?:t|,? +){_TIME_OF_DAY}|z)?" for date in _DATE_PATTERNS),
    rf"(?P<year>0000)(?P<month>00)(?P<day>00)(?:[t ]?{_TIME_OF_DAY})?",
)
_DIRECTIVES = {
    "Y": "(?P<year>0000)",
    "y": "(?P<year>00)",
    "m": "(?P<month>00?)",
    "d": "(?P<day>00?)",
    "M": "(?P<minute>00?)",
    "S": "(?P<second>00?)",
    "f": "0+",
    "p": _MERIDIEM,
    "%": "%",
    **dict.fromkeys("HI", "(?P<hour>00?)"),
    **dict.fromkeys("bB", _MONTH_NAME),
    **dict.fromkeys("aA", _WEEKDAY),
    **dict.fromkeys("zZ", _ZONE),
}
"""The fields of `strptime`. Arrow's implementation lacks `%f` and depends on the locale."""

_NARROW_SPACE = "\u202f".encode()
"""It precedes AM and PM in some exports."""


@lru_cache(maxsize=4096)
def match_shape(shape: bytes, time_format: str | None) -> re.Match[bytes] | None:
    """Locate the fields of `shape` by the pattern in `time_format`, or by a built-in pattern."""
    if time_format and "%" in time_format and (match := _compile(time_format).fullmatch(shape)):
        return match
    shape = shape.replace(_NARROW_SPACE, b"\t" * len(_NARROW_SPACE))
    for pattern in _DATETIME_PATTERNS:
        if match := re.fullmatch(pattern.encode(), shape, re.IGNORECASE):
            return match
    return None


def get_date_order(time_format: str | None) -> DateOrder | None:
    """Return the order of day, month and year that `time_format` implies, if any.

    The order of a pattern also applies to the shapes that the pattern does not match.
    """
    if time_format and "%" in time_format:
        fields = _compile(time_format).groupindex
        order = tuple(name for name in fields if name in ("day", "month", "year"))
        return order if order in DATE_ORDERS.values() else None
    return DATE_ORDERS.get(time_format or "")


@cache
def _compile(time_format: str) -> re.Pattern[bytes]:
    """Translate a `strptime` pattern into a regular expression over shapes."""
    expanded = time_format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    try:
        expression = "".join(map(_translate_token, re.findall("%-?.|.", expanded)))
        pattern = re.compile(expression.encode(), re.IGNORECASE)
    except (KeyError, UnicodeError, re.PatternError) as error:
        raise _make_pattern_error(time_format) from error
    if "year" not in pattern.groupindex:
        raise _make_pattern_error(time_format)
    return pattern


def _translate_token(token: str) -> str:
    if len(token) > 1:
        return _DIRECTIVES[token[-1]]
    return "0" if token.isdigit() else re.escape(token)


def _make_pattern_error(time_format: str) -> UsageError:
    directives = " ".join(f"%{letter}" for letter in _DIRECTIVES)
    return UsageError(
        t"{Parameter('time_format')} {time_format!r} needs a year, and may use each of these "
        t"once: {directives}"
    )
