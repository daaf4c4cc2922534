"""The LMDB environment of one generation, and the checksum that each of its records carries."""

import fcntl
import os
import resource
import threading
from collections import Counter
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import lmdb
import xxhash
lazy from lmdb.verify import VerifyError
lazy from lmdb.verify import verify as verify_pages

from rrw_cli.errors import BusyError, DamageError, DatabaseError
from rrw_cli.messages import Operation
from rrw_cli.store.generations import DATA_FILENAME, READER_TABLE_FILENAME
lazy from rrw_cli.filesystem import inherit_owner, try_lock

CHECKSUM_BYTES = 8
PAGE_BYTES = 4096
_READ_LOCK_TIMEOUT_SECONDS = 60

# LMDB allows a process to open an environment only once, so it is shared by (device, inode).
_environments: dict[tuple[int, int], lmdb.Environment] = {}
_directories: dict[lmdb.Environment, Path] = {}
_caches: dict[lmdb.Environment, dict[str, Any]] = {}
_reference_counts: Counter[tuple[int, int]] = Counter()
_registry_mutex = threading.RLock()  # Reentrant, because a finalizer can release a reference.


def compute_checksum(key: bytes, payload: Buffer) -> bytes:
    """Return the bytes that follow `payload` in its record. They also bind it to `key`."""
    return xxhash.xxh3_64_digest(payload, xxhash.xxh3_64_intdigest(key))


def read_record(transaction: lmdb.Transaction, key: bytes, description: str) -> memoryview:
    """Return a record that must exist, verified and with its checksum.

    Args:
        transaction: The record is valid only while this is open.
        key: The record's key.
        description: What the record belongs to, for the error message.
    """
    try:
        record = memoryview(transaction.get(key) or b"")
    except lmdb.Error as error:
        raise DamageError(f"a record of {description} cannot be found ({error})") from None
    if compute_checksum(key, record[:-CHECKSUM_BYTES]) != record[-CHECKSUM_BYTES:]:
        raise DamageError(f"a record of {description} is missing or fails its checksum")
    return record


def get_map_size() -> int:
    """Return the size to which a data file can grow. `ulimit -v` must also cover the heap."""
    address_space_limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return 1 << 40 if address_space_limit == resource.RLIM_INFINITY else address_space_limit // 6


def get_directory(environment: lmdb.Environment) -> Path:
    """Return the directory of an open `environment`. Its own `path` method requires UTF-8."""
    return _directories[environment]


def get_cache(environment: lmdb.Environment) -> dict[str, Any]:
    """Return a mapping that lasts for as long as `environment` is open."""
    return _caches.setdefault(environment, {})


def get_file_size(directory: Path) -> int:
    """Return the size in bytes of the data file in `directory`."""
    return (directory / DATA_FILENAME).stat().st_size


def find_page_faults(directory: Path) -> list[str]:
    """Return the faults in LMDB's own pages. An open read transaction must keep them stable."""
    try:
        return list(verify_pages(str(directory)))  # type: ignore[no-untyped-call]
    except VerifyError as error:
        return [str(error)]


@contextmanager
def open_environment(directory: Path, min_file_size: int = 0) -> Iterator[lmdb.Environment]:
    """Open the environment in `directory`, or share it if this process already has it open.

    Args:
        directory: A generation's directory.
        min_file_size: A shorter data file is refused, because LMDB crashes on a truncated one.
    """
    data_path = directory / DATA_FILENAME
    file_status = data_path.stat()
    if file_status.st_size < min_file_size:
        raise DamageError(
            f"{data_path} has {file_status.st_size:,} of its {min_file_size:,} bytes",
            repairable=False,
        )
    file_id = (file_status.st_dev, file_status.st_ino)
    with _registry_mutex:
        if file_id not in _environments:
            _environments[file_id] = _open_lmdb(directory)
        _directories[_environments[file_id]] = directory
        _reference_counts[file_id] += 1
    try:
        yield _environments[file_id]
    finally:
        with _registry_mutex:
            _reference_counts[file_id] -= 1
            if not _reference_counts[file_id]:
                del _reference_counts[file_id]
                del _directories[_environments[file_id]]
                _caches.pop(_environments[file_id], None)
                _environments.pop(file_id).close()


@contextmanager
def begin_read(environment: lmdb.Environment) -> Iterator[lmdb.Transaction]:
    """Begin a read transaction in `environment`, whose pages no writer will reuse meanwhile.

    A process without write permission cannot register in LMDB's reader table. It holds a shared
    lock on the data file instead, and a writer that finds this lock writes a new generation.
    """
    directory = get_directory(environment)
    with ExitStack() as stack:
        if not environment.flags()["lock"]:
            data_file = stack.enter_context(open(directory / DATA_FILENAME, "rb"))
            if not try_lock(data_file.fileno(), fcntl.LOCK_SH, _READ_LOCK_TIMEOUT_SECONDS):
                raise BusyError(
                    f"{directory.parent} is being written, and without write permission it "
                    "cannot be read meanwhile. Try again later."
                )
        try:
            transaction = stack.enter_context(environment.begin(buffers=True))
        except lmdb.Error as error:
            raise DatabaseError(
                t"cannot read {directory} ({error}). Run {Operation('verify')}."
            ) from None
        yield transaction


@contextmanager
def exclude_unregistered_readers(directory: Path) -> Iterator[bool]:
    """Lock out the readers that `begin_read` cannot register, or yield False if one is active."""
    with open(directory / DATA_FILENAME, "r+b") as data_file:
        yield try_lock(data_file.fileno(), fcntl.LOCK_EX)


@contextmanager
def begin_write(environment: lmdb.Environment) -> Iterator[lmdb.Transaction]:
    """Begin a write transaction in `environment`, and translate LMDB's errors."""
    try:
        with environment.begin(write=True, buffers=True) as transaction:
            yield transaction
    except lmdb.MapFullError:
        raise DatabaseError("the database has outgrown `ulimit -v`. Raise that limit.") from None
    except lmdb.MemoryError:
        raise MemoryError from None
    except (lmdb.CorruptedError, lmdb.PageNotFoundError, lmdb.BadTxnError) as error:
        raise DamageError(f"LMDB's page structure is invalid ({error})") from None
    except lmdb.Error as error:
        raise DatabaseError(
            f"cannot write to {get_directory(environment)}: the disk is full or a file size limit "
            f"was reached ({error}). The database is unchanged. Free some space and try again."
        ) from None


def _open_lmdb(directory: Path) -> lmdb.Environment:
    reader_table_path = directory / READER_TABLE_FILENAME
    has_reader_table = reader_table_path.exists()
    can_register = _is_writable(reader_table_path if has_reader_table else directory)
    try:
        environment = lmdb.open(
            os.fsencode(directory),
            map_size=get_map_size(),
            readonly=not (can_register and _is_writable(directory / DATA_FILENAME)),
            lock=can_register,
            create=False,
            mode=0o600,
            max_readers=1024,
            lib_version=0,
        )
        environment.reader_check()  # A killed reader would pin old pages indefinitely.
    except lmdb.MemoryError:
        raise MemoryError from None
    except (lmdb.InvalidError, lmdb.VersionMismatchError, lmdb.CorruptedError) as error:
        raise DamageError(f"LMDB cannot open it ({error})", repairable=False) from None
    except lmdb.Error as error:
        raise DatabaseError(
            t"cannot open {error}. Check the directory's owner and the free space, "
            t"then run {Operation('verify')}."
        ) from None
    if can_register and not has_reader_table:
        inherit_owner(reader_table_path, directory)
    return environment


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=True)
