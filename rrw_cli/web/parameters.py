"""Parsing and validation of the query parameters of an API request."""

from collections.abc import Collection

from starlette.datastructures import QueryParams

from rrw_cli.errors import UsageError
from rrw_cli.walks.levels import parse_level

MAX_LIMIT = 100
MAX_QUERY_ITEM_COUNT = 100
MAX_QUERY_TEXT_LENGTH = 200

_MAX_LIMIT_DIGITS = 9
"""Checked before conversion, because `int` raises on thousands of digits."""
_CACHE_BUSTING_PARAMETER = "_"
"""jQuery adds this parameter to bypass caches."""


class QueryParameters:
    """The parameters of one request. An invalid one raises a `UsageError` for the client.

    Args:
        query: The decoded query string.
        allowed_names: The parameters that the route accepts.
    """

    def __init__(self, query: QueryParams, allowed_names: Collection[str]) -> None:
        self._query = query
        for name in query:
            if name not in allowed_names and name != _CACHE_BUSTING_PARAMETER:
                choices = ", ".join(allowed_names)
                raise UsageError(f"unknown parameter {name!r}; choose from {choices}")

    def parse_item_ids(self) -> list[str]:
        """Return the values of `item`, which must occur at least once."""
        item_ids = self._query.getlist("item")
        if not item_ids or not all(map(str.strip, item_ids)):
            raise UsageError("name an item, as in ?item=ID")
        if len(item_ids) > MAX_QUERY_ITEM_COUNT:
            raise UsageError(f"name at most {MAX_QUERY_ITEM_COUNT} items")
        return item_ids

    def parse_item_id(self) -> str:
        """Return the value of `item`, which must occur exactly once."""
        self._reject_repetition("item")
        return self.parse_item_ids()[0]

    def parse_limit(self, default: int) -> int:
        """Return the maximum list length `n`, or `default` if it is absent."""
        text = self._get_single_value("n")
        if text is None:
            return default
        is_integer = text.isdecimal() and len(text) <= _MAX_LIMIT_DIGITS
        if not (is_integer and 1 <= int(text) <= MAX_LIMIT):
            raise UsageError(f"n must be a whole number from 1 to {MAX_LIMIT}")
        return int(text)

    def parse_level(self) -> float | None:
        """Return the cutoff `level`, or None if it is absent."""
        text = self._get_single_value("level")
        level = None if text is None else parse_level(text)
        if level is not None and not 0 <= level <= 1:
            raise UsageError("level must lie between 0 and 1")
        return level

    def parse_skip_unknown(self) -> bool:
        """Return whether `unknown` is `skip`. Its default is `report`."""
        text = self._get_single_value("unknown")
        if text not in (None, "skip", "report"):
            raise UsageError("unknown must be skip or report")
        return text == "skip"

    def parse_query_text(self) -> str:
        """Return the search text `q`, without surrounding white space."""
        text = (self._get_single_value("q") or "").strip()
        if not 1 <= len(text) <= MAX_QUERY_TEXT_LENGTH:
            raise UsageError(
                f"give 1 to {MAX_QUERY_TEXT_LENGTH} characters to search for, as in ?q=TEXT"
            )
        return text

    def _get_single_value(self, name: str) -> str | None:
        self._reject_repetition(name)
        return self._query.get(name)

    def _reject_repetition(self, name: str) -> None:
        if len(self._query.getlist(name)) > 1:
            raise UsageError(f"give {name} only once")
