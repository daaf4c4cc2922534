"""Reuse of an immutable index that is still in memory, if its input strings have not changed."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from rrw_cli.arrays.strings import StringArray


class IndexRegistry[T]:
    """Weak references to indexes, by the hash of their inputs. It keeps no index alive."""

    def __init__(self) -> None:
        self._indexes: WeakValueDictionary[tuple[bytes, ...], Any] = WeakValueDictionary()

    def get_or_build(self, build_index: Callable[[], T], *inputs: StringArray) -> T:
        """Return a live index of equal `inputs`, or else `build_index()`, which reads only them."""
        key = tuple(
            xxhash.xxh3_128_digest(np.ascontiguousarray(array).data)
            for strings in inputs
            for array in (strings.offsets, strings["byte"])
        )
        index: T | None = self._indexes.get(key)
        if index is None:
            index = self._indexes[key] = build_index()
        return index
