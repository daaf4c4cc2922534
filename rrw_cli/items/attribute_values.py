"""The values of an attribute as integer codes, computed without Arrow and Numba."""

from itertools import count
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import BoolArray
lazy from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR

_SYNONYMS = {"true": "yes", "false": "no"}
"""A boolean column of a data frame or a Parquet file is stored as `true` and `false`."""


class AttributeValues(NamedTuple):
    """The values of some items, without regard to case.

    Attributes:
        codes_by_value: The code of each distinct case-folded value.
        rows: For each item a row of at least one `code`. A missing value is the empty string.
    """

    codes_by_value: dict[str, int]
    rows: RaggedArray

    def mark_items(self, *values: str) -> BoolArray:
        """Return for each item whether it has any of `values`."""
        keys = {_SYNONYMS.get(value.casefold(), value.casefold()) for value in values}
        keys |= {synonym for synonym, key in _SYNONYMS.items() if key in keys}
        codes = [self.codes_by_value[key] for key in keys if key in self.codes_by_value]
        return self.rows.compute_row_mask(np.isin(self.rows["code"], codes))


def encode_attribute(cells: StringArray) -> AttributeValues:
    """Return the values in `cells`, which has each item's values joined by the separator."""
    separator = ord(KEYWORD_SEPARATOR)
    content = np.insert(cells["byte"], cells.offsets[1:], separator)
    values = content.tobytes().decode().casefold().split(KEYWORD_SEPARATOR)[:-1]
    codes_by_value = dict(zip(dict.fromkeys(values), count()))
    codes = np.fromiter(map(codes_by_value.__getitem__, values), np.int64, len(values))
    inner_separators = np.flatnonzero(cells["byte"] == separator)
    offsets = np.arange(len(cells) + 1) + np.searchsorted(inner_separators, cells.offsets)
    return AttributeValues(codes_by_value, RaggedArray(offsets, code=codes))
