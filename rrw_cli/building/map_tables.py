"""Writing the item map into a new build."""

from dataclasses import replace

import numpy as np

from rrw_cli.arrays.ragged import make_singleton_rows
from rrw_cli.ingestion.item_map import ItemMap
from rrw_cli.ingestion.loader import BatchLoader
from rrw_cli.ingestion.map_changes import MapChanges
from rrw_cli.inputs.parsing.column_names import COPY_NAMES
from rrw_cli.store.patches import Patch, read_patched_table
from rrw_cli.store.schema import COPY_LINKS, ITEM_MAP_TABLES, TITLE_IDS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.store.transaction import WriteTransaction


def write_item_map(
    transaction: WriteTransaction,
    loader: BatchLoader,
    previous: Snapshot | None,
    changes: MapChanges | None,
) -> None:
    """Write an item map in which each copy's latest link holds for all rows.

    Args:
        transaction: The new generation.
        loader: Is made to read copies through that map.
        previous: The database that is replaced, if any.
        changes: The changes to its map. They are required without `previous`.
    """
    patches, copy_name = changes or ([], None)
    stored_options = previous.metadata.graph.input_options if previous else {}
    copy_col = copy_name or stored_options.get("copy_col") or COPY_NAMES[0]
    loader.options = replace(loader.options, copy_col=copy_col)
    tables = [(patch.keys, patch.rows) for patch in patches]
    if previous:
        tables = [read_patched_table(previous, table, patches) for table in ITEM_MAP_TABLES]
    (copies, links), titles = tables
    latest_links = make_singleton_rows(
        title=links["title"][links.offsets[1:] - 1], start_time=np.zeros(len(links), np.int64)
    )
    patches = [Patch(COPY_LINKS, copies, latest_links), Patch(TITLE_IDS, *titles)]
    for patch in patches:
        transaction.append_rows(*patch)
    loader.item_map = ItemMap(None, patches)
