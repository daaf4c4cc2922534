"""The largest and the fastest growing topics: the clusters of the public pairs."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import decode_strings
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.clusters.descriptions import build_captions
from rrw_cli.clusters.methods import compute_partition
from rrw_cli.items.vocabulary import build_vocabulary
from rrw_cli.publishing.public_view import PublicCatalogue
from rrw_cli.publishing.recount import read_persons
from rrw_cli.store.schema import BASKETS
from rrw_cli.views.stored import StoredGraphView

_TOPIC_COUNT = 6
_TITLE_COUNT = 4
_KEYWORD_COUNT = 2
_MIN_KEYWORD_LIFT = 3
"""A keyword names a topic only if it is this many times as frequent there as elsewhere."""
_SECONDS_PER_DAY = 86400
_MAX_WINDOW_DAYS = 90
_END_QUANTILE = 0.999
"""The windows end at this quantile of the times, so that a few wrong dates do not move them."""
_SMOOTHING_COUNT = 10
"""Added to both counts of a growth ratio, so that a rise from 3 to 9 does not come first."""


class Topic(NamedTuple):
    """A cluster. Its counts are of different people, and None below the threshold.

    Attributes:
        keywords: Its most characteristic keywords.
        titles: The titles of its members with the most public pairs.
        item_count: The number of its members.
        person_count: The people who took a member.
        earlier_count: Those who did in the earlier window.
        recent_count: Those who did in the recent window.
    """

    keywords: list[str]
    titles: list[str]
    item_count: int
    person_count: int | None
    earlier_count: int | None
    recent_count: int | None


class TopicSummary(NamedTuple):
    """The `largest` and the `growing` of `topic_count` topics, for windows of `window_days`."""

    topic_count: int
    largest: list[Topic]
    growing: list[Topic]
    window_days: int


def summarize_topics(view: StoredGraphView, catalogue: PublicCatalogue) -> TopicSummary:
    """Return the topics of `catalogue`, with their use in the baskets of `view`."""
    if not len(catalogue.pairs):
        return TopicSummary(0, [], [], 0)
    partition = compute_partition(catalogue.pairs)
    sizes = partition.members.compute_sizes()
    labels = np.full(len(view), -1)
    labels[np.isin(view.hashes, catalogue.pairs.hashes)] = partition.labels
    counts, window_days = _count_people(view, labels, len(sizes))
    # Counts below the threshold affect neither the page nor the order of its topics.
    min_count = max(catalogue.pairs.min_shared, 1)
    counts[counts < min_count] = 0
    person_counts, earlier_counts, recent_counts = counts
    baseline_counts = np.maximum(earlier_counts, min_count - 1)
    growth = (recent_counts + _SMOOTHING_COUNT) / (baseline_counts + _SMOOTHING_COUNT)
    largest = np.lexsort((-sizes, -person_counts))
    growing = np.argsort(-growth, kind="stable")
    growing = growing[(growth[growing] > 1) & (sizes[growing] > 1)]
    describer = _TopicDescriber(catalogue, partition.members, counts)
    return TopicSummary(
        int(np.count_nonzero(sizes > 1)),
        describer.describe_topics(largest[sizes[largest] > 1][:_TOPIC_COUNT]),
        describer.describe_topics(growing[:_TOPIC_COUNT]),
        window_days,
    )


class _TopicDescriber:
    """Describes the clusters in `members`, whose `counts` are those of `_count_people`."""

    def __init__(self, catalogue: PublicCatalogue, members: RaggedArray, counts: Array) -> None:
        self._members = members
        self._counts = counts
        self._captions = build_captions(catalogue).take_rows(catalogue.paired_items)
        self._degrees = catalogue.pairs.graph.adjacency.compute_sizes()
        self._words, self._keywords = build_vocabulary(catalogue.pairs.get_annotation("keyword"))
        self._keyword_counts = np.bincount(self._keywords["keyword"])

    def describe_topics(self, labels: Array) -> list[Topic]:
        topics = []
        for label in labels:
            items = self._members.slice_rows(label, label + 1)["item"]
            central_items = items[np.argsort(-self._degrees[items], kind="stable")]
            captions = decode_strings(self._captions.take_rows(central_items))
            titles = list(dict.fromkeys(captions))[:_TITLE_COUNT]
            counts = (count or None for count in self._counts[:, label].tolist())
            topics.append(Topic(self._select_keywords(items), titles, len(items), *counts))
        return topics

    def _select_keywords(self, items: Array) -> list[str]:
        """Prefer the keywords that many of `items` have, and few other items."""
        keywords, counts = np.unique(self._keywords.take_rows(items)["keyword"], return_counts=True)
        total_counts = self._keyword_counts[keywords]
        other_shares = (total_counts - counts) / max(len(self._keywords) - len(items), 1)
        is_typical = counts >= max(2, len(items) // 10)
        is_typical &= counts / len(items) >= _MIN_KEYWORD_LIFT * other_shares
        order = np.argsort(-counts * counts / total_counts, kind="stable")
        order = order[is_typical[order]][:_KEYWORD_COUNT]
        return decode_strings(self._words.take_rows(keywords[order]))


def _count_people(view: StoredGraphView, labels: Array, topic_count: int) -> tuple[Int64Array, int]:
    """Count the people who took an item of each topic: ever, in the earlier window and recently.

    Args:
        view: The items and their baskets.
        labels: The topic of each item of `view`, or -1.
        topic_count: The number of topics.

    Returns:
        The counts, in the shape (3, `topic_count`), and the days of a window; 0 without times.
    """
    basket_keys, baskets = view.snapshot.read_table(BASKETS)
    entry_labels = labels[view.convert_stored_indices(baskets["item"])]
    persons = np.repeat(read_persons(view.snapshot, basket_keys), baskets.compute_sizes())
    codes = encode_pairs(entry_labels[entry_labels >= 0], persons[entry_labels >= 0])
    days = baskets["time"][entry_labels >= 0] // _SECONDS_PER_DAY
    last_day = int(np.quantile(days, _END_QUANTILE, method="higher")) if len(days) else 0
    window_days = min((last_day - int(days.min(initial=last_day)) + 1) // 2, _MAX_WINDOW_DAYS)
    windows = (last_day - days) // max(window_days, 1)

    def count_distinct(mask: BoolArray) -> Array:
        return np.bincount(sort_unique_values(codes[mask]) >> 32, minlength=topic_count)

    masks = (np.ones(len(codes), np.bool_), windows == 1, (windows == 0) & (window_days > 0))
    return np.stack(list(map(count_distinct, masks))), window_days
