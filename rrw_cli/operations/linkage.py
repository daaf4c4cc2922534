"""The `linkage` operation."""

from rrw_cli.clusters.options import ClusteringOptions, Method, select_default_hierarchy
from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.clusters.linkage_table import build_linkage_table
lazy from rrw_cli.views.stored import StoredGraphView


@validate_arguments
def linkage(
    db: DatabaseReference,
    *,
    method: Method | None = None,
    measure: Measure = DEFAULT_MEASURE,
    limit_walks: bool = False,
) -> Result:
    """Return the whole hierarchy, with one row for each merge.

    Args:
        db: The database.
        method: `flow`, `component`, `single` or `complete`. The default is `flow` for a database
            built from vectors, and otherwise `component`.
        measure: The formula that gives a step its level: `l+`, `l-`, `l` or `step`.
        limit_walks: Whether to use the levels of infinitely many walks.

    Returns:
        The columns `left`, `right`, `distance` and `size` of SciPy's linkage matrix, then `level`,
        `left_item` and `right_item`. Leaves are numbered in id order, and a leaf's id is in the row
        that merges it. A distance is the maximum level minus the level of the merge; in a database
        of distances, single and complete linkage report the stored distances. For `flow`, a
        distance is 1 divided by the level.
    """
    if method in {"groups", "context"}:
        raise UsageError(
            t"{Parameter('method', method)} has no hierarchy; choose flow, component, single or "
            t"complete"
        )
    with open_snapshot(db) as snapshot:
        method = method or select_default_hierarchy(snapshot.metadata, limit_walks=limit_walks)
        options = ClusteringOptions(method, measure, limit_walks=limit_walks)
        return Result.from_columns(build_linkage_table(StoredGraphView(snapshot), options))
