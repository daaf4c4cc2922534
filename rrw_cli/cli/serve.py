"""The `rrw serve` command."""

import signal
from importlib.util import find_spec

import click

from rrw_cli import progress
from rrw_cli.cli.publish import min_shared_option
from rrw_cli.cli.rule_options import add_rule_options
from rrw_cli.cli.shared import define_command
from rrw_cli.cli.terminal import end_progress
from rrw_cli.errors import RrwError
from rrw_cli.publishing.threshold import DEFAULT_MIN_BATCH
lazy from rrw_cli.recommendations.filters import parse_list_rules
lazy from rrw_cli.web.server import HttpServer

_WEB_EXTRA_MODULES = ("httptools", "starlette", "uvicorn", "uvloop")


@define_command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@min_shared_option
@click.option(
    "--min-batch",
    type=click.IntRange(1),
    default=DEFAULT_MIN_BATCH,
    show_default=True,
    metavar="N",
    help="Show the rows of `update --follow` only once this many different baskets have changed.",
)
@add_rule_options
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="SITE",
    help="Let the pages of this site read the JSON, as the snippet does. Repeatable.",
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="On loopback, answer to this host name too, for a reverse proxy. Repeatable.",
)
def serve_command(
    db: str,
    host: str,
    port: int,
    min_shared: int | None,
    min_batch: int,
    filter: tuple[str, ...],
    same: tuple[str, ...],
    shelf_rules: bool,
    allow_origin: tuple[str, ...],
    allow_host: tuple[str, ...],
) -> None:
    """Serve a page for readers and a JSON API. Both follow updates without a restart.

    \b
      rrw serve
      rrw serve --host 0.0.0.0 --allow-origin https://catalogue.example.org
    """
    if not all(map(find_spec, _WEB_EXTRA_MODULES)):
        raise RrwError("`rrw serve` needs the extra `web`. In the checkout: pip install '.[web]'")
    with HttpServer(
        db,
        host,
        port,
        min_shared=min_shared,
        min_batch=min_batch,
        rules=parse_list_rules(filter, same, shelf_rules),
        allow_origin=allow_origin,
        allow_host=allow_host,
    ) as server:
        end_progress()
        progress.log_info(f"Serving at {server.url} until Ctrl-C.")
        # A client that disconnects must not terminate the process.
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        server.serve_requests()
