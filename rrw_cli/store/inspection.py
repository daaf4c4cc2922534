"""Reading the identity and the rules of a database that may be damaged.

`inspect_database` runs this module as a program, with the database as its argument.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from rrw_cli.errors import DamageError
from rrw_cli.store.directory import has_managed_files
from rrw_cli.store.environment import begin_read, open_environment
from rrw_cli.store.generations import get_generation_directory
from rrw_cli.store.isolation import announce_stage, report_outcome, run_reader_process
from rrw_cli.store.metadata import IngestionRules
from rrw_cli.store.recovery import derive_manifest
from rrw_cli.store.snapshot import Snapshot

type Inspection = tuple[str | None, IngestionRules | None]


def inspect_database(directory: Path) -> Inspection:
    """Return the key fingerprint and the rules in `directory`, each None if it is unreadable."""
    if not has_managed_files(directory):  # LMDB would create a lock file in a foreign directory.
        return None, None
    try:
        inspection: Inspection = run_reader_process(__name__, os.fspath(directory))
    except DamageError:
        return None, None
    return inspection


def _read_records(directory: Path) -> Inspection:
    announce_stage("metadata")
    generation = derive_manifest(directory).generation
    path = get_generation_directory(directory, generation)
    with open_environment(path) as environment, begin_read(environment) as transaction:
        snapshot = Snapshot(directory, generation, environment, transaction)
        rules = None
        with suppress(DamageError):
            rules = snapshot.read_rules()
        return snapshot.metadata.storage.key_fingerprint, rules


if __name__ == "__main__":
    report_outcome(lambda: _read_records(Path(sys.argv[1])))
