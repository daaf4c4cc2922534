"""The files and jobs that the speed benchmarks share."""

from pathlib import Path

import datasets
from harness import Timing, copy_database, time_command, time_peer

BATCH_SIZE = 2500
"""The number of baskets in an ordinary update."""


class Workspace:
    """The synthetic catalogue and its databases.

    Attributes:
        directory: The work directory.
        library: The generator of the catalogue's sessions.
        log_path: The full log.
        db: The database of the full log, which `speed.measure_build` creates.
        scratch_db: A database that any measurement may replace.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.library = datasets.Library()
        self.log_path = datasets.prepare_catalogue(directory).baskets
        self.db = directory / "speed.db"
        self.scratch_db = directory / "scratch.db"

    def write_batch(self, batch_index: int, basket_count: int = BATCH_SIZE) -> Path:
        """Write batch `batch_index` of the sessions after the full log, and return its path."""
        first_session = self.library.session_count + batch_index * basket_count
        columns = self.library.generate_log(first_session, basket_count)
        return datasets.write_csv(self.directory / "batch.csv", **columns)

    def time_refit(self) -> Timing:
        """Time the peer that fits a model to the full log, and saves it in `directory`."""
        return time_peer("refit.py", self.log_path, self.directory)

    def time_update(self, db: Path, *arguments: object) -> Timing:
        """Time `update` with `arguments` on a copy of `db`."""
        return time_command(copy_database(db, self.scratch_db), "update", *arguments)
