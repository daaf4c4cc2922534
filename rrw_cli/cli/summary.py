"""The summary lines that commands log to stderr."""

from collections.abc import Mapping

from rrw_cli import progress
from rrw_cli.messages import Parameter
lazy from rrw_cli.store.metadata import Metadata
lazy from rrw_cli.store.snapshot import open_snapshot


def log_row_counts(row_count: int, skipped_counts: Mapping[str, int]) -> None:
    """Log the `row_count` that was read, and the `skipped_counts` by reason."""
    reasons = ", ".join(f"{count:,} ({reason})" for reason, count in skipped_counts.items())
    progress.log_info(f"Read {row_count:,} rows." + (f" Skipped: {reasons}." if reasons else ""))


def log_counts(metadata: Metadata) -> None:
    """Log the numbers of items, edges, baskets, pairs and walks in `metadata`."""
    counts = metadata.counts
    totals = {"items": counts.item_count, "edges": counts.edge_count}
    if metadata.graph.source_kind == "baskets":
        totals |= {"baskets": counts.basket_count, "pairs": counts.pair_count}
    if counts.anonymised_pair_count:
        totals["anonymised pairs"] = counts.anonymised_pair_count
    if metadata.walks.walks_per_item:
        totals["walks"] = counts.item_count * metadata.walks.walks_per_item
    description = ", ".join(f"{total:,} {name}" for name, total in totals.items())
    progress.log_info(f"The database holds {description}.")
    if counts.oversized_basket_count:
        progress.log_info(
            t"Baskets stored but not counted, with over {metadata.graph.max_basket_size:,} items "
            t"({Parameter('max_basket')}): {counts.oversized_basket_count:,}."
        )


def log_walk_settings(db: str) -> None:
    """Log the walks per item and the seed of `db`, if it has walks."""
    with open_snapshot(db) as snapshot:
        settings = snapshot.metadata.walks
    if settings.walks_per_item:
        progress.log_info(
            f"The database has {settings.walks_per_item} walks per item, seed {settings.seed}."
        )
