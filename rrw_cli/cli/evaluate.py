"""The command `rrw evaluate`."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rrw_cli.cli.level_options import add_level_options
from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import define_command, output_format_option
from rrw_cli.cli.summary import log_walk_settings
from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
lazy from rrw_cli.evaluation import plots
lazy from rrw_cli.evaluation.truth_plot import plot_truth
lazy from rrw_cli.operations.evaluate import (
    evaluate,
    evaluate_keywords,
    evaluate_levels,
    evaluate_new_items,
    evaluate_personal,
)
lazy from rrw_cli.operations.result import Result
lazy from rrw_cli.operations.stability import stability
lazy from rrw_cli.operations.truth import evaluate_truth
lazy from rrw_cli.output.figure import validate_plot_path

_TABLE_NAMES = ("personal", "new_items", "levels", "keywords", "stability")


@define_command("evaluate")
@click.option("--personal", is_flag=True, help="Instead: recall and NDCG of lists for histories.")
@click.option("--next", is_flag=True, help="Instead: the same for what comes next.")
@click.option("--new-items", is_flag=True, help="Instead: the same for items without baskets.")
@click.option("--levels", is_flag=True, help="Instead: precision against items served, by level.")
@click.option("--keywords", is_flag=True, help="Instead: that curve for proposed keywords.")
@click.option("--stability", is_flag=True, help="Instead: how many walks make clusters stable.")
@click.option("--truth", metavar="FILE", help="Instead: clusters against this file's item,label.")
@click.option("-n", type=click.IntRange(1, 10**6), help="List length.  [default: 10; keywords: 5]")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="The share of baskets to hold out.  [default: 0.2; keywords: a third of the items; "
    "new items: 0.1]",
)
@click.option("--seed", type=int, help="Selects what is held out.  [default: 0]")
@click.option("--split-at", metavar="DATE", help="Hold out everything from this date on.")
@click.option("--repeats", is_flag=True, help="With --personal or --next: as in `recommend`.")
@click.option("--novelty", type=click.FloatRange(0, 1), help="As in `recommend`.  [default: 0.5]")
@click.option(
    "--common",
    type=float,
    metavar="SHARE",
    help="Ignore keywords on a larger share of the items.  [default: 0.02]",
)
@click.option(
    "--min-shared",
    type=click.IntRange(1, 2**53),
    metavar="N",
    help="The privacy threshold of the rankings `staff` and `public`.  [default: 3]",
)
@add_level_options("The cutoff for --keywords or --stability.")
@click.option(
    "--method",
    type=click.Choice(["groups", "component", "context"]),
    help="The clusters for --stability, as in `cluster`.",
)
@click.option("--max-size", type=click.IntRange(min=1), metavar="N", help="Their maximum size.")
@click.option(
    "--agreement", type=float, metavar="SHARE", help="The agreement to reach.  [default: 0.8]"
)
@click.option("--seeds", type=int, metavar="N", help="Seeds to compare.  [default: 3]")
@click.option("--max-walks", type=int, metavar="N", help="The maximum number of walks per item.")
@click.option(
    "--plot",
    "plot_path",
    type=Path,
    metavar="FILE",
    help="Also draw the table: .png, .svg or .pdf.",
)
@output_format_option
def run_evaluate(
    db: str, plot_path: Path | None, output_format: str | None, **options: Any
) -> None:
    """Compare rankings on held-out baskets, without changing the database.

    \b
      rrw evaluate --plot rankings.png
      rrw evaluate --split-at 2026-02-01
      rrw evaluate --personal --split-at 2026-02-01
      rrw evaluate --keywords --common 1
      rrw evaluate --truth labels.csv --plot truth.png
      rrw evaluate --stability --method context --level 0.5
    """
    options["personal"] |= options["next"]
    tables = [name for name in _TABLE_NAMES if options.pop(name)]
    if options["truth"] is not None:
        tables.append("truth")
    if len(tables) > 1:
        raise UsageError(
            "give only one of --personal, --next, --new-items, --levels, --keywords, --stability "
            "and --truth"
        )
    table = tables[0] if tables else "rankings"
    compute_table, plot_table = _get_table_functions(table)
    explicit_options = _select_explicit_options(options)
    supported_names = inspect.signature(compute_table).parameters
    if unsupported_names := explicit_options.keys() - supported_names:
        parameter = Parameter(min(unsupported_names))
        label = {"personal": "personal lists", "new_items": "new items"}.get(table, table)
        raise UsageError(t"{parameter} does not apply to the table of {label}; leave it out")
    if plot_path:
        validate_plot_path(plot_path)
    result = compute_table(db, **explicit_options)
    if table not in {"stability", "truth"}:
        log_walk_settings(db)
    write_result(result, output_format)
    if plot_path:
        plot_table(list(result), plot_path)


def _get_table_functions(
    table: str,
) -> tuple[Callable[..., Result], Callable[[Sequence[plots.Row], Path], None]]:
    """Return the operation and the plot function of `table`, importing only that operation."""
    match table:
        case "personal":
            return evaluate_personal, plots.plot_rankings
        case "new_items":
            return evaluate_new_items, plots.plot_rankings
        case "levels":
            return evaluate_levels, plots.plot_levels
        case "keywords":
            return evaluate_keywords, plots.plot_keywords
        case "stability":
            return stability, plots.plot_stability
        case "truth":
            return evaluate_truth, plot_truth
        case _:
            return evaluate, plots.plot_rankings


def _select_explicit_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user gave, so that the operation's defaults apply to the rest."""
    context = click.get_current_context()
    return {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
