"""How the edges of each item divide among the clusters, and the items between two clusters."""

from typing import NamedTuple

import numpy as np

from rrw_cli import parallel
from rrw_cli.arrays.ragged import (
    RaggedArray,
    compute_offsets,
    concatenate_rows,
    group_by_row,
    split_row_ranges,
)
from rrw_cli.arrays.types import Array, Float64Array, Int32Array
from rrw_cli.clusters.edge_selection import compute_closeness
from rrw_cli.clusters.reductions import sum_rows
from rrw_cli.clusters.share_rows import find_largest_shares, subtract_profiles, sum_by_cluster
from rrw_cli.graph.adjacency import Graph

_CHUNK_SIZE = 1 << 19
_MIN_BRIDGE_SHARE = 0.005
"""Smaller shares are left out of the bridge scores."""
_MIN_MISPLACED_RATIO = 1.5
"""Two other clusters replace an item's own if they raise its score by this factor."""
_MAX_DEFICIT = 0.15
"""A score falls to 0 as the profile of all items explains this much more than two clusters do."""
_HALF_EVIDENCE = 4.0
"""A bridge's score is halved if its weaker side rests on this many baskets or edges."""


class Bridges(NamedTuple):
    """For each item, its bridge score from 0 to 1 and the two clusters that it lies between."""

    scores: Float64Array
    labels: Array
    other_labels: Array


class _Items(NamedTuple):
    """Some items' membership `rows`, their `popularity` and their `_compute_global_parts`."""

    rows: RaggedArray
    popularity: Float64Array
    global_parts: Float64Array


def compute_memberships(graph: Graph, labels: Int32Array) -> RaggedArray:
    """Return a row of ascending `cluster` and `share` for each item. A row's shares sum to 1.

    An edge counts less the more popular its other endpoint is, or else every item would have a
    large share in the cluster of a bestseller. An item without edges has only its own cluster.
    """
    adjacency = graph.adjacency
    is_baskets = graph.weight_kind == "baskets"
    weights = adjacency["inverse_size_sum"] if is_baskets else compute_closeness(graph)
    factors = 1 / np.sqrt(np.maximum(graph.popularity, 1))
    edges = RaggedArray(adjacency.offsets, neighbour=adjacency["neighbour"], weight=weights)

    def compute_chunk(item_range: tuple[int, int]) -> RaggedArray:
        rows = edges.slice_rows(*item_range)
        is_isolated = rows.compute_sizes() == 0
        values = np.maximum(rows["weight"] * factors[rows["neighbour"]], np.finfo(float).tiny)
        own_shares = RaggedArray(
            compute_offsets(is_isolated),
            cluster=labels[slice(*item_range)][is_isolated],
            share=np.ones(np.count_nonzero(is_isolated)),
        )
        rows = RaggedArray(rows.offsets, cluster=labels.take(rows["neighbour"]), share=values)
        rows = sum_by_cluster(rows.extend_rows(own_shares) if is_isolated.any() else rows)
        rows.columns["share"] /= np.repeat(sum_rows(rows, rows["share"]), rows.compute_sizes())
        return rows

    item_ranges = split_row_ranges(edges.offsets, _CHUNK_SIZE)
    return concatenate_rows(list(parallel.map_ordered(compute_chunk, item_ranges)))


def compute_bridges(graph: Graph, labels: Int32Array) -> Bridges:
    """Score how well each item's memberships match a mixture of two clusters' profiles.

    A *profile* is the mean of the memberships of a cluster's items. The profile of the item's own
    cluster explains a part of its memberships, that of the cluster with the largest remaining
    share a second part, and the next a third. Clusters of one topic have similar profiles and so
    yield no second part, and a bestseller's third part is as large as its second. The profile of
    all items also fits a bestseller better than any two clusters do.

    Args:
        graph: The items and their edges.
        labels: The consecutive cluster label of each item.
    """
    rows = compute_memberships(graph, labels)
    rows = rows.filter_entries(rows["share"] >= _MIN_BRIDGE_SHARE)
    profiles = _compute_profiles(rows, labels)
    global_parts = _compute_global_parts(rows, graph.popularity)
    order = np.argsort(labels)  # The members of a cluster read the same few profiles.

    def score_chunk(item_range: tuple[int, int]) -> Bridges:
        items = order[slice(*item_range)]
        chunk = _Items(rows.take_rows(items), graph.popularity[items], global_parts[items])
        own = _score_mixtures(chunk, labels[items], profiles)
        other = _score_mixtures(chunk, find_largest_shares(chunk.rows, labels[items]), profiles)
        # An item's heaviest edge can put it in a third cluster, such as that of a bestseller.
        is_misplaced = other.scores > _MIN_MISPLACED_RATIO * own.scores
        return Bridges(*(np.where(is_misplaced, *pair) for pair in zip(other, own, strict=True)))

    chunks = parallel.map_ordered(score_chunk, split_row_ranges(rows.offsets, _CHUNK_SIZE))
    ranks = np.argsort(order)
    return Bridges(*(np.concatenate(fields)[ranks] for fields in zip(*chunks, strict=True)))


def _compute_profiles(rows: RaggedArray, labels: Int32Array) -> RaggedArray:
    """Return for each cluster a row of ascending `cluster` and its members' mean `share`."""
    offsets, members = group_by_row(labels, int(labels.max(initial=-1)) + 1)

    def sum_chunk(cluster_range: tuple[int, int]) -> RaggedArray:
        bounds = offsets[cluster_range[0] : cluster_range[1] + 1]
        chunk = rows.take_rows(members[bounds[0] : bounds[-1]])
        return sum_by_cluster(RaggedArray(chunk.offsets[bounds - bounds[0]], **chunk.columns))

    ranges = split_row_ranges(compute_offsets(rows.compute_sizes()[members])[offsets], _CHUNK_SIZE)
    profiles = concatenate_rows(list(parallel.map_ordered(sum_chunk, ranges)))
    profiles.columns["share"] /= np.repeat(np.diff(offsets), profiles.compute_sizes())
    return profiles


def _score_mixtures(items: _Items, labels: Int32Array, profiles: RaggedArray) -> Bridges:
    """Score the memberships of `items` as mixtures of the clusters `labels` and one other."""
    first_parts, remainder = subtract_profiles(items.rows, labels, profiles)
    other_labels = find_largest_shares(remainder, labels)
    second_parts, remainder = subtract_profiles(remainder, other_labels, profiles)
    third_parts, _ = subtract_profiles(remainder, find_largest_shares(remainder, labels), profiles)
    other_parts, _ = subtract_profiles(items.rows, other_labels, profiles)
    explained_parts = first_parts + second_parts
    gains = explained_parts - np.maximum(first_parts, other_parts)  # Over the better profile alone.
    evidence = np.maximum(gains, 0) * items.popularity
    scores = 2 * (gains - third_parts) * explained_parts * evidence / (evidence + _HALF_EVIDENCE)
    scores *= np.clip(1 - (items.global_parts - explained_parts) / _MAX_DEFICIT, 0, 1)
    return Bridges(np.where(other_labels == labels, 0, np.maximum(scores, 0)), labels, other_labels)


def _compute_global_parts(rows: RaggedArray, popularity: Float64Array) -> Float64Array:
    """Return the part of each row that the mean of all rows, weighted by `popularity`, covers."""
    weights = np.repeat(popularity, rows.compute_sizes()) * rows["share"]
    mean_shares = np.bincount(rows["cluster"], weights) / max(popularity.sum(), 1)
    return sum_rows(rows, np.minimum(rows["share"], mean_shares[rows["cluster"]]))
