"""Storing titles, links, keywords, attributes and pairs, also for items that do not exist yet."""

from typing import NamedTuple

from rrw_cli.errors import UsageError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.sources import Source, resolve_source
from rrw_cli.items.attributes import get_display_name
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.store.connection import DatabaseReference
lazy from rrw_cli.ingestion.annotations import read_annotation_batch
lazy from rrw_cli.ingestion.ledger import Ledger
lazy from rrw_cli.ingestion.pairs import read_pair_batch
lazy from rrw_cli.recommendations.content_cache import FeatureCache
lazy from rrw_cli.store.snapshot import open_snapshot
lazy from rrw_cli.store.writer import open_writer
lazy from rrw_cli.updates.annotation_editor import AnnotationEditor
lazy from rrw_cli.updates.annotations import assign_annotations
lazy from rrw_cli.updates.pairs import assign_pairs
lazy from rrw_cli.views.new_items import CONTENT_COLUMNS, has_content

_MIN_INDEXED_FRACTION = 0.25
"""After an input with a smaller fraction of the annotated ids, the first query builds the index."""


class Annotated(NamedTuple):
    """What `annotate` stored.

    Attributes:
        ids: The number of distinct ids in the table.
        known: How many of them name an item.
        columns: The columns that were replaced.
    """

    ids: int
    known: int
    columns: list[str]


@validate_arguments
def annotate(
    db: DatabaseReference,
    path: Source | None = None,
    options: InputOptions | None = None,
    *,
    keyword_separators: str = ";|",
    id_field: str | None = None,
    pairs: Source | None = None,
    wait: float = 0,
) -> Annotated:
    """Replace, for the items in a table, the columns that it has. An empty cell clears a value.

    Args:
        db: The database.
        path: A MARC file, or a file or data frame with the column `item`. `title`, `author`, `url`,
            `keyword` and `hidden` have their own meaning, and every other column is an attribute.
            With an item map, a table of copies, such as one by `barcode`, annotates their titles.
        options: How to read it.
        keyword_separators: The characters that split a cell into keywords or attribute values.
        id_field: The MARC field of the id, such as `999$c`. By default it is recognized.
        pairs: A file or data frame with the columns `item`, `related` and `action`, which is `pin`,
            `block` or `clear`.
        wait: The number of seconds to wait for another writer.
    """
    if path is None and pairs is None:
        raise UsageError(t"give {Parameter('path')}, {Parameter('pairs')} or both.")
    options = options or InputOptions()
    summary = Annotated(0, 0, [])
    with open_writer(db, "annotate", wait) as writer, writer.open_snapshot() as snapshot:
        editor = AnnotationEditor(snapshot)
        ledger = Ledger(snapshot.read_ledger())
        if path is not None:
            batch = read_annotation_batch(snapshot, path, options, keyword_separators, id_field)
            columns = [column for column in batch.values if column not in ("item", "visible")]
            known_count = assign_annotations(editor, batch)
            summary = Annotated(len(batch.hashes), known_count, [*map(get_display_name, columns)])
            ledger.append_entry(batch.name, "annotate", batch.row_count)
            del batch
        if pairs is not None:
            pair_batch = read_pair_batch(resolve_source(pairs, "pairs"), options)
            assign_pairs(editor, pair_batch)
            ledger.append_entry(pair_batch.name, "annotate pairs", len(pair_batch.rows))
        editor.commit_changes(writer, ledger)
        del editor  # Indexing reuses the memory of the values.
    if set(summary.columns) & set(CONTENT_COLUMNS):
        _prepare_features(db, summary.ids)
    return summary


def _prepare_features(db: DatabaseReference, id_count: int) -> None:
    """Index the annotations for later queries, if the input's `id_count` makes that cost little."""
    with open_snapshot(db) as snapshot:
        annotated_count = snapshot.metadata.counts.annotation_counts.get("item", 0)
        if has_content(snapshot) and id_count >= _MIN_INDEXED_FRACTION * annotated_count:
            FeatureCache(snapshot).prepare_file()
