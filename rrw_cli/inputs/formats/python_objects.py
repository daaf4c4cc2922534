"""Converting Python collections of ids to Arrow columns, without a Python loop per id."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import InputError
from rrw_cli.inputs.parsing import cells
from rrw_cli.inputs.parsing.column_batch import ColumnBatch, make_row_locator
from rrw_cli.inputs.parsing.typed import convert_typed_columns
from rrw_cli.inputs.sources import MemorySource, SparseMatrix


def convert_id_collection(source: MemorySource) -> ColumnBatch:
    """Return the ids in `source`, an iterable or a NumPy vector, as the column `id`."""
    data = source.data
    locate_row = make_row_locator(source.name)
    if isinstance(data, Mapping | SparseMatrix) or getattr(data, "ndim", 1) != 1:
        raise source.make_type_error("a path, or one column or collection of ids")
    if isinstance(data, np.ndarray) and data.dtype.kind in "iuf":
        return convert_typed_columns({"id": pa.chunked_array([data])}, {}, locate_row)
    ids = sorted(data, key=str) if isinstance(data, Set) else list(data)
    return ColumnBatch({"id": convert_ids(source, ids)}, locate_row)


def convert_id_pairs(source: MemorySource, roles: Sequence[str]) -> ColumnBatch:
    """Return the pairs in `source`, a mapping or an iterable, as the two columns `roles`."""
    expected = "a path, a table, a dict or a list of pairs"
    data = source.data
    if isinstance(data, SparseMatrix) or getattr(data, "ndim", 2) == 0:
        raise source.make_type_error(expected)
    pairs = list(data.items() if isinstance(data, Mapping) else data)
    _validate_types(source, pairs, _is_ordered_type, expected)
    if set(map(len, pairs)) - {2}:
        row = next(row for row, pair in enumerate(pairs) if len(pair) != 2)
        message = f"the pair has {len(pairs[row])} ids, not 2. Correct or remove it."
        raise InputError(message, *make_row_locator(source.name)(row))
    ids = list(chain.from_iterable(pairs))
    columns = {role: convert_ids(source, ids[index::2]) for index, role in enumerate(roles)}
    return ColumnBatch(columns, make_row_locator(source.name))


def flatten_baskets(source: MemorySource, baskets: list[Any]) -> tuple[Int64Array, pa.ChunkedArray]:
    """Return the basket index and the id of every item of `baskets`, which come from `source`."""
    _validate_types(source, baskets, _is_basket_type, "baskets as lists, tuples or sets of ids")
    sizes = np.fromiter(map(len, baskets), np.int64, len(baskets))
    basket_indices = np.repeat(np.arange(len(baskets)), sizes)
    return basket_indices, convert_ids(source, list(chain.from_iterable(baskets)), basket_indices)


def convert_ids(
    source: MemorySource, ids: list[Any], row_indices: Int64Array | None = None
) -> pa.ChunkedArray:
    """Return strings and integers as normalized ids.

    Args:
        source: The input that `ids` come from.
        ids: The values to convert.
        row_indices: The row of each id in messages. The default is its index.
    """
    types = _validate_types(source, ids, _is_id_type, "ids as strings or integers", row_indices)
    strings = ids if types == {str} else list(map(str, ids))
    try:
        converted = pa.array(strings, pa.string())
    except UnicodeEncodeError as error:
        index = strings.index(error.object)
        row = index if row_indices is None else int(row_indices[index])
        message = f"the id {error.object!r} is not valid Unicode. Correct or remove it."
        raise InputError(message, *make_row_locator(source.name)(row)) from error
    return cells.normalize_ids(cells.make_string_column(getattr(converted, "chunks", [converted])))


def _validate_types(
    source: MemorySource,
    values: list[Any],
    is_valid_type: Callable[[type], bool],
    expected: str,
    row_indices: Int64Array | None = None,
) -> set[type]:
    """Return the distinct types of `values`. Raise for the first value of an invalid type."""
    types = set(map(type, values))
    if all(map(is_valid_type, types)):
        return types
    index = next(index for index, value in enumerate(values) if not is_valid_type(type(value)))
    row = index if row_indices is None else row_indices[index]
    raise source.make_type_error(expected, f"{type(values[index]).__name__} (row {row + 1})")


def _is_id_type(value_type: type) -> bool:
    return issubclass(value_type, str | Integral) and not issubclass(value_type, bool)


def _is_basket_type(value_type: type) -> bool:
    is_excluded = issubclass(value_type, str | bytes | bytearray | Mapping)
    return issubclass(value_type, Collection) and not is_excluded


def _is_ordered_type(value_type: type) -> bool:
    return _is_basket_type(value_type) and not issubclass(value_type, Set)
