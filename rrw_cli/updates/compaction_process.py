"""Compaction in a child process, so that it does not compete with a stream for the GIL.

Run as a module, this is the child. It ends when its standard input does.
"""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from rrw_cli import parallel, progress
from rrw_cli.errors import RrwError
from rrw_cli.messages import format_message
lazy from rrw_cli.updates.online_compaction import compact_if_needed

_RETRY_DELAY_SECONDS = 300
_NICENESS = 10


class CompactionProcess:
    """Runs at most one compaction of the database in `directory` at a time."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._process: subprocess.Popen[bytes] | None = None
        self._retry_time = -math.inf

    def can_start(self) -> bool:
        """Return whether none is running, and none has failed lately."""
        if self._process and self._process.poll() is not None:
            self.wait()
        return self._process is None and time.monotonic() >= self._retry_time

    def start(self) -> None:
        """Start a compaction that leaves one core to the caller."""
        thread_count = max(parallel.get_thread_count() - 1, 1)
        command = [sys.executable, "-P", "-m", __name__, str(self._directory), str(thread_count)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def wait(self) -> None:
        """Wait for the running compaction, if any, and log its warnings."""
        if process := self._process:
            with process:
                assert process.stdout is not None
                warnings = process.stdout.read().decode(errors="replace").splitlines()
                exit_code = process.wait()
            self._process = None
            for warning in warnings:
                progress.log_warning(warning)
            if exit_code:
                self._retry_time = time.monotonic() + _RETRY_DELAY_SECONDS

    def cancel(self) -> None:
        """End the running compaction, if any. The next writer deletes its staging directory."""
        if self._process:
            self._process.kill()
            self.wait()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _run_child(directory: str, thread_count: str) -> bool:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.nice(_NICENESS)
    progress.listener = lambda message, is_warning: (
        print(format_message(message), flush=True) if is_warning else None
    )
    try:
        with parallel.use_threads(int(thread_count)):
            return compact_if_needed(directory)
    except (RrwError, MemoryError) as error:
        progress.log_warning(
            f"the database could not be compacted: {str(error) or 'out of memory'}"
        )
        return False


if __name__ == "__main__":
    os._exit(0 if _run_child(*sys.argv[1:]) else 1)
