"""Reading a whole table in chunks of ascending keys."""

from collections.abc import Iterator, Sequence

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Int64Array
from rrw_cli.store.patches import Patch, read_patched_rows
from rrw_cli.store.schema import Table
from rrw_cli.store.tables import TableReader

CHUNK_SIZE = 1 << 18
"""The approximate number of entries in a chunk."""


def scan_table(
    reader: TableReader, table: Table, patches: Sequence[Patch] = ()
) -> Iterator[tuple[Int64Array, RaggedArray]]:
    """Yield the result of `read_patched_table`, with these arguments, in one or more chunks."""
    runs = reader.runs.get(table.name, [])
    patch_reader = reader.select_runs(table, [run for run in runs if run.is_patch])
    new_keys = [patch.keys for patch in patches if patch.table.name == table.name][:1]
    patched_keys = sort_unique_values(np.concatenate([patch_reader.read_keys(table), *new_keys]))

    def read_chunk(keys: Int64Array) -> tuple[Int64Array, RaggedArray]:
        nonempty_indices, rows = read_patched_rows(reader, table, keys, patches).drop_empty_rows()
        return keys[nonempty_indices], rows

    for run in (run for run in runs if not run.is_patch):
        keys = reader.select_runs(table, [run]).read_keys(table)
        if patched_count := np.searchsorted(patched_keys, run.last_key, "right"):
            keys = sort_unique_values(np.concatenate((keys, patched_keys[:patched_count])))
            patched_keys = patched_keys[patched_count:]
        yield from map(read_chunk, np.array_split(keys, run.entry_count // CHUNK_SIZE + 1))
    yield read_chunk(patched_keys)
