"""The comparisons of `verify`. Each raises a `DamageError` with its `diagnosis` on failure."""

from collections.abc import Iterable, Sequence

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, UInt64Array
from rrw_cli.errors import DamageError
from rrw_cli.store.schema import Table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.walks.priority import mix_bits


def require_condition(condition: object, diagnosis: str) -> None:
    """Require a true `condition`."""
    if not condition:
        raise DamageError(diagnosis)


def require_equal(actual: Array | int, expected: Array | int, diagnosis: str) -> None:
    """Require equal numbers or arrays."""
    require_condition(np.array_equal(actual, expected), diagnosis)


def require_equal_rows(actual: RaggedArray, expected: RaggedArray, diagnosis: str) -> None:
    """Require equal offsets, and equal values in each column of `actual`."""
    require_equal(actual.offsets, expected.offsets, diagnosis)
    for name, column in actual.columns.items():
        require_equal(column, expected[name], diagnosis)


def require_stored_rows(
    snapshot: Snapshot, table: Table, chunks: Iterable[RaggedArray], diagnosis: str
) -> int:
    """Require that `table` holds the consecutive `chunks` from key 0, and count their entries."""
    row_count = 0
    entry_count = 0
    for expected in chunks:
        actual = snapshot.read_rows(table, np.arange(row_count, row_count + len(expected)))
        require_equal_rows(actual, expected, diagnosis)
        row_count += len(expected)
        entry_count += expected.entry_count
    return entry_count


def hash_records(columns: Sequence[Array]) -> UInt64Array:
    """Return a hash of each record that the integer `columns` form."""
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        hashes = mix_bits(hashes + column.astype(np.uint64))
    return hashes
