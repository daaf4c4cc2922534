"""Checking the kept sums. They are primary data, so only their consistency can be checked."""

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.errors import DamageError
from rrw_cli.graph.sparse_sums import list_value_columns
from rrw_cli.store.schema import BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.table_scan import scan_table
from rrw_cli.views.anonymised import read_anonymised_rows_by_month
from rrw_cli.views.stored import StoredGraphView
from rrw_cli.walks.priority import mix_bits

_COLUMN_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def check_kept_sums(snapshot: Snapshot) -> None:
    """Raise a `DamageError` unless the kept sums of `snapshot` can be those of erased rows."""
    kept = StoredGraphView(snapshot).kept_sums
    metadata = snapshot.metadata
    _require_nonnegative(kept.items)
    monthly_total = read_anonymised_rows_by_month(snapshot)[1].sum()
    times = (baskets["time"] for _, baskets in scan_table(snapshot, BASKETS))
    if sum(kept.map_edges(_compute_asymmetry)) % 2**64:
        diagnosis = "a kept edge differs between its two items"
    elif monthly_total != metadata.counts.anonymised_pair_count:
        diagnosis = "the monthly totals differ from the count of anonymised pairs"
    elif any((chunk < metadata.graph.anonymisation_time).any() for chunk in times):
        diagnosis = "a stored row is older than the anonymisation date"
    else:
        return
    raise DamageError(diagnosis, repairable=False)


def _require_nonnegative(rows: RaggedArray) -> None:
    if any(column.min(initial=0) < 0 for column in rows.columns.values()):
        raise DamageError("a kept sum is negative or belongs to a removed item", repairable=False)


def _compute_asymmetry(first_item: int, edges: RaggedArray) -> int:
    """Return a sum of hashes, in which an entry cancels its reverse modulo 2**64 if both are equal.

    Raises:
        DamageError: If a value of `edges`, the rows from `first_item` on, is negative.
    """
    _require_nonnegative(edges)
    items = edges.compute_row_indices() + first_item
    neighbours = edges["neighbour"]
    codes = encode_pairs(np.minimum(items, neighbours), np.maximum(items, neighbours))
    hashes = codes.view(np.uint64)
    for name in list_value_columns(edges):
        if name != "transition_weight":  # The only directed column.
            hashes *= _COLUMN_MULTIPLIER
            hashes += edges[name].astype(np.uint64)
    signs = np.where(items > neighbours, -1, 1)
    return int((mix_bits(hashes).view(np.int64) * signs).sum())
