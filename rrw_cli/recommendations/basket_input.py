"""Reading an input of histories, which is stored nowhere."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.arrays.strings import StringArray, convert_from_arrow, decode_strings, view_as_numpy
from rrw_cli.arrays.types import Array
from rrw_cli.errors import InputError
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.reader import read_input
from rrw_cli.inputs.sources import Source, resolve_source
from rrw_cli.messages import Parameter
from rrw_cli.recommendations.query import BasketRecords
from rrw_cli.store.snapshot import Snapshot
lazy from rrw_cli.ingestion.item_map import map_query_rows


def read_basket_records(source: Source, options: InputOptions, snapshot: Snapshot) -> BasketRecords:
    """Read `source` as an update would, except that it needs no times.

    Args:
        source: A path, or in-memory data.
        options: The input options that override those of the build.
        snapshot: The database, which supplies those options and the item map.
    """
    settings = snapshot.metadata.graph
    if settings.source_kind == "baskets":
        options = replace(options, is_time_optional=options.time_col is None)
        options = options.apply_defaults(InputOptions.from_record(settings.input_options))
    rows = read_input(resolve_source(source, "baskets"), options)
    if not isinstance(rows, BasketRows):
        raise InputError(
            t"this file holds edges, but {Parameter('baskets')} takes baskets.", rows.name
        )
    for reason, count in rows.skipped.items():
        progress.log_info(f"{rows.name}: skipped {count:,} rows ({reason}).")
    basket_ids, basket_indices = _factorize_column(rows.baskets)
    items = map_query_rows(snapshot, rows) if settings.has_item_map else rows.items
    item_ids, item_indices = _factorize_column(items)
    return BasketRecords(
        basket_ids, basket_indices, decode_strings(item_ids), item_indices, rows.times
    )


def _factorize_column(column: pa.ChunkedArray) -> tuple[StringArray, Array]:
    """Return the distinct strings in the order of their first cells, and each cell's index."""
    encoded = pc.dictionary_encode(column.cast(pa.large_string()).combine_chunks())
    return convert_from_arrow(encoded.dictionary), view_as_numpy(encoded.indices)
