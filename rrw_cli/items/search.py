"""Search in ids and titles that ignores case, accents and punctuation, and tolerates typos."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray, concatenate_rows, make_singleton_rows
from rrw_cli.arrays.reuse import IndexRegistry
from rrw_cli.arrays.strings import StringArray, decode_strings, encode_strings
from rrw_cli.arrays.types import BoolArray, Int64Array
from rrw_cli.items.search_postings import InvertedIndex
from rrw_cli.items.search_terms import MatchKind, TermDictionary, TermMatches
from rrw_cli.items.search_text import (
    drop_stop_words,
    find_containing_rows,
    normalize_lines,
    split_lines,
    split_query,
    split_words,
)
lazy from rrw_cli.items.vocabulary import factorize_words

MIN_EXACT_MATCH_COUNT = 3
"""With fewer exact matches than this, a single word is also matched approximately."""
_RERANKED_MATCH_COUNT = 100
"""The number of whole-word matches among which a whole title moves to the front."""
MAX_CORRECTED_WORD_COUNT = 8
_MAX_SHORT_WORD_LENGTH = 3
"""A word of at most this many characters is corrected only if no item has it."""
_SUBTITLE_PATTERN = re.compile(r"( /|:| ;| \(| by ).*", re.DOTALL)


class SearchIndex:
    """The words of the items' ids and titles, for any number of searches from any thread.

    Args:
        ids: The id of each item. It counts as one word, without its punctuation.
        titles: The title of each item. The words of the id replace an empty one.
    """

    def __init__(self, ids: StringArray, titles: StringArray) -> None:
        self._ids = ids
        self._titles = _replace_empty_titles(titles, ids)
        words, offsets = split_words(normalize_lines(self._titles))
        terms, codes = factorize_words(concatenate_rows([words, split_lines(normalize_lines(ids))]))
        title_terms = RaggedArray(offsets, term=codes[: len(words)])
        id_terms = make_singleton_rows(term=codes[len(words) :])
        # Documents are the items from the shortest to the longest, which is the order of matches.
        self._items = np.lexsort((ids.compute_sizes(), np.diff(words.offsets[offsets])))
        self._terms = TermDictionary(terms)
        self._index = InvertedIndex(
            title_terms.extend_rows(id_terms).take_rows(self._items), len(terms)
        )
        self._id_index = InvertedIndex(id_terms, len(terms))

    def find_matches(
        self, text: str, n: int, allowed: BoolArray | None = None, *, is_exact: bool = False
    ) -> Int64Array:
        """Return the indices of the `n` items that match `text` best.

        Matches of the whole id come first, then those of the whole title, of whole words, of word
        prefixes, of other substrings, and approximate ones. Within each group, shorter titles come
        first.

        Args:
            text: The query.
            n: The maximum number of items.
            allowed: For each item, whether it may be returned. By default all may.
            is_exact: Whether to omit approximate matches.
        """
        words = split_query(text)
        matches = _MatchList(max(n, MIN_EXACT_MATCH_COUNT), allowed)
        if words:
            term_matches = {word: self._terms.find_containing_terms(word) for word in words}
            self._add_id_matches(text.strip(), b"".join(words), matches)
            self._add_exact_matches(words, term_matches, matches)
            if not is_exact and needs_approximation(words, len(matches.items)):
                significant_matches = {word: term_matches[word] for word in drop_stop_words(words)}
                self._add_approximate_matches(significant_matches, matches)
        else:
            matches.add_batches(self._generate_literal_matches(text.strip()))
        return np.array(matches.items[:n], np.int64)

    def _add_id_matches(self, item_id: str, word: bytes, matches: _MatchList) -> None:
        """Add the item `item_id`, and then the others whose normalised id is `word`."""
        terms, kinds = self._terms.find_containing_terms(word)
        if (kinds == MatchKind.WORD).any():
            batches = self._id_index.generate_matches([terms[kinds == MatchKind.WORD]])
            items = np.concatenate(list(batches))
            is_other = [other != item_id for other in decode_strings(self._ids.take_rows(items))]
            matches.add_items(items[np.argsort(is_other, kind="stable")])

    def _add_exact_matches(
        self, words: list[bytes], term_matches: dict[bytes, TermMatches], matches: _MatchList
    ) -> None:
        """Add the items that contain all `words`, and then those that lack only stop words."""
        significant_words = drop_stop_words(words)
        for query in dict.fromkeys([frozenset(words), frozenset(significant_words)]):
            if matches.is_full:
                return
            query_matches = [term_matches[word] for word in query]
            best = _MatchList(_RERANKED_MATCH_COUNT, matches.allowed)
            best.add_batches(self._generate_items(query_matches, [MatchKind.WORD]))
            matches.add_items(self._move_titles_first(best.items, significant_words))
            kinds = [MatchKind.WORD] * best.is_full + [MatchKind.PREFIX, MatchKind.SUBSTRING]
            matches.add_batches(self._generate_items(query_matches, kinds))

    def _add_approximate_matches(
        self, term_matches: dict[bytes, TermMatches], matches: _MatchList
    ) -> None:
        """Add the items that match with typos. Failing that, split a word, or omit one."""
        unknown_words = [
            word for word, (_, kinds) in term_matches.items() if not (kinds == MatchKind.WORD).any()
        ]
        known_words = [word for word in term_matches if word not in unknown_words]
        long_words = [word for word in known_words if len(word.decode()) > _MAX_SHORT_WORD_LENGTH]
        for words in filter(None, (unknown_words, long_words)):
            for word in words[:MAX_CORRECTED_WORD_COUNT]:
                columns = zip(term_matches[word], self._terms.find_similar_terms(word), strict=True)
                term_matches[word] = TermMatches(*map(np.concatenate, columns))
            kinds = [MatchKind.ONE_EDIT, MatchKind.TWO_EDITS]
            matches.add_batches(self._generate_items(list(term_matches.values()), kinds))
            if matches.items:
                return
            if not all(len(terms) for terms, _ in term_matches.values()):
                break
        if len(unknown_words) == 1:
            others = [term_matches[word] for word in known_words]
            for parts in self._terms.split_compound(unknown_words[0]):
                matches.add_batches(self._generate_items([*others, *parts], [MatchKind.WORD]))
        if not matches.items and 2 < len(term_matches) <= MAX_CORRECTED_WORD_COUNT:
            for kind in MatchKind.WORD, MatchKind.TWO_EDITS:
                for subset in combinations(term_matches.values(), len(term_matches) - 1):
                    matches.add_batches(self._generate_items(subset, [kind]))

    def _generate_items(
        self, term_matches: Sequence[TermMatches], max_kinds: Sequence[int]
    ) -> Iterator[Int64Array]:
        """Yield batches of the items that match every word, for each of `max_kinds` in turn."""
        previous_term_count = 0
        for max_kind in max_kinds:
            term_sets = [terms[kinds <= max_kind] for terms, kinds in term_matches]
            term_count = sum(map(len, term_sets))
            if term_count > previous_term_count and all(map(len, term_sets)):
                yield from map(self._items.take, self._index.generate_matches(term_sets))
            previous_term_count = term_count

    def _move_titles_first(self, item_list: list[int], words: list[bytes]) -> Int64Array:
        """Return the items, first those whose title is `words`, apart from subtitle and author."""
        items = np.array(item_list, np.int64)
        if len(items) < 2:
            return items
        titles = decode_strings(self._titles.take_rows(items))
        main_titles = encode_strings(_SUBTITLE_PATTERN.sub("", title) for title in titles)
        lines = normalize_lines(main_titles).split(b"\n")[1:-1]
        is_different = [drop_stop_words(line.split()) != words for line in lines]
        return items[np.argsort(is_different, kind="stable")]

    def _generate_literal_matches(self, text: str) -> Iterator[Int64Array]:
        """Yield the items whose id, and then whose title, contains `text`, which has no word."""
        for strings in self._ids, self._titles:
            items = find_containing_rows(strings, text.encode(errors="surrogatepass"))
            yield items[np.argsort(strings.compute_sizes()[items], kind="stable")]


_live_indexes = IndexRegistry[SearchIndex]()


def load_search_index(ids: StringArray, titles: StringArray) -> SearchIndex:
    """Return `SearchIndex(ids, titles)`, reusing an equal one that is still in memory."""
    return _live_indexes.get_or_build(lambda: SearchIndex(ids, titles), ids, titles)


class _MatchList:
    """Up to `capacity` distinct `items` for which `allowed` is true, in the order of addition."""

    def __init__(self, capacity: int, allowed: BoolArray | None) -> None:
        self._capacity = capacity
        self.allowed = allowed
        self.items: list[int] = []

    @property
    def is_full(self) -> bool:
        return len(self.items) == self._capacity

    def add_items(self, items: Int64Array) -> None:
        if self.allowed is not None:
            items = items[self.allowed[items]]
        new_items = items[: self._capacity + len(self.items)].tolist()
        self.items = list(dict.fromkeys(self.items + new_items))[: self._capacity]

    def add_batches(self, batches: Iterator[Int64Array]) -> None:
        """Consume `batches` only until the list is full."""
        while not self.is_full and (items := next(batches, None)) is not None:
            self.add_items(items)


def needs_approximation(words: list[bytes], exact_match_count: int) -> bool:
    """Return whether `words` may hold a typo. Several words rarely match exactly despite one."""
    return exact_match_count < (MIN_EXACT_MATCH_COUNT if len(drop_stop_words(words)) == 1 else 1)


def _replace_empty_titles(titles: StringArray, ids: StringArray) -> StringArray:
    is_empty = titles.compute_sizes() == 0
    if not is_empty.any():
        return titles
    return titles.extend_rows(ids.filter_entries(np.repeat(is_empty, ids.compute_sizes())))
