"""The vocabulary: the distinct keywords, and each item's keywords as indices into them."""

from typing import NamedTuple

import numpy as np
lazy import pyarrow.compute as pc

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.strings import (
    StringArray,
    argsort_strings,
    convert_from_arrow,
    convert_to_arrow,
    decode_strings,
    encode_strings,
    view_as_numpy,
)
from rrw_cli.arrays.types import Array

KEYWORD_SEPARATOR = "\x1f"
"""Joins the keywords of an item in their stored form."""

_MAX_PYTHON_KEYWORD_COUNT = 100_000
"""Up to this number of keywords, importing Arrow costs more time than it saves."""

_FOLDED_BYTES = np.array(
    [
        ord(character.lower() if character.isalnum() else KEYWORD_SEPARATOR)
        for character in map(chr, range(128))
    ]
    + list(range(128, 256)),
    np.uint8,
)


class Vocabulary(NamedTuple):
    """The keywords of all items.

    Attributes:
        words: The distinct keywords, in ascending order.
        keywords_by_item: For each item, a row of `keyword` indices into `words`.
    """

    words: StringArray
    keywords_by_item: RaggedArray


def build_vocabulary(annotations: StringArray) -> Vocabulary:
    """Return the vocabulary of `annotations`: each item's keywords, joined by the separator."""
    is_separator = annotations["byte"] == ord(KEYWORD_SEPARATOR)
    annotation_starts = annotations.offsets[:-1][annotations.compute_sizes() > 0]
    separators = np.flatnonzero(is_separator)
    keyword_starts = np.sort(np.append(annotation_starts, separators + 1), kind="stable")
    keyword_offsets = np.append(keyword_starts, annotations.entry_count)
    keyword_offsets -= separators.searchsorted(keyword_offsets)
    keywords = RaggedArray(keyword_offsets, byte=annotations["byte"][~is_separator])
    words, codes = factorize_words(keywords)
    order = argsort_strings(words)
    word_indices = np.argsort(order).astype(np.int32)[codes]
    item_offsets = keyword_starts.searchsorted(annotations.offsets)
    return Vocabulary(words.take_rows(order), RaggedArray(item_offsets, keyword=word_indices))


def build_title_vocabulary(titles: StringArray) -> Vocabulary:
    """Return the vocabulary of the words of `titles`, in which a title may repeat a word.

    ASCII letters are lower-cased, and ASCII characters other than letters and digits separate
    words. Words of one byte, such as initials, are omitted.
    """
    folded_bytes = _FOLDED_BYTES[titles["byte"]]
    words, rows = build_vocabulary(RaggedArray(titles.offsets, byte=folded_bytes))
    return Vocabulary(words, rows.filter_entries(words.compute_sizes()[rows["keyword"]] > 1))


def factorize_words(keywords: StringArray) -> tuple[StringArray, Array]:
    """Return the distinct keywords, and the index of each of `keywords` among them."""
    if len(keywords) > _MAX_PYTHON_KEYWORD_COUNT:
        encoded = pc.dictionary_encode(convert_to_arrow(keywords))
        return convert_from_arrow(encoded.dictionary), view_as_numpy(encoded.indices)
    code_by_word: dict[str, int] = {}
    codes = [code_by_word.setdefault(word, len(code_by_word)) for word in decode_strings(keywords)]
    return encode_strings(code_by_word), np.array(codes, np.int32)
