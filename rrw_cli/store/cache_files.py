"""Files of derived arrays in a generation directory, which readers write without a lock.

A file holds the checksum and the size of its header, the header in msgpack, and the arrays. The
header has a checksum for each block of each array, so a reader verifies only the blocks it uses.
"""

import mmap
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np
import xxhash

from rrw_cli.arrays.types import Array
from rrw_cli.store.generations import CACHE_PREFIX
from rrw_cli.store.snapshot import Snapshot
lazy from rrw_cli.filesystem import TEMPORARY_SUFFIX, write_file_atomically

_BLOCK_LENGTH = 1 << 14
"""The number of array elements that one checksum covers."""
_WORD_BYTES = 8


class CacheMissError(Exception):
    """A cache file is absent, unreadable or damaged. The caller computes its content again."""


class CacheReader:
    """The arrays of the cache file `path`. Every method may raise `CacheMissError`.

    The arrays are read-only, and remain valid after the file is deleted.

    Attributes:
        names: The names of the arrays.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with path.open("rb") as file:
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError) as error:  # An empty file raises ValueError.
            raise CacheMissError(f"{path} cannot be mapped") from error
        header_size = int.from_bytes(content[_WORD_BYTES : 2 * _WORD_BYTES])
        header = content[2 * _WORD_BYTES :][:header_size]
        if content[:_WORD_BYTES] != _compute_header_checksum(path, header):
            raise CacheMissError(f"the header of {path} has the wrong checksum")
        self._descriptors = msgpack.unpackb(header)
        self.names = list(self._descriptors)
        self._payload = content[2 * _WORD_BYTES + header_size + -header_size % _WORD_BYTES :]

    def read_array(self, name: str) -> Array:
        """Return the whole array `name`."""
        return self._verify_blocks(name, None)

    def gather_values(self, name: str, indices: Array) -> Array:
        """Return the elements of the array `name` at the non-negative `indices`."""
        blocks = np.flatnonzero(np.bincount(indices // _BLOCK_LENGTH))
        values: Array = self._verify_blocks(name, blocks.tolist())[indices]
        return values

    def _verify_blocks(self, name: str, blocks: list[int] | None) -> Array:
        """Return the array `name`, of which `blocks` are verified. None means all."""
        dtype, start, stop, checksums = self._descriptors[name]
        if stop > len(self._payload):
            raise CacheMissError(f"{self._path} ends before its array {name}")
        values = np.frombuffer(self._payload[start:stop], dtype)
        for block in range(len(checksums)) if blocks is None else blocks:
            if _compute_block_checksum(values, block) != checksums[block]:
                raise CacheMissError(f"block {block} of {name} in {self._path} is damaged")
        return values


def get_cache_path(snapshot: Snapshot, kind: str, key: object) -> Path:
    """Return the path of a cache file in the generation of `snapshot`.

    Args:
        snapshot: The snapshot that the content is derived from.
        kind: The start of the file name, after `CACHE_PREFIX`.
        key: A value whose `repr` covers all that the content depends on within the generation.
    """
    digest = xxhash.xxh3_128_hexdigest(repr((snapshot.generation, key)).encode())
    return snapshot.generation_directory / f"{CACHE_PREFIX}{kind}-{digest}"


def write_cache_file(path: Path, arrays: Mapping[str, Array]) -> None:
    """Store the one-dimensional `arrays` in `path`, unless its directory cannot be written."""
    descriptors = {}
    chunks: list[bytes | memoryview] = []
    start = 0
    for name, array in arrays.items():
        values = np.ascontiguousarray(array)
        blocks = range(-(-len(values) // _BLOCK_LENGTH))
        checksums = [_compute_block_checksum(values, block) for block in blocks]
        descriptors[name] = (values.dtype.str, start, start + values.nbytes, checksums)
        chunks += [values.data, bytes(-values.nbytes % _WORD_BYTES)]
        start += values.nbytes + -values.nbytes % _WORD_BYTES
    header = msgpack.packb(descriptors)
    prefix = _compute_header_checksum(path, header) + len(header).to_bytes(_WORD_BYTES)
    # Readers hold no lock, so each needs a temporary file of its own.
    temporary_path = path.with_name(f"{path.name}-{os.urandom(4).hex()}{TEMPORARY_SUFFIX}")
    with suppress(OSError):
        write_file_atomically(
            path,
            b"".join([prefix, header, bytes(-len(header) % _WORD_BYTES), *chunks]),
            temporary_path=temporary_path,
            sync_parent=False,
            keep_directory_owner=True,
        )


def _compute_header_checksum(path: Path, header: bytes | memoryview) -> bytes:
    """Return a hash of `header` that is valid only under the name of `path`."""
    return xxhash.xxh3_64_digest(header, xxhash.xxh3_64_intdigest(path.name.encode()))


def _compute_block_checksum(values: Array, block: int) -> int:
    start = block * _BLOCK_LENGTH
    return xxhash.xxh3_64_intdigest(values[start : start + _BLOCK_LENGTH].data)
