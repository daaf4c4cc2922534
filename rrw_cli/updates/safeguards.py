"""Refusing updates that are probably mistakes."""

import numpy as np

from rrw_cli.arrays.strings import decode_strings, encode_strings, hash_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.ingestion.id_spelling import SAMPLE_SIZE, validate_id_spelling
from rrw_cli.messages import Message, Parameter
from rrw_cli.store.metadata import Metadata
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.updates.changeset import Removals
from rrw_cli.updates.numbering import ItemIndexAllocator
from rrw_cli.views.lookups import find_existing_indices

MIN_LARGE_REMOVAL = 1000
"""A removal of fewer items or pairs is accepted, however small the database."""


def describe_large_removal(
    metadata: Metadata, removals: Removals, added_items: Int64Array, removed_items: Int64Array
) -> Message | None:
    """Return the figures of an update that removes over half of the database, or else None.

    Args:
        metadata: The database before the update.
        removals: What the update takes away, apart from a standing expiry policy.
        added_items: The items that the update creates.
        removed_items: The items that cease to exist.
    """
    renamed_count = np.count_nonzero(np.isin(added_items, removals.merge_targets))
    item_count = int(np.count_nonzero(np.isin(removed_items, removals.items)) - renamed_count)
    counts = metadata.counts
    figures = {"items": (item_count, counts.item_count)}
    if metadata.graph.source_kind == "baskets":
        figures["pairs"] = (removals.pair_count, counts.pair_count)
    else:
        figures["edges"] = (removals.pair_count, counts.edge_count)
    if not any(
        count >= MIN_LARGE_REMOVAL and 2 * count > total for count, total in figures.values()
    ):
        return None
    description = " and ".join(
        f"{count:,} of the {total:,} {noun} ({count / total:.0%})"
        for noun, (count, total) in figures.items()
        if count > 0
    )
    return (
        t"this update would remove {description}. Check its dates and files, and if that is "
        t"intended, give {Parameter('force', True)}."
    )


def validate_new_item_ids(
    snapshot: Snapshot, allocator: ItemIndexAllocator, first_new_item: int, source_name: str
) -> None:
    """Refuse new items whose ids are mostly other spellings of stored ones.

    Args:
        snapshot: The database before the update.
        allocator: Holds the new ids.
        first_new_item: The first index that the inputs, rather than a merge, allocated.
        source_name: Names the inputs in the error message.
    """
    new_items = np.arange(first_new_item, len(allocator))
    sample = new_items[:: max(len(new_items) // SAMPLE_SIZE, 1)]
    validate_id_spelling(
        "item",
        decode_strings(allocator.read_ids(sample)),
        lambda ids: find_existing_indices(snapshot, hash_strings(encode_strings(ids))) >= 0,
        source_name,
    )
