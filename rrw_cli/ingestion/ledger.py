"""The ledger: which inputs were applied, so that none counts twice."""

from collections.abc import Iterable
from datetime import UTC, datetime

from rrw_cli.inputs.batches import BasketRows, EdgeRows
from rrw_cli.store.metadata import ERASURE_ACTIONS, WITHHELD_NAME, LedgerEntry
lazy from rrw_cli.ingestion.digest import DIGEST_PREFIX, compute_format_1_digest


class Ledger:
    """The stored entries, extended by those of one operation.

    Args:
        entries: The stored entries.
        batch_id: Labels the new entries. Equal content counts again under another label.
    """

    def __init__(self, entries: Iterable[LedgerEntry] = (), batch_id: str = "") -> None:
        self.entries = list(entries)
        self.batch_id = batch_id

    def append_entry(self, name: str, action: str, row_count: int, digest: str = "") -> None:
        """Record that `row_count` rows of the input `name` were applied by `action`."""
        entry = LedgerEntry(
            time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            action=action,
            file=WITHHELD_NAME if action in ERASURE_ACTIONS else _escape_surrogates(name),
            rows=row_count,
            batch_id=_escape_surrogates(self.batch_id),
            digest=digest,
        )
        self.entries.append(entry)

    def find_entry(self, rows: BasketRows | EdgeRows, digest: str) -> LedgerEntry | None:
        """Return an entry with this ledger's `batch_id` for `rows`, whose digest is `digest`."""
        batch_id = _escape_surrogates(self.batch_id)
        entries_by_digest = {
            entry["digest"]: entry
            for entry in self.entries
            if entry["digest"] and entry["batch_id"] == batch_id
        }
        has_format_1_digests = not all(key.startswith(DIGEST_PREFIX) for key in entries_by_digest)
        if digest not in entries_by_digest and has_format_1_digests:
            digest = compute_format_1_digest(rows)
        return entries_by_digest.get(digest)


def _escape_surrogates(text: str) -> str:
    """Make `text` encodable: a file name that is not UTF-8 holds lone surrogates."""
    return text.encode(errors="backslashreplace").decode()
