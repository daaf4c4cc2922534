"""Messages and the progress line on stderr."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy from tqdm import tqdm

from rrw_cli import progress
from rrw_cli.cli.messages import format_for_cli
from rrw_cli.messages import Message
lazy from rrw_cli.output.escaping import escape_control_characters

_CLEAR_LINE = "\r\x1b[K"
_INITIAL_DELAY_SECONDS = 1.0
_REFRESH_INTERVAL_SECONDS = 0.2

_stderr_lock = threading.Lock()
_progress_ended = threading.Event()
_progress_ended.set()


def print_message(message: Message, prefix: str = "") -> None:
    """Print each line of `message` after `prefix`, clearing the progress line first."""
    clear_line = _CLEAR_LINE if sys.stderr.isatty() else ""
    with _stderr_lock, suppress(OSError):  # An unwritable stderr must not stop the command.
        for line in format_for_cli(message).split("\n"):
            sys.stderr.write(f"{clear_line}{prefix}{escape_control_characters(line)}\n")


def end_progress() -> None:
    """Clear the progress line and stop redrawing it, so that output can follow."""
    with _stderr_lock:
        if not _progress_ended.is_set() and sys.stderr.isatty():
            sys.stderr.write(_CLEAR_LINE)
            sys.stderr.flush()
        _progress_ended.set()


@contextmanager
def report_progress(*, quiet: bool) -> Iterator[None]:
    """Print log messages inside the block, and draw a progress line if stderr is a terminal.

    Args:
        quiet: Whether to print only warnings.
    """

    def print_log_message(message: Message, is_warning: bool) -> None:
        if is_warning or not quiet:
            print_message(message, "rrw: warning: " if is_warning else "")

    previous_listener = progress.listener
    progress.listener = print_log_message
    if not quiet and sys.stderr.isatty():
        _progress_ended.clear()
        threading.Thread(target=_draw_progress, args=[time.monotonic()], daemon=True).start()
    try:
        with progress.track_stage("working"):
            yield
    finally:
        progress.listener = previous_listener
        end_progress()


def _draw_progress(start_time: float) -> None:
    """Redraw the active stage until `end_progress`. A fast command ends before the first draw."""
    timeout = _INITIAL_DELAY_SECONDS
    while not _progress_ended.wait(timeout):
        timeout = _REFRESH_INTERVAL_SECONDS
        line = _format_stage(progress.get_active_stage(), time.monotonic() - start_time)
        with _stderr_lock:
            if not _progress_ended.is_set():
                sys.stderr.write(_CLEAR_LINE + line)
                sys.stderr.flush()


def _format_stage(stage: progress.Stage, elapsed_seconds: float) -> str:
    bar = "{percentage:3.0f}% {bar:20} " if stage.total_count else ""
    line: str = tqdm.format_meter(
        stage.completed_count,
        stage.total_count,
        elapsed_seconds,
        prefix=stage.name,
        bar_format="{desc} " + bar + "{elapsed}",
    )
    return line
