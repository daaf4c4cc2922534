"""One build at thirty times catalogue size: `make bench PARTS=scale_30`. It needs 45 GB of disk."""

import shutil
from pathlib import Path

from harness import measure_disk_gigabytes, print_table
from scale import ScaledDatabase


def main(work_directory: Path) -> None:
    """Print the time and the sizes under the default limit, then delete the database."""
    database = ScaledDatabase(work_directory, 30)
    timing = database.time_build()
    row = (
        "Thirty times the size: `build-graph` and `walk`",
        f"{timing.seconds:.3g} s",
        f"{timing.anonymous_gigabytes:.2g} GB",
        f"{measure_disk_gigabytes(database.path):.3g} GB",
    )
    print_table(("Job", "Time", "Anonymous memory", "Database"), [row])
    shutil.rmtree(database.path)
