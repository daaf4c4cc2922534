"""Reading a previous `members` table and aligning it with the current items."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.arrays.primitives import mark_group_starts
from rrw_cli.arrays.strings import (
    StringArray,
    argsort_strings,
    convert_from_arrow,
    decode_strings,
    view_as_numpy,
)
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.errors import InputError
from rrw_cli.inputs.lists import read_named_columns
from rrw_cli.inputs.sources import Source, get_source_name
from rrw_cli.views.memory import GraphView


class AlignedPartition(NamedTuple):
    """Previous clusters, indexed by the current items.

    Attributes:
        labels: The previous cluster of each current item, or -1 for a new item.
        names: The name of each previous cluster.
        removed_ids: The previous items that no longer exist, ascending.
        removed_labels: The previous cluster of each of `removed_ids`.
    """

    labels: Int64Array
    names: StringArray
    removed_ids: StringArray
    removed_labels: Int32Array


@dataclass(frozen=True)
class PreviousPartition:
    """The clusters of a previous result.

    Attributes:
        source_name: The name of the input in messages.
        ids: The item ids, ascending.
        names: The cluster names, ascending.
        labels: For each of `ids`, the index of its cluster in `names`.
    """

    source_name: str
    ids: StringArray
    names: StringArray
    labels: Int32Array

    def align_items(self, graph_view: GraphView) -> AlignedPartition:
        """Return the clusters indexed by the items of `graph_view`. Warn if no id matches."""
        items = graph_view.find_item_indices(self.ids)
        exists = items >= 0
        if not exists.any():
            progress.log_warning(
                f"{self.source_name} names no item of this database, so every cluster is new."
            )
        labels = np.full(len(graph_view), -1)
        labels[items[exists]] = self.labels[exists]
        removed = np.flatnonzero(~exists)
        removed_ids = self.ids.take_rows(removed)
        return AlignedPartition(labels, self.names, removed_ids, self.labels[removed])


def read_previous_partition(source: Source) -> PreviousPartition:
    """Read the columns `cluster` and `item` of `source`. The row order has no effect.

    Raises:
        InputError: An item has an empty cluster name, or more than one cluster.
    """
    table = read_named_columns(source, ["cluster", "item"], is_rrw_output=True)
    return build_partition_from_columns(table, get_source_name(source))


def build_partition_from_columns(table: pa.Table, source_name: str) -> PreviousPartition:
    """Return the partition in the columns `cluster` and `item` of `table`, from `source_name`."""
    ids, items = _factorize_column(table["item"])
    names, labels = _factorize_column(table["cluster"])
    order = np.lexsort((labels, items))
    items = items[order]
    labels = labels[order]
    is_first_row = mark_group_starts(items)
    invalid_rows = {
        "has no cluster; name one, or remove the row": names.compute_sizes()[labels] == 0,
        "is in two clusters; keep one of its rows": mark_group_starts(labels) & ~is_first_row,
    }
    for message, mask in invalid_rows.items():
        if mask.any():
            (item_id,) = decode_strings(ids.take_rows(items[mask][:1]))
            raise InputError(f"the item {item_id!r} {message}.", source_name)
    return PreviousPartition(source_name, ids, names, labels[is_first_row])


def _factorize_column(column: pa.ChunkedArray) -> tuple[StringArray, Int32Array]:
    """Return the distinct strings, ascending, and each cell's index among them."""
    encoded = pc.dictionary_encode(column.combine_chunks())
    strings = convert_from_arrow(encoded.dictionary)
    order = argsort_strings(strings)
    ranks = np.argsort(order).astype(np.int32)
    return strings.take_rows(order), ranks[view_as_numpy(encoded.indices)]
