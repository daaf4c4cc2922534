"""Compacting a database while a stream commits to it.

The new generation is built from a snapshot, in a staging directory and without the writer's lock.
It then catches up with the rows that were followed meanwhile, and replaces the old one.
"""

from contextlib import ExitStack, suppress
from pathlib import Path

from rrw_cli import progress
from rrw_cli.building import compaction
from rrw_cli.errors import BusyError, DamageError, DatabaseError
from rrw_cli.memory_limit import use_memory_limit
from rrw_cli.resources import ResourceError
from rrw_cli.store import staging
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import Snapshot, open_snapshot
from rrw_cli.store.writer import Writer, open_writer
lazy from rrw_cli.updates.commit_replay import replay_followed_commits

_OPERATION_NAME = "update"
_UNLOCKED_REPLAY_COUNT = 2
"""Each round is shorter than the last, so little is left for the one that holds the lock."""


def compact_if_needed(db: DatabaseReference) -> bool:
    """Rebuild the file of `db` if it is too large. Call this without the writer's lock.

    The last commit is safe, so a failure only warns. Another writer cancels the compaction.

    Returns:
        False after such a failure.
    """
    with open_snapshot(db) as snapshot:
        if not compaction.needs_compaction(snapshot):
            return True
    try:
        with suppress(BusyError):
            _run_compaction(db)
    except DamageError:
        raise
    except (DatabaseError, OSError, ResourceError) as error:
        progress.log_warning(
            f"the update is applied, but the database could not be compacted: {error}"
        )
        return False
    return True


def _run_compaction(db: DatabaseReference) -> None:
    with ExitStack() as stack:
        with open_writer(db, _OPERATION_NAME, is_brief=True) as writer:
            if staging.is_active(writer.directory):
                return
            path = stack.enter_context(staging.create_directory(writer.directory))
        try:
            with use_memory_limit(None, path):
                _rebuild_and_adopt(db, path)
        except DatabaseError, OSError:
            if path.exists():  # Otherwise, the cause is the writer that deleted it.
                raise


def _rebuild_and_adopt(db: DatabaseReference, staging_directory: Path) -> None:
    target = Writer(staging_directory)
    with ExitStack() as stack:
        base = stack.enter_context(open_snapshot(db))
        compaction.write_compact_generation(target, base, base.metadata.graph)
        for _ in range(_UNLOCKED_REPLAY_COUNT):
            latest = stack.enter_context(open_snapshot(db))
            if not _replay_new_commits(target, base, latest):
                return
            base = latest
        with open_writer(db, _OPERATION_NAME, is_brief=True) as writer:
            with writer.open_snapshot() as latest:
                if not _replay_new_commits(target, base, latest):
                    return
            writer.adopt_generation(target)


def _replay_new_commits(target: Writer, base: Snapshot, latest: Snapshot) -> bool:
    """Bring `target` from `base` to `latest`. Return False if the compaction was cancelled."""
    if latest.generation != base.generation or not target.directory.exists():
        return False
    if latest.metadata != base.metadata:
        replay_followed_commits(target, base, latest)
    return True
