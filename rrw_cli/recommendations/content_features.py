"""The features of items: their keywords and title words, weighted by IDF."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.powers import compute_powers
from rrw_cli.arrays.primitives import encode_pairs, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array, Float64Array, Int64Array
lazy from rrw_cli.items.vocabulary import build_title_vocabulary, build_vocabulary

MAX_POSTING_COUNT = 1000
"""A feature matches only this many items, the most popular first, which bounds a query's cost."""

_TITLE_WORD_WEIGHT = 0.5
# A title word is a stop word if it is in over 10 titles and in over 2% of all titles.
_MIN_STOP_WORD_COUNT = 10
_MIN_STOP_WORD_FRACTION = 0.02


class FeatureTable(NamedTuple):
    """The features of some items, which are in the order of their ids. It depends on no basket.

    Attributes:
        hashes: The hash of each item's id.
        norms: The length of each item's vector of feature weights.
        features: For each item, a row of `feature` indices.
        weights: The weight of each feature.
        postings: For each feature, a row of the `item`s that have it, ascending.
    """

    hashes: Int64Array
    norms: Float64Array
    features: RaggedArray
    weights: Float64Array
    postings: RaggedArray


def build_feature_table(
    hashes: Int64Array, keywords: StringArray, titles: StringArray
) -> FeatureTable:
    """Return the features of the items with these id `hashes`, `keywords` and `titles`."""
    words, keywords_by_item = build_vocabulary(keywords)
    words_by_item = _extract_title_words(titles)
    words_by_item.columns["keyword"] += len(words)
    rows = keywords_by_item.extend_rows(words_by_item)
    features = rows["keyword"]
    item_counts = np.bincount(features)
    weights = _compute_idf(item_counts, int(np.count_nonzero(rows.compute_sizes())))
    weights[len(words) :] *= _TITLE_WORD_WEIGHT
    items = rows.compute_row_indices()
    norms = np.sqrt(np.bincount(items, (weights * weights)[features], len(rows)))
    codes = encode_pairs(features, items)
    codes.sort()
    postings = RaggedArray(compute_offsets(item_counts), item=codes.astype(np.int32))
    return FeatureTable(
        hashes, norms, RaggedArray(rows.offsets, feature=features), weights, postings
    )


def truncate_postings(postings: RaggedArray, popularity: Float64Array) -> RaggedArray:
    """Keep the `MAX_POSTING_COUNT` most popular `item`s of each row. Earlier entries win ties."""
    long_rows = np.flatnonzero(postings.compute_sizes() > MAX_POSTING_COUNT)
    if not len(long_rows):
        return postings
    is_kept = np.ones(postings.entry_count, np.bool_)
    for row in long_rows.tolist():
        entries = slice(postings.offsets[row], postings.offsets[row + 1])
        values = popularity[postings["item"][entries]]
        threshold = np.sort(values)[-MAX_POSTING_COUNT]
        mask = values > threshold
        tie_count = MAX_POSTING_COUNT - np.count_nonzero(mask)
        mask[np.flatnonzero(values == threshold)[:tie_count]] = True
        is_kept[entries] = mask
    return postings.filter_entries(is_kept)


def _extract_title_words(titles: StringArray) -> RaggedArray:
    """Return each item's distinct title words without stop words, as `keyword` indices."""
    _, rows = build_title_vocabulary(titles)
    codes = sort_unique_values(encode_pairs(rows.compute_row_indices(), rows["keyword"]))
    words = codes.astype(np.int32)
    title_count = np.count_nonzero(titles.compute_sizes())
    max_count = max(_MIN_STOP_WORD_COUNT, _MIN_STOP_WORD_FRACTION * title_count)
    offsets = compute_offsets(np.bincount(codes >> 32, minlength=len(rows)))
    return RaggedArray(offsets, keyword=words).filter_entries(
        np.bincount(words)[words] <= max_count
    )


def _compute_idf(item_counts: Array, total_count: int) -> Float64Array:
    """Approximate `log((total_count + 1) / item_counts)` by a root, which rounds portably."""
    return 64 * (compute_powers((total_count + 1) / np.maximum(item_counts, 1), 1 / 64) - 1)
