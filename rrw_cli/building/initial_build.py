"""Building a database from inputs, as a first generation or in place of an existing database."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from rrw_cli import progress
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.spilled_rows import collect_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.building.generation import complete_generation
from rrw_cli.building.graph_tables import write_basket_graph, write_edge_graph
from rrw_cli.errors import DatabaseError, InputError, UsageError
from rrw_cli.graph.adjacency import ABSENT_WEIGHT
from rrw_cli.ingestion.block_encoder import BlockEncoder
from rrw_cli.ingestion.block_grouping import BlockGrouper
from rrw_cli.ingestion.edge_batch import encode_edge_batch
from rrw_cli.ingestion.loader import BatchLoader, ParsedRows, count_rows, require_row_type
from rrw_cli.ingestion.pseudonyms import compute_key_fingerprint, generate_key, load_basket_key
from rrw_cli.inputs.batches import BasketRows
from rrw_cli.inputs.sources import Source
from rrw_cli.memory_limit import limit_thread_count
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.directory import KEY_FILENAME, write_key
from rrw_cli.store.metadata import (
    Counts,
    GraphSettings,
    IngestionRules,
    Metadata,
    StorageInfo,
    WalkSettings,
)
from rrw_cli.store.schema import BASKET_PERSONS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.transaction import WriteTransaction
from rrw_cli.store.writer import Writer
lazy from rrw_cli.building.map_tables import write_item_map
lazy from rrw_cli.building.transition_tables import require_times
lazy from rrw_cli.ingestion.map_changes import MapChanges


def build_database(
    writer: Writer,
    loader: BatchLoader,
    sources: Iterable[Source],
    settings: GraphSettings,
    previous: Snapshot | None,
    map_changes: MapChanges | None = None,
) -> Metadata:
    """Commit a generation that holds the data of `sources`, and return its metadata.

    Args:
        writer: The locked database.
        loader: Reads the inputs, and afterwards holds their row counts.
        sources: The inputs.
        settings: The settings that the caller chose. The inputs determine the others.
        previous: The database to replace. Its key, annotations, walk settings, rules, anonymous
            ids, item map and expiry time are retained.
        map_changes: What the caller's item maps add to that of `previous`.
    """
    if previous:
        _require_no_kept_sums(previous)
    rules = previous.read_rules() if previous else IngestionRules()
    key = _recover_key(previous, rules) if previous else generate_key()
    if previous:
        settings = replace(settings, expiry_time=previous.metadata.graph.expiry_time)
        anonymous_ids = previous.metadata.graph.input_options.get("anonymous", ())
        anonymous_ids = tuple(dict.fromkeys((*anonymous_ids, *(loader.options.anonymous or ()))))
        loader.options = replace(loader.options, anonymous=anonymous_ids or None)
    with writer.create_generation() as transaction:
        if map_changes or (previous and previous.metadata.graph.has_item_map):
            settings = replace(settings, has_item_map=True)
            write_item_map(transaction, loader, previous, map_changes)
        settings, counts = _write_graph(transaction, loader, sources, settings, rules, key)
        if map_changes and settings.source_kind != "baskets":
            raise UsageError(t"{Parameter('item_map')} is for baskets, and these files hold edges.")
        input_options = replace(loader.options, allow_empty=None).to_record()
        settings = replace(settings, input_options=input_options)
        if not counts.item_count:
            raise _make_empty_input_error(loader.skipped_counts)
        transaction.set_ledger_and_rules(loader.ledger.entries, rules)
        metadata = Metadata(
            graph=settings,
            walks=previous.metadata.walks if previous else WalkSettings(),
            counts=complete_generation(
                transaction, counts, previous, previous.list_annotation_tables()
            )
            if previous
            else counts,
            storage=StorageInfo(key_fingerprint=compute_key_fingerprint(key)),
        ).renew_stamps(graph=True, walks=True)
        write_key(writer.directory, key)
        return writer.commit(transaction, metadata, is_compact=True)


def _require_no_kept_sums(previous: Snapshot) -> None:
    if pair_count := previous.metadata.counts.anonymised_pair_count:
        raise InputError(
            t"{previous.database_directory} holds the sums of {pair_count:,} anonymised pairs, "
            t"which a new build would lose. Change it with {Operation('update')} or "
            t"{Operation('rebuild')}, or build in another {Parameter('db')}."
        )


def _recover_key(previous: Snapshot, rules: IngestionRules) -> bytes:
    """Return the key of `previous`, or a new one if it is lost and no rule depends on it."""
    try:
        return load_basket_key(previous)
    except DatabaseError:
        if rules.erased_basket_keys:
            raise DatabaseError(
                t"{previous.database_directory / KEY_FILENAME} is lost, and with it the list of "
                t"forgotten baskets. Copy it from a backup, or build in a new directory and give "
                t"{Parameter('forget_baskets')} again."
            ) from None
        progress.log_warning("the basket key was lost, so the database gets a new one")
        return generate_key()


@limit_thread_count()
def _write_graph(
    transaction: WriteTransaction,
    loader: BatchLoader,
    sources: Iterable[Source],
    settings: GraphSettings,
    rules: IngestionRules,
    key: bytes,
) -> tuple[GraphSettings, Counts]:
    """Write the graph of `sources`, and return the completed `settings` and the counts."""
    encoder = BlockEncoder(loader, settings, rules, key)
    times = True if settings.pairing_period else None
    first, inputs = _find_input_kind(loader.iterate_sources(sources, times, encoder.read_table))
    settings = _resolve_settings(settings, first)
    del first
    if settings.is_ordered:
        require_times(settings, Parameter("ordered", True))
    if settings.source_kind != "baskets":
        edge_inputs = list(inputs)
        loader.item_map = None
        return settings, _write_edges(transaction, loader, edge_inputs, settings, rules)
    names = []
    for rows in inputs:
        encoder.add_input(require_row_type(rows, BasketRows))
        names.append(rows.name)
        if isinstance(rows, BasketRows) and rows.persons is not None:
            settings = replace(settings, has_persons=True)
        del rows
    grouper = BlockGrouper(encoder, settings, rules)
    del encoder
    pa.default_memory_pool().release_unused()
    return settings, _write_baskets(transaction, loader, grouper, settings, ", ".join(names))


def _find_input_kind(inputs: Iterator[ParsedRows]) -> tuple[ParsedRows, Iterator[ParsedRows]]:
    """Return the first input with rows, and all `inputs` but the empty ones of the other kind."""
    leading_inputs: deque[ParsedRows] = deque()
    for rows in inputs:
        leading_inputs.append(rows)
        if count_rows(rows):
            break
    else:
        skipped_counts = sum((Counter(rows.skipped) for rows in leading_inputs), Counter())
        raise _make_empty_input_error(skipped_counts)
    row_type = type(rows)
    # `popleft` and `filter` retain no reference, so each input is released before the next is read.
    all_inputs = chain((leading_inputs.popleft() for _ in range(len(leading_inputs))), inputs)
    return rows, filter(lambda rows: count_rows(rows) or type(rows) is row_type, all_inputs)


def _resolve_settings(settings: GraphSettings, first: ParsedRows) -> GraphSettings:
    """Complete `settings` from the `first` input with rows."""
    if isinstance(first, BasketRows):
        if settings.sum_repeats or first.resolved_options.distance:
            raise UsageError(
                t"{Parameter('sum_repeats')} and {Parameter('distance')} are for edges. "
                t"Add {Parameter('form', 'edges')}."
            )
        return replace(settings, source_kind="baskets", has_times=first.times is not None)
    if settings.pairing_period:
        raise UsageError(
            t"{Parameter('per')} is for baskets with times, and these files hold edges."
        )
    if first.is_event_log and not settings.sum_repeats:
        progress.log_info(f"{first.name}: each row is an event, so a pair's weight is its count.")
        settings = replace(settings, sum_repeats=True)
    return replace(settings, source_kind="edges", is_distance=bool(first.resolved_options.distance))


def _write_baskets(
    transaction: WriteTransaction,
    loader: BatchLoader,
    grouper: BlockGrouper,
    settings: GraphSettings,
    source_name: str,
) -> Counts:
    """Write the persons and the graph of the baskets that `grouper` yields."""

    def iterate_baskets() -> Iterator[tuple[Int64Array, RaggedArray]]:
        for chunk in grouper.iterate_chunks():
            loader.skipped_counts.update(chunk.skipped_counts)
            if chunk.persons is not None:
                nonempty_indices, persons = chunk.persons.drop_empty_rows()
                transaction.append_rows(BASKET_PERSONS, chunk.keys[nonempty_indices], persons)
            yield chunk.keys, chunk.baskets

    with progress.track_stage("grouping baskets"):
        basket_keys, baskets = collect_rows(iterate_baskets(), grouper.row_count)
    transaction.finish_table(BASKET_PERSONS)
    if 0 < len(baskets) == baskets.entry_count and not loader.options.allow_empty:
        reasons = _format_skipped_counts(loader.skipped_counts)
        raise InputError(
            t"no basket has two items, so there is no pair to count.{reasons} Check "
            t"{Parameter('basket_col')}, or give {Parameter('item_separator')} if a cell holds "
            t"several items. {Parameter('allow_empty', True)} builds the database as it is.",
            source_name,
        )
    return write_basket_graph(transaction, settings, grouper.item_ids, basket_keys, baskets).counts


def _write_edges(
    transaction: WriteTransaction,
    loader: BatchLoader,
    inputs: list[ParsedRows],
    settings: GraphSettings,
    rules: IngestionRules,
) -> Counts:
    batch = encode_edge_batch(loader, inputs, "set", settings, rules, deduplicate=True)
    is_present = batch.edges.weights != ABSENT_WEIGHT
    if loader.options.form != "matrix":
        loader.skipped_counts["weight of zero"] += int(np.count_nonzero(~is_present))
    chunks = batch.edges.split_chunks()
    return write_edge_graph(
        transaction,
        batch.item_ids,
        lambda: (edges.select_edges(edges.weights != ABSENT_WEIGHT) for edges in chunks),
    ).counts


def _format_skipped_counts(skipped_counts: Counter[str]) -> str:
    return "".join(f" Skipped {count:,}: {reason}." for reason, count in (+skipped_counts).items())


def _make_empty_input_error(skipped_counts: Counter[str]) -> InputError:
    reasons = _format_skipped_counts(skipped_counts)
    return InputError(f"no usable rows to build from.{reasons} Check the files and the options.")
