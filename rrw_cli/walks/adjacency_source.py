"""Access to the adjacency rows of a whole graph, in memory or in the store."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.types import Int64Array


class AdjacencySource(NamedTuple):
    """The sorted adjacency rows of all items, which need not be in memory.

    Attributes:
        offsets: Shape (item_count + 1,). The range of each row among all entries.
        read_rows: Returns the rows from a start item to a stop item, with at least the given
            columns. Any thread may call it.
        read_prefixes: Returns so many entries of each row from a start item on, likewise.
    """

    offsets: Int64Array
    read_rows: Callable[[int, int, Sequence[str]], RaggedArray]
    read_prefixes: Callable[[int, Int64Array], RaggedArray]

    @classmethod
    def from_rows(cls, rows: RaggedArray) -> AdjacencySource:
        """Return a source for `rows` in memory."""

        def read_prefixes(start: int, sizes: Int64Array) -> RaggedArray:
            entries = expand_ranges(rows.offsets[start : start + len(sizes)], sizes)
            columns = {name: rows[name][entries] for name in ("neighbour", "weight")}
            return RaggedArray(compute_offsets(sizes), **columns)

        return cls(rows.offsets, lambda start, stop, _: rows.slice_rows(start, stop), read_prefixes)
