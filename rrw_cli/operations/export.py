"""The export operations. Each gives a whole table or the graph, sorted by item id."""

from collections.abc import Iterable
from io import TextIOBase
from os import PathLike, fspath
from typing import BinaryIO

from rrw_cli.clusters.options import (
    ClusteringOptions,
    Count,
    Method,
    adapt_default_options,
    select_default_method,
)
from rrw_cli.errors import InputError, UsageError
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure, validate_level
lazy from rrw_cli.clusters.stored_partition import load_partition
lazy from rrw_cli.exporting import tables
lazy from rrw_cli.exporting.graphml import generate_graphml
lazy from rrw_cli.views.stored import StoredGraphView


@validate_arguments
def export_edges(db: DatabaseReference) -> Result:
    """Return each edge once, as `a`, `b` and `weight`: a count, a similarity or a distance.

    Args:
        db: The database.
    """
    with open_snapshot(db) as snapshot:
        return Result.from_generator(*tables.load_edge_table(StoredGraphView(snapshot)))


@validate_arguments
def export_levels(db: DatabaseReference, measure: Measure = DEFAULT_MEASURE) -> Result:
    """Return each pair that forms a step of some walk, as `a`, `b` and its highest `level`.

    Args:
        db: The database.
        measure: The level measure.
    """
    validate_level(None, measure)
    with open_snapshot(db) as snapshot:
        return Result.from_generator(*tables.load_level_table(StoredGraphView(snapshot), measure))


@validate_arguments
def export_walks(db: DatabaseReference) -> Result:
    """Return each item of each walk, as `start`, `walk`, `step` and `item`.

    Walks and steps count from 0, and step 0 is the start.

    Args:
        db: The database.
    """
    with open_snapshot(db) as snapshot:
        return Result.from_generator(*tables.load_walk_table(StoredGraphView(snapshot)))


@validate_arguments
def export_items(db: DatabaseReference) -> Result:
    """Return each item with its numbers of counted baskets and neighbours, and its annotations.

    Args:
        db: The database.
    """
    with open_snapshot(db) as snapshot:
        return Result.from_columns(tables.load_item_columns(StoredGraphView(snapshot)))


@validate_arguments
def export_graph(
    db: DatabaseReference,
    output: str | PathLike[str] | BinaryIO,
    *,
    method: Method | None = None,
    count: Count | None = None,
    measure: Measure = DEFAULT_MEASURE,
    level: float | None = None,
    max_size: int | None = None,
    limit_walks: bool = False,
) -> None:
    """Write the graph as GraphML, with titles, clusters and weights.

    Args:
        db: The database.
        output: The path of the file to write, or a binary stream.
        method: The clustering method, as in `cluster`, but not `context`.
        count: The number of clusters, or `auto`.
        measure: The level measure.
        level: The cutoff.
        max_size: The maximum number of items in a cluster.
        limit_walks: Whether to compute the components of infinitely many walks.
    """
    is_path = isinstance(output, str | PathLike)
    if not is_path and (isinstance(output, TextIOBase) or not hasattr(output, "writelines")):
        actual = type(output).__name__
        raise UsageError(f"output must be a path or a binary stream, not {actual}.")
    implied_method = select_default_method(level, count, hierarchy=limit_walks)
    options = ClusteringOptions(
        method or implied_method, measure, level, max_size, limit_walks, count
    )
    with open_snapshot(db) as snapshot:
        if method is None:
            options = adapt_default_options(options, snapshot.metadata)
        view = StoredGraphView(snapshot)
        _write_chunks(output, generate_graphml(view, load_partition(view, options)))


def _write_chunks(output: str | PathLike[str] | BinaryIO, chunks: Iterable[bytes]) -> None:
    if not isinstance(output, str | PathLike):
        output.writelines(chunks)
        return
    try:
        with open(output, "wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise InputError(f"cannot write the graph: {error.strerror}", fspath(output)) from None
