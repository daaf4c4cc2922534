"""The entry point: loads a command, and turns each expected failure into one message."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from rrw_cli.errors import RrwError
from rrw_cli.resources import has_process_memory_limit, is_memory_error
lazy from rrw_cli.cli.terminal import print_message

COMMANDS = {
    "build-graph": "Create a database from baskets or edges.",
    "walk": "Run the restricted random walks.",
    "update": "Apply new or retracted data to the graph and the walks.",
    "undo": "Take back the latest update or annotation.",
    "annotate": "Store titles, keywords and attributes, from tables or MARC.",
    "recommend": "List the items related to an item.",
    "cluster": "Group the items.",
    "keywords": "Propose keywords for items.",
    "search": "Find items by id or title.",
    "evaluate": "Measure quality on held-out baskets.",
    "export": "Print edges, walks, items, levels or a linkage matrix.",
    "serve": "Serve recommendations as a page and as JSON.",
    "publish": "Write recommendations as static files.",
    "report": "Write a page on growth, coverage, topics and quality.",
    "status": "Show settings, counts and the files applied.",
    "verify": "Check the whole database.",
    "backup": "Copy the database, also during a write.",
    "rebuild": "Rewrite the database from its baskets or edges.",
}
"""The summary of each command. The module of the same name defines the command."""

_ERROR_PREFIX = "rrw: "
_OUT_OF_MEMORY_MESSAGE = (
    "out of memory. The database is intact. Free some memory or raise the limit (`ulimit -v`), "
    "or use fewer threads or less data."
)


class LazyCommandGroup(click.Group):
    """A group that imports a command's module only when that command runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"rrw_cli.cli.{cmd_name.replace('-', '_')}")
        return next(value for value in vars(module).values() if isinstance(value, click.Command))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # It suggests only the commands that are loaded.
            raise click.NoSuchCommand(error.command_name, possibilities=COMMANDS, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("rrw", cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rrw-cli")
def root_command() -> None:
    """Clusters, recommendations and keywords from baskets, kept current as batches arrive.

    \b
      rrw build-graph loans.csv && rrw walk
      rrw update this-week.csv
      rrw recommend ITEM
    """


def run_command_line(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv[1:]`, and return its exit code."""
    try:
        root_command.main(arguments, "rrw")
    except SystemExit as system_exit:
        return int(system_exit.code or 0)
    except Exception as error:
        if is_memory_error(error):
            print_message(_OUT_OF_MEMORY_MESSAGE, _ERROR_PREFIX)
        elif isinstance(error, RrwError):
            print_message(error.message, _ERROR_PREFIX)
            return error.exit_code
        elif isinstance(error, OSError):
            subject = error.filename or "cannot write the output"
            print_message(f"{subject}: {error.strerror or error}", _ERROR_PREFIX)
        else:
            raise
    return 1


def main() -> None:
    """Configure the process, run the command line and exit."""
    # Every write is crash-safe, so SIGINT and SIGPIPE can terminate the process immediately.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start-up.
    if has_process_memory_limit():  # Arrow's allocators reserve a gigabyte of address space.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    gc.set_threshold(200_000)  # Importing modules allocates many objects and no garbage.
    sys.setswitchinterval(0.0002)  # A worker needs the GIL only briefly, between two kernels.
    _open_closed_streams()
    exit_code = run_command_line()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    # Every file is closed by now. Unloading the modules would only take time, and a library that
    # was only partly loaded under a memory limit crashes in its exit handler.
    os._exit(exit_code)


def _open_closed_streams() -> None:
    """Attach closed standard streams to the null device, so no database file gets their numbers.

    Reading stdin and writing stdout still fail with EBADF, and messages are discarded.
    """
    streams = (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_RDWR, "w"),
    )
    for name, flags, mode in streams:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))
