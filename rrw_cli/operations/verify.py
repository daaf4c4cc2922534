"""Checking a whole database. It runs in a child process, because some damage makes LMDB abort."""

import os
from pathlib import Path

from rrw_cli import progress
from rrw_cli.memory_limit import MemorySize, parse_memory_size
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.parallel import get_thread_count
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.directory import read_manifest
from rrw_cli.store.isolation import run_reader_process

_CHECKER_MODULE = "rrw_cli.building.verification"


@validate_arguments
def verify(db: DatabaseReference, *, max_memory: MemorySize | None = None) -> list[str]:
    """Check `db`, and return the names of the checks. The first failure raises `DatabaseError`.

    Args:
        db: The database.
        max_memory: The most memory to use, in bytes or as "500M" or "4G". By default it is half of
            the available memory. Larger tables spill to disk, and the result is the same.
    """
    arguments = (os.fspath(db), str(get_thread_count()), str(parse_memory_size(max_memory) or 0))
    read_manifest(Path(db))
    with progress.track_stage("verifying"):
        return list(run_reader_process(_CHECKER_MODULE, *arguments))
