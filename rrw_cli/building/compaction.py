"""Deriving a compact generation from the stored baskets or edges."""

from dataclasses import replace
from functools import partial

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.errors import UsageError
from rrw_cli.graph.baskets import compute_full_sizes, split_by_period
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import GraphSettings, Metadata
from rrw_cli.store.schema import ITEM_IDS, KEPT_EDGES
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.writer import Writer
lazy from rrw_cli.building.generation import complete_generation
lazy from rrw_cli.building.graph_tables import write_basket_graph, write_edge_graph
lazy from rrw_cli.building.primary_data import iterate_edges, read_all_baskets
lazy from rrw_cli.building.transition_tables import require_times
lazy from rrw_cli.graph.counting import CHUNK_SIZE
lazy from rrw_cli.views.kept_source import open_kept_source

MAX_SPACE_AMPLIFICATION = 1.8
"""A file that has grown to this many times the size of a fresh one is compacted."""

_MIN_BASELINE_BYTES = 32 * 1024


def rebuild_generation(
    writer: Writer, max_basket_size: int | None = None, *, is_ordered: bool | None = None
) -> Metadata:
    """Replace the current generation by a fresh one, with each setting that is given."""
    with writer.open_snapshot() as snapshot:
        stored = snapshot.metadata
        settings = stored.graph
        if max_basket_size is not None:
            if settings.source_kind != "baskets":
                raise UsageError(
                    t"{Parameter('max_basket')} is for baskets, and this database holds edges."
                )
            settings = replace(settings, max_basket_size=max_basket_size)
        if is_ordered:
            require_times(settings, Parameter("ordered", True))
            if not settings.is_ordered and stored.counts.anonymised_pair_count:
                progress.log_warning("rows that were anonymised without their order add none.")
        if is_ordered is not None:
            settings = replace(settings, is_ordered=is_ordered)
        return write_compact_generation(writer, snapshot, settings)


def write_compact_generation(
    writer: Writer, snapshot: Snapshot, settings: GraphSettings
) -> Metadata:
    """Commit a new generation with the primary data of `snapshot`, counted under `settings`."""
    stored = snapshot.metadata
    with writer.create_generation() as transaction:
        item_ids = snapshot.read_rows(ITEM_IDS, np.arange(stored.counts.allocated_item_count))
        if settings.source_kind == "baskets":
            keys, baskets = read_all_baskets(snapshot, settings)
            kept = None
            if settings.anonymisation_time is not None:
                kept = open_kept_source(snapshot)
            graph = write_basket_graph(transaction, settings, item_ids, keys, baskets, kept)
            is_changed = _changes_counted_baskets(baskets, stored.graph, settings)
            del keys, baskets, kept
        else:
            graph = write_edge_graph(transaction, item_ids, partial(iterate_edges, snapshot))
            is_changed = False
        transaction.set_ledger_and_rules(snapshot.read_ledger(), snapshot.read_rules())
        counts = complete_generation(
            transaction, graph.counts, snapshot, snapshot.list_carried_tables()
        )
        metadata = replace(stored, graph=settings, counts=counts)
        metadata = metadata.renew_stamps(graph=is_changed, walks=is_changed)
        return writer.commit(transaction, metadata, is_compact=True)


def needs_compaction(snapshot: Snapshot, min_excess_bytes: int = 0) -> bool:
    """Return whether outdated records and free pages take too much of the file of `snapshot`.

    They may always take `min_excess_bytes`.
    """
    storage = snapshot.metadata.storage
    growth = snapshot.metadata.estimated_entry_count / max(storage.compacted_entry_count, 1)
    fresh_size = max(storage.compacted_size * growth, _MIN_BASELINE_BYTES)
    if snapshot.metadata.graph.anonymisation_time is not None:
        runs = [run for run in snapshot.runs.get(KEPT_EDGES.name, []) if not run.is_patch]
        fresh_size += sum(column.byte_count for run in runs for column in run.list_columns())
    max_size = max(MAX_SPACE_AMPLIFICATION * fresh_size, fresh_size + min_excess_bytes)
    return snapshot.get_file_size() > max_size


def _changes_counted_baskets(baskets: RaggedArray, old: GraphSettings, new: GraphSettings) -> bool:
    """Return whether the size of any basket lies between the old limit and the new."""
    low, high = sorted((old.max_basket_size, new.max_basket_size))
    if low == high:
        return False
    for row_range in split_row_ranges(baskets.offsets, CHUNK_SIZE):
        chunk = baskets.slice_rows(*row_range)
        starts, sizes, _ = split_by_period(chunk, new.pairing_period)
        sizes = compute_full_sizes(chunk, starts, sizes)
        if ((low < sizes) & (sizes <= high)).any():
            return True
    return False
