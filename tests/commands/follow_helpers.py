"""Feeding a stream to `follow`, in this process or in another."""

import json
import os
import subprocess
from contextlib import contextmanager

from helpers import RRW_EXECUTABLE, SAMPLE_DIRECTORY, WEEK_PATHS, read_exports, run_cli, write_lines

from rrw_cli.operations.follow import follow

HEADER, *NEW_ROWS = WEEK_PATHS[5].read_text().splitlines(keepends=True)


class PipeFollower:
    """Follows a pipe in this process, one commit at a time."""

    def __init__(self, write_descriptor, summaries):
        self._write_descriptor = write_descriptor
        self._summaries = summaries

    def write_text(self, text):
        os.write(self._write_descriptor, text.encode())

    def commit_text(self, text):
        """Write `text`, which must complete a row, and return the summary of its commit."""
        self.write_text(text)
        return next(self._summaries)


@contextmanager
def follow_pipe(**arguments):
    """Yield a `PipeFollower` of `rrw.db`. Afterwards, end its input and let it finish."""
    read_descriptor, write_descriptor = os.pipe()
    with open(read_descriptor, "rb", buffering=0) as stream:
        summaries = follow("rrw.db", stream, **arguments)
        try:
            yield PipeFollower(write_descriptor, summaries)
        finally:
            os.close(write_descriptor)
        list(summaries)


@contextmanager
def start_follow_process():
    """Yield a process that follows its standard input, and prints JSON Lines."""
    command = [RRW_EXECUTABLE, "update", "--follow", "-", "--to", "jsonl", "-q"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def send_text(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def wait_for_rows(process, row_count):
    """Read the lines of `process` until they account for `row_count` rows."""
    while row_count > 0:
        row_count -= json.loads(process.stdout.readline())["rows"]
    assert row_count == 0


def build_expected_exports(rows):
    """Return the exports of a new database of the first five weeks and `rows`."""
    path = write_lines("expected.csv", *(line.rstrip("\n") for line in (HEADER, *rows)))
    run_cli("build-graph", *WEEK_PATHS[:5], path, "--db", "expected.db", "--force")
    run_cli("walk", "--db", "expected.db")
    run_cli("annotate", SAMPLE_DIRECTORY / "library" / "catalogue.csv", "--db", "expected.db")
    return read_exports("expected.db")
