"""The largest entries of each row of a sparse matrix product."""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import allocate_zeros
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Float32Array, Float64Array, Int32Array, Int64Array, UInt32Array
from rrw_cli.jit.decorators import inline_function, kernel, prefetch

_WORK_PER_TERM = 0.6
_ENTRIES_PER_CACHE_LINE = 16
_PREFETCHED_ENTRY_COUNT = 128


class SparseMatrix(NamedTuple):
    """Rows of `item` and `score` as a kernel argument. Unsigned items index arrays faster."""

    offsets: Int64Array
    items: UInt32Array
    scores: Float32Array

    @classmethod
    def from_rows(cls, rows: RaggedArray) -> SparseMatrix:
        """Return a record that shares the arrays of `rows`, whose items have 32 bits."""
        return cls(rows.offsets, rows["item"].view(np.uint32), rows["score"])


class TopSelection(NamedTuple):
    """Which entries of a product to return.

    Attributes:
        n: The maximum length of a row.
        factors: For each item, the factor of its sum. An item with 0 is never returned.
        excluded: For each query, a row of `item`s that are not returned.
        signatures: If given, a bit mask for each query and one for each item. An item is returned
            only if its mask has a bit in common with the query's.
    """

    n: int
    factors: Float64Array
    excluded: RaggedArray
    signatures: tuple[Int64Array, Int64Array] | None = None


class _Queries(NamedTuple):
    """Each query's weighted rows of the table, its excluded items, and any signatures."""

    offsets: Int64Array
    rows: Int32Array
    weights: Float64Array
    excluded_offsets: Int64Array
    excluded_items: Int32Array
    signatures: Int64Array
    item_signatures: Int64Array


class _Accumulators(NamedTuple):
    """The state of one query. The first three arrays are indexed by item, and zero between queries.

    Attributes:
        sums: The sum of the item's terms.
        max_terms: Its largest term.
        entries: 1 plus the index of the query entry with that term.
        touched_items: The items that have a term. It has one spare element.
    """

    sums: Float64Array
    max_terms: Float64Array
    entries: Int32Array
    touched_items: Int32Array


class _Output(NamedTuple):
    """The rows of the result. The current row is a heap with its worst entry first."""

    offsets: Int64Array
    items: Int32Array
    scores: Float64Array
    entries: Int32Array


def multiply_top_k(
    queries: RaggedArray, table: RaggedArray, selection: TopSelection
) -> RaggedArray:
    """Return, for each query, the items with the highest weighted sum over its rows of `table`.

    Terms are added in the order of the query's entries. Ties go to the lower item index.

    Args:
        queries: Rows of `row`, an index into `table`, and a positive `weight`.
        table: Rows of `item` and a positive single-precision `score`.
        selection: Which entries to return.

    Returns:
        Rows of `item` and `score`, by descending score, and of `entry`: the index of the entry of
        `queries` that contributes most.
    """
    rows = queries["row"].astype(np.int32, copy=False)
    term_count = int((table.offsets[rows + 1] - table.offsets[rows]).sum())
    item_count = len(selection.factors)
    n = min(selection.n, item_count)
    capacity = min(len(queries) * n, term_count)
    excluded_items = selection.excluded["item"].astype(np.int32, copy=False)
    signatures = selection.signatures or (np.empty(0, np.int64), np.empty(0, np.int64))
    accumulators = _Accumulators(
        sums=allocate_zeros(item_count, "f8", term_count),
        max_terms=allocate_zeros(item_count, "f8", term_count),
        entries=allocate_zeros(item_count, "i4", term_count),
        touched_items=np.empty(min(item_count, term_count) + 1, np.int32),
    )
    output = _Output(
        offsets=np.zeros(len(queries) + 1, np.int64),
        items=np.empty(capacity, np.int32),
        scores=np.empty(capacity),
        entries=np.empty(capacity, np.int32),
    )
    _multiply_rows.run_adaptively(
        term_count * _WORK_PER_TERM,
        _Queries(
            queries.offsets,
            rows,
            queries["weight"],
            selection.excluded.offsets,
            excluded_items,
            *signatures,
        ),
        SparseMatrix.from_rows(table),
        selection.factors,
        n,
        accumulators,
        output,
    )
    stop = output.offsets[-1]
    return RaggedArray(
        output.offsets,
        item=output.items[:stop],
        score=output.scores[:stop],
        entry=output.entries[:stop],
    )


