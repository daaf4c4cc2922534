"""The `recommend` operation."""

from collections.abc import Sequence
from typing import Literal

from rrw_cli import progress
from rrw_cli.graph.strength import MAX_NEIGHBOUR_COUNT
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.sources import Source
from rrw_cli.items.ids import ItemIds, parse_item_ids
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.recommendations.filters import Strings, parse_list_rules
from rrw_cli.recommendations.options import (
    ALL_NEIGHBOURS,
    DEFAULT_NOVELTY,
    Rank,
    RecommendationOptions,
)
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.operations.public_lists import compute_public_table
lazy from rrw_cli.recommendations.basket_input import read_basket_records
lazy from rrw_cli.recommendations.query import RecommendationQuery
lazy from rrw_cli.recommendations.table import RecommendationTable
lazy from rrw_cli.views.copies import resolve_copy_ids


@validate_arguments
def recommend(
    db: DatabaseReference,
    items: ItemIds | None = None,
    n: int = 10,
    *,
    rank: Rank = "blend",
    level: float | None = None,
    measure: Measure = DEFAULT_MEASURE,
    novelty: float = DEFAULT_NOVELTY,
    min_shared: int = 0,
    exclude: ItemIds | None = (),
    only: ItemIds | None = None,
    copies: bool = False,
    filter: Strings = None,
    same: Strings = None,
    shelf_rules: bool = True,
    together: bool = False,
    explain: bool = False,
    baskets: Source | None = None,
    next: bool = False,
    repeats: bool = False,
    unknown: Literal["report", "skip"] = "report",
    public: bool = False,
    options: InputOptions | None = None,
) -> Result:
    """Return a ranked list of related items for each query item, or for each history.

    All filters apply before the truncation to `n`.

    Args:
        db: The database.
        items: The ids of the query items, or None for all items or for `baskets`.
        n: The maximum length of a list.
        rank: `blend` for the default score, `level` for the highest level shared in a walk, or
            `lift`, for which `min_shared` is 5 unless given.
        level: List only members of the query item's context at this cutoff.
        measure: The level measure: `l+`, `l-`, `l` or `step`.
        novelty: From 0, which favours popular items, to 1, which favours specific ones.
        min_shared: List only items that share at least this many baskets with the query item.
        exclude: Never list these ids.
        only: List only these ids.
        copies: Whether `exclude` and `only` name copies, each of which stands for its title.
        filter: One or more of `COLUMN=VALUE` and `COLUMN!=VALUE`. Only items whose attributes pass
            are listed. Values for the same column are alternatives.
        same: One or more attributes in which an entry must share a value with its query item.
        shelf_rules: Whether the list of a children's title omits adult ones, and the next volume of
            a series comes first.
        together: Return a single list for all query items. Its `item` column holds the query item
            that contributes most to the entry.
        explain: Add the evidence for each entry: its kind, edge weight, intermediate items, walks,
            confidence and lift.
        baskets: Return a list for each basket of this input, which is not stored. Its unknown items
            are skipped, and a basket without a known item gets the most popular items.
        next: List what is taken after each history: after `items`, oldest first, or after each of
            `baskets`, by time or else in the order of its rows. The database must be `ordered`.
        repeats: Start the list of a history with its own items.
        unknown: `report` lists the unknown ids of `items` in the result, and `skip` ignores them.
        public: Return the lists of `publish` and of the service, with the columns of
            `recommendations.tsv`. `min_shared` is then the privacy threshold, by default 3.
        options: How to read `baskets`. The default is the options of the build.

    Returns:
        The columns `item`, `rank`, `related` and `score`, followed by `level`, `title` and the
        evidence where they apply. With `baskets` the first columns are `basket`, `rank`, `related`,
        `score` and `item`. `unknown` lists the ids in `items` that name no item.
    """
    max_neighbour_count = MAX_NEIGHBOUR_COUNT if only is None else ALL_NEIGHBOURS
    rules = parse_list_rules(filter, same, shelf_rules)
    is_filtered = bool(rules.filtered_columns)
    list_options = RecommendationOptions(
        n, rank, level, measure, novelty, min_shared, max_neighbour_count, repeats, is_filtered
    )
    item_ids = None if items is None else parse_item_ids(items, "items")
    excluded_ids = () if exclude is None else parse_item_ids(exclude, "exclude")
    allowed_ids = None if only is None else parse_item_ids(only, "only")
    if copies:
        with open_snapshot(db) as snapshot:
            excluded_ids = resolve_copy_ids(snapshot, excluded_ids)
            allowed_ids = allowed_ids and resolve_copy_ids(snapshot, allowed_ids)
    records = None
    if baskets is not None:
        with open_snapshot(db) as snapshot:
            records = read_basket_records(baskets, options or InputOptions(), snapshot)
    query = RecommendationQuery(
        item_ids, list_options, excluded_ids, allowed_ids, together, explain, records, next, rules
    )
    if public:
        columns, unknown_ids = compute_public_table(db, query)
        return Result.from_generator(
            list(columns), lambda: iter([list(columns.values())]), _report_ids(unknown_ids, unknown)
        )
    with open_snapshot(db) as snapshot:
        table = RecommendationTable(snapshot, query)
    unknown_ids = _report_ids(table.unknown_ids, unknown if baskets is None else "skip")
    return Result.from_generator(table.column_names, table.generate_parts, unknown_ids)


def _report_ids(unknown_ids: Sequence[str], unknown: Literal["report", "skip"]) -> Sequence[str]:
    """Return the `unknown_ids` for the result, or log their number if `unknown` is `skip`."""
    if unknown_ids and unknown == "skip":
        progress.log_info(f"Unknown items skipped: {len(unknown_ids):,}, such as {unknown_ids[0]}.")
        return []
    return unknown_ids
