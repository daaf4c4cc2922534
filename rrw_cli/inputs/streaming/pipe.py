"""Reading a pipe in a thread, so that its producer need not wait for a commit."""

import os
import sys
import threading
import time
from contextlib import ExitStack
from typing import IO, Any

from rrw_cli.errors import InputError
from rrw_cli.inputs.sources import STANDARD_INPUT, get_source_name

type StreamSource = str | os.PathLike[str] | IO[bytes]
"""The path of a pipe or a file, "-" for standard input, or a file that is open in binary mode."""

MAX_BUFFER_BYTES = 64 << 20
MAX_BUFFER_LINE_COUNT = 500_000
"""Once either amount is waiting, the producer has to."""

_BLOCK_BYTES = 1 << 20
_POLL_INTERVAL_SECONDS = 0.1
_MIN_BURST_BYTES = 4096
_BURST_PAUSE_SECONDS = 0.02
_MAX_BURST_SECONDS = 0.5


class PipeReader:
    """Collects the bytes of `source` until it ends or `stop_event` is set.

    Attributes:
        name: The name of the input in messages.
        is_finished: Whether `take_bytes` has returned the last bytes.
    """

    def __init__(self, source: StreamSource, stop_event: threading.Event) -> None:
        is_path = isinstance(source, str | os.PathLike)
        self.name = get_source_name(source) if is_path else "the stream"
        self.is_finished = False
        self._stop_event = stop_event
        self._buffer = bytearray()
        self._line_count = 0
        self._condition = threading.Condition()
        self._is_closed = False
        self._error: Exception | None = None
        threading.Thread(target=self._read_source, args=[source], daemon=True).start()

    def take_bytes(self, timeout: float) -> bytes:
        """Return all bytes that have arrived, waiting up to `timeout` seconds for the first."""
        deadline = time.monotonic() + timeout
        with self._condition:
            while not (self._buffer or self._is_closed or time.monotonic() >= deadline):
                if self._stop_event.is_set():
                    break
                self._condition.wait(_POLL_INTERVAL_SECONDS)
            self._wait_for_burst_end()
            if self._stop_event.is_set():  # This lets the thread empty the pipe.
                self._condition.wait_for(lambda: self._is_closed, _POLL_INTERVAL_SECONDS)
                self._is_closed = True
            data = bytes(self._buffer)
            self._buffer.clear()
            self._line_count = 0
            self._condition.notify_all()
            if self._error and not data:
                reason = getattr(self._error, "strerror", None) or self._error
                raise InputError(f"cannot be read: {reason}", self.name)
            self.is_finished = self._is_closed and not self._error
        return data

    def is_interrupted(self) -> bool:
        """Return whether the input was cut off. A signal often reaches the producer first."""
        time.sleep(0 if self._stop_event.is_set() else _POLL_INTERVAL_SECONDS)
        return self._stop_event.is_set()

    def close(self) -> None:
        """End the thread after its current read."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _read_source(self, source: StreamSource) -> None:
        try:
            with ExitStack() as stack:
                file: Any = source
                if source == STANDARD_INPUT:  # A blocked buffered read would abort Python's exit.
                    file = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
                elif isinstance(source, str | os.PathLike):
                    file = stack.enter_context(open(source, "rb", buffering=0))
                read_block = getattr(file, "read1", file.read)
                while not self._is_closed and (block := read_block(_BLOCK_BYTES)):
                    self._append_block(block)
        except Exception as error:
            self._error = error
        self.close()

    def _append_block(self, block: bytes) -> None:
        with self._condition:
            self._buffer += block
            self._line_count += block.count(b"\n")
            self._condition.notify_all()
            self._condition.wait_for(self._can_resume_reading)

    def _can_resume_reading(self) -> bool:
        has_capacity = (
            len(self._buffer) < MAX_BUFFER_BYTES and self._line_count < MAX_BUFFER_LINE_COUNT
        )
        return has_capacity or self._is_closed

    def _wait_for_burst_end(self) -> None:
        """After many bytes, wait while more follow: one large commit costs less than two."""
        deadline = time.monotonic() + _MAX_BURST_SECONDS
        is_receiving = len(self._buffer) >= _MIN_BURST_BYTES
        while is_receiving and not self._is_closed and time.monotonic() < deadline:
            is_receiving = self._condition.wait(_BURST_PAUSE_SECONDS)
