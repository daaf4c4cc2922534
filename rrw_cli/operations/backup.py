"""Copying a database."""

from pathlib import Path

from rrw_cli import progress
from rrw_cli.errors import InputError
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.directory import has_database, read_key, write_key
from rrw_cli.store.metadata import IngestionRules
from rrw_cli.store.snapshot import open_snapshot
lazy from rrw_cli.ingestion.pseudonyms import compute_key_fingerprint, load_basket_key
lazy from rrw_cli.store.inspection import inspect_database
lazy from rrw_cli.store.writer import open_writer
lazy from rrw_cli.updates.restore import copy_database


@validate_arguments
def backup(
    db: DatabaseReference, target: DatabaseReference, *, force: bool = False, wait: float = 0
) -> None:
    """Copy one commit and the key to a new database, verifying every record.

    If `db` or the copy that it replaces has forgotten or readmitted a basket, the later decision
    holds.

    Args:
        db: The database to copy. It may be written meanwhile.
        target: The directory of the copy.
        force: Whether to replace an earlier copy of `db`, atomically.
        wait: The number of seconds to wait for another writer of `target`.
    """
    if Path(target).resolve().is_relative_to(Path(db).resolve()):
        raise InputError(f"{target} lies within the database. Name another directory.")
    with open_snapshot(db) as source:
        key = load_basket_key(source)
    if has_database(target) and read_key(Path(target)) != key:
        _inspect_target(Path(target), key, force)  # Locking would write to a foreign directory.
    with open_writer(target, "backup", wait, create=True) as writer, open_snapshot(db) as source:
        key = load_basket_key(source)
        replaced_rules = None
        if has_database(target):
            replaced_rules = _inspect_target(writer.directory, key, force)
            if replaced_rules is None:
                progress.log_warning(
                    f"{target} is too damaged to tell which baskets it had forgotten. Forget "
                    "again those that were forgotten after this copy was made."
                )
        write_key(writer.directory, key)
        copy_database(writer, source, replaced_rules)


def _inspect_target(target: Path, key: bytes, force: bool) -> IngestionRules | None:
    """Refuse to replace `target` unless it provably has `key`. Return its rules, if readable."""
    fingerprint, rules = inspect_database(target)
    if fingerprint is None and (target_key := read_key(target)):
        fingerprint = compute_key_fingerprint(target_key)
    if fingerprint != compute_key_fingerprint(key):
        raise InputError(
            f"{target} is no copy of this database, or too damaged to be recognised as one. "
            "Name another directory, or move it away."
        )
    if not force:
        raise InputError(
            t"{target} is already a database. To replace it, give {Parameter('force', True)}."
        )
    return rules
