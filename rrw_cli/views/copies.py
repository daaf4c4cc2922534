"""Looking up copy ids in the stored item map."""

from collections.abc import Sequence

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings, hash_strings
from rrw_cli.errors import UsageError
from rrw_cli.graph.lookup import scatter_rows
from rrw_cli.items.ids import normalize_id
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.schema import COPY_LINKS, TITLE_IDS
from rrw_cli.store.snapshot import Snapshot


def resolve_copy_ids(snapshot: Snapshot, ids: Sequence[str]) -> list[str]:
    """Return the current title id for each of the copy `ids`, and warn of unmapped ones."""
    if not snapshot.metadata.graph.has_item_map:
        raise UsageError(
            t"{Parameter('copies', True)} needs an item map, and this database has none. Give "
            t"one to {Operation('update', Parameter('item_map'))}."
        )
    titles = look_up_titles(snapshot, encode_strings(map(normalize_id, ids)))
    return decode_strings(titles.drop_empty_rows()[1])


def look_up_titles(snapshot: Snapshot, copy_ids: StringArray) -> StringArray:
    """Return the current title id of each of `copy_ids`. An unmapped one warns and gives none."""
    links = snapshot.read_rows(COPY_LINKS, hash_strings(copy_ids), ["title"])
    if len(unmapped := np.flatnonzero(links.compute_sizes() == 0)):
        (example,) = decode_strings(copy_ids.take_rows(unmapped[:1]))
        progress.log_warning(
            f"copies that are not in the item map: {len(unmapped):,}, such as {example}."
        )
    indices, links = links.drop_empty_rows()
    titles = snapshot.read_rows(TITLE_IDS, links["title"][links.offsets[1:] - 1])
    return scatter_rows(titles, indices, len(copy_ids))
