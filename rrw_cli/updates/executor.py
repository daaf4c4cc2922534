"""Executing a `ChangeRequest`: planning it, choosing a strategy and committing the result."""

from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.types import Int64Array
from rrw_cli.building.limits import validate_graph_size, validate_walk_count
from rrw_cli.errors import InputError
from rrw_cli.ingestion.change_request import ChangeRequest
from rrw_cli.store.metadata import Counts, Metadata
from rrw_cli.store.patches import Patch, supersede_patches
from rrw_cli.store.schema import ADJACENCY, ITEMS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.writer import Writer
from rrw_cli.updates.annotation_editor import count_annotation_changes
from rrw_cli.updates.changeset import Changeset
from rrw_cli.updates.incremental import compute_patches
from rrw_cli.updates.ledger_entries import complete_ledger
from rrw_cli.updates.numbering import ItemIndexAllocator
from rrw_cli.updates.planner import plan_changeset
from rrw_cli.updates.purge import plan_purge
from rrw_cli.updates.recent_changes import record_recent_changes
from rrw_cli.updates.safeguards import describe_large_removal
from rrw_cli.updates.summary import Strategy, Updated
from rrw_cli.updates.undo_log import plan_update_undo
lazy from rrw_cli.updates.annotations import plan_merged_annotations
lazy from rrw_cli.updates.anonymisation import plan_anonymisation
lazy from rrw_cli.updates.followed_undo import plan_followed_undo
lazy from rrw_cli.updates.full_pass import rewrite_tables
lazy from rrw_cli.updates.kept_commit import begin_kept_transaction

MIN_FULL_PASS_FRACTION = 0.4
"""A full pass is cheaper once the affected rows hold this fraction of the adjacency."""

MIN_FULL_PASS_DELTA_FRACTION = 0.001
"""A smaller change diverts few walks, even if it affects a hub that holds most of the edges."""


class _GraphChanges(NamedTuple):
    """What a changeset adds, removes and reweights. `is_empty` if the graph stays identical."""

    added_items: Int64Array
    removed_items: Int64Array
    changed_edge_count: int
    is_empty: bool

    def count_changed_walks(self, changed_walk_starts: Int64Array, walks_per_item: int) -> int:
        """Count the walks that change, with all walks of added and removed items."""
        items = np.concatenate((self.added_items, self.removed_items))
        other_count = int(np.count_nonzero(~np.isin(changed_walk_starts, items)))
        return other_count + walks_per_item * len(items)


def execute_request(
    writer: Writer | None, snapshot: Snapshot, request: ChangeRequest, strategy: Strategy
) -> Updated:
    """Apply a request as one commit, and return its summary.

    Args:
        writer: The locked database, or None for a dry run.
        snapshot: Its latest commit.
        request: The changes.
        strategy: Whether to patch the affected rows or to write all tables again.
    """
    stored = snapshot.metadata
    allocator = ItemIndexAllocator(snapshot)
    changeset = plan_changeset(snapshot, allocator, request)
    if strategy == "auto":
        strategy = _select_strategy(snapshot, changeset)
    is_full_pass = writer is not None and strategy == "full"
    if not is_full_pass:  # A full pass recounts from the baskets, so its delta is not retained.
        changeset = replace(changeset, weight_delta=list(changeset.weight_delta))
    changes = _summarize_changeset(snapshot, changeset)
    if not request.allows_large_removal:
        _check_removal_size(stored, changeset, changes, is_dry_run=writer is None)
    patches = _plan_auxiliary_patches(snapshot, allocator, request, changeset)
    auxiliary_delta = count_annotation_changes(snapshot, patches)
    stored_delta = Counts()
    if request.is_final and changeset.baskets:
        anonymisation = plan_anonymisation(
            snapshot, allocator, request.settings, patches + changeset.baskets.list_patches()
        )
        patches = supersede_patches(patches, anonymisation.patches)
        changeset = replace(changeset, erased=anonymisation.erased)
        stored_delta = anonymisation.stored_delta
        auxiliary_delta += anonymisation.kept_delta

    with ExitStack() as stack:
        transaction = None
        if writer and is_full_pass:
            transaction = stack.enter_context(writer.create_generation())
            counts, changed_walk_starts = rewrite_tables(
                transaction, snapshot, request.settings, allocator, changeset, patches
            )
        else:
            validate_graph_size(len(allocator), stored.counts.edge_count)
            validate_walk_count(len(allocator), stored.walks.walks_per_item)
            graph_patches, patch_delta, changed_walk_starts = compute_patches(
                snapshot, allocator, changeset
            )
            item_delta = Counts(item_count=len(changes.added_items) - len(changes.removed_items))
            counts = stored.counts + changeset.count_delta + patch_delta + item_delta + stored_delta
            if writer and patches:
                all_patches, purged_tables = plan_purge(
                    snapshot, request.edits, supersede_patches(graph_patches, patches)
                )
                transaction = stack.enter_context(
                    writer.begin_transaction(snapshot, all_patches, purged_tables)
                    if request.settings.anonymisation_time is None
                    else begin_kept_transaction(
                        writer, snapshot, all_patches, purged_tables, changeset, len(allocator)
                    )
                )
        walks_changed = changes.count_changed_walks(
            changed_walk_starts, stored.walks.walks_per_item
        )
        metadata = replace(
            stored,
            graph=request.settings,
            counts=counts + auxiliary_delta,
            storage=record_recent_changes(snapshot, allocator, request, changeset, patches),
        )
        metadata = metadata.renew_stamps(graph=not changes.is_empty, walks=walks_changed > 0)
        if writer and transaction:
            has_additions = (
                changeset.added_pair_count > 0 if changeset.baskets else not changes.is_empty
            )
            ledger = complete_ledger(snapshot.read_ledger(), request, has_additions=has_additions)
            transaction.set_ledger_and_rules(ledger, request.rules)
            metadata = writer.commit(transaction, metadata, is_compact=is_full_pass)

    return Updated(
        pairs_added=changeset.added_pair_count,
        pairs_removed=changeset.removed_pair_count,
        pairs_anonymised=auxiliary_delta.anonymised_pair_count,
        edges_changed=changes.changed_edge_count,
        items_added=len(changes.added_items),
        items_removed=len(changes.removed_items),
        walks_changed=walks_changed,
        rows=request.row_count,
        skipped=dict(request.skipped_counts),
        strategy=strategy,
        state=metadata,
    )


