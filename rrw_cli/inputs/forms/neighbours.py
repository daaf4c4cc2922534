"""Exact nearest neighbours that are the same on every machine.

SciPy or scikit-learn proposes candidates, but their distances depend on how the work was split.
They are therefore recomputed here in a fixed order, and the lower row wins a tie.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
lazy from scipy.spatial import KDTree
lazy from sklearn.neighbors import NearestNeighbors
lazy from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from rrw_cli import parallel
from rrw_cli.arrays.primitives import mark_group_starts, sort_unique_values
from rrw_cli.arrays.types import BoolArray, Float64Array, Int64Array
from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

_EXTRA_CANDIDATES = 4
_MAX_CHUNK_CANDIDATES = 1 << 21
_MAX_CHUNK_VALUES = 1 << 18
_MAX_TREE_DIMENSIONS = 15
"""With more dimensions, comparing all pairs is faster than a k-d tree."""
_LEAF_SIZE = 24
_COARSE_LEAF_SIZE = 512
_TOLERANCE = 1e-10

type _CandidateSearch = Callable[[Float64Array, int], Int64Array]
"""Returns the indices of a given number of nearest points to each query point."""


class _SortedTree:
    """A `kd_tree` of `points[rows]`, in whose order a query reads contiguous memory."""

    def __init__(self, points: Float64Array) -> None:
        build_tree = partial(KDTree, balanced_tree=False, compact_nodes=False)
        self.rows: Int64Array = build_tree(points, _COARSE_LEAF_SIZE).indices
        self.kd_tree = build_tree(points.take(self.rows, axis=0), _LEAF_SIZE)


def find_nearest_pairs(
    points: Float64Array, neighbour_count: int, metric: str
) -> tuple[Int64Array, Int64Array, Float64Array]:
    """Find each pair in which one point is among the nearest neighbours of the other.

    Args:
        points: The coordinates, of shape (point_count, dimension_count).
        neighbour_count: The number of neighbours of each point.
        metric: "cosine" or "euclidean".

    Returns:
        The lower index, the higher index, and the cosine or distance of each pair.
    """
    point_count = len(points)
    if point_count < 2:
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
    if metric == "cosine":
        points = points / np.abs(points).max(axis=1, keepdims=True)
        points /= np.sqrt((points * points).sum(axis=1, keepdims=True))
    if not find_spec("sklearn"):  # It depends on SciPy and threadpoolctl.
        raise UsageError(
            t"{Parameter('form', 'vectors')} needs scikit-learn. In the checkout, run: "
            t"pip install '.[vectors]'"
        )
    neighbours = _find_neighbours_with_duplicates(points, min(neighbour_count, point_count - 1))
    first, second = _extract_distinct_pairs(neighbours)
    del neighbours
    if metric == "cosine":
        cosines = _sum_pair_terms(points, first, second, np.multiply)
        return first, second, np.where(cosines > _TOLERANCE, np.minimum(cosines, 1), 0)
    return first, second, np.sqrt(_sum_pair_terms(points, first, second, _square_difference))


def _extract_distinct_pairs(neighbours: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the lower and higher index of each pair, ascending. `neighbours` is overwritten."""
    rows = np.arange(len(neighbours))[:, None]
    codes = np.minimum(rows, neighbours)
    codes <<= 32
    codes |= np.maximum(rows, neighbours, out=neighbours)
    codes = sort_unique_values(codes.ravel())
    return codes >> 32, codes & 0xFFFFFFFF


def _find_neighbours_with_duplicates(points: Float64Array, neighbour_count: int) -> Int64Array:
    """Search only among the first `neighbour_count + 1` copies of each point.

    A later copy loses every tie, so it is no point's neighbour, and it has the neighbours of the
    last searched copy. Searching among all copies would take quadratic time.
    """
    sources = _map_surplus_copies(points, neighbour_count + 1)
    rows = np.flatnonzero(sources == np.arange(len(points)))
    if len(rows) == len(points):
        return _find_neighbours(points, neighbour_count)
    return rows[_find_neighbours(points[rows], neighbour_count)][rows.searchsorted(sources)]


def _map_surplus_copies(points: Float64Array, max_copy_count: int) -> Int64Array:
    """Return each row's index, or that of copy number `max_copy_count` if it is a later copy."""
    sources = np.arange(len(points))
    values = np.sort(points[:, 0])
    frequent_values = values[max_copy_count:][values[max_copy_count:] == values[:-max_copy_count]]
    rows = np.flatnonzero(np.isin(points[:, 0], frequent_values))
    rows = rows[np.lexsort(points[rows].T)]
    is_first_copy = mark_group_starts(*points[rows].T)
    indices = np.arange(len(rows))
    first_indices = np.maximum.accumulate(indices * is_first_copy)
    sources[rows] = rows[np.minimum(indices, first_indices + max_copy_count - 1)]
    return sources


