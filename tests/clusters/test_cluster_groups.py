"""The `groups` method on data with planted clusters, and its size limit."""

import math
import random
from itertools import combinations

import pytest
import reference
from cluster_helpers import (
    RING_SIZE,
    TOPICS,
    build_from_baskets,
    build_from_edges,
    freeze_clusters,
    generate_ring_baskets,
    generate_topic_baskets,
    make_topic,
    read_clusters,
    read_named_clusters,
)

SIGN_BIT = 1 << 63


def test_planted_topics_are_recovered():
    build_from_baskets(generate_topic_baskets(TOPICS, 1500))
    assert read_clusters() == freeze_clusters(TOPICS)


def test_group_is_named_after_its_member_of_lowest_signed_hash():
    build_from_baskets(generate_topic_baskets(TOPICS, 300))
    for name, members in read_named_clusters().items():
        assert name == min(members, key=lambda item: reference.hash_item_id(item) ^ SIGN_BIT)


def test_item_in_every_basket_does_not_merge_topics():
    topics = [make_topic(f"t{index}-", 12) for index in range(50)]
    build_from_baskets([[*basket, "bag"] for basket in generate_topic_baskets(topics, 4000)])
    clusters = {members - {"bag"} for members in read_clusters()} - {frozenset()}
    assert clusters == freeze_clusters(topics)


def test_series_with_very_heavy_edges_is_not_split():
    series = make_topic("volume", 10)
    build_from_baskets(generate_ring_baskets(600) + [series] * 500)
    assert frozenset(series) in read_clusters()


@pytest.mark.parametrize("max_size", [1, 2, 7, 40, 150])
def test_group_sizes_follow_max_size(max_size):
    build_from_baskets(generate_ring_baskets(3000))
    clusters = read_clusters("--max-size", max_size)
    sizes_by_item = sorted(len(members) for members in clusters for _ in members)
    assert len(sizes_by_item) == RING_SIZE
    assert sizes_by_item[-1] <= max_size
    assert sizes_by_item[RING_SIZE // 2] >= max_size / 5


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
@pytest.mark.parametrize("is_distance", [False, True])
def test_groups_do_not_depend_on_the_scale_of_weights(scale, is_distance):
    rng = random.Random(0)
    points = {
        item: (10 * index + rng.random(), rng.random())
        for index, topic in enumerate(TOPICS[:4])
        for item in topic
    }
    distances = {(a, b): math.dist(points[a], points[b]) for a, b in combinations(points, 2)}
    edges = {
        pair: scale * (distance if is_distance else 1 / (1 + distance))
        for pair, distance in distances.items()
    }
    options = ["--distance"] if is_distance else []
    build_from_edges(edges, *options)
    assert read_clusters() == freeze_clusters(TOPICS[:4])
