"""Polling a database, and replacing the query service after each commit that may be shown."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rrw_cli import progress
from rrw_cli.errors import RrwError
from rrw_cli.publishing.followed_rows import PendingBaskets
from rrw_cli.publishing.public_edges import PublicEdges
from rrw_cli.publishing.public_view import PublicCatalogue, select_public_edges
from rrw_cli.publishing.query_service import PublicQueryService
from rrw_cli.publishing.threshold import DEFAULT_MIN_BATCH
from rrw_cli.publishing.withdrawals import compute_annotation_version, read_withdrawals
from rrw_cli.recommendations.filters import DEFAULT_RULES, ListRules
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.metadata import Metadata
from rrw_cli.store.snapshot import Snapshot, open_snapshot

POLL_INTERVAL_SECONDS = 0.1
WITHDRAWAL_POLL_INTERVAL_SECONDS = 0.1

_SWITCH_INTERVAL_SECONDS = 0.0001

MAX_ATOMIC_ITEM_COUNT = 20_000
"""A larger catalogue shows its new lists before its slower indexes are built."""

BACKOFF_FACTOR = 4
"""A failed load, and one of followed rows, is followed by a pause of this many times its length."""


class DatabaseReloader:
    """Holds the query service of the latest commit. The constructor performs the first load.

    One thread loads the commits. Another reads only their withdrawals and applies them to the
    current service, so that they take effect even if a load is slow or fails. A snapshot is open
    only during a read, so it does not keep writers from reusing pages.

    While followed rows are withheld, a load combines the edges that are already shown with the
    latest annotations. A removal can lower their weights, and nothing raises them.

    Args:
        db: The database.
        min_shared: The privacy threshold, or None for the default.
        rules: The filters and rules of the lists.
        min_batch: The number of different baskets that must change before followed rows are shown.

    Attributes:
        query_service: The service of the last successful load, with the latest withdrawals.
        last_error: The message of the last load's failure, or None if it succeeded.
    """

    query_service: PublicQueryService

    def __init__(
        self,
        db: DatabaseReference,
        min_shared: int | None = None,
        rules: ListRules = DEFAULT_RULES,
        min_batch: int = DEFAULT_MIN_BATCH,
    ) -> None:
        self._db = db
        self._min_shared = min_shared
        self._rules = rules
        self._min_batch = min_batch
        self._service_mutex = threading.Lock()
        self._next_followed_load_time = 0.0
        self.last_error: str | None = None
        with open_snapshot(db) as snapshot:
            self._catalogue = PublicCatalogue(snapshot, min_shared, rules)
        self._withdrawals = self._catalogue.annotations.withdrawals
        self._withdrawals_version = self._catalogue.annotations.version
        self._complete_service = PublicQueryService(self._catalogue)
        self._complete_service.build_indexes()
        self._install_service(self._complete_service)
        self._loaded_metadata = snapshot.metadata
        self._pending_baskets = PendingBaskets(snapshot.metadata.storage.commit_number)

    @contextmanager
    def poll_in_background(self) -> Iterator[None]:
        """Poll the database in daemon threads during the block."""
        stop_event = threading.Event()
        for poll in self._poll_database, self._poll_withdrawals:
            threading.Thread(target=poll, args=[stop_event], daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()

    def _poll_database(self, stop_event: threading.Event) -> None:
        delay = POLL_INTERVAL_SECONDS
        while not stop_event.wait(delay):
            start_time = time.monotonic()
            with _shorten_switch_interval():
                self.try_reload()
            delay = POLL_INTERVAL_SECONDS
            if self.last_error:
                delay += BACKOFF_FACTOR * (time.monotonic() - start_time)

    def _poll_withdrawals(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(WITHDRAWAL_POLL_INTERVAL_SECONDS):
            # A full load reads the same records, so `try_reload` reports any failure.
            with suppress(Exception), self._service_mutex:
                if self._refresh_withdrawals():
                    self.query_service = self.query_service.apply_withdrawals(self._withdrawals)

    def try_reload(self) -> None:
        """Reload and set `last_error`. A failure is logged unless it repeats the previous one."""
        try:
            self._reload_if_changed()
        except Exception as error:  # After any kind of failure, a later commit may still load.
            error_text = str(error) or type(error).__name__
            if error_text != self.last_error:
                message = error.message if isinstance(error, RrwError) else error_text
                progress.log_warning(t"cannot reload, still serving the previous data: {message}")
            self.last_error = error_text
        else:
            self.last_error = None

    def _reload_if_changed(self) -> None:
        """Load a new commit, if any. The previous service handles requests in the meantime."""
        start_time = time.monotonic()
        with open_snapshot(self._db) as snapshot:
            metadata = snapshot.metadata
            is_withheld = self._pending_baskets.must_withhold(metadata.storage, self._min_batch)
            if not self._needs_load(snapshot, is_withheld):
                return
            has_followed_rows = self._pending_baskets.has_followed_rows(metadata.storage)
            edges = self._select_shown_edges(snapshot) if is_withheld else None
            catalogue = PublicCatalogue(
                snapshot, self._min_shared, self._rules, self._catalogue, edges
            )
        service = PublicQueryService(catalogue, self._complete_service)
        if len(catalogue) > MAX_ATOMIC_ITEM_COUNT:
            self._install_service(service)
            self._set_shown_commit(catalogue, metadata, is_withheld)
            service.build_indexes(lambda: self._install_service(service))
        else:
            service.build_indexes()
        self._install_service(service)
        self._set_shown_commit(catalogue, metadata, is_withheld)
        self._complete_service = service
        self._loaded_metadata = metadata
        if has_followed_rows:
            stop_time = time.monotonic()
            self._next_followed_load_time = stop_time + BACKOFF_FACTOR * (stop_time - start_time)

    def _needs_load(self, snapshot: Snapshot, is_withheld: bool) -> bool:
        """Return whether `snapshot` has anything to show now."""
        metadata = snapshot.metadata
        if self.last_error or self._has_new_removal(metadata):
            return True
        is_followed = metadata.storage.followed_commit_number == metadata.storage.commit_number
        if is_followed and time.monotonic() < self._next_followed_load_time:
            return False
        if compute_annotation_version(snapshot) != self._catalogue.annotations.version:
            return True
        if is_withheld:
            return metadata.walks != self._loaded_metadata.walks
        return metadata != self._loaded_metadata

    def _has_new_removal(self, metadata: Metadata) -> bool:
        loaded_storage = self._loaded_metadata.storage
        return metadata.storage.removal_commit_number != loaded_storage.removal_commit_number

    def _select_shown_edges(self, snapshot: Snapshot) -> PublicEdges:
        """Return the edges of the current catalogue, less what `snapshot` has removed from them."""
        edges = self._catalogue.edges
        if self._has_new_removal(snapshot.metadata):
            return edges.limit_weights(select_public_edges(snapshot, self._min_shared))
        return edges

    def _set_shown_commit(
        self, catalogue: PublicCatalogue, metadata: Metadata, is_withheld: bool
    ) -> None:
        self._catalogue = catalogue
        if not is_withheld:
            self._pending_baskets = PendingBaskets(metadata.storage.commit_number)

    def _install_service(self, service: PublicQueryService) -> None:
        """Serve a copy of `service` with the latest withdrawals."""
        with self._service_mutex:
            self._refresh_withdrawals()
            self.query_service = service.apply_withdrawals(self._withdrawals)

    def _refresh_withdrawals(self) -> bool:
        """Read the latest withdrawals if they may have changed, and return whether it did.

        The caller holds the mutex, so the snapshot is no older than the last one applied.
        """
        with open_snapshot(self._db) as snapshot:
            version = compute_annotation_version(snapshot)
            if version == self._withdrawals_version:
                return False
            self._withdrawals = read_withdrawals(snapshot, self._withdrawals)
        self._withdrawals_version = version
        return True


@contextmanager
def _shorten_switch_interval() -> Iterator[None]:
    """Bound each wait for the GIL, which a load takes thousands of times from a busy server."""
    previous_seconds = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(previous_seconds)
