"""The published files: the snippet, the JSON shards, and a table of all recommendations."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rrw_cli import progress
from rrw_cli.output.columns import Column
from rrw_cli.publishing.list_table import build_table_columns, compute_all_lists
from rrw_cli.publishing.output_directory import FileCounts, open_output_directory
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.publishing.shards import SHARD_PATH_PATTERN, assign_shards, render_shards
from rrw_cli.publishing.snippet import SNIPPET_FILENAME, render_snippet
from rrw_cli.recommendations.filters import ListRules
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import open_snapshot

TABLE_FILENAME = "recommendations.tsv"

_MANAGED_PATH_PATTERN = re.compile(
    "|".join([re.escape(SNIPPET_FILENAME), re.escape(TABLE_FILENAME), SHARD_PATH_PATTERN])
)


class PublishResult(NamedTuple):
    """The outcome of publishing.

    Attributes:
        items: The number of ids that have a list.
        files: The numbers of files written, unchanged and removed.
    """

    items: int
    files: FileCounts


def write_static_site(
    db: DatabaseReference,
    output_directory: Path,
    *,
    list_length: int,
    min_shared: int | None,
    rules: ListRules,
    timeout: float,
    render_tsv: Callable[[dict[str, Column]], bytes],
) -> PublishResult:
    """Synchronise the files in `output_directory` with the public view of a database.

    Args:
        db: The database.
        output_directory: The directory to write to. It is created if it is missing.
        list_length: The maximum number of recommendations per item.
        min_shared: The privacy threshold, or None for the default.
        rules: The filters and rules of the lists.
        timeout: The number of seconds to wait for the lock of `output_directory`.
        render_tsv: Formats named columns as TSV.
    """
    with open_output_directory(output_directory, _MANAGED_PATH_PATTERN, timeout) as directory:
        # The snapshot is opened under the lock, so an older commit never overwrites a newer one.
        with open_snapshot(db) as snapshot:
            catalogue = PublicCatalogue(snapshot, min_shared, rules)
        lists = compute_all_lists(catalogue, list_length)
        shards = assign_shards(lists.ids)

        def generate_contents() -> Iterator[bytes]:
            yield render_snippet("files", list_length)
            yield from render_shards(catalogue, lists, shards.values())
            yield render_tsv(build_table_columns(catalogue, lists))

        with progress.track_stage("writing files"):
            paths = [SNIPPET_FILENAME, *shards, TABLE_FILENAME]
            file_counts = directory.replace_files(paths, generate_contents())
        return PublishResult(len(lists.ids), file_counts)
