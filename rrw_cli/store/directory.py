"""The files of a database directory: the manifest, the key, the lock and the stamps."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rrw_cli.errors import DamageError, DatabaseError, InputError
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.generations import (
    get_generation_directory,
    is_own_generation,
    is_published,
    list_generations,
)
from rrw_cli.store.metadata import FORMAT_VERSION, StorageInfo
lazy from rrw_cli.filesystem import TEMPORARY_SUFFIX, sync_directory, write_file_atomically

MANIFEST_FILENAME = "CURRENT"
KEY_FILENAME = "key"
LOCK_FILENAME = "lock"
LOCK_SIGNATURE = "`rrw "
"""The start of the lock file's content. It proves that rrw wrote in the directory."""

KEY_BYTES = 16
_STAMP_FILENAMES = ("graph.stamp", "walks.stamp")
_MANAGED_FILENAMES = (MANIFEST_FILENAME, KEY_FILENAME, LOCK_FILENAME, *_STAMP_FILENAMES)


class ManifestError(DamageError):
    """The manifest is missing, unreadable or stale. `rebuild` derives it from the generations."""

    def __init__(self, directory: Path, fault: str) -> None:
        super().__init__(f"{directory / MANIFEST_FILENAME} {fault}")


class Manifest(NamedTuple):
    """The current generation and its format, with lower bounds on its commit number and size."""

    format_version: int
    generation: int
    commit_number: int
    file_size: int


def has_database(db: DatabaseReference) -> bool:
    """Return whether a database was ever committed in `db`, even if its manifest is lost."""
    directory = Path(db)
    paths = (get_generation_directory(directory, number) for number in list_generations(directory))
    return any(map(is_published, paths)) or (directory / MANIFEST_FILENAME).exists()


def has_managed_files(directory: Path) -> bool:
    """Return whether `directory` has any of the files that lie beside a database's generations."""
    return any((directory / filename).exists() for filename in _MANAGED_FILENAMES)


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest in `directory`, refusing a format that this release cannot read."""
    path = directory / MANIFEST_FILENAME
    try:
        fields = path.read_bytes().split()
        if fields[0] == b"rrw":
            validate_format_version(directory, int(fields[1]))
        manifest = Manifest(*map(int, fields[1:5]))
        if fields[0] == b"rrw" and fields[5:] in ([], [_compute_checksum(manifest).encode()]):
            return manifest
    except FileNotFoundError, NotADirectoryError:
        if not has_database(directory):
            raise DatabaseError(
                t"no database at {directory}. Run {Operation('build_graph')} first, "
                t"or name one with {Parameter('db')}."
            ) from None
        if path.exists():  # The first build has just finished.
            return read_manifest(directory)
        raise ManifestError(directory, "is missing") from None
    except IndexError, TypeError, ValueError:
        raise ManifestError(directory, "is unreadable") from None
    raise ManifestError(directory, "fails its checksum")


def validate_format_version(directory: Path, format_version: int) -> None:
    """Refuse the database in `directory` if a later release wrote its `format_version`."""
    if format_version > FORMAT_VERSION:
        raise DatabaseError(
            f"{directory} has format version {format_version}, and this rrw reads up to "
            f"version {FORMAT_VERSION}. Upgrade rrw."
        )


def write_manifest(directory: Path, manifest: Manifest, *, is_durable: bool = True) -> None:
    """Switch the readers of `directory` to `manifest`, atomically. Format 1 has no checksum.

    Unless `is_durable`, a power failure may restore the previous manifest.
    """
    checksums = [_compute_checksum(manifest)] if manifest.format_version > 1 else []
    line = " ".join(map(str, ("rrw", *manifest, *checksums)))
    _write_line(directory / MANIFEST_FILENAME, line, sync_parent=is_durable)


def validate_empty_directory(directory: Path) -> None:
    """Refuse `directory` for a new database unless it is empty or an unfinished build left it."""
    if not directory.is_dir() or not all(map(_is_build_leftover, directory.iterdir())):
        raise InputError(f"{directory} holds something else. Name a new or empty directory.")


def remove_temporary_files(directory: Path) -> None:
    """Remove what interrupted atomic writes left in `directory`."""
    for filename in _MANAGED_FILENAMES:
        (directory / f"{filename}{TEMPORARY_SUFFIX}").unlink(missing_ok=True)


def read_key(directory: Path) -> bytes | None:
    """Return the key for hashing basket ids, or None if `directory` has no valid one."""
    with suppress(FileNotFoundError, ValueError):
        key = bytes.fromhex((directory / KEY_FILENAME).read_text())
        if len(key) == KEY_BYTES:
            return key
    return None


def write_key(directory: Path, key: bytes) -> None:
    """Store `key` in `directory`, readable by its owner only."""
    _write_line(directory / KEY_FILENAME, key.hex())


def write_stamps(directory: Path, storage: StorageInfo) -> None:
    """Write the stamps of `storage` to their files, touching only those that differ."""
    stamps = (storage.graph_stamp, storage.walks_stamp)
    has_changed = False
    for filename, stamp in zip(_STAMP_FILENAMES, stamps, strict=True):
        path = directory / filename
        if not stamp:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != f"{stamp}\n".encode():
            # An empty stamp has a new modification time too, and the next writer repairs it.
            _write_line(path, stamp, sync_content=False, sync_parent=False)
            has_changed = True
    if has_changed:
        sync_directory(directory)


def _write_line(
    path: Path, line: str, *, sync_content: bool = True, sync_parent: bool = True
) -> None:
    write_file_atomically(
        path,
        f"{line}\n".encode(),
        sync_content=sync_content,
        sync_parent=sync_parent,
        keep_directory_owner=True,
    )


def _compute_checksum(manifest: Manifest) -> str:
    """Return the value that tells a damaged manifest from a data file that lost a commit."""
    return str(zlib.crc32(" ".join(map(str, manifest)).encode()))


def _is_build_leftover(path: Path) -> bool:
    """Return whether `path`, in a directory without a database, is provably no file of the user."""
    if path.name == "lost+found":
        return True
    lock_path = path.with_name(LOCK_FILENAME)
    if not lock_path.is_file(follow_symlinks=False):
        return False
    with lock_path.open(errors="replace") as lock_file:
        signature = lock_file.read(len(LOCK_SIGNATURE))
    if signature != LOCK_SIGNATURE:
        return path == lock_path and not signature
    return path.name.removesuffix(TEMPORARY_SUFFIX) in _MANAGED_FILENAMES or is_own_generation(path)
