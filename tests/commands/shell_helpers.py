"""Running scripts and build tools that call the installed `rrw`."""

import os
import subprocess

from helpers import RRW_EXECUTABLE


def run_program(*command, exit_code=0, **options):
    """Run `command` with `rrw` on the path, and return its stdout followed by its stderr.

    Args:
        *command: The program and its arguments.
        code: The expected exit code.
        **options: Passed to `subprocess.run`. `env` replaces the whole environment.
    """
    environment = os.environ | {"PATH": f"{RRW_EXECUTABLE.parent}{os.pathsep}{os.environ['PATH']}"}
    for name in ("MAKEFLAGS", "MAKELEVEL"):  # Under `make test`, these would affect a nested make.
        environment.pop(name, None)
    options.setdefault("env", environment)
    process = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert process.returncode == exit_code, process.stderr
    return process.stdout + process.stderr
