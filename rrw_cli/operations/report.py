"""Writing the report for managers."""

import os
from pathlib import Path

from rrw_cli.errors import InputError, UsageError
from rrw_cli.filesystem import write_file_atomically
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
lazy from rrw_cli.reporting.figures import collect_figures
lazy from rrw_cli.reporting.page import render_page


@validate_arguments
def report(
    db: DatabaseReference, file: str | os.PathLike[str], *, min_shared: int | None = None
) -> None:
    """Write one self-contained HTML page on growth, coverage, topics and the quality of the lists.

    Args:
        db: The database, which must have walks.
        file: The page to create or replace. Its name must end in `.html`.
        min_shared: The privacy threshold, as in `publish`.
    """
    path = Path(file)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: a report's name must end in .html")
    if not path.parent.is_dir():
        raise InputError(f"there is no directory {path.parent}; create it first", str(path))
    with open_snapshot(db) as snapshot:
        figures = collect_figures(snapshot, min_shared)
    try:
        write_file_atomically(path, render_page(figures).encode(), mode=0o666)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", str(path)) from error
