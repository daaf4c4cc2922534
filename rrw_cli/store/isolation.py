"""Reading a database in a child process, because some damage makes LMDB abort its process.

The child announces each stage on stderr. A failure counts as damage only in a stage that follows
LMDB's pages for the first time; any other failure has a cause outside the database.
"""

import errno
import signal
import sys
from collections.abc import Callable
from typing import Any
lazy import pickle
lazy import subprocess

from rrw_cli.errors import DamageError, RrwError
from rrw_cli.resources import is_memory_error, is_memory_error_message

_STAGE_PREFIX = "rrw stage: "
_STORAGE_STAGES = ("metadata", "pages", "checksums")
_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE)


def run_reader_process(module_name: str, *arguments: str) -> Any:
    """Run a module that calls `report_outcome`, and return its result or raise its error."""
    command = [sys.executable, "-P", "-m", module_name, *arguments]
    process = subprocess.run(command, capture_output=True, check=False)
    if process.returncode:
        raise _diagnose_failure(process.returncode, process.stderr.decode(errors="replace"))
    outcome = pickle.loads(process.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def announce_stage(name: str) -> None:
    """Tell the parent process that the stage `name` begins."""
    print(_STAGE_PREFIX + name, file=sys.stderr, flush=True)


def report_outcome(function: Callable[[], object]) -> None:
    """Call `function`, and send its result or its expected error to the parent process."""
    try:
        outcome = function()
    except Exception as error:
        if is_memory_error(error):
            outcome = MemoryError()
        elif isinstance(error, RrwError | OSError) and getattr(error, "errno", 0) != errno.EINVAL:
            outcome = error
        else:  # EINVAL is a seek to a damaged page number.
            raise
    pickle.dump(outcome, sys.stdout.buffer)


def _diagnose_failure(exit_code: int, stderr: str) -> Exception:
    if is_memory_error_message(stderr):
        return MemoryError()
    stage, _, stage_output = stderr.rpartition(_STAGE_PREFIX)[2].partition("\n")
    output_lines = (stage_output if _STAGE_PREFIX in stderr else stderr).splitlines()
    cause = signal.strsignal(-exit_code) if exit_code < 0 else "an error"
    details = "".join(f": {line}" for line in output_lines[-1:])
    if stage in _STORAGE_STAGES and (exit_code > 0 or -exit_code in _CRASH_SIGNALS):
        return DamageError(f"reading it ended with {cause}{details}")
    return RrwError(
        f"the process that reads the database ended with {cause}{details}. It had found no "
        "damage. Check the free memory and the installation, and try again."
    )
