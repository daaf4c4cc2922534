"""Reading reference labels and aligning them with the items of a view."""

from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rrw_cli import progress
from rrw_cli.arrays.types import Int64Array
from rrw_cli.clusters.previous import PreviousPartition, build_partition_from_columns
from rrw_cli.errors import InputError
from rrw_cli.inputs.lists import read_named_columns
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.sources import Source, get_source_name
from rrw_cli.views.memory import GraphView

_LABEL_COLUMNS = ("label", "cluster", "class", "category", "community", "group", "truth")


def read_truth(source: Source) -> PreviousPartition:
    """Read the column `item` of `source` and the first of `_LABEL_COLUMNS`. Skip empty labels."""
    source_name = get_source_name(source)
    table = _read_columns(source)
    label_names = [name for name in _LABEL_COLUMNS if name in table.column_names]
    if not label_names:
        message = "there is no column of labels. Give the file the header item,label."
        raise InputError(message, source_name)
    table = pa.table({"item": table["item"], "cluster": table[label_names[0]]})
    return build_partition_from_columns(table.filter(pc.field("cluster") != ""), source_name)


def _read_columns(source: Source) -> pa.Table:
    """Read `item` and the label columns. Without `item`, accept `id`, as in a file of vectors."""
    read_table = partial(read_named_columns, source, ["item"], _LABEL_COLUMNS, is_rrw_output=True)
    try:
        return read_table()
    except InputError:
        with suppress(InputError):
            return read_table(InputOptions(item_col="id"))
        raise


def align_truth(truth: PreviousPartition, graph_view: GraphView) -> Int64Array:
    """Return the label in `truth` of each item of `graph_view`, or -1 if it has none."""
    items = graph_view.find_item_indices(truth.ids)
    exists = items >= 0
    labelled_count = np.count_nonzero(exists)
    if labelled_count < 2:
        message = "it labels fewer than two items of this database. Check its column item."
        raise InputError(message, truth.source_name)
    progress.log_info(f"{labelled_count:,} of {len(graph_view):,} items have a label.")
    if labelled_count < len(items):
        progress.log_warning(
            f"{truth.source_name}: {len(items) - labelled_count:,} labelled ids name no item."
        )
    labels = np.full(len(graph_view), -1)
    labels[items[exists]] = truth.labels[exists]
    return labels
