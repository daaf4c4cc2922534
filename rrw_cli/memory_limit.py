"""The memory limit of an operation that writes or checks whole tables, and how it is divided.

The interpreter, its libraries and the write buffers take `_BASE_BYTES`. Of the rest, a fixed share
each goes to the worker threads, to the arrays that could be spilled, and to those that cannot.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from rrw_cli import parallel, resources
from rrw_cli.errors import UsageError
from rrw_cli.messages import Message, Parameter
from rrw_cli.resources import ResourceError, format_byte_count

type MemorySize = int | str
"""A number of bytes, or a string such as "500M", "4 GB" or "1.5GiB"."""

MIN_LIMIT_BYTES = 300_000_000

_BASE_BYTES = 150_000_000
_BYTES_PER_THREAD = 50_000_000
_BYTES_PER_ITEM = 160
"""The peak size of the arrays with one element per item, which are not spilled."""
_MAX_REUSED_BYTES = 24 << 20
_THREAD_SHARE = 0.3
_SPILLABLE_SHARE = 0.1
_UNSPILLABLE_SHARE = 0.6
_SIZE_PATTERN = r"(?i)\s*(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?\s*"
_PARAMETER = Parameter("max_memory")


class MemoryLimit:
    """The anonymous memory that one operation may use.

    Args:
        explicit_bytes: The caller's limit, or None for half of the available memory. Only an
            explicit limit refuses work that the available memory would allow.
        spill_directory: Where arrays go that do not fit.
    """

    def __init__(self, explicit_bytes: int | None, spill_directory: Path | None) -> None:
        self.explicit_bytes = explicit_bytes
        self.spill_directory = spill_directory
        self._reserved_bytes = 0
        self._mutex = threading.RLock()  # Reentrant, because a finalizer releases reservations.

    @cached_property
    def byte_count(self) -> int:
        """The limit. The default is measured on first use, which a small job never reaches."""
        return self.explicit_bytes or max(resources.get_available_memory() // 2, MIN_LIMIT_BYTES)

    def reserve_bytes(self, byte_count: int) -> bool:
        """Reserve memory for a spillable array of `byte_count` bytes, or return False."""
        with self._mutex:
            total_bytes = self._reserved_bytes + byte_count
            is_granted = total_bytes <= _SPILLABLE_SHARE * (self.byte_count - _BASE_BYTES)
            if is_granted:
                self._reserved_bytes = total_bytes
            return is_granted

    def release_bytes(self, byte_count: int) -> None:
        """Cancel a reservation of `byte_count` bytes."""
        with self._mutex:
            self._reserved_bytes -= byte_count


_active_limit: ContextVar[MemoryLimit | None] = ContextVar("memory_limit", default=None)


def parse_memory_size(size: MemorySize | None) -> int | None:
    """Return the argument `max_memory` in bytes. K, M, G and T are decimal unless `i` follows."""
    if size is None:
        return None
    match = re.fullmatch(_SIZE_PATTERN, str(size))
    if not match:
        raise UsageError(t"{_PARAMETER} must be a size such as 500M or 4G, not {size!r}.")
    number, prefix, binary_mark = match.groups()
    exponent = "kmgt".index(prefix.lower()) + 1 if prefix else 0
    byte_count = int(float(number) * (1024 if binary_mark else 1000) ** exponent)
    if byte_count < MIN_LIMIT_BYTES:
        raise UsageError(
            t"{_PARAMETER} must be at least {MIN_LIMIT_BYTES // 10**6}M, not {size}"
            t"{'' if prefix else ' bytes'}."
        )
    return byte_count


@contextmanager
def use_memory_limit(byte_count: int | None, spill_directory: Path | None) -> Iterator[None]:
    """Apply a `MemoryLimit` with these arguments inside the block, also in its worker threads."""
    with _active_limit.set(MemoryLimit(byte_count, spill_directory)):
        yield


def get_memory_limit() -> MemoryLimit | None:
    """Return the limit that `use_memory_limit` set, if any."""
    return _active_limit.get()


@contextmanager
def limit_thread_count() -> Iterator[None]:
    """Use only as many threads inside the block as the limit has memory for."""
    # After freeing a block of this size, glibc reuses smaller ones instead of mapping fresh pages.
    bytes(_MAX_REUSED_BYTES)
    thread_count = parallel.get_thread_count()
    if thread_count > 1 and (limit := get_memory_limit()):
        thread_count = min(thread_count, int(_compute_max_thread_count(limit)))
    with parallel.use_threads(thread_count):
        yield


def compute_thread_allowance() -> float:
    """Return how many times its usual memory each thread can have under the limit: at least 1."""
    limit = get_memory_limit()
    return max(_compute_max_thread_count(limit) / parallel.get_thread_count(), 1) if limit else 1


def _compute_max_thread_count(limit: MemoryLimit) -> float:
    return max(_THREAD_SHARE * (limit.byte_count - _BASE_BYTES) / _BYTES_PER_THREAD, 1)


def require_memory(byte_count: int, description: Message, remedy: str = "") -> None:
    """Raise a `ResourceError` unless `byte_count` bytes that cannot be spilled fit in memory.

    The arguments are those of `resources.require_memory`. An explicit limit applies as well.
    """
    resources.require_memory(byte_count, description, remedy)
    require_explicit_limit(byte_count, description, remedy)


def require_explicit_limit(byte_count: int, description: Message, remedy: str = "") -> None:
    """Like `require_memory`, but for memory that may be in use already."""
    limit = get_memory_limit()
    required_bytes = _BASE_BYTES + int(byte_count / _UNSPILLABLE_SHARE)
    if limit and limit.explicit_bytes and required_bytes > limit.explicit_bytes:
        alternative = f", or {remedy[0].lower()}{remedy[1:]}" if remedy else "."
        raise ResourceError(
            t"{description} needs {_PARAMETER} of at least {format_byte_count(required_bytes)}, "
            t"and it is {format_byte_count(limit.explicit_bytes)}. Raise it{alternative}"
        )


def require_item_memory(item_count: int, id_byte_count: int = 0) -> None:
    """Refuse `item_count` items, whose ids have `id_byte_count` bytes, if they do not fit."""
    byte_count = _BYTES_PER_ITEM * item_count + 3 * id_byte_count
    require_memory(byte_count, f"numbering {item_count:,} or more items")
