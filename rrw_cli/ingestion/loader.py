"""Reading the inputs of one operation, and registering them in the ledger."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rrw_cli import progress
from rrw_cli.errors import InputError
from rrw_cli.ingestion.ledger import Ledger
from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.inputs.forms.baskets import BasketTable
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.parsing.row_filter import reject_empty_cells
from rrw_cli.inputs.reader import BasketReader, read_input
from rrw_cli.inputs.sources import MemorySource, Source, get_source_name
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import SourceKind
lazy from rrw_cli.ingestion.digest import compute_digest
lazy from rrw_cli.ingestion.item_map import ItemMap

type ParsedRows = BasketRows | EdgeRows


class BatchLoader:
    """Reads the inputs of one operation and counts their rows.

    Attributes:
        ledger: Receives an entry for each input that is registered.
        options: The input options, with what the inputs read so far have resolved.
        item_map: Turns the copies that baskets name into titles, if the database has one.
        row_count: The rows of the registered inputs, without those that the reader skipped.
        skipped_counts: The number of rows skipped for each reason.
    """

    def __init__(self, ledger: Ledger, options: InputOptions) -> None:
        self.ledger = ledger
        self.options = options
        self.item_map: ItemMap | None = None
        self.row_count = 0
        self.skipped_counts: Counter[str] = Counter()

    def read_sources(self, sources: Iterable[Source], *, times: bool | None) -> list[ParsedRows]:
        """Read `sources`. Each inherits the options that the previous one resolved.

        Args:
            sources: Inputs of one kind.
            times: Whether they must have times. With None, the first input with rows decides.
        """
        return list(self.iterate_sources(sources, times, BasketTable.read_rows))

    def iterate_sources(
        self, sources: Iterable[Source], times: bool | None, read_table: BasketReader
    ) -> Iterator[ParsedRows]:
        """Yield the results of `read_sources` one by one. See `read_input` for `read_table`."""
        for source in sources:
            rows = read_source(source, self.options, times=times, read_table=read_table)
            if count_rows(rows):
                form = self.options.form or rows.resolved_options.form
                self.options = replace(rows.resolved_options, form=form)
                if isinstance(rows, BasketRows):
                    times = rows.times is not None
            yield rows
            del rows  # Release this input before the next is read.

    def register_batch(self, rows: ParsedRows, action: str, *, deduplicate: bool) -> str | None:
        """Enter an input in the ledger, unless it is a duplicate.

        Args:
            rows: The input.
            action: What is done with it: add, set, replace or retract.
            deduplicate: Whether applying the same content again would count it twice.

        Returns:
            None if the input must be skipped. Otherwise its digest, which may be empty.
        """
        row_count = count_rows(rows)
        needs_digest = action in {"add", "set"} and (deduplicate or isinstance(rows, EdgeRows))
        digest = ""
        if needs_digest and row_count and not rows.is_repeatable:
            digest = compute_digest(rows)
        entry = self.ledger.find_entry(rows, digest) if deduplicate and digest else None
        # An equal digest gives equal basket keys, so the rows of newly mapped copies can be added.
        if entry and not (self.item_map and entry["digest"] == digest):
            progress.log_warning(
                t"{rows.name} is skipped: the same content was applied on {entry['time']}, as "
                t"{entry['file']}. If it is new after all, give it a new {Parameter('batch_id')}."
            )
            return None
        self.ledger.append_entry(rows.name, action, row_count, digest)
        self.skipped_counts.update(rows.skipped)
        self.row_count += rows.input_row_count or row_count
        return digest


def read_source(
    source: Source,
    options: InputOptions,
    *,
    times: bool | None,
    read_table: BasketReader = BasketTable.read_rows,
) -> ParsedRows:
    """Read `source` like `read_input`, and log which columns were used."""
    if isinstance(source, MemorySource) and isinstance(source.data, BasketRows | EdgeRows):
        return source.data  # A stream is parsed before the database is locked.
    with progress.track_stage(f"reading {os.path.basename(get_source_name(source))}"):
        rows = read_input(source, options, times=times, read_table=read_table)
    if not count_rows(rows):
        reject_empty_cells(rows)
    log_columns(rows)
    return rows


def log_columns(rows: ParsedRows) -> None:
    """Log which column of `rows` was used for each role."""
    if rows.columns:
        roles = ", ".join(f"{role} = {name}" for role, name in rows.columns.items())
        progress.log_info(f"{rows.name}: {roles}")


def require_row_type[T: (BasketRows, EdgeRows)](rows: ParsedRows, row_type: type[T]) -> T:
    """Return `rows` if they have `row_type`, the type of the database's primary data."""
    if not isinstance(rows, row_type):
        raise InputError(
            t"this file holds {_get_source_kind(type(rows))}, but the database holds "
            t"{_get_source_kind(row_type)}. Use another {Parameter('db')} or another "
            t"{Parameter('form')}.",
            rows.name,
        )
    return rows


def count_rows(rows: ParsedRows) -> int:
    """Return the number of `rows` that the reader retained."""
    return len(rows.items if isinstance(rows, BasketRows) else rows.a) + rows.consumed_row_count


def find_input_row[T: (BasketRows, EdgeRows)](inputs: Sequence[T], row_index: int) -> tuple[T, int]:
    """Return the input, and the index within it, for a `row_index` counted through all `inputs`."""
    for rows in inputs:
        if row_index < count_rows(rows):
            break
        row_index -= count_rows(rows)
    return rows, int(row_index)


def _get_source_kind(row_type: type[ParsedRows]) -> SourceKind:
    return "baskets" if row_type is BasketRows else "edges"
