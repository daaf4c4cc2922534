"""Writing the order statistics into a new generation."""

from functools import partial

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.ragged import RaggedArray, make_singleton_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.errors import UsageError
from rrw_cli.graph.kept_sums import add_kept_transitions
from rrw_cli.graph.transitions import build_sequences, count_transitions, sum_end_weights
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.store.schema import END_WEIGHTS, TRANSITIONS
from rrw_cli.store.transaction import WriteTransaction
from rrw_cli.views.kept_source import KeptSource


def require_times(settings: GraphSettings, parameter: Parameter) -> None:
    """Raise a `UsageError` about `parameter` unless `settings` describe baskets with times."""
    if settings.source_kind != "baskets":
        raise UsageError(t"{parameter} needs baskets with times, and this database holds edges.")
    if not settings.has_times:
        build = Operation("build_graph", Parameter("ordered", True))
        raise UsageError(
            t"{parameter} needs times, and these baskets have none. "
            t"Run {build} on a table with a time column ({Parameter('time_col')})."
        )


def write_order_statistics(
    transaction: WriteTransaction,
    settings: GraphSettings,
    baskets: RaggedArray,
    hashes: Int64Array,
    kept: KeptSource | None,
) -> None:
    """Write the transitions and end weights of all `baskets`.

    Args:
        transaction: The new generation.
        settings: Supplies the pairing period and the maximum basket size.
        baskets: Rows of `item` and `time`, in the item indices of the new generation.
        hashes: The hash of each item's id.
        kept: The kept sums of those items, which are added.
    """
    with progress.track_stage("counting transitions"):
        sequences = build_sequences(baskets, settings.pairing_period, settings.max_basket_size)
        end_weights = sum_end_weights(sequences, len(hashes))
        if kept:
            end_weights += kept.get_item_column("end_weight")
        items = np.flatnonzero(end_weights)
        transaction.append_rows(END_WEIGHTS, items, make_singleton_rows(weight=end_weights[items]))
        chunks = count_transitions(sequences, len(hashes), hashes)
        if kept:
            chunks = kept.combine_rows(partial(add_kept_transitions, hashes=hashes), chunks)
        first_item = 0
        for chunk in chunks:
            transaction.append_rows(TRANSITIONS, first_item, chunk)
            first_item += len(chunk)
