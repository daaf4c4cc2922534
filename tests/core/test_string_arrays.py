"""Sorting and dictionary encoding of string arrays, compared with Python's built-ins."""

from itertools import chain

from hypothesis import given
from hypothesis import strategies as st

from rrw_cli.arrays import dictionary
from rrw_cli.arrays.strings import argsort_strings, decode_strings, encode_strings

# The shared prefixes fill none, exactly one, and more than two of the seven-byte sort keys.
prefixes = st.sampled_from(["", "https:/", "https://example.org/"])
suffixes = st.text("\0aé\U0001f600", max_size=9)
string_lists = st.lists(st.builds(str.__add__, prefixes, suffixes), max_size=40)
chunk_lists = st.lists(string_lists, max_size=4)


@given(string_lists)
def test_argsort_matches_python_string_order(strings):
    order = argsort_strings(encode_strings(strings))
    assert [strings[index] for index in order] == sorted(strings)


@given(chunk_lists)
def test_factorize_lists_unique_strings_by_first_occurrence(chunks):
    unique_strings, _ = dictionary.factorize_strings(chunks, encode_strings)
    assert decode_strings(unique_strings) == list(dict.fromkeys(chain(*chunks)))


@given(chunk_lists)
def test_factorize_codes_reconstruct_the_input(chunks):
    unique_strings, codes = dictionary.factorize_strings(chunks, encode_strings)
    assert decode_strings(unique_strings.take_rows(codes)) == list(chain(*chunks))


def test_factorize_distinguishes_strings_around_the_packed_length():
    strings = ["a" * size + end for size in range(14) for end in ("", "\0", "b")]
    _, codes = dictionary.factorize_strings([strings[:5], strings, strings], encode_strings)
    assert codes.tolist() == [*range(5), *range(len(strings)), *range(len(strings))]
