"""The options that select a cutoff and its level measure."""

from collections.abc import Callable

import click

from rrw_cli.walks.levels import DEFAULT_MEASURE, MEASURES, parse_level

measure_option = click.option(
    "--measure",
    type=click.Choice(MEASURES),
    default=DEFAULT_MEASURE,
    show_default=True,
    help="How levels are measured.",
)


def add_level_options[F: Callable[..., None]](level_help: str) -> Callable[[F], F]:
    """Return a decorator that adds `--level`, as a number or None, and `--measure`.

    Args:
        level_help: The first sentence of the help of `--level`.
    """
    level_option = click.option(
        "--level",
        metavar="X",
        callback=lambda context, option, text: None if text is None else parse_level(text),
        help=f"{level_help} Write 0.6 or 2/3.",
    )
    return lambda function: level_option(measure_option(function))
