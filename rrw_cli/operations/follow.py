"""Applying rows as they arrive."""

import io
import os
import threading
from collections.abc import Iterator
from typing import Literal

from rrw_cli.errors import UsageError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.streaming.pipe import StreamSource
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.request import Batch
from rrw_cli.store.connection import Connection, DatabaseReference
from rrw_cli.store.metadata import BasketScope
from rrw_cli.updates.summary import Strategy, Updated
lazy from rrw_cli.updates.follower import Follower


@validate_arguments
def follow(
    db: DatabaseReference,
    stream: StreamSource,
    options: InputOptions | None = None,
    *,
    weights: Literal["add", "set"] | None = None,
    basket_scope: BasketScope | None = None,
    strategy: Strategy = "auto",
    stop_event: threading.Event | None = None,
) -> Iterator[Updated]:
    """Apply the rows of a stream as they arrive, and yield a summary once each commit is durable.

    Rows are applied only while the result is iterated. Each bad row is logged as a warning, and if
    there was any, the iteration ends with an `InputError`.

    Args:
        db: The database.
        stream: CSV, TSV or JSON Lines: a path, "-" for standard input, or a binary file object.
        options: Input options that override those of the build.
        weights: Must be "set" in a database of edges.
        basket_scope: Must be "global" if the database was built with "file".
        strategy: The strategy of each commit, as for `update`.
        stop_event: Setting it commits the rows that have arrived, and ends the iteration.
    """
    if not isinstance(stream, str | os.PathLike | io.RawIOBase | io.BufferedIOBase):
        raise UsageError(
            t"{Parameter('stream')} takes a path or a file in binary mode, not "
            t"{type(stream).__name__}."
        )
    batch = Batch(options=options or InputOptions(), weights=weights, basket_scope=basket_scope)
    follower = Follower(db if isinstance(db, Connection) else Connection(db), batch, strategy)
    return follower.apply_stream(stream, stop_event or threading.Event())
