"""Large arrays that move to disk when they would exceed the memory limit.

A spilled array maps a file without a name, which therefore disappears with the process. The
operating system keeps its pages in the file cache for as long as it has room for them.
"""

import math
import mmap
import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path
lazy import tempfile

import numpy as np
from numpy.typing import DTypeLike

from rrw_cli.arrays.types import Array
from rrw_cli.memory_limit import get_memory_limit

MIN_SPILL_BYTES = 1 << 20


def allocate_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an array of zeros, in memory if the limit allows it and otherwise in a spill file.

    It must never hold basket ids or person ids, other than as keyed hashes.
    """
    byte_count = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    limit = get_memory_limit()
    if limit is None or byte_count < MIN_SPILL_BYTES:
        return np.zeros(shape, dtype)
    if limit.reserve_bytes(byte_count):
        # Unlike the heap, a mapping returns to the operating system as soon as it is freed.
        buffer = mmap.mmap(-1, byte_count, mmap.MAP_PRIVATE)
        weakref.finalize(buffer, limit.release_bytes, byte_count)
    else:
        buffer = _map_spill_file(byte_count, limit.spill_directory)
    with suppress(AttributeError, OSError):  # A hint that only Linux has.
        buffer.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, buffer)


def _map_spill_file(byte_count: int, directory: Path | None) -> mmap.mmap:
    with tempfile.TemporaryFile(dir=directory) as file:
        try:
            file.truncate(byte_count)
            if sys.platform == "linux":  # In a sparse file, a full disk would raise SIGBUS.
                os.posix_fallocate(file.fileno(), 0, byte_count)
        except OSError as error:
            error.filename = directory or tempfile.gettempdir()
            raise
        return mmap.mmap(file.fileno(), byte_count, trackfd=False)
