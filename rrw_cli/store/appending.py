"""Collecting small chunks of consecutive rows into runs, so that a table has few of those."""

from collections.abc import Sequence

import numpy as np

from rrw_cli.arrays.narrowing import narrow_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.memory_limit import get_memory_limit
from rrw_cli.store.runs import Run
from rrw_cli.store.schema import Table

_MIN_RUN_ENTRIES = 1 << 20
_MAX_TABLE_SHARE = 1 / 16
_LIMIT_BYTES_PER_RUN_ENTRY = 500


def choose_run_size(runs: Sequence[Run], rows: RaggedArray) -> int:
    """Return the number of entries for the next run of a table that has `runs` and gets `rows`.

    Short runs need small buffers, and long ones make lookups faster. So the runs grow with their
    table, until their buffers would take a tenth of the memory limit.
    """
    size = int(_MAX_TABLE_SHARE * (rows.entry_count + sum(run.entry_count for run in runs)))
    if size > _MIN_RUN_ENTRIES and (limit := get_memory_limit()):
        size = min(size, limit.byte_count // _LIMIT_BYTES_PER_RUN_ENTRY)
    return max(size, _MIN_RUN_ENTRIES)


class RunBuffer:
    """The rows of `table` that were appended since its last run, in narrow types.

    Attributes:
        table: The table.
        size: The number of buffered entries or rows, whichever is greater in each chunk.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.size = 0
        self._keys: list[Int64Array] = []
        self._chunks: list[RaggedArray] = []

    def append_rows(self, keys: Int64Array, rows: RaggedArray) -> None:
        """Add `rows` with the ascending `keys`. They may be retained, so do not change them."""
        columns = {name: narrow_values(rows[name]) for name in self.table.columns}
        self._keys.append(narrow_values(keys))
        self._chunks.append(RaggedArray(rows.offsets, **columns))
        self.size += max(rows.entry_count, len(rows))

    def take_rows(self) -> tuple[Int64Array, RaggedArray]:
        """Remove and return the keys and the rows."""
        keys = np.concatenate(self._keys, dtype=np.int64)
        rows = self._chunks[0] if len(self._chunks) == 1 else concatenate_rows(self._chunks)
        self._keys.clear()
        self._chunks.clear()
        return keys, rows
