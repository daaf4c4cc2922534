"""Changing a database: one writer at a time, in the current generation or in a new one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rrw_cli import parallel, progress
from rrw_cli.errors import DamageError, DatabaseError
from rrw_cli.filesystem import sync_directory
from rrw_cli.memory_limit import MemorySize, parse_memory_size, use_memory_limit
from rrw_cli.resources import is_memory_error
from rrw_cli.store import generations, staging
from rrw_cli.store.connection import Connection, DatabaseReference
from rrw_cli.store.directory import (
    KEY_FILENAME,
    LOCK_FILENAME,
    Manifest,
    ManifestError,
    has_database,
    read_manifest,
    remove_temporary_files,
    validate_empty_directory,
    write_manifest,
    write_stamps,
)
from rrw_cli.store.environment import exclude_unregistered_readers, get_file_size, open_environment
from rrw_cli.store.generations import get_generation_directory
from rrw_cli.store.lock import lock_directory
from rrw_cli.store.metadata import FORMAT_VERSION, Metadata
from rrw_cli.store.patches import Patch
from rrw_cli.store.recovery import derive_manifest
from rrw_cli.store.schema import PERSONAL_TABLES, Table
from rrw_cli.store.snapshot import Snapshot, open_snapshot
from rrw_cli.store.transaction import WriteTransaction


class Writer:
    """Exclusive write access to `db`. A transaction that is not committed leaves no change."""

    def __init__(self, db: DatabaseReference) -> None:
        self._db = db
        self.directory = Path(db)

    @contextmanager
    def open_snapshot(self) -> Iterator[Snapshot]:
        """Open the latest commit, and finish publishing it if its writer was killed."""
        with open_snapshot(self._db) as snapshot:
            self._write_manifest_and_stamps(snapshot.generation, snapshot.metadata)
            yield snapshot

    def repair_manifest(self) -> None:
        """Point a missing, damaged or stale manifest to the newest committed generation."""
        try:
            with open_snapshot(self._db):
                return
        except ManifestError as error:
            manifest = derive_manifest(self.directory)
            write_manifest(self.directory, manifest)
            progress.log_warning(f"{error.finding}. Recovered generation {manifest.generation}.")

    def remove_stale_files(self) -> None:
        """Remove what a killed writer left. Generations stay unless the current one is readable."""
        remove_temporary_files(self.directory)
        if not has_database(self.directory):
            self._remove_other_generations(None)
        elif len(generations.list_other_generations(self.directory, None)) > 1:
            with suppress(DamageError), self.open_snapshot() as snapshot:
                self._remove_other_generations(snapshot.generation)

    @contextmanager
    def begin_transaction(
        self, base: Snapshot, patches: Sequence[Patch] = (), purged_tables: Sequence[Table] = ()
    ) -> Iterator[WriteTransaction]:
        """Begin a transaction that changes a snapshot.

        The first change to a database of an older format also migrates it, in the same commit.

        Args:
            base: The snapshot to change.
            patches: The first changes of the transaction.
            purged_tables: The tables whose outdated rows must leave the disk. LMDB does not
                overwrite freed pages, so with any the commit goes to a new generation.
        """
        if base.metadata.storage.format_version < FORMAT_VERSION:
            purged_tables = purged_tables or PERSONAL_TABLES  # Format 1 retained expired rows.
        if not purged_tables:
            with exclude_unregistered_readers(base.generation_directory) as is_exclusive:
                if is_exclusive:
                    with self._open_transaction(base.generation, base) as transaction:
                        transaction.apply_patches(patches)
                        yield transaction
                    return
        with self.create_generation() as transaction:
            with progress.track_stage("copying"):
                transaction.clone_generation(base, patches, purged_tables)
            yield transaction

    @contextmanager
    def create_generation(self) -> Iterator[WriteTransaction]:
        """Begin a transaction that fills a new generation, which replaces all others on commit."""
        with (
            self._reserve_generation() as generation,
            self._open_transaction(generation, None) as transaction,
        ):
            yield transaction

    def adopt_generation(self, source: Writer) -> None:
        """Move the generation of `source`, on the same file system, here as the current one."""
        with source.open_snapshot() as snapshot:
            data_path = snapshot.generation_directory / generations.DATA_FILENAME
        with self._reserve_generation() as generation:
            path = get_generation_directory(self.directory, generation)
            data_path.replace(path / generations.DATA_FILENAME)
            sync_directory(path)
            self._write_manifest_and_stamps(generation, snapshot.metadata)

    @contextmanager
    def _reserve_generation(self) -> Iterator[int]:
        """Yield a pending generation. Afterwards only it remains, or all others do."""
        min_generation = 1 + (manifest.generation if (manifest := self._find_manifest()) else 0)
        generation = generations.create_pending_generation(self.directory, min_generation)
        try:
            yield generation
        finally:
            if (manifest := self._find_manifest()) and manifest.generation == generation:
                generations.inherit_cache_files(
                    get_generation_directory(self.directory, min_generation - 1),
                    get_generation_directory(self.directory, generation),
                )
                self._remove_other_generations(generation)
            else:
                generations.remove_generation(get_generation_directory(self.directory, generation))
            if isinstance(self._db, Connection):
                self._db.close()  # An open environment would keep the deleted file on disk.

    def commit(
        self, transaction: WriteTransaction, metadata: Metadata, *, is_compact: bool = False
    ) -> Metadata:
        """Commit `transaction` and switch readers to it. See `WriteTransaction.commit`."""
        with progress.track_stage("saving"):
            metadata = transaction.commit(metadata, is_compact=is_compact)
        self._write_manifest_and_stamps(transaction.generation, metadata)
        return metadata

    @contextmanager
    def _open_transaction(
        self, generation: int, base: Snapshot | None
    ) -> Iterator[WriteTransaction]:
        path = get_generation_directory(self.directory, generation)
        with open_environment(path) as environment, parallel.open_pool(1) as flush_executor:
            yield WriteTransaction(generation, environment, base, flush_executor)

    def _write_manifest_and_stamps(self, generation: int, metadata: Metadata) -> None:
        storage = metadata.storage
        path = get_generation_directory(self.directory, generation)
        file_size = get_file_size(path)
        manifest = Manifest(storage.format_version, generation, storage.commit_number, file_size)
        stored = self._find_manifest() or ()
        if stored[:3] != manifest[:3]:  # An older manifest of this generation would remain valid.
            write_manifest(self.directory, manifest, is_durable=stored[:2] != manifest[:2])
        generations.mark_published(path)
        write_stamps(self.directory, storage)

    def _find_manifest(self) -> Manifest | None:
        with suppress(DatabaseError):
            return read_manifest(self.directory)
        return None

    def _remove_other_generations(self, generation: int | None) -> None:
        for path in generations.list_other_generations(self.directory, generation):
            generations.remove_generation(path)


@contextmanager
def open_writer(
    db: DatabaseReference,
    operation_name: str,
    timeout: float = 0,
    *,
    create: bool = False,
    is_brief: bool = False,
    max_memory: MemorySize | None = None,
) -> Iterator[Writer]:
    """Lock a database, and remove the files that a killed writer left.

    Args:
        db: The database.
        operation_name: What other writers are told holds the lock.
        timeout: The number of seconds to wait for another writer.
        create: Whether `db` may be a new or empty directory.
        is_brief: Whether it only commits followed rows or a compaction. Other writers then wait for
            it, and a compaction in progress continues.
        max_memory: The limit for writing whole tables, by default half of the available memory.
    """
    directory = Path(db)
    with ExitStack() as stack:
        stack.enter_context(use_memory_limit(parse_memory_size(max_memory), directory))
        if isinstance(db, Connection):
            stack.enter_context(db.write_mutex)
        is_new_directory = create and not directory.exists()
        if not create or has_database(directory):
            with suppress(ManifestError):  # The operation repairs it, or fails on its snapshot.
                read_manifest(directory)
        elif not is_new_directory:
            validate_empty_directory(directory)
            directory.chmod(0o700)
        try:
            stack.enter_context(
                lock_directory(directory, operation_name, timeout, is_brief=is_brief)
            )
            staging.remove_directories(directory, keep_active=is_brief)
            writer = Writer(db)
            writer.remove_stale_files()
            try:
                yield writer
            finally:
                if is_new_directory and not has_database(directory):
                    writer.remove_stale_files()
                    (directory / KEY_FILENAME).unlink(missing_ok=True)
                    (directory / LOCK_FILENAME).unlink()
                    with suppress(OSError):  # Another writer has created its lock file.
                        directory.rmdir()
        except OSError as error:
            if is_memory_error(error):
                raise MemoryError from None
            raise DatabaseError(
                f"cannot write to {directory}: {error.strerror or error}. The database is intact. "
                "Correct that and try again."
            ) from None
