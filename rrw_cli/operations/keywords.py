"""The `keywords` operation."""

from rrw_cli.items.ids import ItemIds, parse_item_ids
from rrw_cli.keywords.options import KeywordOptions
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.keywords.table import KeywordTable


@validate_arguments
def keywords(
    db: DatabaseReference,
    items: ItemIds | None = None,
    n: int = 5,
    *,
    missing: bool = False,
    significance: str = "vote",
    threshold: float = 0.0,
    level: float | None = None,
    measure: Measure = DEFAULT_MEASURE,
) -> Result:
    """Propose keywords for each query item, from the keywords of its related items.

    An item's own keywords have no effect on its proposals.

    Args:
        db: The database.
        items: The ids of the query items, or None for all items.
        n: The maximum number of proposals per item.
        missing: Skip the query items that have keywords.
        significance: `vote` for a weighted vote of the neighbours, or a measure of Franke (2007):
            `abs`, `rel`, `adj`, `A`, `A+`, `B`, `B+`, `C`, `C+`, `D`, `E` or `E-`.
        threshold: The minimum score of a proposal.
        level: Count only members of the query item's context at this cutoff.
        measure: The level measure: `l+`, `l-`, `l` or `step`.

    Returns:
        The columns `item`, `rank`, `keyword` and `score`, and `title` if the database has titles.
        `unknown` lists the ids in `items` that name no item.
    """
    options = KeywordOptions(n, significance, threshold, level, measure)
    item_ids = None if items is None else parse_item_ids(items, "items")
    with open_snapshot(db) as snapshot:
        table = KeywordTable(snapshot, item_ids, options, only_missing=missing)
    return Result.from_generator(table.column_names, table.generate_parts, table.unknown_ids)
