"""The options for reading an input: those of the current call, and those that a database stores."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
lazy from rrw_cli.items.ids import parse_item_ids

FORMS = ("table", "lines", "edges", "raw", "matrix", "vectors", "onehot")
METRICS = ("cosine", "euclidean")
NO_COLUMN = ""
"""As `time_col`, `person_col` or `weight_col`: select no such column, even if there is one."""
NO_LINE_SEPARATOR = ""
"""As `line_separator`: the form "lines" was inferred from in-memory baskets, not requested."""
_SURROGATE = r"[\ud800-\udfff]"
"""It stands for a byte of a command line that is not UTF-8, and cannot be stored."""


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """The options of every operation that reads an input. None means "not given".

    A column is given by its name, or by its 1-based number as a string.

    Attributes:
        form: What the input holds, one of `FORMS`.
        basket_col: The column of basket ids.
        item_col: The column of item ids.
        time_col: The column of times, or "" for none.
        person_col: The column of the person to whom a basket belongs, or "" for none.
        item_separator: The text between several items in one cell.
        skip_cols: The number of cells before the items of a basket line.
        vector_cols: The columns that hold the coordinates of a vector.
        a_col: The column of the first endpoint of an edge.
        b_col: The column of the second endpoint.
        weight_col: The column of edge weights, or "" for a weight of 1.
        has_header: Whether the first row names the columns.
        separator: The character between cells, or `::`.
        sheet: The name or 1-based number of the sheet of a workbook.
        encoding: The codec of text that is not UTF-8, UTF-16 or Windows-1252.
        where: Row conditions, each `COLUMN=VALUE` or `COLUMN!=VALUE`.
        anonymous: Further basket ids whose rows are skipped: strings or integers.
        literal_ids: Whether `NULL`, `NA`, `-1` and `9.91234E+17` are ordinary ids.
        allow_empty: Whether to accept an input that yields no row or no pair. It is not stored.
        time_format: A date order, a unit or a `strptime` pattern.
        distance: Whether a smaller weight means closer.
        neighbours: The number of nearest neighbours to which each vector is joined.
        metric: How vectors are compared, one of `METRICS`.
        header: The header of the build, which locates the columns in a later file without one.
        line_separator: The separator of earlier basket lines, for a later file that has none.
        is_time_optional: Whether the input may lack `time_col`. It is not stored.
        is_person_optional: Whether `person_col` was inferred, so that a later file may lack it.
        copy_col: With an item map, the preferred name of the column of copies. Any such column
            takes precedence over one of titles.
        has_time_of_day: Whether `time_col` holds dates, and another column the time of day.
    """

    form: str | None = None
    basket_col: str | None = None
    item_col: str | None = None
    time_col: str | None = None
    person_col: str | None = None
    item_separator: str | None = None
    skip_cols: int | None = None
    vector_cols: tuple[str, ...] | None = None
    a_col: str | None = None
    b_col: str | None = None
    weight_col: str | None = None
    has_header: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    where: tuple[str, ...] | None = None
    anonymous: tuple[str, ...] | None = None
    literal_ids: bool | None = None
    allow_empty: bool | None = None
    time_format: str | None = None
    distance: bool | None = None
    neighbours: int | None = None
    metric: str | None = None
    header: tuple[str, ...] | None = None
    line_separator: str | None = None
    is_time_optional: bool | None = None
    is_person_optional: bool | None = None
    copy_col: str | None = None
    has_time_of_day: bool | None = None

    def __post_init__(self) -> None:
        if self.anonymous is not None:
            anonymous_ids = tuple(parse_item_ids(self.anonymous, "anonymous"))
            object.__setattr__(self, "anonymous", anonymous_ids)
        for name, value in vars(self).items():
            for text in value if isinstance(value, tuple | list) else [value]:
                if isinstance(text, str) and not text.isascii() and re.search(_SURROGATE, text):
                    raise UsageError(t"{Parameter(name)} must be UTF-8 text, not {text!r}.")

    def validate_choices(self) -> None:
        """Raise a `UsageError` if `form`, `metric` or `separator` has an unknown value."""
        for name, choices in (("form", FORMS), ("metric", METRICS)):
            if (value := getattr(self, name)) not in (None, *choices):
                expected = ", ".join(map(repr, choices))
                raise UsageError(t"{Parameter(name)} must be one of {expected}, not {value!r}.")
        separator = self.separator
        if separator and separator != "::" and (len(separator) > 1 or not separator.isascii()):
            raise UsageError(
                t"{Parameter('separator')} must be one ASCII character or '::', not {separator!r}."
            )

    @property
    def holds_baskets(self) -> bool:
        """Whether inputs of this form hold baskets rather than edges."""
        return self.form in (None, "table", "lines", "onehot")

    def to_record(self) -> dict[str, Any]:
        """Return the options that are set. The keys are part of the database format."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        del values["allow_empty"]
        return {name: value for name, value in values.items() if value is not None}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Return the options in `record`, in which msgpack may have turned tuples into lists."""
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in record.items()
        }
        return cls(**values)

    def apply_defaults(self, stored: Self) -> Self:
        """Return these options, with the unset ones taken from `stored`.

        A tuple replaces the stored one, except that anonymous ids accumulate: dropping one would
        turn it into a giant basket. A change of form discards the layout of the earlier files.
        Vectors are only for building, so their database is updated with edges.
        """
        form = self.form or ("edges" if stored.form == "vectors" else stored.form)
        if form != stored.form:
            stored = replace(stored, has_header=None, separator=None, sheet=None)
        if self.form and stored.line_separator == NO_LINE_SEPARATOR:
            stored = replace(stored, line_separator=None)
        if self.person_col is not None and not self.is_person_optional:
            stored = replace(stored, is_person_optional=None)
        merged = stored.to_record() | self.to_record()
        merged |= {"form": form, "allow_empty": self.allow_empty}
        if self.anonymous and stored.anonymous:
            merged["anonymous"] = tuple(dict.fromkeys((*stored.anonymous, *self.anonymous)))
        return self.from_record(merged)
