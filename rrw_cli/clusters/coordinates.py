"""The coordinates of two-dimensional vectors, which only the input file of the build holds."""

import os

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.strings import convert_from_arrow
from rrw_cli.arrays.types import Float64Array
from rrw_cli.clusters.options import is_built_from_vectors
from rrw_cli.errors import RrwError
from rrw_cli.ingestion.digest import compute_digest
from rrw_cli.ingestion.ledger import Ledger
from rrw_cli.inputs.batches import EdgeRows
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.reader import read_input
from rrw_cli.views.stored import StoredGraphView


def read_planar_coordinates(graph_view: StoredGraphView) -> Float64Array | None:
    """Return each item's two coordinates, or NaN for an item that an update added.

    Returns:
        None unless `graph_view` was built from one file of two-dimensional vectors that still
        gives the same edges. A relative path is tried here and beside the database.
    """
    snapshot = graph_view.snapshot
    if not is_built_from_vectors(snapshot.metadata):
        return None
    entry = snapshot.read_ledger()[0]
    ledger = Ledger([entry], entry["batch_id"])
    options = InputOptions.from_record(snapshot.metadata.graph.input_options)
    paths = entry["file"], os.path.join(snapshot.database_directory.parent, entry["file"])
    for path in filter(os.path.isfile, dict.fromkeys(map(os.path.abspath, paths))):
        try:
            rows = read_input(path, options)
        except RrwError:
            continue
        if isinstance(rows, EdgeRows) and ledger.find_entry(rows, compute_digest(rows)):
            return _align_points(graph_view, rows)
    progress.log_info(f"The plot shows no points: {entry['file']} is missing or has changed.")
    return None


def _align_points(graph_view: StoredGraphView, rows: EdgeRows) -> Float64Array | None:
    if rows.planar_points is None:
        return None
    ids, points = rows.planar_points
    items = graph_view.find_item_indices(convert_from_arrow(ids))
    coordinates = np.full((len(graph_view), 2), np.nan)
    coordinates[items[items >= 0]] = points[items >= 0]
    return coordinates
