"""Estimating the memory and storage that edges and walks will need, before they are computed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rrw_cli import resources
from rrw_cli.arrays.types import Int64Array
from rrw_cli.graph.counting import PairingSets, count_pairs
from rrw_cli.messages import Message, Parameter
from rrw_cli.store.environment import get_map_size
from rrw_cli.store.metadata import WalkSettings

_SAMPLE_SIZE = 256

# Bytes of storage, not counting the item indices, whose width depends on the number of items.
_STORAGE_PER_ADJACENCY_ENTRY = 3
_STORAGE_PER_WALK = 4
_STORAGE_PER_STEP = 5
_SPILL_PER_STEP = 6


def require_graph_capacity(sets: PairingSets, directory: Path) -> None:
    """Refuse `sets` if their edges could not be stored in `directory`.

    The degree bounds decide if they fit. They count repeated pairs, so otherwise a sample does.
    """
    entry_bytes = _STORAGE_PER_ADJACENCY_ENTRY + _get_index_bytes(len(sets.degree_bounds))
    max_byte_count = int(sets.degree_bounds.sum()) * entry_bytes
    if max_byte_count <= resources.NEGLIGIBLE_BYTES or _is_available(max_byte_count, directory):
        return
    entry_count = estimate_adjacency_size(sets)
    _require_storage(
        entry_count * entry_bytes,
        0,
        directory,
        f"a graph of about {entry_count / 2e6:,.0f} million edges",
        t"Use less data, a lower {Parameter('max_basket')} or {Parameter('per')}.",
    )


def require_walk_capacity(
    item_count: int, settings: WalkSettings, mean_length: float, directory: Path
) -> None:
    """Refuse `settings` if walks of `mean_length` steps would not fit in `directory`."""
    walk_count = item_count * settings.walks_per_item
    step_count = int(walk_count * mean_length)
    index_bytes = _get_index_bytes(item_count)
    _require_storage(
        walk_count * (_STORAGE_PER_WALK + index_bytes)
        + step_count * (_STORAGE_PER_STEP + 2 * index_bytes),
        step_count * (_SPILL_PER_STEP + 2 * index_bytes),
        directory,
        f"running {walk_count:,} walks",
        t"Lower {Parameter('walks')} from {settings.walks_per_item:,}.",
    )


def estimate_adjacency_size(sets: PairingSets) -> int:
    """Estimate the adjacency entries of positive weight, by counting a sample of the rows.

    Items are drawn in proportion to their degree bounds, whose sum must be positive.
    """
    cumulative_bounds = np.cumsum(sets.degree_bounds)
    draws = np.random.default_rng(0).integers(cumulative_bounds[-1], size=_SAMPLE_SIZE)
    items, draw_counts = np.unique(
        np.searchsorted(cumulative_bounds, draws, side="right"), return_counts=True
    )
    bounds = sets.degree_bounds[items]
    # A row of the sample has a new index, so it lists its own item as one more neighbour.
    sample = replace(
        sets, sets_by_item=sets.sets_by_item.take_rows(items), degree_bounds=bounds + 1
    )
    degrees: list[Int64Array] = []
    for rows in count_pairs(sample, None):
        row_items = items[sum(map(len, degrees)) + rows.compute_row_indices()]
        is_edge = (rows["weight"] > 0) & (rows["neighbour"] != row_items)
        degrees.append(rows.filter_entries(is_edge).compute_sizes())
    fill_ratio = np.average(np.concatenate(degrees) / bounds, weights=draw_counts)
    return int(cumulative_bounds[-1] * fill_ratio)


def _get_index_bytes(item_count: int) -> int:
    return np.min_scalar_type(item_count).itemsize


def _is_available(byte_count: int, directory: Path) -> bool:
    return byte_count <= min(resources.get_available_disk_space(directory), get_map_size())


def _require_storage(
    table_bytes: int, spill_bytes: int, directory: Path, description: str, remedy: Message
) -> None:
    resources.require_disk_space(table_bytes + spill_bytes, directory, description, remedy)
    resources.require_capacity(
        table_bytes,
        get_map_size(),
        "address space for its data file under `ulimit -v`",
        description,
        remedy,
    )
