"""The thread pool. Results come in input order, so they never depend on the thread count."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

from rrw_cli import progress

WRITER_LOOKAHEAD = 8
"""A `lookahead` for small results, which keeps the workers busy while the consumer writes."""

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Use at most `count` threads inside the block. None keeps the current limit."""
    with _thread_limit.set(count or _thread_limit.get()):
        yield


def get_thread_count() -> int:
    """Return the limit that `use_threads` set, or else the number of usable cores."""
    return _thread_limit.get() or os.process_cpu_count() or 1


@contextmanager
def open_pool(worker_count: int) -> Iterator[ThreadPoolExecutor]:
    """Start `worker_count` threads, and on exit cancel queued tasks and wait for running ones.

    The workers inherit the caller's context variables. They divide its thread limit among
    themselves, so nested calls stay within it.
    """
    limit_per_worker = max(get_thread_count() // worker_count, 1)
    context = copy_context()

    def initialize_worker() -> None:
        for variable, value in context.items():
            variable.set(value)
        _thread_limit.set(limit_per_worker)

    pool = ThreadPoolExecutor(worker_count, initializer=initialize_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def map_ordered[T, R](
    function: Callable[[T], R], chunks: Sequence[T], lookahead: int = 1
) -> Iterator[R]:
    """Yield `function(chunk)` for each of `chunks`, and count them in the active stage.

    At most `lookahead` results per thread are computed ahead of the consumer, which bounds memory.
    """
    stage = progress.get_active_stage()
    results = _map_chunks(function, chunks, min(get_thread_count(), len(chunks)), lookahead)
    for completed_count, result in enumerate(results, 1):
        stage.completed_count = completed_count
        stage.total_count = len(chunks)
        yield result


def run_concurrently(*tasks: Callable[[], object]) -> list[Any]:
    """Run independent `tasks` in parallel and return their results."""
    return list(map_ordered(lambda task: task(), tasks))


def map_lazily[T, R](function: Callable[[T], R], chunks: Iterable[T]) -> Iterator[R]:
    """Like `map_ordered`, for `chunks` that the calling thread produces as they are needed."""
    return _map_chunks(function, chunks, get_thread_count(), 1)


def _map_chunks[T, R](
    function: Callable[[T], R], chunks: Iterable[T], worker_count: int, lookahead: int
) -> Iterator[R]:
    if worker_count <= 1:
        yield from map(function, chunks)
    else:
        with open_pool(worker_count) as pool:
            yield from pool.map(function, chunks, buffersize=lookahead * worker_count)
