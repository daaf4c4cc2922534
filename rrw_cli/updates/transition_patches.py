"""The patches that keep the order statistics equal to those of a rebuild."""

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import factorize_integers
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, concatenate_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.revision import apply_weight_delta
from rrw_cli.graph.transitions import build_sequences, count_transitions, sum_end_weights
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import END_WEIGHTS, TRANSITIONS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import BasketChanges, KeptChanges
from rrw_cli.updates.numbering import ItemIndexAllocator
lazy from rrw_cli.updates.kept_diff import add_kept_order_delta


def compute_order_patches(
    snapshot: Snapshot,
    allocator: ItemIndexAllocator,
    baskets: BasketChanges,
    kept: KeptChanges | None,
) -> list[Patch]:
    """Return the patches that replace the old content of `baskets` with the new.

    Args:
        snapshot: An ordered database before the update.
        allocator: Supplies the hashes of the items.
        baskets: The changed baskets, including those in which only a time changed.
        kept: The changes to the kept sums, if any.
    """
    settings = snapshot.metadata.graph
    combined = concatenate_rows([baskets.old_rows, baskets.new_rows])
    if not (combined.entry_count or kept):
        return []
    with progress.track_stage("changing transitions"):
        items, combined.columns["item"] = factorize_integers(combined["item"], len(allocator))
        sequences = build_sequences(
            combined,
            settings.pairing_period,
            settings.max_basket_size,
            removed_basket_count=len(baskets.old_rows),
        )
        delta = concatenate_rows(list(count_transitions(sequences, len(items), None)))
        delta.columns["neighbour"] = items[delta["neighbour"]].astype(np.int32)
        end_delta = sum_end_weights(sequences, len(items))
        if kept:
            items, delta, end_delta = add_kept_order_delta(kept, items, delta, end_delta)
        return [
            _patch_transitions(snapshot, allocator, items, delta),
            _patch_end_weights(snapshot, items, end_delta),
        ]


def _patch_transitions(
    snapshot: Snapshot, allocator: ItemIndexAllocator, items: Int64Array, delta: RaggedArray
) -> Patch:
    changed_indices, delta = delta.drop_empty_rows()
    items = items[changed_indices]
    old_rows = snapshot.read_rows(TRANSITIONS, items)
    old_rows.columns["inverse_size_sum"] = np.zeros(old_rows.entry_count, np.int64)
    hashes = allocator.load_hashes(old_rows["neighbour"], delta["neighbour"])
    diff = apply_weight_delta(items, old_rows, delta, hashes, is_relative=True)
    return Patch(TRANSITIONS, items, diff.new)


def _patch_end_weights(snapshot: Snapshot, items: Int64Array, delta: Int64Array) -> Patch:
    items = items[delta != 0]
    weights = delta[delta != 0]
    old_rows = snapshot.read_rows(END_WEIGHTS, items)
    weights[old_rows.compute_sizes() > 0] += old_rows["weight"]
    rows = RaggedArray(compute_offsets(weights != 0), weight=weights[weights != 0])
    return Patch(END_WEIGHTS, items, rows)
