"""Applying the rows of a stream as they arrive, with one commit for all that are waiting."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from rrw_cli import parallel, progress
from rrw_cli.building import compaction
from rrw_cli.errors import InputError
from rrw_cli.ingestion.loader import log_columns
from rrw_cli.ingestion.stream_request import (
    make_stream_request,
    read_stream_rows,
    resolve_stream_options,
)
from rrw_cli.inputs.streaming.chunk_parser import ParsedChunk, parse_chunk
from rrw_cli.inputs.streaming.layout import StreamLayout, detect_layout, require_plain_text
from rrw_cli.inputs.streaming.pipe import PipeReader, StreamSource
from rrw_cli.inputs.streaming.splitter import RowChunk, RowSplitter
from rrw_cli.messages import is_input_withheld
from rrw_cli.operations.request import Batch
from rrw_cli.store import staging
from rrw_cli.store.connection import Connection
from rrw_cli.store.snapshot import Snapshot, open_snapshot
from rrw_cli.store.writer import Writer, open_writer
from rrw_cli.updates.compaction_process import CompactionProcess
from rrw_cli.updates.executor import execute_request
from rrw_cli.updates.online_compaction import compact_if_needed
from rrw_cli.updates.summary import Strategy, Updated

BAD_ROW_REASON = "bad row"
MIN_COMPACTION_EXCESS_BYTES = 8 << 20
"""While rows arrive, a small database is not compacted after every few commits."""

_IDLE_TIMEOUT_SECONDS = 1
_OPERATION_NAME = "update --follow"


class Follower:
    """Applies one stream to a database. The constructor refuses input that would count twice.

    Args:
        db: The database.
        batch: The options for the stream, and no inputs.
        strategy: The strategy of each commit.
    """

    def __init__(self, db: Connection, batch: Batch, strategy: Strategy) -> None:
        self._db = db
        self._batch = batch
        self._strategy = strategy
        self._compaction = CompactionProcess(db.path)
        self._has_committed = False
        self._bad_row_count = 0
        with open_snapshot(db) as snapshot:
            self._settings = snapshot.metadata.graph
        self._options = resolve_stream_options(batch, self._settings)

    def apply_stream(self, source: StreamSource, stop_event: threading.Event) -> Iterator[Updated]:
        """Yield the summary of each commit, until `source` ends or `stop_event` is set."""
        reader = PipeReader(source, stop_event)
        try:
            for layout, chunk in self._read_chunks(reader):
                if summary := self._apply_chunk(layout, chunk):
                    yield summary
                self._maintain_database()
            if not stop_event.is_set():
                self._compaction.wait()
                compact_if_needed(self._db)
        finally:
            reader.close()
            self._compaction.cancel()
        if self._bad_row_count:
            count = f"{self._bad_row_count:,}"
            raise InputError(
                f"all rows were applied but the {count} reported as bad. Correct and send those.",
                reader.name,
            )

    def _read_chunks(self, reader: PipeReader) -> Iterator[tuple[StreamLayout, RowChunk]]:
        """Yield the whole rows that have arrived, and an empty chunk after each idle period."""
        splitter = RowSplitter()
        layout = None
        while not reader.is_finished:
            data = reader.take_bytes(_IDLE_TIMEOUT_SECONDS)
            if layout is None and not splitter.has_partial_line:
                require_plain_text(reader.name, data)
            splitter.append_bytes(data)
            if reader.is_finished and splitter.has_partial_line and not reader.is_interrupted():
                splitter.append_bytes(b"\n")
            if layout is None:
                layout = self._detect_layout(reader.name, splitter.complete_lines)
                if layout is None:
                    self._maintain_database()
                    continue
                splitter.skip_preamble(layout)
            yield layout, splitter.take_rows(layout, is_final=False)
        if layout and splitter.complete_lines and not reader.is_interrupted():
            yield layout, splitter.take_rows(layout, is_final=True)

    def _detect_layout(self, name: str, lines: bytes) -> StreamLayout | None:
        """Return the layout once it is known. A header without the needed columns is refused."""
        with _withhold_input():
            layout = detect_layout(name, lines, self._options)
            if layout and layout.preamble:
                read_stream_rows(layout, self._options, self._settings, b"")
        return layout

    def _apply_chunk(self, layout: StreamLayout, chunk: RowChunk) -> Updated | None:
        """Commit the good rows of `chunk`, if it has any, and report the bad ones."""
        parsed_chunk = self._parse_chunk(layout, chunk)
        summary = None
        if parsed_chunk.row_count:
            with (
                open_writer(self._db, _OPERATION_NAME, math.inf, is_brief=True) as writer,
                writer.open_snapshot() as snapshot,
            ):
                if self._adopt_settings(snapshot):
                    parsed_chunk = self._parse_chunk(layout, chunk)
                if parsed_chunk.row_count:
                    summary = self._commit_rows(writer, snapshot, parsed_chunk)
        for error in parsed_chunk.errors:
            progress.log_warning(error.message)
        self._bad_row_count += len(parsed_chunk.errors)
        return summary

    def _commit_rows(
        self, writer: Writer, snapshot: Snapshot, parsed_chunk: ParsedChunk
    ) -> Updated:
        is_first = not self._has_committed
        if is_first:
            log_columns(parsed_chunk.inputs[0])
        with is_input_withheld.set(True):
            request = make_stream_request(
                snapshot, self._batch, parsed_chunk.inputs, is_first=is_first
            )
            summary = execute_request(writer, snapshot, request, self._strategy)
        self._has_committed = True
        skipped = summary.skipped
        if parsed_chunk.errors:
            skipped = skipped | {BAD_ROW_REASON: len(parsed_chunk.errors)}
        return replace(summary, rows=parsed_chunk.row_count, skipped=skipped)

    def _parse_chunk(self, layout: StreamLayout, chunk: RowChunk) -> ParsedChunk:
        with _withhold_input():
            read_rows = partial(read_stream_rows, layout, self._options, self._settings)
            return parse_chunk(chunk, layout, read_rows)

    def _adopt_settings(self, snapshot: Snapshot) -> bool:
        """Adopt the settings of `snapshot`. Return whether rows are now read differently."""
        old_state = (self._options, self._settings.has_times)
        if snapshot.metadata.graph != self._settings:
            self._settings = snapshot.metadata.graph
            self._options = resolve_stream_options(self._batch, self._settings)
        return old_state != (self._options, self._settings.has_times)

    def _maintain_database(self) -> None:
        """Start a compaction if one is due. Opening a snapshot also frees a deleted generation."""
        with open_snapshot(self._db) as snapshot:
            self._adopt_settings(snapshot)
            if (
                self._compaction.can_start()
                and compaction.needs_compaction(snapshot, MIN_COMPACTION_EXCESS_BYTES)
                and not staging.is_active(self._db.path)
            ):
                self._compaction.start()


@contextmanager
def _withhold_input() -> Iterator[None]:
    """Keep cells out of messages. Worker threads would not inherit that."""
    with is_input_withheld.set(True), parallel.use_threads(1):
        yield
