"""The generation directories of a database: which ones rrw made, and how they are deleted.

A generation is *pending* from its creation until the manifest has named it, and *published* from
then on. No reader has seen a pending generation, so deleting one loses nothing.
"""

import errno
import os
import re
from contextlib import suppress
from pathlib import Path

lazy from rrw_cli.filesystem import inherit_owner, sync_directory

DATA_FILENAME = "data.mdb"
READER_TABLE_FILENAME = "lock.mdb"
CACHE_PREFIX = "cache-"
"""Queries may add files with this prefix to a generation. They are deleted with it."""
FEATURE_CACHE_PREFIX = f"{CACHE_PREFIX}features-"
"""These files hold nothing about baskets, so the next generation inherits them."""

_PENDING_FILENAME = "pending"
_OWN_FILENAMES = (_PENDING_FILENAME, READER_TABLE_FILENAME, DATA_FILENAME)
_DELETED_SUFFIX = ".old"
_NAME_PATTERN = re.compile(r"generation-([1-9][0-9]*)(\.old)?")
_READER_TABLE_BYTES = 17 * 4096


def get_generation_directory(directory: Path, generation: int) -> Path:
    """Return the directory of the LMDB environment of `generation`."""
    return directory / f"generation-{generation}"


def list_generations(directory: Path) -> list[int]:
    """Return the numbers in the names of generation directories, highest first."""
    with suppress(FileNotFoundError, NotADirectoryError):
        matches = map(_NAME_PATTERN.fullmatch, os.listdir(directory))
        return sorted((int(match[1]) for match in matches if match and not match[2]), reverse=True)
    return []


def is_published(path: Path) -> bool:
    """Return whether the generation in `path` has data and is not marked as pending."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return (path / DATA_FILENAME).stat().st_size > 0 and not is_pending(path)
    return False


def is_pending(path: Path) -> bool:
    """Return whether the generation in `path` is marked as pending."""
    return (path / _PENDING_FILENAME).exists()


def create_pending_generation(directory: Path, min_generation: int) -> int:
    """Create an empty generation above all others and at least `min_generation`, and return it."""
    generation = max([min_generation, *(number + 1 for number in list_generations(directory))])
    path = get_generation_directory(directory, generation)
    path.mkdir(mode=0o700)
    inherit_owner(path, directory)
    try:
        for filename in _OWN_FILENAMES:
            (path / filename).touch(0o600)
            inherit_owner(path / filename, directory)
        # LMDB would map a sparse lock file, which ends in SIGBUS on a full disk.
        (path / READER_TABLE_FILENAME).write_bytes(bytes(_READER_TABLE_BYTES))
        sync_directory(path)
        sync_directory(directory)
    except OSError:
        remove_generation(path)
        raise
    return generation


def inherit_cache_files(source: Path, path: Path) -> None:
    """Link the files with `FEATURE_CACHE_PREFIX` of the generation in `source` into `path`."""
    with suppress(OSError):
        for file_path in source.glob(f"{FEATURE_CACHE_PREFIX}*"):
            os.link(file_path, path / file_path.name)


def mark_published(path: Path) -> None:
    """Record durably that the manifest names the generation in `path`."""
    if is_pending(path):
        (path / _PENDING_FILENAME).unlink()
        sync_directory(path)


def is_own_generation(path: Path) -> bool:
    """Return whether `path` has the name of a generation, and holds only a generation's files."""
    if not _is_generation_directory(path):
        return False
    names = os.listdir(path)
    return len(_select_own_files(path, names)) == len(names)


def list_other_generations(directory: Path, generation: int | None) -> list[Path]:
    """Return the directories other than that of `generation`, the partly deleted ones first."""
    current_path = generation and get_generation_directory(directory, generation)
    paths = filter(_is_generation_directory, sorted(directory.iterdir(), reverse=True))
    return [path for path in paths if path != current_path]


def remove_generation(path: Path) -> None:
    """Delete the files that rrw wrote in `path`, and the directory unless it holds any other.

    A query may add a cache file meanwhile. The next writer then deletes what is left.
    """
    if is_own_generation(path) and not path.with_suffix(_DELETED_SUFFIX).exists():
        # After the rename, a reader that is opening it finds either all files or none.
        path = path.rename(path.with_suffix(_DELETED_SUFFIX))
    for file_path in _select_own_files(path, os.listdir(path)):
        file_path.unlink(missing_ok=True)
    try:
        path.rmdir()
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise


def _is_generation_directory(path: Path) -> bool:
    return bool(_NAME_PATTERN.fullmatch(path.name)) and path.is_dir(follow_symlinks=False)


def _select_own_files(path: Path, names: list[str]) -> list[Path]:
    """Return the generation's files among the `names` in `path`, in the order of deletion."""
    own_names = [name for name in reversed(_OWN_FILENAMES) if name in names]
    if own_names or path.suffix == _DELETED_SUFFIX:
        own_names[:0] = [name for name in names if name.startswith(CACHE_PREFIX)]
    return [path / name for name in own_names]
