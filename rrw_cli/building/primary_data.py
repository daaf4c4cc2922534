"""Reading all stored baskets or edges within the memory limit."""

from collections.abc import Iterator, Sequence

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, split_row_ranges
from rrw_cli.arrays.spilled_rows import collect_rows
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.edges import Edges, encode_edges, extract_upper_triangle
from rrw_cli.store import table_scan
from rrw_cli.store.metadata import GraphSettings
from rrw_cli.store.patches import Patch, read_patched_rows
from rrw_cli.store.schema import ADJACENCY, ANONYMISED_SIZES, BASKETS
from rrw_cli.store.snapshot import Snapshot
from rrw_cli.views.anonymised import attach_sizes


def read_all_baskets(
    snapshot: Snapshot, settings: GraphSettings, patches: Sequence[Patch] = ()
) -> tuple[Int64Array, RaggedArray]:
    """Return the keys and the nonempty rows of the baskets, in arrays that can spill.

    Args:
        snapshot: The database.
        settings: With an anonymisation time, the rows get the columns of `attach_sizes`.
        patches: The changes to the baskets and to their anonymised sizes.
    """

    def iterate_chunks() -> Iterator[tuple[Int64Array, RaggedArray]]:
        for keys, baskets in table_scan.scan_table(snapshot, BASKETS, patches):
            if settings.anonymisation_time is None:
                yield keys, baskets
            else:
                sizes = read_patched_rows(snapshot, ANONYMISED_SIZES, keys, patches)
                yield keys, attach_sizes(baskets, sizes, settings)

    stored_count = sum(run.entry_count for run in snapshot.runs.get(BASKETS.name, []))
    new_count = sum(patch.rows.entry_count for patch in patches if patch.table == BASKETS)
    return collect_rows(iterate_chunks(), stored_count + new_count)


def iterate_adjacency(
    snapshot: Snapshot, columns: Sequence[str] | None = None
) -> Iterator[tuple[int, RaggedArray]]:
    """Yield the first item and the `columns` of consecutive chunks of all adjacency rows."""
    items = np.arange(snapshot.metadata.counts.allocated_item_count)
    offsets = snapshot.read_rows(ADJACENCY, items, []).offsets
    for start, stop in split_row_ranges(offsets, table_scan.CHUNK_SIZE):
        yield start, snapshot.read_rows(ADJACENCY, items[start:stop], columns)


def iterate_edges(snapshot: Snapshot) -> Iterator[Edges]:
    """Yield each edge of `snapshot` once, between stored item indices, in one or more chunks."""
    for first_item, rows in iterate_adjacency(snapshot, ["neighbour", "weight"]):
        sources, targets, weights = extract_upper_triangle(rows, first_item)
        yield Edges(encode_edges(sources, targets), weights)