def _find_neighbours(points: Float64Array, neighbour_count: int) -> Int64Array:
    """Query more candidates for each row in which a tie may extend beyond the last one."""
    centred = points - np.median(points, axis=0)
    neighbours = np.empty((len(points), neighbour_count), np.int64)
    is_unresolved = np.ones(len(points), np.bool_)
    search: _CandidateSearch
    if points.shape[1] <= _MAX_TREE_DIMENSIONS:
        tree = _SortedTree(centred)
        is_unresolved = _resolve_untied_rows(tree, neighbours)
        search = partial(_query_tree, tree)
    else:
        search = partial(NearestNeighbors().fit(centred).kneighbors, return_distance=False)
    candidate_count = neighbour_count + 1 + _EXTRA_CANDIDATES
    with threadpool_limits(parallel.get_thread_count()):
        while len(rows := np.flatnonzero(is_unresolved)):
            candidate_count = min(candidate_count, len(points))
            chunk_count = min(len(rows), 1 + len(rows) * candidate_count // _MAX_CHUNK_CANDIDATES)
            for chunk in np.array_split(rows, chunk_count):
                candidates = search(centred[chunk], candidate_count)
                neighbours[chunk], is_unresolved[chunk] = _select_neighbours(
                    points, centred, chunk, candidates, neighbour_count
                )
            candidate_count *= 4
    return neighbours


def _resolve_untied_rows(tree: _SortedTree, neighbours: Int64Array) -> BoolArray:
    """Fill the rows of `neighbours` that rounding cannot affect, and return a mask of the others.

    Queries follow the order of the tree's leaves, so consecutive ones read the same memory.
    """
    is_unresolved = np.empty(len(neighbours), np.bool_)
    candidate_count = neighbours.shape[1] + 2  # With the point itself, and the first non-neighbour.

    def resolve_chunk(indices: Int64Array) -> None:
        rows = tree.rows[indices]
        queries = tree.kd_tree.data[indices]
        distances, candidates = tree.kd_tree.query(queries, candidate_count)
        candidates = tree.rows.take(candidates, mode="clip")  # A missing point is out of range.
        last_squares, next_squares = np.square(distances[:, -2:]).T
        margins = _TOLERANCE * (np.square(queries).sum(axis=1) + next_squares)
        is_unresolved[rows] = (next_squares - last_squares <= margins) | (candidates[:, 0] != rows)
        neighbours[rows] = candidates[:, 1:-1]

    chunk_count = min(len(neighbours), 1 + neighbours.size // _MAX_CHUNK_VALUES)
    list(parallel.map_ordered(resolve_chunk, np.array_split(tree.kd_tree.indices, chunk_count)))
    return is_unresolved


def _query_tree(tree: _SortedTree, queries: Float64Array, count: int) -> Int64Array:
    _, indices = tree.kd_tree.query(queries, count, workers=parallel.get_thread_count())
    candidates: Int64Array = tree.rows[indices]
    return candidates


def _select_neighbours(
    points: Float64Array,
    centred: Float64Array,
    rows: Int64Array,
    candidates: Int64Array,
    neighbour_count: int,
) -> tuple[Int64Array, BoolArray]:
    """Return the nearest candidates of each row, and whether another point might be as near."""
    queries = np.broadcast_to(rows[:, None], candidates.shape)
    squares = _sum_pair_terms(points, queries.ravel(), candidates.ravel(), _square_difference)
    squares = np.where(queries == candidates, -1, squares.reshape(candidates.shape))
    order = np.lexsort((candidates, squares))
    squares = np.take_along_axis(squares, order, axis=1)
    margin = _TOLERANCE * ((centred[rows] ** 2).sum(axis=1) + squares[:, -1])
    has_more_points = candidates.shape[1] < len(points)
    is_unresolved = (squares[:, -1] - squares[:, neighbour_count] <= margin) & has_more_points
    return np.take_along_axis(candidates, order[:, 1 : neighbour_count + 1], axis=1), is_unresolved


def _square_difference(left: Float64Array, right: Float64Array) -> Float64Array:
    return np.square(left - right)


def _sum_pair_terms(
    points: Float64Array,
    first: Int64Array,
    second: Int64Array,
    compute_terms: Callable[[Float64Array, Float64Array], Float64Array],
) -> Float64Array:
    """Sum `compute_terms` over the dimensions of each pair, in chunks of bounded memory."""
    step = max(1, _MAX_CHUNK_VALUES // points.shape[1])
    sums = np.empty(len(first))

    def sum_chunk(start: int) -> None:
        chunk = slice(start, start + step)
        terms = compute_terms(points.take(first[chunk], axis=0), points.take(second[chunk], axis=0))
        sums[chunk] = terms.sum(axis=1)

    list(parallel.map_ordered(sum_chunk, range(0, len(first), step)))
    return sums
