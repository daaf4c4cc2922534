"""Making a database from baskets or edges."""

from contextlib import nullcontext
from dataclasses import dataclass

from rrw_cli import progress
from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.sources import Sources, list_sources
from rrw_cli.memory_limit import MemorySize
from rrw_cli.messages import Operation, Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.request import validate_marc_fields
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.directory import has_database, read_manifest
from rrw_cli.store.metadata import BasketScope, GraphSettings, Metadata, Period
lazy from rrw_cli.building.initial_build import build_database
lazy from rrw_cli.ingestion.ledger import Ledger
lazy from rrw_cli.ingestion.loader import BatchLoader
lazy from rrw_cli.ingestion.map_changes import plan_map_changes
lazy from rrw_cli.inputs.item_maps import MarcFields
lazy from rrw_cli.store.writer import open_writer


@dataclass(frozen=True)
class Built:
    """What a build read and made.

    Attributes:
        state: The metadata of the new database.
        rows: The number of input rows.
        skipped: The number of rows skipped for each reason.
    """

    state: Metadata
    rows: int
    skipped: dict[str, int]


@validate_arguments
def build_graph(
    db: DatabaseReference,
    files: Sources,
    options: InputOptions | None = None,
    *,
    max_basket: int = 1000,
    per: Period | None = None,
    ordered: bool = False,
    basket_scope: BasketScope = "global",
    sum_repeats: bool = False,
    item_map: Sources = (),
    id_field: str | None = None,
    copy_field: str | None = None,
    batch_id: str = "",
    force: bool = False,
    max_memory: MemorySize | None = None,
    wait: float = 0,
) -> Built:
    """Make a database from baskets or edges.

    Args:
        db: The directory of the database.
        files: A path, a data frame, an Arrow table, a list of baskets or a sparse matrix, or a
            list of several inputs.
        options: How to read them. Later updates inherit these options.
        max_basket: A basket with more items is stored but not counted.
        per: If set, two items pair only within one calendar period.
        ordered: Whether to store the statistics that `recommend(next=True)` needs.
        basket_scope: With "file", basket ids restart in each input.
        sum_repeats: Whether rows that name the same edge add up.
        item_map: Rows of (copy id, title id), or MARC records with holdings. The items of `files`
            and of later updates are copies, and count for their titles.
        id_field: The MARC field of the title id in `item_map`, such as `999$c`.
        copy_field: The MARC field of the copy id, such as `952$9`. By default it is the barcode.
        batch_id: Labels the inputs in the ledger.
        force: Whether to replace an existing database. Its key, annotations, walk settings,
            removals, merges, item map and cutoff are retained.
        max_memory: The most memory to use, in bytes or as "500M" or "4G". By default it is half of
            the available memory. Larger tables spill to disk, and the result is the same.
        wait: The number of seconds to wait for another writer.
    """
    if max_basket < 1:
        raise UsageError(t"{Parameter('max_basket')} must be at least 1, not {max_basket}.")
    sources = list_sources(files, "files")
    map_sources = list_sources(item_map, "item_map")
    validate_marc_fields(bool(map_sources), id_field, copy_field)
    settings = GraphSettings(
        max_basket_size=max_basket,
        pairing_period=per,
        is_ordered=bool(ordered),
        basket_scope=basket_scope,
        sum_repeats=bool(sum_repeats),
    )
    loader = BatchLoader(Ledger(batch_id=batch_id), options or InputOptions())
    with open_writer(db, "build-graph", wait, create=True, max_memory=max_memory) as writer:
        is_replacement = has_database(db)
        if is_replacement and not force:
            read_manifest(writer.directory)  # A lost manifest has a different remedy.
            raise InputError(
                t"{db} is already a database. Extend it with {Operation('update')}, or give "
                t"{Parameter('force', True)}."
            )
        with writer.open_snapshot() if is_replacement else nullcontext() as previous:
            map_changes = None
            if map_sources:
                fields = MarcFields(id_field, copy_field)
                map_changes = plan_map_changes(previous, map_sources, fields, loader.ledger)
            metadata = build_database(writer, loader, sources, settings, previous, map_changes)
    if is_replacement:
        progress.log_info(
            "Replaced the database and started a new ledger. Kept the key, annotations, "
            "walk settings, removals, merges, any item map and the cutoff."
        )
    return Built(metadata, loader.row_count, dict(+loader.skipped_counts))
