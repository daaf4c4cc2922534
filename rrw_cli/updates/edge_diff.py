"""The changeset of an update to a database of edges."""

import numpy as np

from rrw_cli.arrays.primitives import (
    factorize_integers,
    find_sorted_indices,
    mark_group_starts,
    sort_unique_values,
)
from rrw_cli.arrays.types import Float64Array, Int64Array
from rrw_cli.graph.adjacency import ABSENT_WEIGHT, find_edge_indices, gather_weights
from rrw_cli.graph.edges import (
    Edges,
    concatenate_edges,
    decode_endpoints,
    encode_edges,
    is_fractional,
    merge_duplicate_edges,
    select_heaviest_edges,
    symmetrize_edges,
)
from rrw_cli.ingestion.change_request import EdgeEdits
from rrw_cli.ingestion.edge_batch import EdgeBatch
from rrw_cli.ingestion.rules import warn_unmatched
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import Counts
from rrw_cli.store.schema import ADJACENCY
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import Changeset, Removals
from rrw_cli.updates.numbering import ItemIndexAllocator, ItemRemapping


def diff_edges(
    snapshot: Snapshot, allocator: ItemIndexAllocator, remapping: ItemRemapping, edits: EdgeEdits
) -> Changeset:
    """Compare the affected edges before and after an update.

    Args:
        snapshot: The database before the update.
        allocator: Resolves item ids, and allocates indices for new ones.
        remapping: The merges and removals, which apply first.
        edits: The other changes.
    """
    vacated_codes, remapped_edges = _remap_stored_edges(snapshot, remapping)
    retracted_codes = _resolve_codes(edits.retracted, allocator, allocate=False)
    assigned_codes = _resolve_codes(edits.assigned, allocator, allocate=True)
    known_retracted_codes = retracted_codes[retracted_codes >= 0]
    codes = sort_unique_values(
        np.concatenate((vacated_codes, remapped_edges.codes, known_retracted_codes, assigned_codes))
    )
    old_weights = _read_weights(snapshot, codes, len(allocator))

    weights = np.where(find_sorted_indices(vacated_codes, codes) < 0, old_weights, ABSENT_WEIGHT)
    if len(remapped_edges.codes):
        weights = merge_duplicate_edges(
            concatenate_edges(Edges(codes, weights), remapped_edges),
            is_distance=snapshot.metadata.graph.is_distance,
        ).weights

    indices = find_sorted_indices(codes, retracted_codes)
    unmatched = np.flatnonzero(np.append(weights, ABSENT_WEIGHT)[indices] == ABSENT_WEIGHT)
    warn_unmatched(
        "edges to retract", len(unmatched), map(edits.retracted.format_edge, unmatched.tolist())
    )
    is_exempt = np.isin(retracted_codes, _resolve_codes(edits.exempt, allocator, allocate=False))
    weights[indices[(indices >= 0) & ~is_exempt]] = ABSENT_WEIGHT

    indices = np.searchsorted(codes, assigned_codes)
    if edits.is_additive:
        weights[indices] = _add_weights(weights[indices], edits.assigned)
    else:
        weights[indices] = edits.assigned.edges.weights

    is_changed = old_weights != weights
    new_edges = Edges(codes, weights).select_edges(is_changed)
    return _make_changeset(new_edges, old_weights[is_changed], remapping, len(allocator))


