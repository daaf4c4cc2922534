"""The memory and disk space left to this process, and the refusal of work that needs more."""

import errno
import resource
from collections.abc import Iterator
from contextlib import suppress
lazy import shutil
lazy from pathlib import Path

lazy import psutil

from rrw_cli.errors import RrwError
from rrw_cli.messages import Message

NEGLIGIBLE_BYTES = 32 * 2**20
"""A smaller requirement is accepted without measuring, so small jobs pay nothing for the check."""

_CGROUP_MEMBERSHIP_PATH = "/proc/self/cgroup"
_CGROUP_ROOT = "/sys/fs/cgroup"
_CGROUP_LAYOUTS = {
    "": ("memory.max", "anon"),
    "memory": ("memory.limit_in_bytes", "total_rss"),
}
"""For cgroup v2 and v1, by controller: the limit's file, and the usage's key in `memory.stat`."""

_MEMORY_ERROR_PHRASES = (
    "memoryerror",
    "out of memory",
    "cannot allocate memory",
    "memory allocation",
    "bad_alloc",
    "can't start new thread",
    "failed to launch worker thread",
    "failed to map segment",
    "cannot map zero-fill pages",
)
"""How Python, Arrow, LLVM, OpenBLAS and the dynamic loader report a failed allocation."""


class ResourceError(RrwError):
    """A job is estimated to need more memory or disk space than is available."""


def get_available_memory() -> int:
    """Return the bytes that this process can still allocate under all limits that apply to it."""
    usage = psutil.Process().memory_info()
    byte_counts = [psutil.virtual_memory().available, *_iterate_cgroup_headroom()]
    used_bytes = {resource.RLIMIT_AS: usage.vms, resource.RLIMIT_DATA: getattr(usage, "data", 0)}
    for limit_kind, used_byte_count in used_bytes.items():
        limit = resource.getrlimit(limit_kind)[0]
        if limit != resource.RLIM_INFINITY:
            byte_counts.append(limit - used_byte_count)
    return max(int(min(byte_counts)), 0)


def has_process_memory_limit() -> bool:
    """Return whether `ulimit -v` or `ulimit -d` is set, under which allocations can fail."""
    limits = map(resource.getrlimit, (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(soft_limit != resource.RLIM_INFINITY for soft_limit, _ in limits)


def is_memory_error(error: BaseException | None) -> bool:
    """Return whether `error`, or an error that led to it, reports a failed allocation."""
    while error is not None:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        has_user_text = isinstance(error, RrwError) or getattr(error, "filename", None)
        if not has_user_text and is_memory_error_message(str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


def is_memory_error_message(text: str) -> bool:
    """Return whether `text`, from a library, reports a failed allocation."""
    return any(phrase in text.lower() for phrase in _MEMORY_ERROR_PHRASES)


def get_available_disk_space(directory: Path) -> int:
    """Return the free bytes of the file system of `directory`."""
    return shutil.disk_usage(directory).free


def require_memory(byte_count: int, description: Message, remedy: Message = "") -> None:
    """Raise a `ResourceError` unless `byte_count` more bytes fit in memory.

    Args:
        byte_count: The estimated requirement.
        description: The subject of the message, such as "reading loans.xlsx".
        remedy: A sentence that says how to reduce the requirement.
    """
    if byte_count > NEGLIGIBLE_BYTES:
        require_capacity(byte_count, get_available_memory(), "memory", description, remedy)


def require_disk_space(
    byte_count: int, directory: Path, description: Message, remedy: Message = ""
) -> None:
    """Raise a `ResourceError` unless `byte_count` more bytes fit in `directory`.

    The other arguments are those of `require_memory`.
    """
    if byte_count > NEGLIGIBLE_BYTES:
        free_bytes = get_available_disk_space(directory)
        require_capacity(byte_count, free_bytes, f"disk space in {directory}", description, remedy)


def require_capacity(
    byte_count: int, capacity: int, resource_name: str, description: Message, remedy: Message = ""
) -> None:
    """Raise a `ResourceError` if `byte_count` exceeds the `capacity` of `resource_name`."""
    if byte_count > capacity:
        raise ResourceError(
            t"{description} needs about {format_byte_count(byte_count)} of {resource_name}, and "
            t"{format_byte_count(capacity)} is available.{' ' if remedy else ''}{remedy}"
        )


def format_byte_count(byte_count: int) -> str:
    """Return `byte_count` in decimal megabytes or gigabytes."""
    return f"{byte_count / 1e9:,.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:,.0f} MB"


def _iterate_cgroup_headroom() -> Iterator[int]:
    """Yield the limit minus the anonymous memory of this process's cgroup and its ancestors."""
    with suppress(OSError):
        for line in Path(_CGROUP_MEMBERSHIP_PATH).read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller in _CGROUP_LAYOUTS:
                cgroup = Path(name.lstrip("/"))
                for ancestor in (cgroup, *cgroup.parents):
                    with suppress(OSError, ValueError, KeyError):  # No limit, or not mounted.
                        yield _read_headroom(Path(_CGROUP_ROOT, controller, ancestor), controller)


def _read_headroom(directory: Path, controller: str) -> int:
    limit_filename, usage_key = _CGROUP_LAYOUTS[controller]
    limit = int((directory / limit_filename).read_text())
    statistics = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
    return limit - int(statistics[usage_key])
