"""The option that sets the number of clusters."""

import click

from rrw_cli.clusters.options import Count


def _parse_count(context: click.Context, option: click.Parameter, text: str | None) -> Count | None:
    if text is None:
        return None
    if text == "auto":
        return "auto"
    try:
        return int(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither a whole number nor auto.") from None


count_option = click.option(
    "--count",
    metavar="K|auto",
    callback=_parse_count,
    help="Find K clusters of any shape, or choose K.  [default for vectors: auto]",
)
