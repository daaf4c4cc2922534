"""The writer's lock. LMDB has its own, but waiting for that cannot be interrupted.

A *brief* writer holds the lock for one commit at a time. Every other writer waits for it, whatever
its timeout, and goes first: a waiting writer holds a shared lock on the directory, which a brief
writer checks before it starts.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rrw_cli.filesystem import acquire_lock, inherit_owner, open_directory, try_lock
from rrw_cli.store.directory import LOCK_FILENAME, LOCK_SIGNATURE

_BRIEF_SUFFIX = ", for one commit"
_MAX_BRIEF_WAIT_SECONDS = 600
"""A brief writer that holds the lock for longer is probably suspended."""

_MAX_YIELD_SECONDS = 1


@contextmanager
def lock_directory(
    directory: Path, operation_name: str, timeout: float, *, is_brief: bool = False
) -> Iterator[None]:
    """Hold the lock of the database in `directory`. The parameters are those of `open_writer`."""
    lock_path = directory / LOCK_FILENAME
    start_time = time.monotonic()
    ordinary_conflict_count = 0

    def open_lock_file() -> int:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # A failed first build removes it.
        return os.open(lock_path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)

    def describe_conflict() -> str | None:
        nonlocal ordinary_conflict_count
        try:
            waiting.close()
            try_lock(waiting.enter_context(open_directory(directory)), fcntl.LOCK_SH)
            holder = lock_path.read_text(errors="replace").strip()
        except FileNotFoundError:
            return None
        seconds = time.monotonic() - start_time
        if holder.endswith(_BRIEF_SUFFIX) and seconds < _MAX_BRIEF_WAIT_SECONDS:
            ordinary_conflict_count = 0
            return None
        ordinary_conflict_count += 1  # At first, the file may still name the previous holder.
        if ordinary_conflict_count == 1 or seconds < timeout:
            return None
        return f"{directory} is locked by {holder or 'another rrw'}"

    if is_brief:
        with open_directory(directory) as descriptor:
            try_lock(descriptor, fcntl.LOCK_EX, min(timeout, _MAX_YIELD_SECONDS))
    with ExitStack() as stack:
        with ExitStack() as waiting:
            descriptor = stack.enter_context(acquire_lock(open_lock_file, describe_conflict))
        since = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
        holder = f"{LOCK_SIGNATURE}{operation_name}`, process {os.getpid()}, since {since}"
        with suppress(OSError):  # On a full disk, the operation's own write reports the error.
            inherit_owner(descriptor, directory)
            content = (holder + _BRIEF_SUFFIX * is_brief).encode()
            os.ftruncate(descriptor, os.write(descriptor, content))
            if is_brief:  # Otherwise, a program that locks the file itself would pass for brief.
                stack.callback(os.ftruncate, descriptor, len(holder.encode()))
        yield
