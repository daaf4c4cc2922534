"""Item indices during an update: allocating new ones, and remapping merged or removed ones."""

from dataclasses import dataclass

import numpy as np

from rrw_cli.arrays.primitives import allocate_zeros, find_sorted_indices, sort_unique_values
from rrw_cli.arrays.ragged import concatenate_rows
from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings, hash_strings
from rrw_cli.arrays.types import Array, Int64Array
from rrw_cli.building.limits import make_collision_error
from rrw_cli.store.schema import ITEM_HASHES
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.lookups import find_allocated_indices, read_item_ids

_MAX_SPARSE_READ_FRACTION = 1 / 16
"""For a larger fraction of the items, reading all hashes is faster than selecting them."""


class ItemIndexAllocator:
    """The item indices of `snapshot`, extended by the ids that an update introduces.

    Its length is the number of indices, stored and new.

    Attributes:
        stored_count: The number of indices that the snapshot has allocated.
        new_ids: The ids of the indices from `stored_count` on.
        new_hashes: Their hashes.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.stored_count = snapshot.metadata.counts.allocated_item_count
        self.new_ids: StringArray = encode_strings([])
        self.new_hashes: Int64Array = np.empty(0, np.int64)
        self._snapshot = snapshot
        self._hashes: Int64Array | None = None
        self._has_all_hashes = False

    def __len__(self) -> int:
        return self.stored_count + len(self.new_hashes)

    def resolve_ids(self, ids: StringArray, *, allocate: bool) -> Int64Array:
        """Return the index of each of `ids`. An unknown id gets -1, unless `allocate`."""
        if not len(ids):
            return np.empty(0, np.int64)
        hashes = hash_strings(ids)
        items = find_allocated_indices(self._snapshot, hashes)
        stored = np.flatnonzero(items >= 0)
        _require_equal_ids(ids.take_rows(stored), read_item_ids(self._snapshot, items[stored]))
        unstored = np.flatnonzero(items < 0)
        if allocate:
            unknown = unstored[self._find_new_hashes(hashes[unstored]) < 0]
            unknown = unknown[np.unique(hashes[unknown], return_index=True)[1]]
            self.new_ids = concatenate_rows([self.new_ids, ids.take_rows(unknown)])
            self.new_hashes = np.concatenate((self.new_hashes, hashes[unknown]))
        new_indices = self._find_new_hashes(hashes[unstored])
        allocated = unstored[new_indices >= 0]
        new_indices = new_indices[new_indices >= 0]
        _require_equal_ids(ids.take_rows(allocated), self.new_ids.take_rows(new_indices))
        items[allocated] = self.stored_count + new_indices
        return items

    def read_ids(self, items: Int64Array) -> StringArray:
        """Return the id of each of the ascending `items`, stored or new."""
        stored_items, new_items = np.split(items, [np.searchsorted(items, self.stored_count)])
        new_ids = self.new_ids.take_rows(new_items - self.stored_count)
        return concatenate_rows([read_item_ids(self._snapshot, stored_items), new_ids])

    def load_hashes(self, *item_arrays: Array) -> Int64Array:
        """Return hashes by item index, of which at least those of `item_arrays` are set.

        No index may be allocated after the first call.
        """
        requested_count = sum(map(len, item_arrays))
        if self._hashes is None:
            self._hashes = self._read_cached_hashes()
            self._has_all_hashes = self._hashes is not None
        if self._hashes is None:
            self._hashes = allocate_zeros(len(self), "i8", requested_count)
            self._hashes[self.stored_count :] = self.new_hashes
        if not self._has_all_hashes:
            self._has_all_hashes = requested_count > _MAX_SPARSE_READ_FRACTION * self.stored_count
            if self._has_all_hashes:
                items = np.arange(self.stored_count)
            else:
                items = sort_unique_values(np.concatenate(item_arrays))
                items = items[items < self.stored_count]
            self._hashes[items] = self._snapshot.read_rows(ITEM_HASHES, items)["hash"]
        return self._hashes

    def _read_cached_hashes(self) -> Int64Array | None:
        """Return all hashes, unless this is the first update since the generation was opened.

        Within a generation, the stored hashes are only appended to.
        """
        cache = self._snapshot.cache
        if ITEM_HASHES.name not in cache:
            cache[ITEM_HASHES.name] = np.empty(0, np.int64)
            return None
        hashes: Int64Array = cache[ITEM_HASHES.name]
        if len(hashes) < self.stored_count:
            rows = self._snapshot.read_rows(ITEM_HASHES, np.arange(len(hashes), self.stored_count))
            hashes = cache[ITEM_HASHES.name] = np.concatenate((hashes, rows["hash"]))
        hashes = hashes[: self.stored_count]
        return np.concatenate((hashes, self.new_hashes)) if len(self.new_hashes) else hashes

    def _find_new_hashes(self, hashes: Int64Array) -> Int64Array:
        """Return the index of each of `hashes` in `new_hashes`, or -1."""
        order = np.argsort(self.new_hashes)
        return np.append(order, -1)[find_sorted_indices(self.new_hashes[order], hashes)]


@dataclass(frozen=True, eq=False)
class ItemRemapping:
    """The ascending `items` that are merged into `targets`, or removed where the target is -1."""

    items: Int64Array
    targets: Int64Array

    def map_items(self, items: Array) -> Int64Array:
        """Return the index that each of `items` has after the remapping, or -1."""
        indices = find_sorted_indices(self.items, items)
        return np.where(indices < 0, items, np.append(self.targets, -1)[indices])


def _require_equal_ids(ids: StringArray, known_ids: StringArray) -> None:
    """Refuse an id that differs from the known id with the same hash."""
    has_equal_sizes = np.array_equal(ids.offsets, known_ids.offsets)
    if not (has_equal_sizes and np.array_equal(ids["byte"], known_ids["byte"])):
        pairs = zip(decode_strings(ids), decode_strings(known_ids), strict=True)
        raise make_collision_error(*next(pair for pair in pairs if pair[0] != pair[1]))
