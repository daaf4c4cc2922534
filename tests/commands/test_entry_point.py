"""Behaviour that all commands share: signals, quiet mode, help and start-up imports."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import RRW_EXECUTABLE, WEEK_PATHS, read_exports, run_cli, run_cli_process

from rrw_cli.cli.main import COMMANDS

PRINT_MODULES_SCRIPT = """
import sys
from rrw_cli.cli.main import run_command_line
run_command_line(sys.argv[1:])
print(*sys.modules)
"""


@pytest.fixture
def export_process(library_database):
    """A running export whose output exceeds the capacity of its pipe."""
    run_cli("walk", "--walks", 100)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([RRW_EXECUTABLE, "export", "walks", "-q"], **pipes) as process:
        assert process.stdout.readline() == b"start\twalk\tstep\titem\n"
        yield process


def test_closed_pipe_terminates_without_a_message(export_process):
    export_process.stdout.close()
    assert export_process.wait() == -signal.SIGPIPE
    assert export_process.stderr.read() == b""


def test_sigint_terminates_without_a_message(export_process):
    export_process.send_signal(signal.SIGINT)
    assert export_process.wait() == -signal.SIGINT
    assert export_process.stderr.read() == b""


def test_quiet_mode_writes_nothing_to_stderr():
    commands = (["build-graph", WEEK_PATHS[0]], ["walk"], ["update", WEEK_PATHS[1]], ["cluster"])
    for arguments in commands:
        assert run_cli(*arguments, "-q").stderr == ""


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example_invocation(name):
    assert re.search(rf"^ +rrw {name}\b", run_cli(name, "--help").stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "forbidden_modules"),
    [
        (["--help"], {"numpy", "lmdb"}),
        (["status"], {"numpy", "pyarrow"}),
        (["recommend", "b001"], {"llvmlite", "pyarrow"}),
    ],
)
def test_fast_commands_do_not_import_slow_modules(library_database, arguments, forbidden_modules):
    command = [sys.executable, "-c", PRINT_MODULES_SCRIPT, *arguments]
    modules = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "click" in modules
    assert not modules & forbidden_modules


def test_misspelled_command_suggests_the_nearest():
    assert "'recommend'" in run_cli("recomend", exit_code=2).stderr


def test_closed_stdout_is_one_error(library_database):
    error = run_cli_process("status", exit_code=1, preexec_fn=lambda: os.close(1)).stderr
    assert error == "rrw: cannot write the output: Bad file descriptor\n"


def test_closed_stdin_is_one_error():
    result = run_cli_process("build-graph", "-", exit_code=1, preexec_fn=lambda: os.close(0))
    assert "standard input" in result.stderr


def test_command_without_output_succeeds_with_all_streams_closed(library_database):
    run_cli_process("backup", "copy", preexec_fn=lambda: os.closerange(0, 3))
    assert read_exports("copy") == read_exports()


def test_paths_need_not_be_utf_8():
    name = os.fsdecode(b"caf\xe9")
    run_cli("build-graph", shutil.copy(WEEK_PATHS[0], f"{name}.csv"), "--db", name)
    run_cli("build-graph", WEEK_PATHS[0])
    run_cli("backup", f"{name}.copy", "--db", name)
    actual = run_cli("export", "edges", "--db", f"{name}.copy").stdout
    assert actual == run_cli("export", "edges").stdout
