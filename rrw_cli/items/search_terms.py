"""The distinct words of a search index, and those among them that match a query word."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from rapidfuzz.distance import OSA
lazy from rapidfuzz.process import cdist

from rrw_cli.arrays.strings import StringArray, decode_strings
from rrw_cli.arrays.types import Array, Int64Array

_NEWLINE = ord("\n")
_GRAM_BYTES = 4
MIN_SUBSTRING_BYTES = 3
"""A shorter query word matches only at the start of a term."""
_MIN_LENGTH_FOR_ONE_EDIT = 3
_MIN_LENGTH_FOR_TWO_EDITS = 7
_MAX_SPELLING_LENGTH = 64
LETTER_BITS = np.array([(byte < 0xC0) << byte % 32 for byte in range(256)], np.uint32)
"""A bit for each byte, except for the first byte of a multi-byte character."""


class MatchKind(IntEnum):
    """How a term matches a query word, from best to worst."""

    WORD = 1
    PREFIX = 2
    SUBSTRING = 3
    ONE_EDIT = 4
    TWO_EDITS = 5


class TermMatches(NamedTuple):
    """The indices of some `terms`, which may repeat, and the `MatchKind` of each."""

    terms: Array
    kinds: Array


class _Spellings(NamedTuple):
    """The terms without digits, ordered by their length in characters.

    Attributes:
        terms: The index of each term.
        length_offsets: For each length, the index in `terms` at which it starts.
        letter_sets: The union of the `LETTER_BITS` of each term.
        texts: Each term as a Python string.
    """

    terms: Int64Array
    length_offsets: Int64Array
    letter_sets: Array
    texts: Array


class TermDictionary:
    """Finds the `terms` that contain a word or resemble it, without scanning all of them."""

    def __init__(self, terms: StringArray) -> None:
        self._terms = terms
        self._bytes = np.insert(terms["byte"], terms.offsets, _NEWLINE)
        self._term_by_offset = np.repeat(
            np.arange(len(terms), dtype=np.int32), terms.compute_sizes() + 1
        )
        self._gram_codes = _encode_grams(self._bytes.tobytes() + bytes(_GRAM_BYTES - 1))
        self._gram_codes |= np.arange(len(self._bytes), dtype=np.uint64)
        self._gram_codes.sort()

    def find_containing_terms(self, word: bytes) -> TermMatches:
        """Return the terms that equal, start with or contain the normalised `word`."""
        if len(word) < MIN_SUBSTRING_BYTES:
            starts = self._find_occurrences(b"\n" + word) + 1
        else:
            starts = self._find_occurrences(word)
        is_prefix = self._bytes[starts - 1] == _NEWLINE
        is_word = is_prefix & (self._bytes[starts + len(word)] == _NEWLINE)
        kinds = np.int8(MatchKind.SUBSTRING) - is_prefix - is_word
        return TermMatches(self._term_by_offset[starts], kinds)

    def find_similar_terms(self, word: bytes) -> TermMatches:
        """Return the terms within one edit of `word`, or within two if it is long.

        An edit inserts, deletes or replaces a character, or swaps two adjacent ones.
        """
        text = word.decode()
        max_edits = get_max_edits(text)
        if not max_edits:
            return TermMatches(np.empty(0, np.int64), np.empty(0, np.int8))
        spellings = self._spellings
        start = spellings.length_offsets[len(text) - max_edits]
        stop = spellings.length_offsets[len(text) + max_edits + 1]
        # Each edit adds at most one letter to the set and removes at most one.
        letters = compute_letter_set(word)
        letter_sets = spellings.letter_sets[start:stop]
        is_candidate = np.bitwise_count(letter_sets & ~letters) <= max_edits
        is_candidate &= np.bitwise_count(~letter_sets & letters) <= max_edits
        candidates = start + np.flatnonzero(is_candidate)
        choices = spellings.texts[candidates].tolist()
        [distances] = cdist([text], choices, scorer=OSA.distance, score_cutoff=max_edits)
        is_similar = (distances > 0) & (distances <= max_edits)
        kinds = distances[is_similar].astype(np.int8) + np.int8(MatchKind.SUBSTRING)
        return TermMatches(spellings.terms[candidates[is_similar]], kinds)

    def split_compound(self, word: bytes) -> Iterator[tuple[TermMatches, TermMatches]]:
        """Yield the matches of both parts, for each split of `word` that starts with a term."""
        for index in range(MIN_SUBSTRING_BYTES, min(len(word), _MAX_SPELLING_LENGTH) - 2):
            if len(self._find_occurrences(b"\n" + word[:index] + b"\n")):
                yield (
                    self.find_containing_terms(word[:index]),
                    self.find_containing_terms(word[index:]),
                )

    def _find_occurrences(self, pattern: bytes) -> Int64Array:
        """Return the offsets at which `pattern` occurs. Its rarest n-gram gives the candidates."""
        lower_bounds = _encode_grams(pattern.ljust(_GRAM_BYTES, b"\x00"))
        upper_bounds = _encode_grams(pattern.ljust(_GRAM_BYTES, b"\xff")) | 0xFFFFFFFF
        first_indices = self._gram_codes.searchsorted(lower_bounds)
        last_indices = self._gram_codes.searchsorted(upper_bounds)
        rarest = (last_indices - first_indices).argmin()
        codes = self._gram_codes[first_indices[rarest] : last_indices[rarest]]
        starts: Int64Array = (codes & 0xFFFFFFFF).astype(np.int64) - rarest
        if len(pattern) <= _GRAM_BYTES:
            return starts
        window_count = max(len(self._bytes) - len(pattern) + 1, 0)
        starts = starts.compress((starts >= 0) & (starts < window_count))
        if not len(starts):
            return starts
        windows = np.ndarray(window_count, f"S{len(pattern)}", self._bytes, strides=(1,))
        return starts.compress(windows[starts] == pattern)

    @cached_property
    def _spellings(self) -> _Spellings:
        data = self._terms["byte"]
        has_digit = self._terms.compute_row_mask((data >= ord("0")) & (data <= ord("9")))
        terms = np.flatnonzero(~has_digit & (self._terms.compute_sizes() > 0))
        strings = self._terms.take_rows(terms)
        starts = strings.offsets[:-1]
        lengths = np.add.reduceat(strings["byte"] & 0xC0 != 0x80, starts, dtype=np.int64)
        order = np.argsort(lengths)
        return _Spellings(
            terms=terms[order],
            length_offsets=np.searchsorted(lengths[order], np.arange(_MAX_SPELLING_LENGTH + 4)),
            letter_sets=np.bitwise_or.reduceat(LETTER_BITS[strings["byte"]], starts)[order],
            texts=np.array(decode_strings(strings.take_rows(order)), object),
        )


def get_max_edits(word: str) -> int:
    """Return the edit limit of `word`: 0 if it has digits, as another number names another item."""
    if len(word) > _MAX_SPELLING_LENGTH or any(map(str.isdigit, word)):
        return 0
    return (len(word) >= _MIN_LENGTH_FOR_ONE_EDIT) + (len(word) >= _MIN_LENGTH_FOR_TWO_EDITS)


def compute_letter_set(word: bytes) -> np.uint32:
    """Return the union of the `LETTER_BITS` of `word`."""
    return np.uint32(np.bitwise_or.reduce(LETTER_BITS[np.frombuffer(word, np.uint8)]))


def _encode_grams(data: bytes) -> Array:
    """Return each `_GRAM_BYTES` consecutive bytes of `data` in the upper half of a 64-bit code."""
    codes = np.ndarray(len(data) - _GRAM_BYTES + 1, ">u4", data, strides=(1,)).astype(np.uint64)
    codes <<= 32
    return codes
