"""Write the public recommendation lists as static files."""

import os
from pathlib import Path

from rrw_cli.errors import UsageError
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.formats import render
from rrw_cli.operations.result import Result
from rrw_cli.output.columns import Column
from rrw_cli.publishing.threshold import resolve_threshold
from rrw_cli.recommendations.filters import Strings, parse_list_rules
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot
lazy from rrw_cli.publishing.static_site import PublishResult, write_static_site


@validate_arguments
def publish(
    db: DatabaseReference,
    folder: str | os.PathLike[str],
    n: int = 10,
    *,
    min_shared: int | None = None,
    filter: Strings = None,
    same: Strings = None,
    shelf_rules: bool = True,
    wait: float = 0,
) -> PublishResult:
    """Write the public lists as JSON shards and `recommendations.tsv`, with the snippet `rrw.js`.

    A later call rewrites the files that changed and removes stale ones. It modifies no other file.

    Args:
        db: The database, which must have walks.
        folder: The output directory. It must neither contain the database nor be inside it.
        n: The maximum number of recommendations per item.
        min_shared: The minimum number of baskets, of different people, that must contain both
            items of a public pair; by default 3. It is refused if the weights are not counts.
        filter: One or more of `COLUMN=VALUE` and `COLUMN!=VALUE`. Only items whose attributes pass
            are listed. Values for the same column are alternatives.
        same: One or more attributes in which an entry must share a value with its query item.
        shelf_rules: Whether the list of a children's title omits adult ones, and the next volume of
            a series comes first.
        wait: The number of seconds to wait for another process that publishes to `folder`.

    Returns:
        The number of lists, and the numbers of files written, unchanged and removed.
    """
    output_directory = Path(folder)
    rules = parse_list_rules(filter, same, shelf_rules)
    with open_snapshot(db) as snapshot:  # An unusable database must not create the directory.
        snapshot.require_walks()
        resolve_threshold(snapshot.metadata, min_shared)
        _reject_nested_directories(snapshot.generation_directory.parent, output_directory)
    return write_static_site(
        db,
        output_directory,
        list_length=n,
        min_shared=min_shared,
        rules=rules,
        timeout=wait,
        render_tsv=_render_tsv,
    )


def _reject_nested_directories(database_directory: Path, output_directory: Path) -> None:
    """Raise if either directory contains the other, since a web server could expose the data."""
    database_path = database_directory.resolve()
    output_path = output_directory.resolve()
    if database_path.is_relative_to(output_path) or output_path.is_relative_to(database_path):
        raise UsageError(
            f"the output directory {output_directory} is public, so it must neither contain "
            f"the database {database_directory} nor be inside it"
        )


def _render_tsv(columns: dict[str, Column]) -> bytes:
    return b"".join(render(Result.from_columns(columns), "tsv", for_spreadsheet=True))
