"""Simulating the walks of a stored graph in chunks, without loading all of its edges."""

import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.external_sort import PARTITION_SIZE, ItemBuckets
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Int32Array, Int64Array
from rrw_cli.graph.adjacency import ABSENT_WEIGHT
from rrw_cli.store.metadata import WalkSettings
from rrw_cli.store.schema import ADJACENCY, ITEM_HASHES
from rrw_cli.store.tables import TableReader
from rrw_cli.walks.adjacency_source import AdjacencySource
from rrw_cli.walks.priority import derive_random_states
from rrw_cli.walks.simulation import WalkAdjacency, WalkStates, advance_walks, complete_walks
from rrw_cli.walks.successors import SuccessorTable

CHUNK_SIZE = 1 << 19
"""The approximate number of items in a chunk of walks."""

_LENGTH_SAMPLE_SIZE = 256
_SAMPLES_PER_PARTITION = 16
_MAX_SAMPLE_SIZE = 2048
_MAX_UNSAMPLED_WALK_COUNT = 100_000
_TYPICAL_LENGTH = 3.0


class StoredWalkSimulator:
    """The walks with `settings` on the `item_count` allocated items that `reader` holds.

    Attributes:
        mean_length: An estimate of the mean number of steps in a walk.
        reader_mutex: Must be held to use `reader` while `map_chunks` runs.
    """

    def __init__(self, reader: TableReader, item_count: int, settings: WalkSettings) -> None:
        self._reader = reader
        self._settings = settings
        self._hashes = reader.read_rows(ITEM_HASHES, np.arange(item_count))["hash"]
        self.reader_mutex = threading.Lock()
        self._is_sampled = item_count * settings.walks_per_item > _MAX_UNSAMPLED_WALK_COUNT
        self.mean_length = _TYPICAL_LENGTH
        if self._is_sampled:
            walks = self._sample_walks(range(_LENGTH_SAMPLE_SIZE))
            self.mean_length = walks.entry_count / len(walks) - 1

    def map_chunks[R](self, function: Callable[[int, RaggedArray], R]) -> Iterator[R]:
        """Yield `function(first walk index, walks)` for consecutive chunks, run in parallel."""
        offsets = self._reader.read_rows(ADJACENCY, np.arange(len(self._hashes)), []).offsets
        source = AdjacencySource(offsets, self._read_rows, self._read_prefixes)
        table = SuccessorTable(source, self._hashes)
        walks_per_item = self._settings.walks_per_item

        def run_chunk(walk_range: range) -> R:
            walks = table.run_walks(walk_range, walks_per_item, self._settings.seed)
            return function(walk_range.start, walks)

        max_walk_count = 1 + int(CHUNK_SIZE / (self.mean_length + 1))
        walk_ranges = table.split_walks(walks_per_item, max_walk_count)
        return parallel.map_ordered(run_chunk, walk_ranges, parallel.WRITER_LOOKAHEAD // 2)

    def _read_rows(self, start: int, stop: int, columns: Sequence[str]) -> RaggedArray:
        with self.reader_mutex:
            return self._reader.read_rows(ADJACENCY, np.arange(start, stop), columns)

    def _read_prefixes(self, start: int, sizes: Int64Array) -> RaggedArray:
        items = np.arange(start, start + len(sizes))
        with self.reader_mutex:
            return self._reader.read_rows(ADJACENCY, items, ["neighbour", "weight"], limit=sizes)

    def make_visit_buckets(self) -> ItemBuckets:
        """Return ranges of items that about equally many steps arrive at, judging by a sample."""
        walk_count = len(self._hashes) * self._settings.walks_per_item
        sample_size = int(_SAMPLES_PER_PARTITION * walk_count * self.mean_length / PARTITION_SIZE)
        sizes = np.zeros(len(self._hashes), np.int64)
        for start in range(0, sample_size if self._is_sampled else 0, _MAX_SAMPLE_SIZE):
            walks = self._sample_walks(range(start, min(start + _MAX_SAMPLE_SIZE, sample_size)))
            np.add.at(
                sizes, np.delete(walks["item"], walks.offsets[:-1]), walk_count // sample_size
            )
        return ItemBuckets.from_sizes(sizes)

    def _sample_walks(self, walk_numbers: range) -> RaggedArray:
        def take_step(states: WalkStates) -> tuple[Int32Array, WalkStates]:
            items, row_indices = np.unique(states.items, return_inverse=True)
            rows = self._reader.read_rows(ADJACENCY, items, ["neighbour", "weight"])
            adjacency = WalkAdjacency.from_rows(rows, self._hashes)
            return advance_walks(adjacency, row_indices.astype(np.int32), states)

        generator = np.random.default_rng(walk_numbers.start)
        items = generator.integers(len(self._hashes), size=len(walk_numbers), dtype=np.int32)
        states = WalkStates(
            items=items,
            incoming_weights=np.full(len(items), ABSENT_WEIGHT),
            random_states=derive_random_states(0, self._hashes[items], np.array(walk_numbers)),
        )
        return complete_walks(states, take_step)
