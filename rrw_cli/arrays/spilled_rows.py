"""Concatenating chunks of keyed rows into arrays that can be spilled to disk."""

from collections.abc import Iterable

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.spill import allocate_array
from rrw_cli.arrays.types import Array, Int64Array


def collect_rows(
    chunks: Iterable[tuple[Int64Array, RaggedArray]], max_entry_count: int
) -> tuple[Int64Array, RaggedArray]:
    """Return the keys and the rows of one or more `chunks`, without the empty rows.

    A column of zeros takes no memory, and is read-only.

    Args:
        chunks: The key of each row, and the rows.
        max_entry_count: An upper bound of the number of entries in all chunks.
    """
    keys = allocate_array(max_entry_count, np.int64)
    offsets = allocate_array(max_entry_count + 1, np.int64)
    columns: dict[str, Array] = {}
    row_count = 0
    for chunk_keys, chunk in chunks:
        row_indices, rows = chunk.drop_empty_rows()
        start = offsets[row_count]
        keys[row_count : row_count + len(rows)] = chunk_keys[row_indices]
        offsets[row_count : row_count + len(rows) + 1] = start + rows.offsets
        row_count += len(rows)
        for name, values in rows.columns.items():
            columns.setdefault(name, np.broadcast_to(values.dtype.type(0), max_entry_count))
            if values.any():
                if not columns[name].flags.writeable:
                    columns[name] = allocate_array(max_entry_count, values.dtype)
                columns[name][start : start + len(values)] = values
    columns = {name: column[: offsets[row_count]] for name, column in columns.items()}
    return keys[:row_count], RaggedArray(offsets[: row_count + 1], **columns)
