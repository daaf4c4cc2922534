"""The operation that compares clusterings with reference labels."""

from rrw_cli import progress
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.evaluation.truth import compare_with_truth
lazy from rrw_cli.evaluation.truth_labels import align_truth, read_truth
lazy from rrw_cli.inputs.sources import Source
lazy from rrw_cli.views.memory import GraphView
lazy from rrw_cli.views.stored import StoredGraphView

_TEMPORARY_WALKS_PER_ITEM = 10


@validate_arguments
def evaluate_truth(
    db: DatabaseReference, truth: Source, *, measure: Measure = DEFAULT_MEASURE
) -> Result:
    """Score each clustering method, and each level of its hierarchy, against reference labels.

    The database is not changed. If it has no walks, they are run in memory.

    Args:
        db: The database.
        truth: A table with the columns `item` and `label`. Items without a label are clustered
            but not scored.
        measure: The level measure.

    Returns:
        The `method`, the `cut` (`default`, `true count` or `sweep`), its `level`, the number of
        `clusters`, the adjusted Rand index `ari` and the normalised mutual information `nmi`.
    """
    reference = read_truth(truth)
    with open_snapshot(db) as snapshot:
        view: GraphView = StoredGraphView(snapshot)
        labels = align_truth(reference, view)
        if not view.walks_per_item:
            progress.log_info(f"Running {_TEMPORARY_WALKS_PER_ITEM} walks per item in memory.")
            view = GraphView(view.ids, view.graph, _TEMPORARY_WALKS_PER_ITEM, view.seed)
        return Result.from_columns(compare_with_truth(view, labels, measure))
