"""Running commands in forked processes, and killing or pausing them at chosen points.

A forked process starts with the kernels loaded, and its patches do not affect the test process.
"""

import itertools
import multiprocessing
import os
import signal
from contextlib import contextmanager

import lmdb
import pytest
from helpers import run_cli

IGNORE_FORK_WARNING = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
TIMEOUT_SECONDS = 120

_FORK_CONTEXT = multiprocessing.get_context("fork")


def run_forked(function):
    """Call `function` in a forked process and return the exit code."""
    process = _FORK_CONTEXT.Process(target=function)
    process.start()
    process.join()
    return process.exitcode


def run_cli_until_killed(command, operation_index):
    """Run `command` in a forked process that gets SIGKILL just before one disk operation.

    Args:
        command: The command line.
        operation_index: The number of syncs, renames, directory removals and LMDB write
            transactions that complete first.

    Returns:
        The exit code, which is 0 if the command has no more operations than that.
    """
    operation_counter = itertools.count()

    def count_operation():
        if next(operation_counter) == operation_index:
            os.kill(os.getpid(), signal.SIGKILL)

    def run_command():
        for name in ("fsync", "replace", "rename", "rmdir"):
            setattr(os, name, _prepend_callback(count_operation, getattr(os, name)))
        _intercept_transactions(count_operation, write=True)
        run_cli(*command)

    return run_forked(run_command)


@contextmanager
def pause_in_transaction(function, *, write):
    """Call `function` in a forked process that pauses in an LMDB transaction during the block.

    Args:
        function: Runs a command. It must finish without error after the block.
        write: Whether to pause in the first write transaction, or in the first read transaction.

    Yields:
        The process id.
    """
    paused = _FORK_CONTEXT.Event()
    resumed = _FORK_CONTEXT.Event()

    def wait_until_resumed():
        paused.set()
        assert resumed.wait(TIMEOUT_SECONDS)

    def run_function():
        _intercept_transactions(wait_until_resumed, write=write)
        function()

    process = _FORK_CONTEXT.Process(target=run_function)
    process.start()
    try:
        assert paused.wait(TIMEOUT_SECONDS), "the process began no transaction"
        yield process.pid
    finally:
        resumed.set()
        process.join()
    assert process.exitcode == 0, f"the paused process ended with exit code {process.exitcode}"


def _prepend_callback(callback, function):
    """Return a function that calls `callback` and then `function`."""

    def call_both(*arguments, **options):
        callback()
        return function(*arguments, **options)

    return call_both


def _intercept_transactions(callback, *, write):
    """Call `callback` whenever this process has begun a write, or else a read, transaction."""
    open_environment = lmdb.open

    class EnvironmentProxy:
        def __init__(self, *arguments, **options):
            self._environment = open_environment(*arguments, **options)

        def __getattr__(self, name):
            return getattr(self._environment, name)

        def begin(self, **options):
            lmdb_transaction = self._environment.begin(**options)
            if options.get("write", False) == write:
                callback()
            return lmdb_transaction

    lmdb.open = EnvironmentProxy
