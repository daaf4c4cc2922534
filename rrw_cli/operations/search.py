"""The `search` operation."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

lazy import numpy as np

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.output.columns import DictionaryColumn
from rrw_cli.store.connection import Connection, DatabaseReference
from rrw_cli.store.snapshot import Snapshot, open_snapshot
lazy from rrw_cli.arrays.strings import StringArray
lazy from rrw_cli.items.search import SearchIndex, load_search_index
lazy from rrw_cli.items.search_scan import search_once
lazy from rrw_cli.publishing.catalogue import read_searchable_items


class _CachedIndex(NamedTuple):
    """The index of one commit, with the ids and titles that its results refer to."""

    version: object
    ids: StringArray
    titles: StringArray
    search_index: SearchIndex


_cached_indexes: WeakKeyDictionary[Connection, _CachedIndex] = WeakKeyDictionary()


@validate_arguments
def search(db: DatabaseReference, text: str, n: int = 20) -> Result:
    """Return the items whose id and title match the words of `text`, exact matches first.

    An item that has a title is found even if no basket holds it.

    Args:
        db: The database. A `Database` keeps the index in memory until the titles change.
        text: The words to search for. Case, accents, punctuation and typos are tolerated.
        n: The maximum number of items.

    Returns:
        The columns `item` and `title`.
    """
    if not text.strip():
        raise UsageError("the search text is empty")
    if n < 1:
        raise UsageError(t"{Parameter('n')} must be at least 1, not {n}")
    with open_snapshot(db) as snapshot:
        if isinstance(db, Connection):
            _, ids, titles, search_index = _load_cached_index(db, snapshot)
            matches = search_index.find_matches(text, n)
        else:
            ids, titles = read_searchable_items(snapshot)
            matches = search_once(ids, titles, text, n)
    rows = np.arange(len(matches))
    return Result.from_columns(
        {
            "item": DictionaryColumn(ids.take_rows(matches), rows),
            "title": DictionaryColumn(titles.take_rows(matches), rows),
        }
    )


def _load_cached_index(connection: Connection, snapshot: Snapshot) -> _CachedIndex:
    """Return the index of `snapshot`, building it unless `connection` already has it."""
    version = (snapshot.generation_directory, snapshot.metadata)
    cached = _cached_indexes.get(connection)
    if cached is None or cached.version != version:
        ids, titles = read_searchable_items(snapshot)
        cached = _CachedIndex(version, ids, titles, load_search_index(ids, titles))
        _cached_indexes[connection] = cached
    return cached
