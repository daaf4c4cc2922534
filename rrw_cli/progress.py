"""Progress and log messages. Operations record them; the command line displays them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
lazy import logging

from rrw_cli.messages import Message, format_message


class Stage:
    """A named unit of work, with `completed_count` of `total_count` chunks finished."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.completed_count = 0
        self.total_count = 0


_active_stages: list[Stage] = []


@contextmanager
def track_stage(name: str) -> Iterator[None]:
    """Name the work inside the block. `parallel.map_ordered` counts its chunks."""
    stage = Stage(name)
    _active_stages.append(stage)
    try:
        yield
    finally:
        _active_stages.remove(stage)


def get_active_stage() -> Stage:
    """Return the innermost active stage, or an unnamed one if there is none."""
    innermost = _active_stages[-1:]  # One atomic read: other threads change the list.
    return innermost[0] if innermost else Stage("")


def _write_to_logger(message: Message, is_warning: bool) -> None:
    level = logging.WARNING if is_warning else logging.INFO
    logging.getLogger("rrw").log(level, format_message(message))


listener: Callable[[Message, bool], None] = _write_to_logger
"""Receives each message and whether it is a warning. The command line installs its own."""


def log_info(message: Message) -> None:
    """Log a `message` that quiet mode suppresses."""
    listener(message, False)


def log_warning(message: Message) -> None:
    """Log a `message` that needs the user's attention."""
    listener(message, True)
