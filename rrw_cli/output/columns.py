"""The column types of an output table. Importing this module does not import NumPy."""

from collections.abc import Iterable, Iterator, Sequence

lazy import numpy as np

lazy from rrw_cli.arrays.strings import StringArray, decode_strings
lazy from rrw_cli.arrays.types import Array, Float64Array

type Cell = str | int | float | None
type Column = Sequence[Cell] | Array | DictionaryColumn
"""Large columns are arrays or dictionary columns. None and NaN are empty cells."""

_ROWS_PER_CONVERSION = 4096
_SCORES_PER_CHUNK = 1 << 16


class DictionaryColumn:
    """A dictionary-encoded text column: cell `row` is `dictionary[indices[row]]`.

    Args:
        dictionary: The strings. Pass the same object for each part of a result, so that it is
            escaped only once.
        indices: The dictionary index of each cell.
    """

    def __init__(self, dictionary: StringArray, indices: Array) -> None:
        self.dictionary = dictionary
        self.indices = indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice) -> DictionaryColumn:
        return DictionaryColumn(self.dictionary, self.indices[rows])

    def tolist(self) -> list[str]:
        """Return the cells as Python strings, like the array method of this name."""
        return decode_strings(self.dictionary.take_rows(self.indices))


def convert_to_cells(column: Column) -> Sequence[Cell]:
    """Return the cells of `column` as Python values."""
    return column if isinstance(column, Sequence) else column.tolist()


def iterate_rows(parts: Iterable[Sequence[Column]]) -> Iterator[tuple[Cell, ...]]:
    """Yield the rows of `parts` as Python values, converting a few thousand at a time."""
    for part in parts:
        for start in range(0, max(map(len, part)), _ROWS_PER_CONVERSION):
            rows = slice(start, start + _ROWS_PER_CONVERSION)
            yield from zip(*(convert_to_cells(column[rows]) for column in part), strict=True)


def transpose_rows(names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> dict[str, Column]:
    """Return the columns of `rows` under their `names`."""
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    return dict(zip(names, columns, strict=True))


def round_scores(scores: Float64Array) -> Float64Array:
    """Round `scores` to five significant digits, which are readable and fast to format in bulk."""
    powers_of_ten = np.array([float(10**exponent) for exponent in range(23)])
    thresholds = powers_of_ten[:22] / 1e17
    rounded = np.empty(len(scores))
    for start in range(0, len(scores), _SCORES_PER_CHUNK):
        chunk = scores[start : start + _SCORES_PER_CHUNK]
        sizes = np.abs(chunk)
        # Comparing with the few thresholds in the chunk's range is faster than a binary search.
        low, high = np.searchsorted(thresholds, (np.fmin.reduce(sizes), sizes.max()), "right")
        exponents = np.full(len(chunk), 22 - low, np.int8)
        for threshold in thresholds[low:high]:
            exponents -= sizes >= threshold
        scales = powers_of_ten.take(exponents)
        np.divide(np.rint(chunk * scales), scales, out=rounded[start : start + len(chunk)])
    return rounded