@inline_function
def prefetch_row(matrix: SparseMatrix, row: int) -> None:
    """Start loading the first entries of a `row` of `matrix`. The processor follows on its own."""
    for offset in range(0, _PREFETCHED_ENTRY_COUNT, _ENTRIES_PER_CACHE_LINE):
        prefetch(matrix.items, matrix.offsets[row] + offset)
        prefetch(matrix.scores, matrix.offsets[row] + offset)


@kernel
def _multiply_rows(
    queries: _Queries,
    table: SparseMatrix,
    factors: Float64Array,
    n: int,
    accumulators: _Accumulators,
    output: _Output,
) -> None:
    """Write the `n` best entries of each query to `output`, whose first offset must be 0."""
    sums, max_terms, entries, touched_items = accumulators
    for query in range(len(queries.offsets) - 1):
        touched_count = _accumulate_terms(query, queries, table, accumulators)
        for index in range(queries.excluded_offsets[query], queries.excluded_offsets[query + 1]):
            sums[queries.excluded_items[index]] = 0
        if len(queries.signatures):
            for item in touched_items[:touched_count]:
                sums[item] *= queries.item_signatures[item] & queries.signatures[query] != 0
        start = output.offsets[query]
        size = _select_items(touched_count, factors, n, accumulators, output, start)
        for index in range(start, start + size):
            output.entries[index] = entries[output.items[index]] - 1
        output.offsets[query + 1] = start + size
        for item in touched_items[:touched_count]:
            sums[item] = 0
            max_terms[item] = 0
            entries[item] = 0


@inline_function
def _accumulate_terms(
    query: int, queries: _Queries, table: SparseMatrix, accumulators: _Accumulators
) -> int:
    """Add up the terms of `query`, and return the number of touched items."""
    sums, max_terms, entries, touched_items = accumulators
    touched_count = 0
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        row = queries.rows[entry]
        weight = queries.weights[entry]
        prefetch_row(table, queries.rows[min(entry + 1, len(queries.rows) - 1)])
        items = table.items[table.offsets[row] : table.offsets[row + 1]]
        scores = table.scores[table.offsets[row] : table.offsets[row + 1]]
        for index in range(len(items)):
            item = items[index]
            term = weight * scores[index]
            best_entry = entries[item]
            is_new = best_entry == 0
            # Arithmetic replaces branches, which would be mispredicted half of the time.
            touched_items[touched_count] = item
            touched_count += is_new
            is_best = is_new | (term > max_terms[item])
            entries[item] = best_entry + is_best * (entry + 1 - best_entry)
            max_terms[item] = max(max_terms[item], term)
            sums[item] += term
    return touched_count


@inline_function
def _select_items(
    touched_count: int,
    factors: Float64Array,
    n: int,
    accumulators: _Accumulators,
    output: _Output,
    start: int,
) -> int:
    """Write the `n` best touched items to `output` from `start` on, and return their number."""
    items = output.items[start:]
    scores = output.scores[start:]
    size = 0
    for item in accumulators.touched_items[:touched_count]:
        score = accumulators.sums[item] * factors[item]
        if size == n:
            if _is_worse(scores[0], items[0], score, item):
                _sift_down(items, scores, 0, n, item, score)
        elif score > 0:
            items[size] = item
            scores[size] = score
            size += 1
            if size == n:
                _build_heap(items, scores, size)
    if size < n:
        _build_heap(items, scores, size)
    for last in range(size - 1, 0, -1):
        item = items[last]
        score = scores[last]
        items[last] = items[0]
        scores[last] = scores[0]
        _sift_down(items, scores, 0, last, item, score)
    return size


@inline_function
def _build_heap(items: Int32Array, scores: Float64Array, size: int) -> None:
    for index in range(size // 2 - 1, -1, -1):
        _sift_down(items, scores, index, size, items[index], scores[index])


@inline_function
def _sift_down(
    items: Int32Array, scores: Float64Array, index: int, size: int, item: int, score: float
) -> None:
    """Replace the entry at `index` of a heap of `size` entries with `item` and its `score`."""
    child = 2 * index + 1
    while child < size:
        sibling = min(child + 1, size - 1)
        child += _is_worse(scores[sibling], items[sibling], scores[child], items[child])
        if not _is_worse(scores[child], items[child], score, item):
            break
        items[index] = items[child]
        scores[index] = scores[child]
        index = child
        child = 2 * index + 1
    items[index] = item
    scores[index] = score


@inline_function
def _is_worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return (score < other_score) | ((score == other_score) & (item > other_item))
