"""The normal form in which titles, ids and queries are compared: words of lower-case UTF-8."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from rrw_cli.arrays.primitives import sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets
from rrw_cli.arrays.strings import StringArray, encode_strings
from rrw_cli.arrays.types import Int64Array

_NEWLINE = ord("\n")
_SPACE = ord(" ")
_COMBINING_MARK_PATTERN = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f]")
_NON_ASCII_PATTERN = re.compile(rb"[\x80-\xff][\x80-\xff]*")
_INITIAL_SEPARATOR_PATTERN = re.compile(
    rb"\.(?<=(?<![\w\x80-\xff'])[a-z]\.) ?(?=[a-z](?![\w\x80-\xff']))"
)
"""Matches the dot between two single letters, so that `R.U.R.` and `H. G.` become one word."""
_TRANSLITERATIONS = str.maketrans(
    dict(zip("øłđðħ\u0131\u2019\u2018\u02bc", "olddhi'''", strict=True)) | {"æ": "ae", "œ": "oe"}
)
"""Letters that have no Unicode decomposition, and curly apostrophes."""
_SYMBOL_SPELLINGS = {b"++": b"plusplus ", b"c#": b"csharp ", b"f#": b"fsharp "}
"""The punctuation that distinguishes one word from another."""
_STOP_WORD_TEXT = b"an and by of the das der die ein eine und von de des du el et la le les los par"
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())
_PUNCTUATION_TO_SPACE = bytes(
    byte if byte >= 128 or byte == _NEWLINE or chr(byte).isalnum() else _SPACE
    for byte in range(256)
)


def normalize_lines(strings: StringArray) -> bytes:
    """Return each of `strings` between two newlines, as words that are separated by spaces.

    Case, accents and apostrophes are dropped, and other punctuation separates words.
    """
    printable_bytes = np.maximum(strings["byte"], _SPACE)
    data = np.insert(printable_bytes, strings.offsets, _NEWLINE).tobytes()
    if not data.isascii():
        data = _NON_ASCII_PATTERN.sub(lambda match: _normalize_non_ascii(match[0]), data)
    data = _INITIAL_SEPARATOR_PATTERN.sub(b"", data.lower())
    for symbol, spelling in _SYMBOL_SPELLINGS.items():
        if symbol[-1] in data:  # A single byte is found many times faster than two.
            data = data.replace(symbol, spelling)
    return data.translate(_PUNCTUATION_TO_SPACE, delete=b"'")


def split_query(text: str) -> list[bytes]:
    """Return the normalised words of `text`."""
    return normalize_lines(encode_strings([text])).split()


def drop_stop_words(words: list[bytes]) -> list[bytes]:
    """Return `words` without articles, connectives and single letters, unless none is left."""
    significant_words = [
        word for word in words if word not in _STOP_WORDS and (len(word) > 1 or word.isdigit())
    ]
    return significant_words or words


def split_words(lines: bytes) -> tuple[StringArray, Int64Array]:
    """Return all words of the normalised `lines`, and the offsets of each line among them."""
    data = np.frombuffer(lines, np.uint8)
    is_in_word = data > _SPACE
    boundaries = np.flatnonzero(is_in_word[1:] != is_in_word[:-1])
    starts = boundaries[::2]
    word_bytes = np.frombuffer(bytearray(lines.translate(None, delete=b" \n")), np.uint8)
    words = RaggedArray(compute_offsets(boundaries[1::2] - starts), byte=word_bytes)
    return words, np.searchsorted(starts, np.flatnonzero(data == _NEWLINE))


def split_lines(lines: bytes) -> StringArray:
    """Return each of the normalised `lines` as one string, without its spaces."""
    data = np.frombuffer(lines.translate(None, delete=b" "), np.uint8)
    newline_offsets = np.flatnonzero(data == _NEWLINE)
    return RaggedArray(newline_offsets - np.arange(len(newline_offsets)), byte=data[data > _SPACE])


def find_containing_rows(strings: StringArray, pattern: bytes) -> Int64Array:
    """Return the ascending indices of the `strings` that contain the non-empty `pattern`."""
    data = strings["byte"]
    starts = np.flatnonzero(data == pattern[0])
    for index, byte in enumerate(pattern[1:], 1):
        starts = starts[data.take(starts + index, mode="clip") == byte]
    rows = np.searchsorted(strings.offsets, starts, "right") - 1
    return sort_unique_values(rows[starts + len(pattern) <= strings.offsets[rows + 1]])


@lru_cache(1 << 16)
def _normalize_non_ascii(data: bytes) -> bytes:
    text = unicodedata.normalize("NFKD", data.decode(errors="replace")).casefold()
    text = _COMBINING_MARK_PATTERN.sub("", text).translate(_TRANSLITERATIONS)
    return "".join(map(_replace_separator, text)).encode()


def _replace_separator(character: str) -> str:
    """Return a space for non-ASCII punctuation and white space, and nothing for a format mark."""
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    return " " if category[0] in "PZ" and not character.isascii() else character
