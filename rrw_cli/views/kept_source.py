"""Reading the kept sums in chunks of items. The kept edges are too large to be held whole."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rrw_cli import parallel, progress
from rrw_cli.arrays.ragged import RaggedArray, compute_offsets, split_row_ranges
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.graph.erased_sums import ErasedEdges
from rrw_cli.graph.kept_sums import SplitBaskets, drop_uncounted_edges, expand_item_column
from rrw_cli.graph.sparse_sums import replace_entries
from rrw_cli.memory_limit import get_memory_limit
from rrw_cli.store.patches import Patch, read_patched_rows
from rrw_cli.store.schema import KEPT_EDGES, KEPT_ITEMS
from rrw_cli.store.snapshot import Snapshot

CHUNK_SIZE = 1 << 20
"""The approximate number of entries in a chunk of kept edges."""

_LIMIT_BYTES_PER_ENTRY = 2000
"""Under a low memory limit, chunks are smaller, so that each takes about a tenth of it."""


@dataclass(frozen=True)
class KeptSource:
    """The kept sums of a snapshot as an update leaves them, with one row for each of some items.

    Attributes:
        snapshot: The database before the update.
        stored_indices: The stored item index of each row.
        items: The rows of `KEPT_ITEMS`.
        row_indices: The row of each stored item index, or -1. None if they are equal.
        replacements: By stored item index, the kept edges that the update replaces.
        erased: The baskets that the update then anonymises, in stored item indices.
        uncounted_rows: The rows whose item has no counted basket, and so loses its edges.
    """

    snapshot: Snapshot
    stored_indices: Int64Array
    items: RaggedArray
    row_indices: Int32Array | None = None
    replacements: RaggedArray | None = None
    erased: SplitBaskets | None = None
    uncounted_rows: Int64Array | None = None

    def get_item_column(self, name: str) -> Int64Array:
        """Return the column `name` of `KEPT_ITEMS` with one value for each row."""
        return expand_item_column(self.items, name)

    def select_items(self, stored_indices: Int64Array) -> KeptSource:
        """Return a source whose rows are `stored_indices`, from one that has all stored items."""
        if np.array_equal(stored_indices, self.stored_indices):
            return self
        row_indices = np.full(len(self.stored_indices), -1, np.int32)
        row_indices[stored_indices] = np.arange(len(stored_indices))
        items = self.items.take_rows(stored_indices)
        items.columns["neighbour"] = row_indices[items["neighbour"]]
        return replace(self, stored_indices=stored_indices, items=items, row_indices=row_indices)

    def map_edges[R](
        self, function: Callable[[int, RaggedArray], R], extra_sizes: Int64Array | int = 0
    ) -> Iterator[R]:
        """Yield `function(first_row, kept_edges)` for consecutive chunks, computed in parallel.

        Args:
            function: Receives the edges with row indices as their neighbours.
            extra_sizes: For each row, the number of entries that `function` adds to it.
        """
        erased = self._count_erased_edges()
        row_ranges = split_row_ranges(
            compute_offsets(self._estimate_sizes(erased) + extra_sizes), get_chunk_size()
        )
        stage = progress.get_active_stage()
        results = _map_lazily(
            lambda chunk: function(chunk[0], self._revise_edges(*chunk, erased)),
            ((start, self._read_edges(start, stop)) for start, stop in row_ranges),
        )
        for completed_count, result in enumerate(results, 1):
            stage.completed_count = completed_count
            stage.total_count = len(row_ranges)
            yield result

    def combine_rows[R](
        self, function: Callable[[RaggedArray, RaggedArray], R], chunks: Iterable[RaggedArray]
    ) -> Iterator[R]:
        """Yield `function(rows, kept_edges)` for consecutive parts of `chunks`, in parallel.

        Args:
            function: Receives rows of `chunks`, and the kept edges of the same items.
            chunks: Consecutive chunks that have one row for each row of this source.
        """
        erased = self._count_erased_edges()
        kept_sizes = self._estimate_sizes(erased)

        def read_parts() -> Iterator[tuple[RaggedArray, int, RaggedArray]]:
            first_row = 0
            for chunk in chunks:
                sizes = chunk.compute_sizes() + kept_sizes[first_row : first_row + len(chunk)]
                for start, stop in split_row_ranges(compute_offsets(sizes), get_chunk_size()):
                    edges = self._read_edges(first_row + start, first_row + stop)
                    yield chunk.slice_rows(start, stop), first_row + start, edges
                first_row += len(chunk)

        return _map_lazily(
            lambda part: function(part[0], self._revise_edges(*part[1:], erased)), read_parts()
        )

    def _count_erased_edges(self) -> ErasedEdges | None:
        if self.erased is None:
            return None
        if self.row_indices is None:
            return ErasedEdges(self.erased)
        return ErasedEdges(self.erased.renumber_items(self.row_indices, self.stored_indices))

    def _estimate_sizes(self, erased: ErasedEdges | None) -> Int64Array:
        sizes = self.snapshot.read_rows(KEPT_EDGES, self.stored_indices, []).compute_sizes()
        return sizes + erased.degree_bounds if erased else sizes

    def _read_edges(self, start: int, stop: int) -> RaggedArray:
        edges = self.snapshot.read_rows(KEPT_EDGES, self.stored_indices[start:stop])
        self.snapshot.release_pages(KEPT_EDGES.name)
        return edges

    def _revise_edges(
        self, start: int, edges: RaggedArray, erased: ErasedEdges | None
    ) -> RaggedArray:
        """Apply the update to the stored `edges` of the rows from `start` on, in any thread."""
        rows = np.arange(start, start + len(edges))
        if self.replacements is not None:
            edges = replace_entries(edges, self.replacements.take_rows(self.stored_indices[rows]))
        if self.row_indices is not None:
            edges.columns["neighbour"] = self.row_indices[edges["neighbour"]]
        if erased:
            edges = erased.add_to_edges(start, edges)
        if self.uncounted_rows is not None:
            edges = drop_uncounted_edges(edges, rows, self.uncounted_rows, rows[:0])
        return edges


def get_chunk_size() -> int:
    """Return `CHUNK_SIZE`, or less under a low memory limit."""
    limit = get_memory_limit()
    return min(CHUNK_SIZE, limit.byte_count // _LIMIT_BYTES_PER_ENTRY) if limit else CHUNK_SIZE


def open_kept_source(
    snapshot: Snapshot, item_count: int | None = None, patches: Sequence[Patch] = ()
) -> KeptSource:
    """Return the kept sums of `snapshot`, with one row for each stored item index.

    Args:
        snapshot: The database.
        item_count: The number of item indices, if an update allocates more.
        patches: The changes to `KEPT_ITEMS`.
    """
    items = np.arange(item_count or snapshot.metadata.counts.allocated_item_count)
    return KeptSource(snapshot, items, read_patched_rows(snapshot, KEPT_ITEMS, items, patches))


def _map_lazily[T, R](function: Callable[[T], R], chunks: Iterable[T]) -> Iterator[R]:
    """Yield the results in order. The calling thread, which owns the snapshot, reads `chunks`."""
    worker_count = parallel.get_thread_count()
    if worker_count == 1:
        yield from map(function, chunks)
    else:
        with parallel.open_pool(worker_count) as pool:
            yield from pool.map(function, chunks, buffersize=worker_count)
