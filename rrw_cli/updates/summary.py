"""The strategies of an update, and the summary that it returns."""

from dataclasses import dataclass
from typing import Literal

from rrw_cli.store.metadata import LedgerEntry, Metadata

type Strategy = Literal["auto", "incremental", "full"]


@dataclass(frozen=True, kw_only=True)
class Updated:
    """What an update changed or, in a dry run, would change.

    Attributes:
        pairs_added: The (basket, item) pairs that were not stored before.
        pairs_removed: The stored pairs that were removed.
        pairs_anonymised: The pairs that were erased and remain in the kept sums.
        edges_changed: The edges whose weight changed, including new and removed ones.
        items_added: The items that did not exist before.
        items_removed: The items that no longer exist.
        walks_changed: The walks that changed, including those of added and removed items.
        rows: The input rows.
        skipped: The number of rows skipped for each reason.
        strategy: The strategy that was used: "incremental" or "full".
        state: The database's metadata after the update.
    """

    pairs_added: int
    pairs_removed: int
    pairs_anonymised: int
    edges_changed: int
    items_added: int
    items_removed: int
    walks_changed: int
    rows: int
    skipped: dict[str, int]
    strategy: str
    state: Metadata


@dataclass(frozen=True, kw_only=True)
class Undone:
    """What an undo took back or, in a dry run, would take back.

    Attributes:
        entries: The ledger entries that were taken back.
        changes: The resulting changes.
        remaining_count: The number of earlier steps that can still be undone.
    """

    entries: list[LedgerEntry]
    changes: Updated
    remaining_count: int
