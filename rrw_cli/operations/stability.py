"""The operation that finds how many walks make clusters independent of the seed."""

from rrw_cli.clusters.options import ClusteringOptions, Method, select_default_method
from rrw_cli.errors import UsageError
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.evaluation.stability import StabilityOptions, measure_stability
lazy from rrw_cli.views.stored import StoredGraphView


@validate_arguments
def stability(
    db: DatabaseReference,
    *,
    method: Method | None = None,
    measure: Measure = DEFAULT_MEASURE,
    level: float | None = None,
    max_size: int | None = None,
    agreement: float = 0.8,
    seeds: int = 3,
    max_walks: int | None = None,
) -> Result:
    """Measure how well clusters agree between seeds as the number of walks per item grows.

    The agreement of two clusterings is the number of item pairs that both put in one cluster,
    divided by their mean number of such pairs. The database is not changed.

    Args:
        db: The database.
        method: `groups`, `component` or `context`. The default is `component` with `level`, and
            otherwise `groups`.
        measure: The level measure.
        level: The cutoff.
        max_size: The maximum number of items in a cluster.
        agreement: The mean agreement to reach, above 0 and at most 1.
        seeds: The number of seeds to compare, at least 2.
        max_walks: The maximum number of walks per item. The default is between 16 and 256,
            depending on the number of items.

    Returns:
        A row for each number of `walks` tried, with the mean, `lowest` and `highest` agreement.
        `enough` is true for the smallest number that reaches `agreement`.
    """
    method = method or select_default_method(level, hierarchy=False)
    clustering_options = ClusteringOptions(method, measure, level, max_size)
    if not clustering_options.uses_stored_walks:
        raise UsageError(f"{method} linkage samples no walks, so no seed changes it")
    options = StabilityOptions(agreement, seeds, max_walks)
    with open_snapshot(db) as snapshot:
        view = StoredGraphView(snapshot)
        ids = view.ids
        graph = view.graph
    return Result.from_columns(measure_stability(ids, graph, clustering_options, options))
