"""Merges and removals of item ids: recording them, and applying them to later inputs."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
lazy import pyarrow as pa

from rrw_cli import progress
from rrw_cli.arrays.dictionary import factorize_strings
from rrw_cli.arrays.strings import StringArray, convert_from_arrow, encode_strings
from rrw_cli.arrays.types import Int32Array
from rrw_cli.errors import InputError
from rrw_cli.store.metadata import IngestionRules

_MAX_EXAMPLE_COUNT = 5


def add_merges(
    merge_targets: dict[str, str], merges: Iterable[tuple[str, str]], source_name: str
) -> list[str]:
    """Add merges to a mapping, following chains, and return the newly merged ids.

    Args:
        merge_targets: For each merged id its final target. It is changed in place.
        merges: Pairs of (old id, new id).
        source_name: Names their input in error messages.
    """

    def find_target(item_id: str) -> str:
        chain = []
        while item_id in merge_targets:
            chain.append(item_id)
            item_id = merge_targets[item_id]
        merge_targets.update(dict.fromkeys(chain, item_id))
        return item_id

    merged_ids = []
    for old_id, new_id in merges:
        if old_id in merge_targets and find_target(old_id) != find_target(new_id):
            raise InputError(
                f"{old_id} is already merged into {find_target(old_id)}, so it cannot become "
                f"{new_id}. To unite all three, merge {find_target(old_id)} instead.",
                source_name,
            )
        if old_id not in merge_targets and old_id != new_id:
            if find_target(new_id) == old_id:
                raise InputError(
                    f"merging {old_id} into {new_id} makes a cycle, since {new_id} becomes "
                    f"{old_id}. Remove that row.",
                    source_name,
                )
            merge_targets[old_id] = new_id
            merged_ids.append(old_id)
    for old_id in list(merge_targets):
        find_target(old_id)
    return merged_ids


def factorize_columns(columns: Iterable[pa.ChunkedArray]) -> tuple[StringArray, Int32Array]:
    """Return the distinct strings of `columns`, and for each cell its index among them."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    return factorize_strings(chunks, convert_from_arrow)


def apply_id_rules(ids: StringArray, rules: IngestionRules) -> tuple[StringArray, Int32Array]:
    """Apply the merges and removals of `rules` to the distinct `ids`.

    Returns:
        The distinct ids after merging, and for each of `ids` its index among them, or -1 if it
        is removed.
    """
    if not rules.merge_targets and not rules.removed_item_ids:
        return ids, np.arange(len(ids), dtype=np.int32)
    rule_ids = (
        encode_strings(rules.merge_targets),
        encode_strings(rules.merge_targets.values()),
        encode_strings(rules.removed_item_ids),
    )
    distinct_ids, codes = factorize_strings((*rule_ids, ids), lambda strings: strings)
    boundaries = np.cumsum([len(strings) for strings in rule_ids])
    old_codes, new_codes, removed_codes, input_codes = np.split(codes, boundaries)
    target_by_code = np.arange(len(distinct_ids), dtype=np.int32)
    target_by_code[old_codes] = new_codes
    target_codes = target_by_code[input_codes]
    is_removed = np.isin(input_codes, removed_codes) | np.isin(target_codes, removed_codes)
    used_codes, indices = np.unique(target_codes, return_inverse=True)
    return distinct_ids.take_rows(used_codes), np.where(is_removed, -1, indices).astype(np.int32)


def factorize_item_ids(
    columns: Iterable[pa.ChunkedArray], rules: IngestionRules
) -> tuple[StringArray, Int32Array]:
    """Return the distinct ids of `columns` under `rules`, and each cell's index or -1."""
    input_ids, codes = factorize_columns(columns)
    ids, indices = apply_id_rules(input_ids, rules)
    return ids, codes if ids is input_ids else indices[codes]


def warn_unmatched(description: str, count: int, examples: Iterable[str]) -> None:
    """Warn that `count` ids or pairs match nothing in the database, with the first `examples`."""
    if count:
        progress.log_warning(
            f"{description} that match nothing: {format_examples(count, examples)}"
        )


def format_examples(count: int, examples: Iterable[str]) -> str:
    """Return the first `examples`, and how many of the `count` they leave out."""
    listed_examples = list(islice(examples, _MAX_EXAMPLE_COUNT))
    omitted_count = count - len(listed_examples)
    return "; ".join(listed_examples) + (f" and {omitted_count:,} more" if omitted_count else "")
