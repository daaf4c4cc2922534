"""What the rows that are being anonymised add to the kept sums."""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, make_singleton_rows
from rrw_cli.graph.counting import build_pairing_sets, count_item_range
from rrw_cli.graph.kept_sums import SplitBaskets
from rrw_cli.graph.persons import build_person_sets, count_persons, summarize_persons
from rrw_cli.graph.sparse_sums import add_rows, find_matching_entries, gather_column, subtract_rows
from rrw_cli.graph.transitions import build_sequences, count_transitions, sum_end_weights


def sum_erased_items(baskets: SplitBaskets) -> RaggedArray:
    """Return for each item the row that the erased entries of `baskets` add to `KEPT_ITEMS`."""
    item_count = len(baskets.hidden_mask)
    rows, removed_count = baskets.select_changed_baskets()
    sets = build_pairing_sets(rows, *baskets.limits, item_count, removed_basket_count=removed_count)
    after, before = np.split(rows["item"], [rows.offsets[removed_count]])
    sums = make_singleton_rows(
        neighbour=np.arange(item_count, dtype=np.int32),
        popularity=sets.popularity,
        reference_count=np.bincount(before, minlength=item_count)
        - np.bincount(after, minlength=item_count),
    )
    if baskets.is_ordered:
        sequences = build_sequences(rows, *baskets.limits, removed_basket_count=removed_count)
        sums.columns["end_weight"] = sum_end_weights(sequences, item_count)
    return sums


class ErasedEdges:
    """The edges of `baskets.before` minus those of `baskets.after`, counted on demand.

    Attributes:
        degree_bounds: For each item an upper bound of the entries that `add_to_edges` counts.
    """

    def __init__(self, baskets: SplitBaskets) -> None:
        item_count = len(baskets.hidden_mask)
        rows, removed_count = baskets.select_changed_baskets()
        self._sets = build_pairing_sets(
            rows, *baskets.limits, item_count, removed_basket_count=removed_count
        )
        self._transitions = None
        if baskets.is_ordered:
            sequences = build_sequences(rows, *baskets.limits, removed_basket_count=removed_count)
            chunks = count_transitions(sequences, item_count, None)
            self._transitions = concatenate_rows(list(map(_convert_transitions, chunks)))
        del rows
        self._persons_before, self._persons_after = (
            build_person_sets(rows, baskets.person_keys, baskets.hidden_mask, *baskets.limits)
            for rows in (baskets.before, baskets.after)
        )
        self.degree_bounds = self._persons_before.by_person.degree_bounds

    def add_to_edges(self, start: int, edges: RaggedArray) -> RaggedArray:
        """Return the new kept edges of the items from `start` on, given their old `edges`.

        The bound on the persons of a kept edge is raised by all rows, not only the erased ones.
        """
        stop = start + len(edges)
        persons = subtract_rows(
            summarize_persons(self._persons_before, start, stop),
            count_persons(self._persons_after, start, stop),
        )
        kept_sums = gather_column(edges, "person_sum", find_matching_entries(edges, persons))
        persons = persons.filter_entries(persons["person_sum"] + kept_sums > 0)
        for name in edges.columns.keys() - persons.columns.keys():
            persons.columns[name] = np.zeros(persons.entry_count, edges[name].dtype)
        addends = add_rows(persons, count_item_range(self._sets, start, stop))
        if self._transitions is not None:
            addends = add_rows(addends, self._transitions.slice_rows(start, stop))
        return add_rows(edges, addends)


def _convert_transitions(rows: RaggedArray) -> RaggedArray:
    """Return transition `rows` with the column names of kept edges."""
    return RaggedArray(
        rows.offsets, neighbour=rows["neighbour"].copy(), transition_weight=rows["weight"].copy()
    )
