"""Sums and medians of edge weights and scores."""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array, Int64Array
from rrw_cli.jit.decorators import kernel


def compute_positive_median(values: Float64Array) -> float:
    """Return the median of the positive `values`, or 1 if there are none."""
    positive_values = values[values > 0]
    return float(np.median(positive_values)) if len(positive_values) else 1.0


def sum_rows(rows: RaggedArray, values: Float64Array) -> Float64Array:
    """Sum `values`, one for each entry of `rows`, within each row from first to last."""
    sums = np.zeros(len(rows))
    _accumulate_rows(rows.offsets, values, sums)
    return sums


@kernel
def _accumulate_rows(offsets: Int64Array, values: Float64Array, sums: Float64Array) -> None:
    """Add `values[offsets[r]:offsets[r + 1]]` to `sums[r]` for each row `r`."""
    for row in range(len(sums)):
        for entry in range(offsets[row], offsets[row + 1]):
            sums[row] += values[entry]
