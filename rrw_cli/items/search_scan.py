"""A single search, which scans the items and indexes only those that can match."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.strings import StringArray
from rrw_cli.arrays.types import Array, BoolArray, Int64Array
from rrw_cli.items.search import (
    MAX_CORRECTED_WORD_COUNT,
    MIN_EXACT_MATCH_COUNT,
    SearchIndex,
    needs_approximation,
)
from rrw_cli.items.search_terms import (
    LETTER_BITS,
    MIN_SUBSTRING_BYTES,
    compute_letter_set,
    get_max_edits,
)
from rrw_cli.items.search_text import (
    drop_stop_words,
    find_containing_rows,
    normalize_lines,
    split_lines,
    split_query,
)
from rrw_cli.jit.decorators import inline_function, kernel

_NEWLINE = ord("\n")
_SPACE = ord(" ")


class _QueryWords(NamedTuple):
    """For each query word, its set of `LETTER_BITS`, character count, first byte and edit limit."""

    letter_sets: Int64Array
    lengths: Int64Array
    first_bytes: Int64Array
    max_edits: Int64Array


def search_once(ids: StringArray, titles: StringArray, text: str, n: int) -> Int64Array:
    """Return `SearchIndex(ids, titles).find_matches(text, n)`, indexing few items if possible.

    Every exact match contains the longest word of `text`. Every other match contains one of its
    words, or has a word that resembles one or is its beginning.
    """
    query_words = split_query(text)
    words = drop_stop_words(query_words)
    if not 0 < len(words) <= MAX_CORRECTED_WORD_COUNT:
        return SearchIndex(ids, titles).find_matches(text, n)
    id_lines = normalize_lines(ids)
    title_lines = normalize_lines(titles)
    columns = split_lines(id_lines), split_lines(title_lines)
    is_candidate = np.zeros(len(ids), np.bool_)

    def mark_containing_items(word: bytes) -> None:
        for strings in columns:
            is_candidate[find_containing_rows(strings, word)] = True

    def search_candidates(*, is_exact: bool) -> Int64Array:
        items = np.flatnonzero(is_candidate)
        index = SearchIndex(ids.take_rows(items), titles.take_rows(items))
        return items[index.find_matches(text, max(n, MIN_EXACT_MATCH_COUNT), is_exact=is_exact)]

    longest_word, *other_words = sorted(words, key=len, reverse=True)
    mark_containing_items(longest_word)
    matches = search_candidates(is_exact=True)
    if needs_approximation(query_words, len(matches)):
        for word in other_words:
            mark_containing_items(word)
        for lines in title_lines, id_lines, id_lines.translate(None, delete=b" "):
            data = np.frombuffer(bytearray(lines), np.uint8)
            arguments = data, LETTER_BITS, _describe_words(words), is_candidate
            _mark_similar_lines.run_adaptively(len(data) * len(words) / 2, *arguments)
        matches = search_candidates(is_exact=False)
    return matches[:n]


def _describe_words(words: list[bytes]) -> _QueryWords:
    rows = [
        (compute_letter_set(word), len(word.decode()), word[0], get_max_edits(word.decode()))
        for word in words
    ]
    return _QueryWords(*(np.array(column, np.int64) for column in zip(*rows, strict=True)))


@kernel
def _mark_similar_lines(
    data: Array, letter_bits: Array, words: _QueryWords, is_marked: BoolArray
) -> None:
    """Mark each line with a term that may be a misspelling or the beginning of one of `words`.

    Args:
        data: The bytes of `normalize_lines`.
        letter_bits: `LETTER_BITS`.
        words: The query.
        is_marked: Shape (line_count,). Updated in place.
    """
    line = -1
    letters = 0
    length = 0
    start = 0
    for offset in range(len(data)):
        byte = data[offset]
        if byte > _SPACE:
            letters |= letter_bits[byte]
            length += (byte & 0xC0) != 0x80
            continue
        for word in range(len(words.lengths) if length else 0):
            max_edits = words.max_edits[word]
            added_letters = letters & ~words.letter_sets[word]
            is_prefix = added_letters == 0 and data[start] == words.first_bytes[word]
            is_prefix &= offset - start >= MIN_SUBSTRING_BYTES and length < words.lengths[word]
            if is_prefix or (
                _clear_low_bits(added_letters, max_edits) == 0
                and _clear_low_bits(words.letter_sets[word] & ~letters, max_edits) == 0
                and abs(length - words.lengths[word]) <= max_edits
            ):
                is_marked[line] = True
        line += byte == _NEWLINE
        letters = 0
        length = 0
        start = offset + 1


@inline_function
def _clear_low_bits(bits: int, count: int) -> int:
    """Return `bits` without its `count` lowest set bits."""
    for _ in range(count):
        bits &= bits - 1
    return bits
