"""Turning a changeset into patches for only the rows and walks that it affects."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.primitives import factorize_integers, find_sorted_indices, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, make_singleton_rows
from rrw_cli.arrays.types import Array, Float64Array, Int32Array, Int64Array
from rrw_cli.graph.revision import AdjacencyDiff, apply_weight_delta
from rrw_cli.store import schema
from rrw_cli.store.metadata import Counts
from rrw_cli.store.patches import Patch
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import Changeset
from rrw_cli.updates.numbering import ItemIndexAllocator
from rrw_cli.walks import invalidation
from rrw_cli.walks.simulation import WalkAdjacency, WalkStates, advance_walks, complete_walks
from rrw_cli.walks.visits import build_visit_index, count_steps
lazy from rrw_cli.updates.transition_patches import compute_order_patches

_MIN_CONCURRENT_SIZE = 100_000


class PatchSet(NamedTuple):
    """The patches of an update.

    Attributes:
        patches: At most one patch for each table.
        count_delta: The changes of the counts of allocated items, edges and steps.
        changed_walk_starts: The start item of each walk that changes.
    """

    patches: list[Patch]
    count_delta: Counts
    changed_walk_starts: Int64Array


def compute_patches(
    snapshot: Snapshot, allocator: ItemIndexAllocator, changeset: Changeset
) -> PatchSet:
    """Return the patches that apply `changeset` to `snapshot`, with the new ids of `allocator`."""
    patches = [] if changeset.baskets is None else changeset.baskets.list_patches()
    if changeset.baskets is not None and snapshot.metadata.graph.is_ordered:
        patches += compute_order_patches(snapshot, allocator, changeset.baskets, changeset.kept)
    no_walks = np.empty(0, np.int64)
    if not len(changeset.items):
        return PatchSet(patches, Counts(), no_walks)
    patches += _generate_item_patches(snapshot, allocator, changeset)
    with progress.track_stage("changing edges"):
        old_rows = snapshot.read_rows(schema.ADJACENCY, changeset.items)
        delta = concatenate_rows(list(changeset.weight_delta))
        hashes = allocator.load_hashes(changeset.items, old_rows["neighbour"])
        is_relative = changeset.baskets is not None
        with parallel.use_threads(1 if old_rows.entry_count < _MIN_CONCURRENT_SIZE else None):
            diff, visits = parallel.run_concurrently(
                partial(
                    apply_weight_delta,
                    changeset.items,
                    old_rows,
                    delta,
                    hashes,
                    is_relative=is_relative,
                ),
                partial(snapshot.read_rows, schema.VISITS, changeset.items),
            )
    is_changed = delta.compute_sizes() > 0
    patches.append(
        Patch(schema.ADJACENCY, changeset.items[is_changed], diff.new.filter_rows(is_changed))
    )
    count_delta = Counts(
        allocated_item_count=len(allocator.new_hashes),
        edge_count=(diff.new.entry_count - old_rows.entry_count) // 2,
    )
    if not snapshot.metadata.walks.walks_per_item:
        return PatchSet(patches, count_delta, no_walks)
    with progress.track_stage("replaying walks"):
        walk_set = _compute_walk_patches(snapshot, allocator, diff, visits)
    return PatchSet(
        patches + walk_set.patches, count_delta + walk_set.count_delta, walk_set.changed_walk_starts
    )


def _generate_item_patches(
    snapshot: Snapshot, allocator: ItemIndexAllocator, changeset: Changeset
) -> Iterator[Patch]:
    new_items = np.arange(allocator.stored_count, len(allocator))
    hash_order = np.argsort(allocator.new_hashes)
    yield Patch(schema.ITEM_IDS, new_items, allocator.new_ids)
    yield Patch(schema.ITEM_HASHES, new_items, make_singleton_rows(hash=allocator.new_hashes))
    yield Patch(
        schema.ITEM_INDEX_BY_HASH,
        allocator.new_hashes[hash_order],
        make_singleton_rows(item=new_items[hash_order]),
    )
    items = sort_unique_values(np.concatenate((changeset.items, new_items)))
    stored_columns = snapshot.read_rows(schema.ITEMS, items).columns
    columns = {name: np.pad(values, (0, len(new_items))) for name, values in stored_columns.items()}
    indices = np.searchsorted(items, changeset.items)
    columns["reference_count"][indices] += changeset.reference_count_delta
    columns["popularity"][indices] += changeset.popularity_delta
    yield Patch(schema.ITEMS, items, make_singleton_rows(**columns))


def _compute_walk_patches(
    snapshot: Snapshot, allocator: ItemIndexAllocator, diff: AdjacencyDiff, visits: RaggedArray
) -> PatchSet:
    """Replay the walks that `diff` diverts, from the step at which each one diverges.

    `visits` has a row for each of `diff.items`.
    """
    settings = snapshot.metadata.walks
    positions = invalidation.find_candidate_positions(
        diff, visits, settings.walks_per_item, len(allocator)
    )
    hashes = allocator.load_hashes(positions.walk // settings.walks_per_item)
    adjacency = WalkAdjacency.from_rows(diff.new, hashes)
    divergences = invalidation.find_divergences(
        diff,
        adjacency,
        positions,
        partial(snapshot.read_rows, schema.WALKS),
        settings.walks_per_item,
        settings.seed,
    )
    suffixes = complete_walks(
        divergences.states, partial(_take_step, snapshot, allocator, diff.items, adjacency)
    )
    new_walks = invalidation.replace_walk_suffixes(divergences, suffixes)

    combined = concatenate_rows([divergences.old_walks, new_walks])
    items, local_items = factorize_integers(combined["item"], len(allocator))
    steps = build_visit_index(combined, np.arange(len(combined)), local_items, len(items))
    is_new = steps["walk"] >= len(new_walks)
    divergence_indices = steps["walk"] % max(len(new_walks), 1)
    signs = np.where(is_new, 1, -1).astype(np.int32)
    step_counts = count_steps(steps, signs)
    steps.columns["walk"] = divergences.walk_indices[divergence_indices]
    is_new_visit = is_new & (steps["step"] > divergences.step_indices[divergence_indices])
    patches = [
        Patch(schema.WALKS, divergences.walk_indices, new_walks),
        _make_append_patch(schema.STEP_COUNTS, items, step_counts),
        _make_append_patch(schema.VISITS, items, steps.filter_entries(is_new_visit)),
    ]
    changed_walk_starts = divergences.walk_indices // settings.walks_per_item
    return PatchSet(patches, Counts(step_count=int(signs.sum())), changed_walk_starts)


def _take_step(
    snapshot: Snapshot,
    allocator: ItemIndexAllocator,
    changed_items: Int64Array,
    changed_adjacency: WalkAdjacency,
    states: WalkStates,
) -> tuple[Int32Array, WalkStates]:
    """Advance the walks at `changed_items` in `changed_adjacency`, and the rest in `snapshot`."""
    changed_rows = find_sorted_indices(changed_items, states.items).astype(np.int32)
    at_changed = np.flatnonzero(changed_rows >= 0)
    indices, new_states = advance_walks(
        changed_adjacency, changed_rows[at_changed], states.select_states(at_changed)
    )
    if len(at_changed) == len(changed_rows):
        return indices, new_states
    at_stored = np.flatnonzero(changed_rows < 0)
    states = states.select_states(at_stored)
    items, row_indices = factorize_integers(states.items, len(allocator))
    min_weights = np.full(len(items), np.inf)
    np.minimum.at(min_weights, row_indices, states.incoming_weights)
    rows = _read_successors(snapshot, items, min_weights)
    adjacency = WalkAdjacency.from_rows(rows, allocator.load_hashes(rows["neighbour"]))
    other_indices, other_states = advance_walks(adjacency, row_indices, states)
    indices = np.concatenate((at_changed[indices], at_stored[other_indices]), dtype=np.int32)
    return indices, new_states.append_states(other_states)


def _read_successors(
    snapshot: Snapshot, items: Int64Array, min_weights: Float64Array
) -> RaggedArray:
    """Return the prefix of each item's row that is heavier than its entry in `min_weights`."""
    rows = snapshot.read_rows(schema.ADJACENCY, items, ["weight"])
    rows = rows.filter_entries(rows["weight"] > np.repeat(min_weights, rows.compute_sizes()))
    prefixes = snapshot.read_rows(
        schema.ADJACENCY, items, ["neighbour"], limit=rows.compute_sizes()
    )
    return RaggedArray(rows.offsets, neighbour=prefixes["neighbour"], weight=rows["weight"])


def _make_append_patch(table: schema.Table, keys: Array, rows: RaggedArray) -> Patch:
    """Return a patch for an append-only table, where an empty row need not be stored."""
    nonempty_indices, rows = rows.drop_empty_rows()
    return Patch(table, keys[nonempty_indices].astype(np.int64), rows)