def _make_changeset(
    new_edges: Edges, old_weights: Float64Array, remapping: ItemRemapping, item_count: int
) -> Changeset:
    weights = new_edges.weights
    endpoints = np.concatenate(decode_endpoints(new_edges.codes))
    items, local_items = factorize_integers(endpoints, item_count)
    local_sources, local_targets = np.split(local_items, 2)
    weight_delta = symmetrize_edges(local_sources, local_targets, weights, len(items))
    weight_delta.columns["neighbour"] = items[weight_delta["neighbour"]].astype(np.int32)
    presence_delta = (weights != ABSENT_WEIGHT).astype(float) - (old_weights != ABSENT_WEIGHT)
    degree_delta = np.bincount(local_items, np.tile(presence_delta, 2), len(items))
    fractional_delta = int(is_fractional(weights).sum() - is_fractional(old_weights).sum())
    removed_endpoints = np.stack(decode_endpoints(new_edges.codes[weights == ABSENT_WEIGHT]))
    is_merged = np.isin(removed_endpoints, remapping.items[remapping.targets >= 0]).any(axis=0)
    return Changeset(
        items=items,
        weight_delta=[weight_delta],
        max_delta_size=weight_delta.entry_count,
        reference_count_delta=degree_delta.astype(np.int64),
        popularity_delta=degree_delta.astype(float),
        count_delta=Counts(fractional_edge_count=fractional_delta),
        removals=Removals(
            int(np.count_nonzero(~is_merged)), removed_endpoints.ravel(), remapping.targets
        ),
        old_edges=Edges(new_edges.codes, old_weights),
    )


def _remap_stored_edges(snapshot: Snapshot, remapping: ItemRemapping) -> tuple[Int64Array, Edges]:
    """Return the codes of the remapped items' edges, ascending, and the edges that they become."""
    rows = snapshot.read_rows(ADJACENCY, remapping.items, ["neighbour", "weight"])
    codes = encode_edges(remapping.items[rows.compute_row_indices()], rows["neighbour"])
    stored_edges = select_heaviest_edges(Edges(codes, rows["weight"]))
    sources, targets = map(remapping.map_items, decode_endpoints(stored_edges.codes))
    is_retained = (sources >= 0) & (targets >= 0) & (sources != targets)
    remapped_edges = Edges(encode_edges(sources, targets), stored_edges.weights)
    return stored_edges.codes, remapped_edges.select_edges(is_retained)


def _resolve_codes(
    batch: EdgeBatch, allocator: ItemIndexAllocator, *, allocate: bool
) -> Int64Array:
    """Return the codes of the batch's edges in stored indices; negative for an unknown item."""
    endpoints = np.concatenate(decode_endpoints(batch.edges.codes))
    used_indices, local_items = factorize_integers(endpoints, len(batch.item_ids))
    items = allocator.resolve_ids(batch.item_ids.take_rows(used_indices), allocate=allocate)
    return encode_edges(*np.split(items[local_items], 2))


def _read_weights(snapshot: Snapshot, codes: Int64Array, item_count: int) -> Float64Array:
    """Return the stored weight for each of the ascending `codes`, or `ABSENT_WEIGHT`."""
    sources, targets = decode_endpoints(codes)
    group_starts = np.flatnonzero(mark_group_starts(sources))
    rows = snapshot.read_rows(ADJACENCY, sources[group_starts], ["neighbour", "weight"])
    query_offsets = np.append(group_starts, len(codes))
    indices = find_edge_indices(rows, query_offsets, targets.astype(np.int32), item_count)
    return gather_weights(rows, indices)


def _add_weights(stored_weights: Float64Array, batch: EdgeBatch) -> Float64Array:
    """Return the sums of `stored_weights` and the batch's, refusing inexact or negative ones."""
    increments = batch.edges.weights
    totals = np.where(stored_weights == ABSENT_WEIGHT, 0, stored_weights) + increments
    is_inexact = is_fractional(increments) | is_fractional(stored_weights) | is_fractional(totals)
    if is_inexact.any():
        raise batch.make_edge_error(
            int(np.argmax(is_inexact)),
            t"only whole numbers add up exactly. State the new weight, with "
            t"{Parameter('weights', 'set')}.",
        )
    if (totals < 0).any():
        edge_index = int(np.argmax(totals < 0))
        raise batch.make_edge_error(
            edge_index,
            t"the weight would fall to {totals[edge_index]:.0f}. To remove the edge, use "
            t"{Parameter('retract')}.",
        )
    return np.where(totals == 0, ABSENT_WEIGHT, totals)
