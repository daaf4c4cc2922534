"""What a database holds, and the inputs that went into it. Nothing here imports NumPy."""

from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.output.columns import Cell
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.metadata import DATA_ACTIONS, IngestionRules, LedgerEntry, Metadata
from rrw_cli.store.snapshot import open_snapshot
lazy from rrw_cli.ingestion.expiry import format_expiry_time
lazy from rrw_cli.operations.freshness import require_recent_rows

LEDGER_COLUMNS = ("time", "action", "file", "rows", "batch_id")


@validate_arguments
def status(
    db: DatabaseReference, *, max_age: str | None = None
) -> tuple[dict[str, Cell], list[LedgerEntry]]:
    """Return the settings and counts of a database by name, and its ledger.

    Args:
        db: The database.
        max_age: Raise a `StaleDataError` if no rows were added for this long, such as `8d`.
    """
    with open_snapshot(db) as snapshot:
        metadata = snapshot.metadata
        ledger = snapshot.read_ledger()
        rules = snapshot.read_rules()
        file_size = snapshot.get_file_size()
    if max_age is not None:
        require_recent_rows(ledger, max_age)
    values: dict[str, Cell] = {
        "holds": metadata.graph.source_kind,
        "items": metadata.counts.item_count,
        "edges": metadata.counts.edge_count,
    }
    if metadata.graph.source_kind == "baskets":
        values |= _describe_baskets(metadata, rules)
    else:
        values["weights"] = metadata.weight_kind
    batch_times = [entry["time"] for entry in ledger if entry["action"] in DATA_ACTIONS]
    values |= {
        "merged_items": len(rules.merge_targets),
        "removed_items": len(rules.removed_item_ids),
        "annotated_ids": metadata.counts.annotation_counts.get("item", 0),
        "walks_per_item": metadata.walks.walks_per_item,
        "seed": metadata.walks.seed if metadata.walks.walks_per_item else None,
        "steps": metadata.counts.step_count,
        "files": len(ledger),
        "last_batch": max(batch_times, default=None),
        "bytes": file_size,
        "format": metadata.storage.format_version,
    }
    return values, ledger


def build_ledger_table(ledger: list[LedgerEntry]) -> Result:
    """Return `ledger` as a table, without its digests."""
    rows = (
        (entry["time"], entry["action"], entry["file"], entry["rows"], entry["batch_id"])
        for entry in ledger
    )
    return Result.from_rows(LEDGER_COLUMNS, rows)


def _describe_baskets(metadata: Metadata, rules: IngestionRules) -> dict[str, Cell]:
    expiry_time = metadata.graph.expiry_time
    cutoff = metadata.graph.anonymisation_time
    return {
        "baskets": metadata.counts.basket_count,
        "pairs": metadata.counts.pair_count,
        "max_basket": metadata.graph.max_basket_size,
        "oversized_baskets": metadata.counts.oversized_basket_count,
        "basket_scope": metadata.graph.basket_scope,
        "times": metadata.graph.has_times,
        "ordered": metadata.graph.is_ordered,
        "per": metadata.graph.pairing_period,
        "expire_before": None if expiry_time is None else format_expiry_time(expiry_time),
        "anonymise_before": None if cutoff is None else format_expiry_time(cutoff),
        "anonymised_pairs": metadata.counts.anonymised_pair_count,
        "item_map": metadata.graph.has_item_map,
        "forgotten_baskets": len(rules.erased_basket_keys),
    }
