"""Staging directories, in which a compaction builds its generation without the writer's lock.

Each is a database of its own inside the database directory. Its compaction holds a lock on it. Any
writer that is not brief deletes it, so a compaction has to catch up with followed rows only, and
erased rows do not remain in it.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import shutil

from rrw_cli.filesystem import inherit_owner, open_directory, try_lock

_NAME_PATTERN = re.compile(r"compaction-[0-9a-f]{16}(\.old)?")


@contextmanager
def create_directory(database_directory: Path) -> Iterator[Path]:
    """Yield a new staging directory, and then delete it. Enter this with the writer's lock."""
    path = database_directory / f"compaction-{os.urandom(8).hex()}"
    path.mkdir(mode=0o700)
    with open_directory(path) as descriptor:
        inherit_owner(descriptor, database_directory)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield path
        finally:
            _remove_directory(path)


def is_active(database_directory: Path) -> bool:
    """Return whether a compaction is at work in `database_directory`."""
    return any(map(_is_locked, _list_directories(database_directory)))


def remove_directories(database_directory: Path, *, keep_active: bool) -> None:
    """Delete the staging directories; with `keep_active`, only those of killed compactions."""
    for path in _list_directories(database_directory):
        if not (keep_active and _is_locked(path)):
            _remove_directory(path)


def _list_directories(database_directory: Path) -> list[Path]:
    names = filter(_NAME_PATTERN.fullmatch, os.listdir(database_directory))
    return [database_directory / name for name in names]


def _is_locked(path: Path) -> bool:
    with suppress(FileNotFoundError), open_directory(path) as descriptor:
        return not try_lock(descriptor, fcntl.LOCK_SH)
    return False


def _remove_directory(path: Path) -> None:
    """Rename it first, so that its compaction cannot add a file meanwhile."""
    deleted_path = path.with_suffix(".old")
    with suppress(FileNotFoundError):
        path.rename(deleted_path)
    shutil.rmtree(deleted_path, ignore_errors=True)
