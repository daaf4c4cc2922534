"""The patches for pinned and blocked pairs. Each is stored with the item whose list it affects."""

from collections.abc import Collection, Mapping

from rrw_cli.arrays.strings import decode_strings, encode_strings
from rrw_cli.ingestion.pairs import PairBatch
from rrw_cli.ingestion.rules import warn_unmatched
from rrw_cli.items.vocabulary import KEYWORD_SEPARATOR
from rrw_cli.updates.annotation_editor import AnnotationEditor, hash_ids
from rrw_cli.views.lookups import find_existing_indices

type PairActions = dict[str, dict[str, str]]
"""By item id and then by related id, `pin` or `block`. Pins are in the order of their rank."""

_COLUMNS_BY_ACTION = {"pin": "pinned", "block": "blocked"}


def assign_pairs(editor: AnnotationEditor, batch: PairBatch) -> None:
    """Apply the rows of `batch` to `editor` in order. A merged id stands for its target."""
    merge_targets = editor.snapshot.read_rules().merge_targets
    rows = [
        (merge_targets.get(item_id, item_id), merge_targets.get(related_id, related_id), action)
        for item_id, related_id, action in batch.rows
    ]
    actions = _read_actions(editor, {item_id for item_id, _, _ in rows}, merge_targets)
    for item_id, related_id, action in rows:
        actions[item_id].pop(related_id, None)
        if action != "clear":
            actions[item_id][related_id] = action
    _assign_actions(editor, actions)
    ids = sorted({item_id for *pair, action in rows if action != "clear" for item_id in pair})
    is_known = find_existing_indices(editor.snapshot, hash_ids(ids)) >= 0
    is_known |= editor.mark_nonempty("item", hash_ids(ids))
    unknown_ids = [item_id for item_id, known in zip(ids, is_known, strict=True) if not known]
    warn_unmatched("ids of pairs", len(unknown_ids), unknown_ids)


def merge_pairs(
    editor: AnnotationEditor, merged_ids: Collection[str], merge_targets: Mapping[str, str]
) -> None:
    """Move the pairs of `merged_ids` to their `merge_targets`. A block wins over a pin."""
    if set(_COLUMNS_BY_ACTION.values()).isdisjoint(editor.list_columns()):
        return
    target_ids = {merge_targets[item_id] for item_id in merged_ids}
    actions = _read_actions(editor, {*merged_ids, *target_ids}, merge_targets)
    for item_id in sorted(merged_ids):
        target_actions = actions[merge_targets[item_id]]
        for related_id, action in actions[item_id].items():
            if target_actions.get(related_id) != "block":
                target_actions[related_id] = action
        actions[item_id] = {}
    _assign_actions(editor, actions)


def _read_actions(
    editor: AnnotationEditor, item_ids: Collection[str], merge_targets: Mapping[str, str]
) -> PairActions:
    actions: PairActions = {item_id: {} for item_id in item_ids}
    for action, column in _COLUMNS_BY_ACTION.items():
        cells = decode_strings(editor.read_values(column, hash_ids(actions)))
        for item_actions, cell in zip(actions.values(), cells, strict=True):
            for related_id in filter(None, cell.split(KEYWORD_SEPARATOR)):
                item_actions[merge_targets.get(related_id, related_id)] = action
    return actions


def _assign_actions(editor: AnnotationEditor, actions: PairActions) -> None:
    for action, column in _COLUMNS_BY_ACTION.items():
        cells = (
            KEYWORD_SEPARATOR.join(key for key, value in item_actions.items() if value == action)
            for item_actions in actions.values()
        )
        editor.assign_values(column, hash_ids(actions), encode_strings(cells))