def _check_removal_size(
    metadata: Metadata, changeset: Changeset, changes: _GraphChanges, *, is_dry_run: bool
) -> None:
    message = describe_large_removal(
        metadata, changeset.removals, changes.added_items, changes.removed_items
    )
    if message and is_dry_run:
        progress.log_warning(message)
    elif message:
        raise InputError(message)


def _plan_auxiliary_patches(
    snapshot: Snapshot, allocator: ItemIndexAllocator, request: ChangeRequest, changeset: Changeset
) -> list[Patch]:
    """Return the patches for all but the baskets and the graph; none if all input was skipped."""
    kept_patches = changeset.kept.list_patches() if changeset.kept else []
    if request.restoring_patches is not None:
        return [*request.restoring_patches, *kept_patches]
    if request.is_followed:
        undo_patch = plan_followed_undo(snapshot, request.edits)
        has_changes = len(changeset.baskets.keys if changeset.baskets else changeset.items) > 0
        ledger = complete_ledger(snapshot.read_ledger(), request, has_additions=False)
        has_changes |= len(undo_patch.keys) > 0 or ledger != snapshot.read_ledger()
        return [*kept_patches, undo_patch] if has_changes else []
    if len(request.ledger) == len(snapshot.read_ledger()):
        return []
    patches = list(request.map_patches)
    if merged_ids := request.merged_ids:
        patches += plan_merged_annotations(snapshot, merged_ids, request.rules.merge_targets)
    undo_patch = plan_update_undo(snapshot, allocator, request, changeset, patches)
    return [*patches, *kept_patches, undo_patch]


def _select_strategy(snapshot: Snapshot, changeset: Changeset) -> Strategy:
    total_entry_count = 2 * snapshot.metadata.counts.edge_count
    if changeset.max_delta_size < MIN_FULL_PASS_DELTA_FRACTION * total_entry_count:
        return "incremental"
    stored_entry_count = snapshot.read_rows(ADJACENCY, changeset.items, []).entry_count
    threshold = MIN_FULL_PASS_FRACTION * total_entry_count
    return "full" if stored_entry_count + changeset.max_delta_size > threshold else "incremental"


def _summarize_changeset(snapshot: Snapshot, changeset: Changeset) -> _GraphChanges:
    """Compare `changeset` with `snapshot`. This consumes a one-shot `weight_delta`."""
    added_items, removed_items = _find_added_and_removed_items(snapshot, changeset)
    entry_count = 0
    reweighted_count = 0
    with progress.track_stage("counting changes"):
        for chunk in changeset.weight_delta:
            entry_count += chunk.entry_count
            if changeset.baskets is None:
                reweighted_count += chunk.entry_count
            else:
                reweighted_count += int(np.count_nonzero(chunk["weight"]))
    has_changes = (
        entry_count or changeset.popularity_delta.any() or len(added_items) or len(removed_items)
    )
    return _GraphChanges(added_items, removed_items, reweighted_count // 2, not has_changes)


def _find_added_and_removed_items(
    snapshot: Snapshot, changeset: Changeset
) -> tuple[Int64Array, Int64Array]:
    items = changeset.items
    stored_counts = snapshot.read_rows(ITEMS, items, ["reference_count"])["reference_count"]
    before = np.pad(stored_counts, (0, len(items) - len(stored_counts)))  # New indices come last.
    after = before + changeset.reference_count_delta
    return items[(before == 0) & (after > 0)], items[(before > 0) & (after == 0)]
