"""The names under which annotation columns are stored, and the parsing of volume numbers."""

import re
import unicodedata

ATTRIBUTE_PREFIX = "attribute "
"""Keeps the name of an attribute apart from the columns that rrw defines."""

TEXT_COLUMNS = ("title", "author", "url", "keyword")
"""The columns of rrw's own that a filter can name, like an attribute."""

AUDIENCE = ATTRIBUTE_PREFIX + "audience"
SERIES = ATTRIBUTE_PREFIX + "series"
VOLUME = ATTRIBUTE_PREFIX + "volume"
SINGLE_VALUE_COLUMNS = ("title", "author", "url", SERIES, VOLUME)
AUDIENCES = ("children", "teen", "adult")

_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,6})?")
_ROMAN_NUMERAL = re.compile(r"\b(?=[ivxl])(xl|l?x{0,3})(ix|iv|v?i{0,3})\W*\Z")
_ROMAN_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"


def normalize_attribute_name(name: str) -> str:
    """Return `name` case-folded, with `_` between its words: `Item Type` is `item_type`."""
    folded = unicodedata.normalize("NFC", name).casefold()
    spaced = (
        character if unicodedata.category(character)[0] in "LMN" else " " for character in folded
    )
    return "_".join("".join(spaced).split())


def get_stored_column(name: str) -> str:
    """Return the annotation column that holds the attribute `name`, which a user typed."""
    name = normalize_attribute_name(name)
    return name if name in TEXT_COLUMNS else ATTRIBUTE_PREFIX + name


def get_display_name(column: str) -> str:
    """Return the name by which users know the annotation `column`."""
    return column.removeprefix(ATTRIBUTE_PREFIX)


def parse_volume_number(volume: str) -> float | None:
    """Return the number in a `volume` such as `3`, `bk. 2.5`, `tome IV` or `book one`, or None."""
    volume = volume.casefold()
    if number := _NUMBER.search(volume):
        return float(number[0])
    if (numeral := _ROMAN_NUMERAL.search(volume)) and any(numeral.groups()):
        return 10 * _ROMAN_TENS.index(numeral[1]) + _ROMAN_UNITS.index(numeral[2])
    words = re.findall(r"\w+", volume)
    return next((n for n, word in enumerate(_NUMBER_WORDS.split(), 1) if word in words), None)
