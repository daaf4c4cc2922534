"""Applying the thread limit of `parallel` to Arrow's own thread pool."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from rrw_cli import parallel


@contextmanager
def limit_arrow_threads() -> Iterator[None]:
    """Shrink Arrow's pool to `parallel.get_thread_count()` inside the block.

    The pool belongs to the whole process, so it is never enlarged, and is restored afterwards.
    """
    previous_count = pa.cpu_count()
    if parallel.get_thread_count() >= previous_count:
        yield
        return
    pa.set_cpu_count(parallel.get_thread_count())
    try:
        yield
    finally:
        pa.set_cpu_count(max(previous_count, pa.cpu_count()))
