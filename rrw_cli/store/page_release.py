"""Unmapping pages that a scan has read, so that they do not count as resident memory."""

import mmap
from collections.abc import Sequence

import lmdb
import numpy as np

from rrw_cli.jit.abi import get_address
from rrw_cli.store.column_reader import advise_pages
from rrw_cli.store.columns import RECORD_BYTES, make_record_key
from rrw_cli.store.runs import Run


def release_run_pages(transaction: lmdb.Transaction, runs: Sequence[Run]) -> None:
    """Unmap the part of the file from the first record of `runs` to the last.

    The pages stay in the system's cache, and a later read maps them again.

    Args:
        transaction: A read-only transaction, whose records all lie in one shared mapping.
        runs: The runs that were read.
    """
    records = (
        transaction.get(make_record_key(column.number, index))
        for run in runs
        for column in run.list_columns()
        for index in (0, column.byte_count // RECORD_BYTES)
    )
    addresses = [
        get_address(np.frombuffer(record, np.uint8))
        for record in records
        if isinstance(record, memoryview)  # Unlike a copy, it points into the mapping.
    ]
    if addresses:
        advise_pages(range(min(addresses), max(addresses)), mmap.MADV_DONTNEED)
