"""Arithmetic on sparse vectors over the clusters, each a row of `cluster` and `share`."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float64Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import kernel


class _ShareRows(NamedTuple):
    """The kernels' view of rows of `cluster` and `share`."""

    offsets: Int64Array
    clusters: Int32Array
    shares: Float64Array

    @classmethod
    def from_rows(cls, rows: RaggedArray) -> _ShareRows:
        return cls(rows.offsets, rows["cluster"], rows["share"])


def sum_by_cluster(rows: RaggedArray) -> RaggedArray:
    """Return `rows` by ascending distinct `cluster`, with each `share` summed in input order."""
    codes = sort_unique_values(encode_pairs(rows.compute_row_indices(), rows["cluster"]))
    offsets = codes.searchsorted(np.arange(len(rows) + 1) << 32)
    sums = RaggedArray(offsets, cluster=codes.astype(np.int32), share=np.empty(len(codes)))
    totals = np.zeros(sums["cluster"].max(initial=0) + 1)
    _sum_shares(_ShareRows.from_rows(rows), totals, _ShareRows.from_rows(sums))
    return sums


def subtract_profiles(
    rows: RaggedArray, labels: Int32Array, profiles: RaggedArray
) -> tuple[Float64Array, RaggedArray]:
    """Return the part of each row that the profile of its label covers, and the remaining rows.

    Args:
        rows: Rows by ascending `cluster`.
        labels: For each row, an index into `profiles`.
        profiles: Rows by ascending `cluster`.
    """
    remainder = RaggedArray(rows.offsets, cluster=rows["cluster"], share=rows["share"].copy())
    parts = np.zeros(len(rows))
    _subtract_shares(_ShareRows.from_rows(remainder), labels, _ShareRows.from_rows(profiles), parts)
    return parts, remainder


def find_largest_shares(rows: RaggedArray, own_labels: Int32Array) -> Int32Array:
    """Return each row's first other `cluster` of largest positive `share`, or else its own."""
    labels = own_labels.copy()
    _select_largest_shares(_ShareRows.from_rows(rows), labels)
    return labels


@kernel
def _sum_shares(rows: _ShareRows, totals: Float64Array, output: _ShareRows) -> None:
    """Write the sum for each cluster of `output`. `totals` has a zero for each cluster."""
    for row in range(len(rows.offsets) - 1):
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            totals[rows.clusters[entry]] += rows.shares[entry]
        for entry in range(output.offsets[row], output.offsets[row + 1]):
            output.shares[entry] = totals[output.clusters[entry]]
            totals[output.clusters[entry]] = 0.0


@kernel
def _subtract_shares(
    rows: _ShareRows, labels: Int32Array, profiles: _ShareRows, parts: Float64Array
) -> None:
    """Move from each of `rows` to its entry in `parts` what the profile of its label covers."""
    for row in range(len(labels)):
        index = profiles.offsets[labels[row]]
        stop = profiles.offsets[labels[row] + 1]
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            if not rows.shares[entry]:
                continue
            cluster = rows.clusters[entry]
            for stride in 256, 16, 1:
                while index + stride < stop and profiles.clusters[index + stride] <= cluster:
                    index += stride
            if index < stop and profiles.clusters[index] == cluster:
                covered_share = min(rows.shares[entry], profiles.shares[index])
                rows.shares[entry] -= covered_share
                parts[row] += covered_share


@kernel
def _select_largest_shares(rows: _ShareRows, labels: Int32Array) -> None:
    """Replace each of `labels` by the first other cluster of largest positive share in its row."""
    for row in range(len(labels)):
        own_label = labels[row]
        max_share = 0.0
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            if rows.shares[entry] > max_share and rows.clusters[entry] != own_label:
                max_share = rows.shares[entry]
                labels[row] = rows.clusters[entry]
