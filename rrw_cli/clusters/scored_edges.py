"""Rows of `neighbour` and `score` as a kernel argument."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array


class ScoredEdges(NamedTuple):
    """Scored edges in CSR form. Row `r` is the range `offsets[r]:offsets[r + 1]`."""

    offsets: Int64Array
    neighbours: Int32Array
    scores: Float64Array

    @classmethod
    def from_rows(cls, rows: RaggedArray) -> ScoredEdges:
        """Return a record that shares the arrays of `rows`."""
        return cls(rows.offsets, rows["neighbour"], rows["score"])

    @classmethod
    def allocate_rows(cls, row_count: int, capacity: int) -> ScoredEdges:
        """Return `row_count` empty rows, with space for `capacity` entries in total."""
        offsets = np.zeros(row_count + 1, np.int64)
        return cls(offsets, np.empty(capacity, np.int32), np.empty(capacity))

    def to_rows(self) -> RaggedArray:
        """Return the rows without their unused capacity, sharing the arrays."""
        entry_count = self.offsets[-1]
        return RaggedArray(
            self.offsets, neighbour=self.neighbours[:entry_count], score=self.scores[:entry_count]
        )
