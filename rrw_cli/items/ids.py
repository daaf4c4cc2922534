"""Parsing and normalizing item ids and column names."""

import re
import unicodedata
from collections.abc import Iterable
from numbers import Integral
lazy from decimal import Decimal

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

type ItemIds = Iterable[str | int] | str | int

MAX_ID_BYTES = 4096
_MIN_INEXACT_NUMBER = 1e15
"""A spreadsheet keeps 15 digits of a number."""


def normalize_id(text: str) -> str:
    """Return `text` without surrounding white space, in Unicode normal form NFC."""
    return unicodedata.normalize("NFC", text.strip())


def normalize_column_name(name: str) -> str:
    """Return `name` case-folded, without spaces and punctuation unless nothing else is left.

    The type in a RecBole header, as in `user_id:token`, is removed.
    """
    folded = re.sub(r":(?:token|float)(?:_seq)?$", "", normalize_id(name).casefold())
    return "".join(filter(str.isalnum, folded)) or folded


def format_numeric_id(number: float) -> str:
    """Return `number` as an id: 7.0 is `7`. One that may have lost digits gets an exponent."""
    if abs(number) >= _MIN_INEXACT_NUMBER:
        return f"{number:.16E}"
    return str(int(number)) if number.is_integer() else repr(number)


def format_decimal_id(number: Decimal) -> str:
    """Return `number` as an id with all its digits, but without trailing zeros: 7.00 is `7`."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def parse_item_ids(item_ids: ItemIds, parameter_name: str) -> list[str]:
    """Return the ids that a caller passed, as text.

    Args:
        item_ids: One id, or any iterable of ids. An id is a string or an integer.
        parameter_name: The parameter that received `item_ids`, for the error message.
    """
    if isinstance(item_ids, str | bytes) or not isinstance(item_ids, Iterable):
        return [_format_item_id(item_ids, parameter_name)]
    if len(getattr(item_ids, "shape", ())) > 1:
        raise UsageError(t"{Parameter(parameter_name)} takes one column of ids, not a table.")
    values = item_ids.to_pylist() if hasattr(item_ids, "to_pylist") else item_ids
    return [_format_item_id(item_id, parameter_name) for item_id in values]


def _format_item_id(item_id: object, parameter_name: str) -> str:
    if isinstance(item_id, str):
        return str(item_id)
    if isinstance(item_id, Integral) and not isinstance(item_id, bool):
        return str(int(item_id))
    raise UsageError(
        t"{Parameter(parameter_name)} takes ids as strings or integers, "
        t"not {type(item_id).__name__}."
    )
