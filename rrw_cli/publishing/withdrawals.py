"""The ids that no public list may contain. They are read without loading the items or the graph."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.strings import encode_strings, hash_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.store.codec import RULES_RECORD
from rrw_cli.store.environment import CHECKSUM_BYTES
from rrw_cli.store.schema import ANNOTATIONS
from rrw_cli.store.snapshot import Snapshot


class Withdrawals(NamedTuple):
    """The hidden, removed and merged ids of one commit.

    Attributes:
        hashes: The hashes of all those ids, ascending.
        merge_targets: The survivor of each merged id.
        merged_hashes: The hashes of the keys of `merge_targets`.
    """

    hashes: Int64Array
    merge_targets: Mapping[str, str]
    merged_hashes: Int64Array


def read_withdrawals(snapshot: Snapshot, previous: Withdrawals | None = None) -> Withdrawals:
    """Return the withdrawals of `snapshot`, reusing the merges of `previous` if they are equal."""
    rules = snapshot.read_rules()
    if previous and previous.merge_targets == rules.merge_targets:
        merged_hashes = previous.merged_hashes
    else:
        merged_hashes = hash_strings(encode_strings(rules.merge_targets))
    removed_hashes = hash_strings(encode_strings(rules.removed_item_ids))
    hashes = np.sort(np.concatenate((read_hidden_hashes(snapshot), removed_hashes, merged_hashes)))
    return Withdrawals(hashes, rules.merge_targets, merged_hashes)


def compute_annotation_version(snapshot: Snapshot) -> object:
    """Return a value that is equal for two commits only if their annotations and rules are.

    Runs are immutable, so within one generation their descriptors identify the content.
    """
    return (
        snapshot.database_directory.stat().st_ino,
        snapshot.generation,
        snapshot.metadata.storage.key_fingerprint,
        [snapshot.runs.get(table.name) for table in snapshot.list_annotation_tables()],
        bytes(snapshot.read_raw_record(RULES_RECORD.encode(), "the rules")[-CHECKSUM_BYTES:]),
    )


def read_hidden_hashes(snapshot: Snapshot) -> Int64Array:
    """Return the hashes of the hidden ids, ascending."""
    table = ANNOTATIONS["hidden"]
    candidates = snapshot.scan_column(table, "byte", lambda flags: flags > 0)
    return candidates[snapshot.read_rows(table, candidates, []).compute_sizes() > 0]
