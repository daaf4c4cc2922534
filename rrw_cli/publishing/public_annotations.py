"""A copy of the annotations that the public may see, which outlives its snapshot."""

import numpy as np

from rrw_cli.arrays.primitives import find_sorted_indices
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import StringArray, decode_rows, take_strings
from rrw_cli.arrays.types import Int64Array
from rrw_cli.items.attributes import TEXT_COLUMNS
from rrw_cli.publishing.catalogue import merge_items, read_titled_hashes
from rrw_cli.publishing.withdrawals import compute_annotation_version, read_withdrawals
from rrw_cli.store.schema import ANNOTATIONS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import read_annotations

_MIN_SORTED_QUERY_COUNT = 1024
"""From this many hashes on, sorting them saves more in cache misses than it costs."""


class PublicAnnotations:
    """The `TEXT_COLUMNS` of `snapshot` by hash, and its titled items. It depends on no basket.

    Attributes:
        version: The result of `compute_annotation_version`.
        withdrawals: The hidden, removed and merged ids.
        titled_items: The ids and hashes of all other ids that have a title, in id order.
        sorted_titled_hashes: Those hashes, ascending.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.version = compute_annotation_version(snapshot)
        self.withdrawals = read_withdrawals(snapshot)
        self.sorted_titled_hashes = hashes = read_titled_hashes(snapshot, self.withdrawals.hashes)
        self.titled_items = merge_items((read_annotations(snapshot, "item", hashes), hashes))
        self._tables = {column: _read_column(snapshot, column) for column in TEXT_COLUMNS}

    def look_up_text(self, column: str, hashes: Int64Array) -> StringArray:
        """Return the text in `column` for each of the id `hashes`, or an empty string."""
        return take_strings(*self._find_rows(column, hashes))

    def decode_text(self, column: str, hashes: Int64Array) -> list[str]:
        """Return the result of `look_up_text` as Python strings."""
        return decode_rows(*self._find_rows(column, hashes))

    def has_text(self, column: str) -> bool:
        """Return whether any id has text in `column`."""
        return len(self._tables[column][0]) > 0

    def _find_rows(self, column: str, hashes: Int64Array) -> tuple[StringArray, Int64Array]:
        """Return the strings of `column`, and the index among them for each of `hashes`."""
        keys, rows = self._tables[column]
        if len(hashes) < _MIN_SORTED_QUERY_COUNT:
            return rows, find_sorted_indices(keys, hashes) + 1
        order = np.argsort(hashes)
        indices = np.empty(len(hashes), np.int64)
        indices[order] = find_sorted_indices(keys, hashes[order]) + 1
        return rows, indices


def _read_column(snapshot: Snapshot, column: str) -> tuple[Int64Array, StringArray]:
    """Return the ascending keys of `column`, and their rows after an empty one."""
    keys, rows = snapshot.read_table(ANNOTATIONS[column])
    return keys, RaggedArray(np.append(0, rows.offsets), **rows.columns)
