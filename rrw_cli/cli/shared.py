"""The decorator that defines a command, and the options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from rrw_cli.cli.terminal import report_progress
lazy from rrw_cli import parallel

OUTPUT_FORMAT_CHOICE = click.Choice(["tsv", "csv", "jsonl"])

output_format_option = click.option(
    "--to",
    "output_format",
    type=OUTPUT_FORMAT_CHOICE,
    help="Output format.  [default: an aligned table on a terminal, else tsv]",
)
max_memory_option = click.option(
    "--max-memory",
    metavar="SIZE",
    help="The most memory to use, such as 500M or 4G. Larger tables spill to disk; no result "
    "depends on it.  [default: half of the available memory]",
)
wait_option = click.option(
    "--wait",
    type=click.FloatRange(min=0),
    default=0,
    metavar="SECONDS",
    help="How long to wait for another writer before exiting with 75.",
)


def define_command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that defines the command `name` with `--db`, `--threads` and `-q`.

    The decorated function receives `db`; the other two options are applied around its call.
    """

    def create_command(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run_command(*, quiet: bool, threads: int | None, **arguments: Any) -> None:
            with report_progress(quiet=quiet), parallel.use_threads(threads):
                function(**arguments)

        click_command = click.command(name)(run_command)
        click_command.params += _create_common_options()
        return click_command

    return create_command


def add_max_basket_option[F: Callable[..., None]](default_help: str) -> Callable[[F], F]:
    """Return a decorator that adds `--max-basket`, whose help ends with `default_help`."""
    return click.option(
        "--max-basket",
        type=click.IntRange(1, 2**31),
        metavar="N",
        help=f"Store larger baskets, but do not count them. {default_help}",
    )


def add_batch_options[F: Callable[..., None]](function: F) -> F:
    """Add to `function` the options that determine how the rows of new files are counted."""
    decorators = (
        click.option(
            "--copy-field",
            metavar="FIELD",
            help="The copy id in a MARC --item-map, such as '952$9'.  [default: the barcode]",
        ),
        click.option(
            "--id-field",
            metavar="FIELD",
            help="The title id in a MARC --item-map, such as '999$c'.  [default: the system's]",
        ),
        click.option(
            "--item-map",
            multiple=True,
            metavar="FILE",
            help="Rows of copy,title, or MARC with holdings: count copies as titles from now on.",
        ),
        click.option(
            "--batch-id", default="", help="Count a file even if its content was applied before."
        ),
        click.option(
            "--sum/--no-sum",
            "sum_repeats",
            default=None,
            help="Add up all rows that name the same edge.",
        ),
        click.option(
            "--basket-scope",
            type=click.Choice(["global", "file"]),
            help="With `file`, basket ids restart in each file.",
        ),
        click.option(
            "--per",
            type=click.Choice(["day", "week", "month", "year"]),
            help="Pair two items only within one calendar period (UTC). Set by the build.",
        ),
        add_max_basket_option("Set by the build.  [default: 1000]"),
    )
    for add_option in decorators:
        function = add_option(function)
    return function


def _create_common_options() -> list[click.Option]:
    return [
        click.Option(
            ["--db"],
            envvar="RRW_DB",
            default="rrw.db",
            metavar="DIR",
            help="The database directory.  [default: $RRW_DB, else rrw.db]",
        ),
        click.Option(
            ["--threads"],
            type=click.IntRange(1, 1024),
            metavar="N",
            help="Cores to use; no result depends on it.  [default: all]",
        ),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print only warnings and errors."),
    ]
