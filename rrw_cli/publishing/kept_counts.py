"""The public edges of a database with kept sums, where one person may be counted repeatedly."""

from collections.abc import Iterator

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.graph.persons import build_person_sets, compute_person_bounds, summarize_persons
from rrw_cli.graph.sparse_sums import add_rows
from rrw_cli.store.schema import BASKETS
from rrw_cli.views.anonymised import read_person_keys
from rrw_cli.views.stored import StoredGraphView


def count_kept_pairs(view: StoredGraphView, min_shared: int) -> Iterator[RaggedArray]:
    """Yield the unsorted adjacency rows of `view`, as `neighbour` and `weight`.

    A weight counts the persons of the stored rows, plus those of each anonymisation.

    Args:
        view: All items of a database of baskets that has anonymised rows.
        min_shared: An edge is omitted unless at least this many of them are provably different.
    """
    settings = view.snapshot.metadata.graph
    basket_keys, _ = view.snapshot.read_table(BASKETS)
    sets = build_person_sets(
        view.baskets,
        read_person_keys(view.snapshot, basket_keys),
        view.hidden_mask,
        settings.pairing_period,
        settings.max_basket_size,
    )
    hidden_mask = view.hidden_mask

    def select_public_pairs(start: int, kept: RaggedArray) -> RaggedArray:
        stop = start + len(kept)
        stored = summarize_persons(sets, start, stop)
        columns = {name: kept[name] for name in stored.columns}
        rows = add_rows(RaggedArray(kept.offsets, **columns), stored)
        rows = rows.filter_entries(compute_person_bounds(rows) >= min_shared)
        is_hidden = np.repeat(hidden_mask[start:stop], rows.compute_sizes())
        rows = rows.filter_entries(~(is_hidden | hidden_mask[rows["neighbour"]]))
        weights = rows["person_sum"].astype(float)
        return RaggedArray(rows.offsets, neighbour=rows["neighbour"], weight=weights)

    return view.kept_sums.map_edges(select_public_pairs, sets.by_person.degree_bounds)
