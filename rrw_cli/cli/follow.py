"""The mode `rrw update --follow`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

import click

from rrw_cli.cli.change_summary import write_commit_summaries
from rrw_cli.cli.messages import format_for_cli
from rrw_cli.cli.terminal import end_progress
from rrw_cli.inputs.sources import STANDARD_INPUT
from rrw_cli.messages import Parameter
from rrw_cli.operations.follow import follow
from rrw_cli.operations.request import Batch
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.updates.summary import Strategy

_STREAM_FIELDS = {"add", "options", "weights", "basket_scope", "max_basket", "per", "sum_repeats"}


def run_follow(
    db: str, batch: Batch, strategy: Strategy, dry_run: bool, output_format: str | None
) -> None:
    """Follow the one input of `batch`. The other parameters are those of `rrw update`."""
    defaults = Batch()
    names = [field.name for field in fields(batch) if field.name not in _STREAM_FIELDS]
    given_names = [name for name in names if getattr(batch, name) != getattr(defaults, name)]
    if dry_run or given_names:
        option = Parameter("dry_run" if dry_run else given_names[0])
        message = t"{option} does not go with --follow. Give it to an update of its own."
        raise click.UsageError(format_for_cli(message))
    sources = batch.get_sources("add") or [STANDARD_INPUT]
    if len(sources) > 1:
        raise click.UsageError("--follow takes one input, such as - for standard input.")
    with open_snapshot(db) as snapshot:
        batch.validate_settings(snapshot.metadata.graph)
    end_progress()
    with _trap_termination() as stop_event:
        summaries = follow(
            db,
            str(sources[0]),
            batch.options,
            weights="add" if batch.sum_repeats else batch.weights,
            basket_scope=batch.basket_scope,
            strategy=strategy,
            stop_event=stop_event,
        )
        write_commit_summaries(summaries, output_format)


@contextmanager
def _trap_termination() -> Iterator[threading.Event]:
    """Yield an event that SIGTERM and SIGINT set. A second SIGINT ends the process at once."""
    event = threading.Event()

    def handle_signal(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        event.set()

    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for number, handler in handlers.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, handle_signal)
    try:
        yield event
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
