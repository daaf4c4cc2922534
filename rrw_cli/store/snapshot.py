"""A consistent, read-only view of one commit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import lmdb

from rrw_cli.errors import DamageError, DatabaseError
from rrw_cli.messages import Operation
from rrw_cli.store import codec
from rrw_cli.store.connection import Connection, DatabaseReference
from rrw_cli.store.directory import Manifest, ManifestError, read_manifest
from rrw_cli.store.environment import begin_read, get_cache, get_file_size, open_environment
from rrw_cli.store.generations import get_generation_directory, list_generations
from rrw_cli.store.metadata import IngestionRules, LedgerEntry
from rrw_cli.store.recovery import find_newer_commit
from rrw_cli.store.schema import ANNOTATIONS, CARRIED_TABLES, Table, get_annotation_table
from rrw_cli.store.tables import TableReader


class Snapshot(TableReader):
    """The tables and the metadata of one commit. Use it from one thread.

    Attributes:
        database_directory: The directory of the database.
        generation: The number of the generation that holds the commit.
        generation_directory: That generation's directory.
        metadata: The commit's settings and counts.
        cache: Is shared by the snapshots of a generation, while a `Connection` keeps it open.
    """

    def __init__(
        self,
        database_directory: Path,
        generation: int,
        environment: lmdb.Environment,
        transaction: lmdb.Transaction,
    ) -> None:
        super().__init__(transaction)
        self.cache = get_cache(environment)
        self.database_directory = database_directory
        self.generation = generation
        self.generation_directory = get_generation_directory(database_directory, generation)
        self.metadata = codec.decode_metadata(self.decode_record(codec.METADATA_RECORD))

    def require_walks(self) -> None:
        """Raise a `DatabaseError` unless walks are stored."""
        if not self.metadata.walks.walks_per_item:
            raise DatabaseError(
                t"{self.database_directory} has no walks yet. Run {Operation('walk')} first."
            )

    def read_ledger(self) -> list[LedgerEntry]:
        """Return the inputs that were applied, oldest first."""
        return list(self._ledger)

    def read_rules(self) -> IngestionRules:
        """Return the merges, removals and erasures that apply to later inputs."""
        return self._rules

    def list_annotation_tables(self) -> list[Table]:
        """Return the tables of all annotation columns, including attributes and pairs."""
        columns = {**ANNOTATIONS, **self.metadata.counts.annotation_counts}
        return list(map(get_annotation_table, columns))

    def list_carried_tables(self) -> list[Table]:
        """Return the tables that pass unchanged into a rebuilt generation."""
        return [*self.list_annotation_tables(), *CARRIED_TABLES]

    def is_latest(self) -> bool:
        """Return whether nothing was written since this snapshot was opened."""
        if read_manifest(self.database_directory).generation != self.generation:
            return False
        with open_environment(self.generation_directory) as environment:
            return environment.info()["last_txnid"] == self._transaction.id()

    def get_file_size(self) -> int:
        """Return the size of the data file in bytes."""
        return get_file_size(self.generation_directory)

    @cached_property
    def _ledger(self) -> list[LedgerEntry]:
        return codec.decode_ledger(self.decode_record(codec.LEDGER_RECORD))

    @cached_property
    def _rules(self) -> IngestionRules:
        return codec.decode_fields(IngestionRules, self.decode_record(codec.RULES_RECORD))


@contextmanager
def open_snapshot(db: DatabaseReference) -> Iterator[Snapshot]:
    """Open the latest commit of `db`. Writers neither wait for a snapshot nor change it."""
    directory = Path(db)
    with ExitStack() as stack:
        manifest, environment, transaction = _begin_in_current_generation(db, stack)
        snapshot = Snapshot(directory, manifest.generation, environment, transaction)
        if snapshot.metadata.storage.commit_number < manifest.commit_number:
            raise DamageError("its latest change is missing", repairable=False)
        yield snapshot


def _begin_in_current_generation(
    db: DatabaseReference, stack: ExitStack
) -> tuple[Manifest, lmdb.Environment, lmdb.Transaction]:
    """Read the generation that the manifest names, retrying if a writer replaces it meanwhile."""
    directory = Path(db)
    while True:
        manifest = read_manifest(directory)
        path = get_generation_directory(directory, manifest.generation)
        try:
            if find_newer_commit(directory, manifest.generation):
                raise ManifestError(directory, "names an outdated generation")
            environment = stack.enter_context(open_environment(path, manifest.file_size))
            if isinstance(db, Connection):
                db.retain_environment(path)
            return manifest, environment, stack.enter_context(begin_read(environment))
        except (FileNotFoundError, DatabaseError) as error:
            if read_manifest(directory).generation != manifest.generation:
                continue
            if not isinstance(error, FileNotFoundError):
                raise
            if set(list_generations(directory)) - {manifest.generation}:
                raise ManifestError(directory, "names a missing generation") from None
            raise DamageError(f"{error.filename} is missing", repairable=False) from None
