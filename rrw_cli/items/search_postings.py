"""An inverted index: the first documents that have a term from each of several sets."""

from collections.abc import Iterator, Sequence

import numpy as np

from rrw_cli.arrays.primitives import encode_pairs, sort_unique_values
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, expand_ranges
from rrw_cli.arrays.types import Array, Int64Array

_FIRST_BATCH_SIZE = 256
_BATCH_GROWTH_FACTOR = 4
_MAX_SEARCHED_TERM_COUNT = 4
"""A document is looked up in the postings of up to this many terms. With more, its own are read."""


class InvertedIndex:
    """The documents of each term, and the terms of each document.

    Args:
        documents: A row of `term` indices for each document.
        term_count: The exclusive upper bound of the term indices.
    """

    def __init__(self, documents: RaggedArray, term_count: int) -> None:
        self._documents = documents
        self._term_count = term_count
        codes = encode_pairs(documents["term"], documents.compute_row_indices())
        codes.sort()
        self._postings = codes.astype(np.int32)
        self._offsets = compute_offsets(np.bincount(documents["term"], minlength=term_count))

    def generate_matches(self, term_sets: Sequence[Int64Array]) -> Iterator[Array]:
        """Yield the documents that have a term of each of `term_sets`, in ascending batches.

        The batches grow, so a caller that stops early pays little for a frequent term.
        """
        rarest_terms, *other_sets = sorted(term_sets, key=self._count_postings)
        for documents in self._generate_postings(rarest_terms):
            for terms in other_sets:
                documents = self._filter_documents(documents, terms)
            yield documents

    def _count_postings(self, terms: Int64Array) -> int:
        return int((self._offsets[terms + 1] - self._offsets[terms]).sum())

    def _generate_postings(self, terms: Int64Array) -> Iterator[Array]:
        """Yield the union of the postings of `terms`, in ascending batches."""
        starts = self._offsets[terms]
        sizes = self._offsets[terms + 1] - starts
        limit = _FIRST_BATCH_SIZE
        lower_bound = 0
        while lower_bound < len(self._documents):
            documents = self._postings[expand_ranges(starts, np.minimum(sizes, limit))]
            first_unread = self._postings[starts[sizes > limit] + limit]
            upper_bound = int(first_unread.min(initial=len(self._documents)))
            yield sort_unique_values(
                documents[(documents >= lower_bound) & (documents < upper_bound)]
            )
            lower_bound = upper_bound
            limit *= _BATCH_GROWTH_FACTOR

    def _filter_documents(self, documents: Array, terms: Int64Array) -> Array:
        """Return those of `documents` that have any of `terms`."""
        if not len(documents):
            return documents
        if len(terms) > _MAX_SEARCHED_TERM_COUNT:
            term_mask = np.zeros(self._term_count, np.bool_)
            term_mask[terms] = True
            rows = self._documents.take_rows(documents)
            return documents[rows.compute_row_mask(term_mask[rows["term"]])]
        has_term = np.zeros(len(documents), np.bool_)
        for term in terms:
            postings = self._postings[self._offsets[term] : self._offsets[term + 1]]
            has_term |= postings.take(postings.searchsorted(documents), mode="clip") == documents
        return documents[has_term]
