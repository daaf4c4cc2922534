"""Quality metrics: hits on held-out baskets, topical precision and coverage.

Throughout, `lists` has a row of recommended `item`s for each item, and `keywords` has a row of
`keyword` indices for each item.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array, BoolArray, Int32Array, Int64Array
from rrw_cli.evaluation.estimates import Sample
from rrw_cli.jit.decorators import kernel, prefetch

DEFAULT_MAX_KEYWORD_FREQUENCY = 0.02
"""The default maximum fraction of the items that a keyword may be on and still identify a topic."""


class _IndexSets(NamedTuple):
    """Sets of indices for a kernel: set `i` is `members[offsets[i] : offsets[i + 1]]`."""

    offsets: Int64Array
    members: Int32Array


def count_hits(
    lists: RaggedArray, baskets: RaggedArray, query_masks: Sequence[BoolArray], list_length: int
) -> list[Sample]:
    """Count for each basket how many list slots of its query items hold items of that basket.

    Args:
        lists: The recommendations.
        baskets: A row of `item`s for each held-out basket.
        query_masks: For each sample to return, whether each item's list is evaluated.
        list_length: The number of slots of a list, including unfilled ones.
    """
    hit_counts = count_overlaps(baskets, lists, baskets, "item")
    entry_masks = (mask[baskets["item"]] for mask in query_masks)
    return [
        Sample(sum_rows(baskets, hit_counts * mask), sum_rows(baskets, mask) * list_length)
        for mask in entry_masks
    ]


def count_topical_entries(
    lists: RaggedArray, keywords: RaggedArray, query_masks: Sequence[BoolArray]
) -> list[Sample]:
    """Count for each of `lists` the entries that share one of `keywords` with its item.

    An entry is a trial only if both items have keywords. Each of `query_masks` gives one sample,
    in which only the lists of its items count.
    """
    has_keywords = keywords.compute_sizes() > 0
    successes = sum_rows(lists, count_overlaps(keywords, keywords, lists, "keyword") > 0)
    trials = sum_rows(lists, has_keywords[lists["item"]]) * has_keywords
    return [Sample(successes * mask, trials * mask) for mask in query_masks]


def count_covered_items(
    lists: RaggedArray, query_masks: Sequence[BoolArray], eligible_mask: BoolArray
) -> list[Sample]:
    """Count for each of `query_masks` its items in `eligible_mask` that any of `lists` holds."""
    is_listed = np.zeros(len(eligible_mask), np.bool_)
    is_listed[lists["item"]] = True
    return [Sample(is_listed & eligible_mask & mask, eligible_mask & mask) for mask in query_masks]


def mark_topical_entries(
    lists: RaggedArray, keywords: RaggedArray, query_items: Array | None = None
) -> tuple[BoolArray, BoolArray]:
    """Compare the keywords of each list entry with those of the list's item.

    Args:
        lists: The recommendations.
        keywords: The keywords of all items.
        query_items: The item of each row of `lists`. The default is all items in order.

    Returns:
        Two masks over the entries: whether the items share a keyword, and whether both have any.
    """
    query_keywords = keywords if query_items is None else keywords.take_rows(query_items)
    is_evaluable = np.repeat(query_keywords.compute_sizes() > 0, lists.compute_sizes())
    is_evaluable &= keywords.offsets[1:][lists["item"]] > keywords.offsets[lists["item"]]
    return count_overlaps(query_keywords, keywords, lists, "keyword") > 0, is_evaluable


def sum_rows(rows: RaggedArray, values: Array) -> Int64Array:
    """Return for each of `rows` the sum of `values`, a 32-bit integer or boolean for each entry."""
    sums = np.empty(len(rows), np.int64)
    _sum_ranges(rows.offsets, values.astype(np.int32, copy=False), sums)
    return sums


def count_overlaps(
    row_sets: RaggedArray, item_sets: RaggedArray, queries: RaggedArray, column: str
) -> Int32Array:
    """Return for each entry of `queries` how many members its row's and its item's sets share.

    Args:
        row_sets: A set for each row of `queries`.
        item_sets: A set for each item.
        queries: Rows of `item`s.
        column: The column of `row_sets` and `item_sets` that holds the members.
    """
    row_indices = _get_index_sets(row_sets, column)
    item_indices = _get_index_sets(item_sets, column)
    max_member = max(row_indices.members.max(initial=0), item_indices.members.max(initial=0))
    last_rows = np.full(max_member + 1, -1, np.int32)
    counts = np.zeros(queries.entry_count, np.int32)
    _count_overlaps(row_indices, item_indices, _get_index_sets(queries, "item"), last_rows, counts)
    return counts


def _get_index_sets(rows: RaggedArray, column: str) -> _IndexSets:
    return _IndexSets(rows.offsets, rows[column].astype(np.int32, copy=False))


@kernel
def _count_overlaps(
    row_sets: _IndexSets,
    item_sets: _IndexSets,
    queries: _IndexSets,
    last_rows: Int32Array,
    counts: Int32Array,
) -> None:
    """Write to `counts` the size of each intersection.

    Args:
        row_sets: A set for each row of `queries`.
        item_sets: A set for each item.
        queries: Rows of items.
        last_rows: Workspace, initially -1: for each member, the last row whose set contained it.
        counts: One counter for each entry of `queries`.
    """
    last_entry = len(queries.members) - 1
    for row in range(len(queries.offsets) - 1):
        for index in range(row_sets.offsets[row], row_sets.offsets[row + 1]):
            last_rows[row_sets.members[index]] = row
        for entry_index in range(queries.offsets[row], queries.offsets[row + 1]):
            prefetch(item_sets.offsets, queries.members[min(entry_index + 24, last_entry)])
            next_item = queries.members[min(entry_index + 12, last_entry)]
            prefetch(item_sets.members, item_sets.offsets[next_item])
            item = queries.members[entry_index]
            count = 0
            for member in item_sets.members[item_sets.offsets[item] : item_sets.offsets[item + 1]]:
                count += last_rows[member] == row
            counts[entry_index] = count


@kernel
def _sum_ranges(offsets: Int64Array, values: Int32Array, sums: Int64Array) -> None:
    """Set each of `sums` to the sum of its range of `values`."""
    for row in range(len(sums)):
        total = 0
        for value in values[offsets[row] : offsets[row + 1]]:
            total += value
        sums[row] = total
