"""Pending changes to the annotation tables, and their commit."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import concatenate_rows, mark_different_rows
from rrw_cli.arrays.strings import StringArray, encode_strings, hash_strings
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.ingestion.ledger import Ledger
from rrw_cli.store.metadata import Counts
from rrw_cli.store.patches import Patch
from rrw_cli.store.schema import get_annotation_column, get_annotation_table
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.writer import Writer
from rrw_cli.updates.undo_log import plan_annotation_undo

_COMPARED_ROW_COUNT = 1 << 15
"""The number of rows to compare at once, which bounds memory."""


class AnnotationEditor:
    """The annotations of `snapshot` with pending changes, by the hash of the id."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._patches: dict[str, Patch] = {}

    def list_columns(self) -> list[str]:
        """Return the columns that have stored or pending values."""
        return list({**self.snapshot.metadata.counts.annotation_counts, **self._patches})

    def read_values(self, column: str, hashes: Int64Array) -> StringArray:
        """Return the pending or else the stored value of `column` for each of `hashes`."""
        stored = self.snapshot.read_rows(get_annotation_table(column), hashes)
        if column not in self._patches:
            return stored
        _, keys, rows = self._patches[column]
        indices = find_sorted_indices(keys, hashes)
        sources = np.where(indices < 0, np.arange(len(hashes)), len(hashes) + indices)
        return concatenate_rows([stored, rows]).take_rows(sources)

    def mark_nonempty(self, column: str, hashes: Int64Array) -> BoolArray:
        """Return for each of `hashes` whether it has a value in `column`."""
        sizes = self.snapshot.read_rows(get_annotation_table(column), hashes, []).compute_sizes()
        if column in self._patches:
            _, keys, rows = self._patches[column]
            indices = find_sorted_indices(keys, hashes)
            sizes[indices >= 0] = rows.compute_sizes()[indices[indices >= 0]]
        return sizes > 0

    def assign_values(self, column: str, hashes: Int64Array, values: StringArray) -> None:
        """Replace the value of `column` for each of `hashes`. An empty value deletes it."""
        if not len(hashes):
            return
        if column in self._patches:
            hashes = np.concatenate((hashes, self._patches[column].keys))
            values = concatenate_rows([values, self._patches[column].rows])
        if (hashes[1:] <= hashes[:-1]).any():
            hashes, first_indices = np.unique(hashes, return_index=True)
            values = values.take_rows(first_indices)
        self._patches[column] = Patch(get_annotation_table(column), hashes, values)

    def list_changes(self) -> list[Patch]:
        """Return a patch for each column with the values that differ from the stored ones."""
        changes = []
        for table, keys, rows in self._patches.values():
            changed_keys = []
            changed_rows = []
            for start in range(0, len(keys), _COMPARED_ROW_COUNT):
                stop = min(start + _COMPARED_ROW_COUNT, len(keys))
                chunk = rows.slice_rows(start, stop)
                stored = self.snapshot.read_rows(table, keys[start:stop])
                is_changed = mark_different_rows(stored, chunk, "byte")
                changed_keys.append(keys[start:stop][is_changed])
                changed_rows.append(chunk.filter_rows(is_changed))
            if any(map(len, changed_keys)):
                patch = Patch(table, np.concatenate(changed_keys), concatenate_rows(changed_rows))
                changes.append(patch)
        return changes

    def commit_changes(self, writer: Writer, ledger: Ledger) -> None:
        """Commit the pending values as one step that can be undone, with the new `ledger`."""
        snapshot = self.snapshot
        patches = self.list_changes()
        counts = snapshot.metadata.counts + count_annotation_changes(snapshot, patches)
        patches.append(plan_annotation_undo(snapshot, patches))
        with writer.begin_transaction(snapshot, patches) as transaction:
            transaction.set_ledger_and_rules(ledger.entries, snapshot.read_rules())
            writer.commit(transaction, replace(snapshot.metadata, counts=counts))


def count_annotation_changes(snapshot: Snapshot, patches: Iterable[Patch]) -> Counts:
    """Return how the annotation patches among `patches` change the counts of `snapshot`."""
    deltas = {}
    for table, keys, rows in patches:
        if column := get_annotation_column(table):
            stored_count = np.count_nonzero(snapshot.read_rows(table, keys, []).compute_sizes())
            deltas[column] = int(np.count_nonzero(rows.compute_sizes()) - stored_count)
    return Counts(annotation_counts=deltas)


def hash_ids(ids: Iterable[str]) -> Int64Array:
    """Return the key of each of `ids` in the annotation tables."""
    return hash_strings(encode_strings(ids))
