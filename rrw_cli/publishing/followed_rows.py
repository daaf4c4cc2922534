"""Deciding when the rows of a stream may be shown."""

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.store.metadata import MAX_RECENT_CHANGE_COUNT, RECENT_CHANGE_FIELDS, StorageInfo


class PendingBaskets:
    """Counts the different baskets that have changed since the commit `shown_commit_number`."""

    def __init__(self, shown_commit_number: int) -> None:
        self._shown_commit_number = shown_commit_number
        self._overflowed_keys = np.empty(0, np.int64)

    def has_followed_rows(self, storage: StorageInfo) -> bool:
        """Return whether a stream has changed a basket between the shown commit and `storage`."""
        return storage.followed_commit_number > self._shown_commit_number

    def must_withhold(self, storage: StorageInfo, min_batch: int) -> bool:
        """Return whether a later commit has followed rows among under `min_batch` changed baskets.

        The count is exact up to `MAX_RECENT_CHANGE_COUNT`. Beyond that it is a lower bound, to
        which each call can add that many.
        """
        if not self.has_followed_rows(storage):
            return False
        changes = np.frombuffer(storage.recent_changes, RECENT_CHANGE_FIELDS)
        recent_keys = changes["key"][changes["commit_number"] > self._shown_commit_number]
        keys = sort_unique_values(np.append(self._overflowed_keys, recent_keys))
        if len(recent_keys) == MAX_RECENT_CHANGE_COUNT:
            self._overflowed_keys = keys[:min_batch]
        return len(keys) < min_batch
