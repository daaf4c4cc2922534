"""The patches for annotations. An item's own values hold; ids merged into it fill its gaps."""

from collections.abc import Collection, Mapping

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.primitives import find_sorted_indices, sort_unique_values
from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings, hash_strings
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.ingestion.annotations import AnnotationBatch, select_last_values
from rrw_cli.ingestion.rules import warn_unmatched
from rrw_cli.store.patches import Patch
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.annotation_editor import AnnotationEditor, hash_ids
from rrw_cli.views.lookups import find_existing_indices
lazy from rrw_cli.updates.pairs import merge_pairs

_UNINHERITED_COLUMNS = {"item", "visible", "suppressed", "pinned", "blocked"}


def assign_annotations(editor: AnnotationEditor, batch: AnnotationBatch) -> int:
    """Replace in `editor`, for the ids of `batch`, the columns that it has.

    Returns:
        The number of the batch's ids that name an item, directly or through a merge.
    """
    snapshot = editor.snapshot
    rules = snapshot.read_rules()
    for column, values in (batch.values | _resolve_hidden_flags(editor, batch)).items():
        editor.assign_values(column, batch.hashes, values)
    merged_hashes = hash_ids(rules.merge_targets)
    target_hashes = hash_ids(rules.merge_targets.values())
    is_affected = np.isin(merged_hashes, batch.hashes) | np.isin(target_hashes, batch.hashes)
    _fill_gaps(editor, rules.merge_targets, target_hashes[is_affected])

    is_known = find_existing_indices(snapshot, batch.hashes) >= 0
    is_known |= np.isin(batch.hashes, merged_hashes)
    if "hidden" in batch.values:
        _warn_ineffective_hiding(editor, batch, is_known, merged_hashes, target_hashes)
    return int(np.count_nonzero(is_known))


def plan_merged_annotations(
    snapshot: Snapshot, merged_ids: Collection[str], merge_targets: Mapping[str, str]
) -> list[Patch]:
    """Return the patches that pass the annotations of newly merged ids on to their targets.

    Args:
        snapshot: The database before the merge.
        merged_ids: The newly merged ids.
        merge_targets: The target of every merged id, new or old.
    """
    if not merged_ids or not snapshot.metadata.counts.annotation_counts:
        return []
    editor = AnnotationEditor(snapshot)
    target_hashes = hash_ids(merge_targets[item_id] for item_id in merged_ids)
    # A target that absorbs a hidden item is hidden until its own row says otherwise again.
    hiding_targets = target_hashes[editor.mark_nonempty("hidden", hash_ids(merged_ids))]
    editor.assign_values("visible", hiding_targets, encode_strings([""] * len(hiding_targets)))
    _fill_gaps(editor, merge_targets, target_hashes)
    merge_pairs(editor, merged_ids, merge_targets)
    return editor.list_changes()


def _resolve_hidden_flags(
    editor: AnnotationEditor, batch: AnnotationBatch
) -> dict[str, StringArray]:
    """Return `hidden` and `suppressed` for `batch`. A MARC record unhides only what MARC hid."""
    if "hidden" not in batch.values:
        return {}
    is_hidden = batch.values["hidden"].compute_sizes() > 0
    is_hidden_by_table = is_hidden
    if batch.is_marc:
        is_hidden_by_table = editor.mark_nonempty("hidden", batch.hashes)
        is_hidden_by_table &= ~editor.mark_nonempty("suppressed", batch.hashes)
    flags = encode_strings(["", "1"])
    return {
        "hidden": flags.take_rows((is_hidden | is_hidden_by_table).astype(int)),
        "suppressed": flags.take_rows((is_hidden & ~is_hidden_by_table).astype(int)),
    }


def _fill_gaps(
    editor: AnnotationEditor, merge_targets: Mapping[str, str], target_hashes: Int64Array
) -> None:
    """Give each target, in its empty columns, the value of its first merged id that has one."""
    if not len(target_hashes):
        return
    targets = sort_unique_values(target_hashes)
    merged_ids = sorted(merge_targets, reverse=True)  # The last value is selected.
    target_ids = encode_strings(merge_targets[item_id] for item_id in merged_ids)
    target_indices = find_sorted_indices(targets, hash_strings(target_ids))
    is_relevant = target_indices >= 0
    merged_hashes = hash_ids(merged_ids)[is_relevant]
    target_indices = target_indices[is_relevant]
    is_filled = np.zeros(len(targets), np.bool_)
    for column in sorted(set(editor.list_columns()) - _UNINHERITED_COLUMNS):
        merged_values = editor.read_values(column, merged_hashes)
        values = select_last_values(merged_values, target_indices, len(targets))
        is_gap = (values.compute_sizes() > 0) & ~editor.mark_nonempty(column, targets)
        if column == "hidden":
            is_gap &= ~editor.mark_nonempty("visible", targets)
            origins = editor.read_values("suppressed", merged_hashes)
            origins = select_last_values(origins, target_indices, len(targets))
            editor.assign_values("suppressed", targets[is_gap], origins.filter_rows(is_gap))
        editor.assign_values(column, targets[is_gap], values.filter_rows(is_gap))
        is_filled |= is_gap
    ids = select_last_values(target_ids.filter_rows(is_relevant), target_indices, len(targets))
    editor.assign_values("item", targets[is_filled], ids.filter_rows(is_filled))


def _warn_ineffective_hiding(
    editor: AnnotationEditor,
    batch: AnnotationBatch,
    is_known: BoolArray,
    merged_hashes: Int64Array,
    target_hashes: Int64Array,
) -> None:
    """Warn of ids to hide that have neither an item nor a title, or whose target stays visible."""
    is_hidden = batch.values["hidden"].compute_sizes() > 0
    is_unmatched = is_hidden & ~is_known & ~editor.mark_nonempty("title", batch.hashes)
    unmatched_ids = sorted(decode_strings(batch.values["item"].filter_rows(is_unmatched)))
    warn_unmatched("ids to hide", len(unmatched_ids), unmatched_ids)
    is_overruled = ~editor.mark_nonempty("hidden", target_hashes) & ~np.isin(
        target_hashes, batch.hashes
    )
    is_ignored = is_hidden & np.isin(batch.hashes, merged_hashes[is_overruled])
    if is_ignored.any():
        example = min(decode_strings(batch.values["item"].filter_rows(is_ignored)))
        progress.log_warning(
            f"{example} is merged into an item that is annotated as not hidden, and that holds. "
            "To hide the item, give its own id."
        )
