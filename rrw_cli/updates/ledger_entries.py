"""Completing the ledger entries of an update, once its effect is known."""

from rrw_cli.ingestion.change_request import ChangeRequest
from rrw_cli.store.metadata import DATA_ACTIONS, FOLLOW_ACTION, LedgerEntry


def complete_ledger(
    stored: list[LedgerEntry], request: ChangeRequest, *, has_additions: bool
) -> list[LedgerEntry]:
    """Return the ledger to store.

    Args:
        stored: The ledger before the update.
        request: The update, whose ledger has its own entries at the end.
        has_additions: Whether it brought a new pair or edge weight.
    """
    ledger = request.ledger[: len(stored)]
    for entry in request.ledger[len(stored) :]:
        if not request.is_followed or entry["action"] not in DATA_ACTIONS:
            ledger.append(entry if has_additions else entry | {"added_nothing": True})
        elif has_additions:
            _add_followed_rows(ledger, entry | {"action": FOLLOW_ACTION, "digest": ""})
    return ledger


def _add_followed_rows(ledger: list[LedgerEntry], entry: LedgerEntry) -> None:
    """Add `entry` to the one entry that `ledger` has for its stream. It keeps its position."""
    for index, stored in enumerate(ledger):
        if (stored["action"], stored["file"]) == (entry["action"], entry["file"]):
            ledger[index] = entry | {"rows": stored["rows"] + entry["rows"]}
            return
    ledger.append(entry)
