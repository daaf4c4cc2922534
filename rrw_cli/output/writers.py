"""Bulk formatting of rows as text.

Kernels format short decimals and strings that need no escaping. Only the remaining cells pass
through Python.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.output.columns import Cell, Column, DictionaryColumn
from rrw_cli.output.text_kernels import PaddedStrings, format_decimals, gather_strings, join_cells

_ROWS_PER_CHUNK = 1 << 15
_SPECIAL_BYTES = [*range(32), *b'\\,;"']
"""A string that contains one of these bytes needs escaping in some format."""
_SPECIAL_FIRST_BYTES = list(b"=+-@' \xef")
"""A string that starts with one of these bytes may be a formula. 0xEF starts full-width forms."""


class BulkFormatter:
    """Formats the parts of one result.

    Args:
        format_cell: Formats a cell that the kernels cannot.
        separators: The text before each cell of a row, and the text after the last.
        quote: The character that surrounds a string that needs no escaping, or "" for none.
    """

    def __init__(
        self, format_cell: Callable[[Cell], str], separators: Sequence[str], quote: str
    ) -> None:
        self._format_cell = format_cell
        self._separators = PaddedStrings.concatenate(encode_strings(separators))
        self._quote = quote
        self._escaped_dictionaries: dict[StringArray, PaddedStrings] = {}

    def format_part(self, part: Sequence[Column]) -> Iterator[memoryview]:
        """Return the lines of `part` as consecutive chunks of UTF-8."""
        dictionaries = {
            column.dictionary for column in part if isinstance(column, DictionaryColumn)
        }
        self._escaped_dictionaries = {
            strings: self._escaped_dictionaries.get(strings) or self._escape_strings(strings)
            for strings in dictionaries
        }
        starts = range(0, len(part[0]), _ROWS_PER_CHUNK)
        return parallel.map_ordered(partial(self._format_chunk, part), starts, lookahead=2)

    def _format_chunk(self, part: Sequence[Column], start: int) -> memoryview:
        """Return the lines of up to `_ROWS_PER_CHUNK` rows, from row `start` on."""
        columns = [self._format_column(column[start : start + _ROWS_PER_CHUNK]) for column in part]
        return join_cells(self._separators, columns)

    def _format_column(self, column: Column) -> StringArray:
        if isinstance(column, DictionaryColumn):
            return gather_strings(self._escaped_dictionaries[column.dictionary], column.indices)
        if isinstance(column, Sequence):
            return encode_strings(map(self._format_cell, column))
        return self._format_numbers(column)

    def _format_numbers(self, values: Array) -> StringArray:
        """Format short decimals in a kernel, and each distinct other value in Python."""
        decimals = format_decimals(values)
        skipped_rows = np.flatnonzero(decimals.compute_sizes() == 0)
        distinct_values, value_indices = np.unique(values[skipped_rows], return_inverse=True)
        replacements = encode_strings(map(self._format_cell, distinct_values.tolist()))
        return _replace_strings(decimals, skipped_rows, replacements, value_indices)

    def _escape_strings(self, strings: StringArray) -> PaddedStrings:
        """Return `strings` as they appear in the output."""
        special_rows = _find_special_strings(strings)
        special_strings = decode_strings(strings.take_rows(special_rows))
        replacements = encode_strings(map(self._format_cell, special_strings))
        if self._quote:
            strings = _quote_strings(strings, self._quote)
        indices = np.arange(len(special_rows))
        return PaddedStrings.concatenate(
            _replace_strings(strings, special_rows, replacements, indices)
        )


def _find_special_strings(strings: StringArray) -> Int64Array:
    """Return the ascending indices of the strings that may need escaping."""
    data = strings["byte"]
    is_special = np.zeros(256, np.bool_)
    is_special[_SPECIAL_BYTES] = True
    special_positions = np.flatnonzero(is_special[data])
    rows_by_content = np.searchsorted(strings.offsets, special_positions, "right") - 1
    nonempty_rows = np.flatnonzero(strings.compute_sizes())
    first_bytes = data[strings.offsets[nonempty_rows]]
    rows_by_prefix = nonempty_rows[np.isin(first_bytes, _SPECIAL_FIRST_BYTES)]
    return sort_unique_values(np.append(rows_by_content, rows_by_prefix))


def _quote_strings(strings: StringArray, quote: str) -> StringArray:
    """Surround each string with the ASCII character `quote`."""
    data = np.insert(strings["byte"], np.repeat(strings.offsets, 2)[1:-1], ord(quote))
    return RaggedArray(strings.offsets + 2 * np.arange(len(strings) + 1), byte=data)


def _replace_strings(
    strings: StringArray, rows: Int64Array, replacements: StringArray, replacement_indices: Array
) -> StringArray:
    """Return `strings` with row `rows[i]` replaced by `replacements[replacement_indices[i]]`."""
    if not len(rows):
        return strings
    indices = np.arange(len(strings))
    indices[rows] = len(strings) + replacement_indices
    return gather_strings(PaddedStrings.concatenate(strings, replacements), indices)
