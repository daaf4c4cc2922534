"""An output directory that may also hold other files. Only files in its manifest are modified.

A path enters the manifest before its file is written, and leaves it after the file is removed.
So the manifest covers every published file, at whatever step a run is interrupted.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rrw_cli.errors import InputError
from rrw_cli.filesystem import acquire_lock, sync_directory, write_file_atomically

MANIFEST_FILENAME = ".rrw-published"
TEMPORARY_FILENAME = ".rrw-draft"

_FILE_MODE = 0o666
"""The umask alone restricts access, because a web server must read the files."""


class FileCounts(NamedTuple):
    """The numbers of files that a run wrote, left unchanged and removed."""

    written: int
    unchanged: int
    removed: int


class OutputDirectory:
    """The managed files of a directory. Use `open_output_directory`, which locks it.

    Args:
        root: The directory.
        path_pattern: Matches every relative path that may be managed. A manifest with any other
            line is rejected, so that it cannot cause an unrelated file to be removed.
    """

    def __init__(self, root: Path, path_pattern: re.Pattern[str]) -> None:
        self._root = root
        self._managed_paths = _read_manifest(root / MANIFEST_FILENAME, path_pattern)

    def replace_files(self, paths: Sequence[str], contents: Iterable[bytes]) -> FileCounts:
        """Make `paths` the only managed files, and write those whose content differs.

        Args:
            paths: The relative paths of the files, in the order of writing.
            contents: The content of each of `paths`. It is consumed one file at a time.
        """
        new_paths = set(paths)
        stale_paths = self._managed_paths - new_paths
        directories = {(self._root / path).parent for path in self._managed_paths | new_paths}
        self._reject_unmanaged_files(new_paths - self._managed_paths, directories - {self._root})

        # Removal comes first: it needs no disk space, and a stale file may expose a hidden item.
        for path in TEMPORARY_FILENAME, *stale_paths:
            (self._root / path).unlink(missing_ok=True)
        for directory in directories:
            directory.mkdir(exist_ok=True)
        _sync_directories(directories)

        self._write_manifest(new_paths)
        written_count = sum(map(self._write_if_changed, paths, contents, strict=True))
        _sync_directories(directories)
        return FileCounts(written_count, len(paths) - written_count, len(stale_paths))

    def _reject_unmanaged_files(self, added_paths: set[str], subdirectories: set[Path]) -> None:
        """Raise if one of `added_paths` exists, or one of `subdirectories` is a file or a link."""
        added_files = (self._root / path for path in sorted(added_paths))
        conflicts = [path for path in added_files if os.path.lexists(path)]
        conflicts += [path for path in subdirectories if path.is_symlink() or path.is_file()]
        if conflicts:
            raise InputError(
                "rrw did not write this file, and needs its path. "
                "Move it, or publish to another directory.",
                str(conflicts[0]),
            )

    def _write_manifest(self, paths: set[str]) -> None:
        """Durably record `paths` as the managed files."""
        content = "".join(f"{path}\n" for path in sorted(paths)).encode()
        self._write_if_changed(MANIFEST_FILENAME, content)
        sync_directory(self._root)
        self._managed_paths = paths

    def _write_if_changed(self, relative_path: str, content: bytes) -> bool:
        """Write the file unless it already has `content`, and return whether it was written."""
        path = self._root / relative_path
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return False
        try:
            write_file_atomically(
                path,
                content,
                mode=_FILE_MODE,
                temporary_path=self._root / TEMPORARY_FILENAME,
                sync_parent=False,
            )
        except OSError as error:
            raise InputError(
                f"cannot write {path}: {error.strerror}. "
                "No file is partly written. Fix the cause and publish again."
            ) from None
        return True


@contextmanager
def open_output_directory(
    root: Path, path_pattern: re.Pattern[str], timeout: float = 0
) -> Iterator[OutputDirectory]:
    """Create the directory if it is missing, and hold its lock during the block.

    Args:
        root: The directory.
        path_pattern: Matches every relative path that may be managed.
        timeout: The number of seconds to wait for another process that holds the lock.
    """

    def open_descriptor() -> int:
        root.mkdir(parents=True, exist_ok=True)
        return os.open(root, os.O_RDONLY)

    deadline = time.monotonic() + timeout

    def describe_conflict() -> str | None:
        return None if time.monotonic() < deadline else f"another process is publishing to {root}"

    with acquire_lock(open_descriptor, describe_conflict):
        yield OutputDirectory(root, path_pattern)


def _read_manifest(manifest_path: Path, path_pattern: re.Pattern[str]) -> set[str]:
    """Return the relative paths in the manifest, all of which must match `path_pattern`."""
    if not manifest_path.exists():
        return set()
    paths = manifest_path.read_text(errors="replace").splitlines()
    if not all(map(path_pattern.fullmatch, paths)):
        raise InputError(
            "rrw did not write this manifest. Publish to a new directory.", str(manifest_path)
        )
    return set(paths)


def _sync_directories(directories: Iterable[Path]) -> None:
    for directory in directories:
        sync_directory(directory)
