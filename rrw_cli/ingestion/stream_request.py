"""Reading the rows of a stream, and turning each chunk of them into a `ChangeRequest`.

A stream may be sent again after a crash, so only input that counts once is accepted: baskets with
global ids, and edges that set their weights.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rrw_cli.errors import UsageError
from rrw_cli.graph.edges import encode_edges
from rrw_cli.ingestion.change_request import ChangeRequest
from rrw_cli.ingestion.edge_batch import concatenate_weights
from rrw_cli.ingestion.loader import ParsedRows, require_row_type
from rrw_cli.ingestion.request_reader import inherit_options, read_change_request
from rrw_cli.ingestion.rules import apply_id_rules, factorize_columns
from rrw_cli.inputs.batches import EdgeRows
from rrw_cli.inputs.options import NO_LINE_SEPARATOR, InputOptions
from rrw_cli.inputs.sources import MemorySource
from rrw_cli.inputs.streaming.layout import StreamLayout
from rrw_cli.messages import Parameter
from rrw_cli.operations.request import Batch
from rrw_cli.store.metadata import GraphSettings, IngestionRules
from rrw_cli.store.snapshot import Snapshot

_REFUSAL = "would count twice if the stream were sent again"


def resolve_stream_options(batch: Batch, settings: GraphSettings) -> InputOptions:
    """Return the options of a stream into a database with `settings`, unless it is refused.

    Args:
        batch: The options that were given.
        settings: The database's settings.
    """
    batch.validate_settings(settings)
    batch.options.validate_choices()
    stored_options = InputOptions.from_record(settings.input_options)
    options = inherit_options(batch.options, stored_options, settings)
    if settings.source_kind == "edges":
        if batch.weights != "set" or batch.sum_repeats:
            raise UsageError(
                t"edges that add to the weights {_REFUSAL}. Send each new weight, with "
                t"{Parameter('weights', 'set')}."
            )
        form, expected_form = batch.options.form or "edges", "edges"
    else:
        if (batch.basket_scope or settings.basket_scope) == "file":
            raise UsageError(
                t"baskets whose ids restart in each file {_REFUSAL}. If the stream's ids are "
                t"unique, give {Parameter('basket_scope', 'global')}."
            )
        is_inferred = options.form == "lines" and options.line_separator == NO_LINE_SEPARATOR
        form, expected_form = "table" if is_inferred else options.form or "table", "table"
    if form != expected_form:
        fault = f"baskets without ids {_REFUSAL}" if form in ("lines", "onehot") else ""
        raise UsageError(
            t"{fault or f'the form {form} cannot be followed in this database'}. Send a table, "
            t"with {Parameter('form', expected_form)}."
        )
    return replace(options, form=form, allow_empty=True)


def read_stream_rows(
    layout: StreamLayout, options: InputOptions, settings: GraphSettings, rows: bytes
) -> ParsedRows:
    """Parse `rows`, and raise any `InputError` that a single one of them can cause."""
    parsed = layout.read_rows(rows, options, times=settings.has_times)
    if isinstance(parsed, EdgeRows):
        concatenate_weights([parsed], "set", settings.is_distance)
    return parsed


def make_stream_request(
    snapshot: Snapshot, batch: Batch, inputs: Sequence[ParsedRows], *, is_first: bool
) -> ChangeRequest:
    """Return the request that adds some rows of a stream.

    Args:
        snapshot: The latest commit.
        batch: The options that were given.
        inputs: The results of `read_stream_rows`.
        is_first: Whether they are the stream's first rows. Only those are checked for ids that a
            spreadsheet respelled, which is a property of a whole input.
    """
    if snapshot.metadata.graph.source_kind == "edges":
        edge_inputs = [require_row_type(rows, EdgeRows) for rows in inputs]
        inputs = [_select_last_edges(edge_inputs, snapshot.read_rules())]
    sources = []
    for rows in inputs:
        options = replace(rows.resolved_options, literal_ids=True)
        source = MemorySource(rows if is_first else replace(rows, resolved_options=options), "add")
        source.name = rows.name
        sources.append(source)
    request = read_change_request(snapshot, replace(batch, add=sources), force=True)
    return replace(request, is_followed=True)


def _select_last_edges(inputs: Sequence[EdgeRows], rules: IngestionRules) -> EdgeRows:
    """Return the last row for each edge, as if each row had been a commit of its own."""
    a, b = (
        pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())
        for columns in ([rows.a for rows in inputs], [rows.b for rows in inputs])
    )
    ids, endpoints = factorize_columns([a, b])
    _, item_indices = apply_id_rules(ids, rules)
    codes = encode_edges(*np.split(item_indices[endpoints] + 1, 2))  # A removed item has -1.
    last_rows = len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]
    return replace(
        inputs[0],
        a=a.take(last_rows),
        b=b.take(last_rows),
        weights=np.concatenate([rows.weights for rows in inputs])[last_rows],
        skipped=sum((Counter(rows.skipped) for rows in inputs), Counter[str]()),
        input_row_count=len(codes),
        is_event_log=False,
    )
