"""Helpers for all tests: sample paths, running `rrw`, writing inputs and reading exports."""

import io
import json
import runpy
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from rrw_cli.cli.main import run_command_line
from rrw_cli.operations.verify import verify

PROJECT_ROOT = Path(__file__).parent.parent
SAMPLE_DIRECTORY = PROJECT_ROOT / "sample_data"
WEEK_PATHS = sorted((SAMPLE_DIRECTORY / "library").glob("week-*.csv"))
RRW_EXECUTABLE = Path(sys.executable).parent / "rrw"
EXPORT_TABLES = ("items", "edges", "walks", "levels")


class CommandResult(NamedTuple):
    """The exit code, stdout and stderr of a command."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        """TSV output as lists of cells, without the header."""
        return [line.split("\t") for line in self.stdout.split("\n")[1:-1]]

    @property
    def records(self):
        """JSON Lines output as dicts."""
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]


def run_cli(*arguments, exit_code=0, stdin=""):
    """Run a command in this process and return its `CommandResult`.

    Args:
        *arguments: The command line, without the program name. Each is converted with `str`.
        exit_code: The expected exit code, or None to accept any.
        stdin: The text on standard input.
    """
    stdin_stream = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8")
    stderr = io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr), patch("sys.stdin", stdin_stream):
        actual_exit_code = run_command_line([str(argument) for argument in arguments])
    stdout.flush()
    result = CommandResult(actual_exit_code, stdout.buffer.getvalue().decode(), stderr.getvalue())
    assert exit_code is None or result.exit_code == exit_code, result.stderr
    return result


def run_cli_process(*arguments, exit_code=0, **options):
    """Run a command in a subprocess and return its `CommandResult`.

    Args:
        *arguments: The command line, without the program name. Each is converted with `str`.
        exit_code: The expected exit code, or None to accept any.
        **options: Passed to `subprocess.run`.
    """
    command = [RRW_EXECUTABLE, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in process.stderr, process.stderr
    assert exit_code is None or process.returncode == exit_code, process.stderr
    return CommandResult(process.returncode, process.stdout, process.stderr)


def write_lines(name, *lines):
    """Write `lines` to the file `name` and return `name`. A tuple becomes a CSV row."""
    rows = (line if isinstance(line, str) else ",".join(map(str, line)) for line in lines)
    Path(name).write_text("".join(row + "\n" for row in rows), encoding="utf-8")
    return name


def read_exports(db="rrw.db"):
    """Return the text of each of the `EXPORT_TABLES` of `db`."""
    return [run_cli("export", table, "--db", db).stdout for table in EXPORT_TABLES]


def verify_in_process(db="rrw.db"):
    """Call `verify` on `db`, with its `python -m` subprocess replaced by a call in this process.

    Tests that verify hundreds of states would otherwise spend most of their time on imports.
    """

    def run_module(command, **_options):
        argv = command[command.index("-m") + 1 :]
        stdout = io.TextIOWrapper(io.BytesIO())
        with patch("sys.argv", argv), redirect_stdout(stdout):
            runpy.run_module(argv[0], run_name="__main__")
        return subprocess.CompletedProcess(command, 0, stdout.buffer.getvalue(), b"")

    with patch("subprocess.run", run_module):
        assert verify(db), "verify ran no check"
