"""Reading the inputs of an update to a database of edges."""

from collections.abc import Sequence

from rrw_cli.errors import InputError, UsageError
from rrw_cli.ingestion.change_request import EdgeEdits
from rrw_cli.ingestion.edge_batch import EdgeAction, encode_edge_batch
from rrw_cli.ingestion.ledger import Ledger
from rrw_cli.ingestion.loader import BatchLoader, ParsedRows
from rrw_cli.inputs.sources import Source
from rrw_cli.messages import Parameter
from rrw_cli.store.metadata import GraphSettings, IngestionRules


def read_edge_edits(
    loader: BatchLoader,
    retraction_inputs: Sequence[ParsedRows],
    sources: Sequence[Source],
    weights: EdgeAction | None,
    settings: GraphSettings,
    rules: IngestionRules,
) -> EdgeEdits:
    """Read the edges to assign, and combine them with those to retract.

    Args:
        loader: Reads and registers the inputs.
        retraction_inputs: The edges to remove.
        sources: The edges to add or set.
        weights: Which of the two is done, or None to let their form decide.
        settings: The graph settings of this update.
        rules: The merges and removals to apply.
    """
    inputs = loader.read_sources(sources, times=False)
    action = weights or _infer_edge_action(inputs)
    if inputs and settings.is_distance and action == "add":
        raise InputError(
            t"distances do not add up. State the new ones, with {Parameter('weights', 'set')}.",
            inputs[0].name,
        )
    context = (settings, rules)
    retracted = encode_edge_batch(loader, retraction_inputs, "retract", *context, deduplicate=False)
    assigned = encode_edge_batch(loader, inputs, action, *context, deduplicate=action == "add")
    # When an update is repeated, its retraction must not undo additions that are now skipped.
    admitted_identities = set(map(id, assigned.inputs))
    skipped_inputs = [
        rows for rows in inputs if retraction_inputs and id(rows) not in admitted_identities
    ]
    scratch_loader = BatchLoader(Ledger(), loader.options)
    exempt = encode_edge_batch(
        scratch_loader, skipped_inputs, "retract", *context, deduplicate=False
    )
    return EdgeEdits(
        retracted=retracted, exempt=exempt, assigned=assigned, is_additive=action == "add"
    )


def _infer_edge_action(inputs: Sequence[ParsedRows]) -> EdgeAction:
    """Return "set" for forms that state totals, and "add" for edge lists."""
    states_totals = {rows.resolved_options.form in {"raw", "matrix"} for rows in inputs}
    if len(states_totals) > 1:
        raise UsageError(
            t"some of these files state totals and some add. Give {Parameter('weights', 'set')} "
            t"or {Parameter('weights', 'add')}."
        )
    return "set" if True in states_totals else "add"
