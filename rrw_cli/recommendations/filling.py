"""Filling lists that are too short with entries from a weaker kind of evidence.

A list is a row of `item`, `score`, `source` and `evidence`. `source` is the query item that
contributes most to the entry, or -1, and `evidence` is an `Evidence`.
"""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.top_k import compute_ranks
from rrw_cli.arrays.types import Array, Int64Array

_MAX_LENGTH = 2**31
"""It exceeds the number of items, and fits an array element."""

type RankFunction = Callable[[RaggedArray, RaggedArray], RaggedArray]
"""Returns a list for each of some histories, given a row of excluded `item`s for each."""


class Evidence(IntEnum):
    """The kind of data behind an entry. The lower-case name is shown in explanations."""

    BASKETS = 0
    ORDER = 1
    ANNOTATIONS = 2
    REPEAT = 3
    POPULARITY = 4
    PINNED = 5
    SERIES = 6


def make_lists(rows: RaggedArray, sources: Array, evidence: Evidence | Array) -> RaggedArray:
    """Return `rows` of `item` and `score` as lists, with `sources` and `evidence` by entry."""
    columns = {"level": rows["level"]} if "level" in rows.columns else {}
    return RaggedArray(
        rows.offsets,
        item=rows["item"],
        score=rows["score"].astype(np.float64, copy=False),
        source=sources,
        evidence=np.full(rows.entry_count, evidence, np.uint8),
        **columns,
    )


def fill_lists(
    lists: RaggedArray, histories: RaggedArray, lengths: int | Int64Array, rank: RankFunction
) -> RaggedArray:
    """Append entries to the lists that are shorter than `lengths`.

    An appended score `s` becomes `s / (1 + s)` times the last score of its list, if there is one,
    so that scores still descend.

    Args:
        lists: One list for each history.
        histories: Rows of `item`. These items are not appended.
        lengths: The length to reach: one number, or one for each list.
        rank: Supplies the entries.
    """
    sizes = lists.compute_sizes()
    missing_counts = (min(lengths, _MAX_LENGTH) if isinstance(lengths, int) else lengths) - sizes
    short_rows = np.flatnonzero(missing_counts > 0)
    if not len(short_rows):
        return lists
    short_histories = histories.take_rows(short_rows)
    excluded = RaggedArray(short_histories.offsets, item=short_histories["item"])
    additions = rank(short_histories, excluded.extend_rows(lists.take_rows(short_rows)))
    row_indices = short_rows[additions.compute_row_indices()]
    is_needed = compute_ranks(additions) <= missing_counts[row_indices]
    additions = additions.filter_entries(is_needed)
    row_indices = row_indices[is_needed]
    scores = additions["score"]
    follows_entry = sizes[row_indices] > 0
    last_scores = lists["score"][lists.offsets[row_indices[follows_entry] + 1] - 1]
    scores[follows_entry] *= last_scores / (1 + scores[follows_entry])
    offsets = compute_offsets(np.bincount(row_indices, minlength=len(lists)))
    return lists.extend_rows(RaggedArray(offsets, **additions.columns))
