"""File locks and atomic writes."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rrw_cli import progress
from rrw_cli.errors import BusyError
from rrw_cli.messages import Parameter

TEMPORARY_SUFFIX = ".new"
_LOCK_POLL_INTERVAL_SECONDS = 0.05


@contextmanager
def acquire_lock(
    open_descriptor: Callable[[], int], describe_conflict: Callable[[], str | None]
) -> Iterator[int]:
    """Hold an exclusive lock and yield its descriptor. The system frees it if the process dies.

    Args:
        open_descriptor: Opens the file or directory to lock. It is called for each attempt,
            because the holder may delete the file.
        describe_conflict: Called after each failed attempt. It returns None to keep waiting, or
            else the start of the message for the `BusyError`.
    """
    with progress.track_stage("waiting for another writer"):
        while not _try_lock_existing_file(descriptor := open_descriptor()):
            os.close(descriptor)
            if conflict := describe_conflict():
                raise BusyError(
                    t"{conflict}. Try again later, or give {Parameter('wait')} a number of seconds."
                )
            time.sleep(_LOCK_POLL_INTERVAL_SECONDS)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int, operation: int, timeout: float = 0) -> bool:
    """Apply the `flock` `operation` to `descriptor`. Return False after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(_LOCK_POLL_INTERVAL_SECONDS)


def write_file_atomically(
    path: Path,
    content: bytes,
    *,
    mode: int = 0o600,
    temporary_path: Path | None = None,
    sync_content: bool = True,
    sync_parent: bool = True,
    keep_directory_owner: bool = False,
) -> None:
    """Write a file so that a crash leaves either the old content or the new.

    Args:
        path: The file to create or replace.
        content: Its new content.
        mode: Its permission bits, before the umask.
        temporary_path: The file that is written and then renamed. By default `path` with
            `TEMPORARY_SUFFIX`.
        sync_content: Whether to rule out that a power failure leaves the file empty.
        sync_parent: Whether to make the rename durable. A caller that writes many files passes
            False and then calls `sync_directory` once.
        keep_directory_owner: Whether root gives the file to the owner of its directory.
    """
    temporary_path = temporary_path or path.with_name(path.name + TEMPORARY_SUFFIX)
    temporary_path.unlink(missing_ok=True)
    try:
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            if keep_directory_owner:
                inherit_owner(file.fileno(), path.parent)
            file.write(content)
            file.flush()
            if sync_content:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError:
        temporary_path.unlink(missing_ok=True)
        raise
    if sync_parent:
        sync_directory(path.parent)


def inherit_owner(file: Path | int, directory: Path) -> None:
    """As root, give `file`, a path or a descriptor, to the owner and group of `directory`.

    Call it for each file that is created in a database, or its owner could not open the file.
    """
    if os.geteuid() == 0:
        status = directory.stat()
        change_owner = os.chown if isinstance(file, int) else os.lchown
        with suppress(PermissionError):  # The file system has no owners, or squashes root.
            change_owner(file, status.st_uid, status.st_gid)  # type: ignore[arg-type]


def sync_directory(directory: Path) -> None:
    """Make the entries of `directory` survive a power failure."""
    with open_directory(directory) as descriptor:
        os.fsync(descriptor)


@contextmanager
def open_directory(directory: Path) -> Iterator[int]:
    """Yield a descriptor of `directory`."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock_existing_file(descriptor: int) -> bool:
    """Lock without blocking. A file that was deleted after it was opened excludes nobody."""
    return try_lock(descriptor, fcntl.LOCK_EX) and os.fstat(descriptor).st_nlink > 0
