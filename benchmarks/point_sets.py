"""Generated point sets with reference clusters. The flow linkage's constants come from them."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

type Clusters = list[np.ndarray]


def sample_arc(rng: Generator, size: int, radius: float, noise: float, turns: float) -> np.ndarray:
    """Return `size` points on `turns` of a circle of `radius`, with Gaussian `noise`."""
    angles = rng.uniform(0, 2 * np.pi * turns, size)
    return radius * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, noise, (size, 2))


def sample_centres(rng: Generator, count: int, dimension_count: int, distance: float) -> np.ndarray:
    """Return `count` centres, each at `distance` from an earlier one and no closer to any."""
    centres = np.zeros((1, dimension_count))
    while len(centres) < count:
        direction = rng.normal(size=dimension_count)
        centre = rng.choice(centres) + distance * direction / np.linalg.norm(direction)
        if np.linalg.norm(centres - centre, axis=1).min() > 0.99 * distance:
            centres = np.vstack((centres, centre))
    return centres


def generate_blobs(rng: Generator) -> Clusters:
    centres = sample_centres(rng, rng.integers(2, 7), rng.choice([2, 2, 3, 8]), rng.uniform(4, 7))
    return [rng.normal(centre, 1, (rng.integers(100, 300), len(centre))) for centre in centres]


def generate_many_blobs(rng: Generator) -> Clusters:
    centres = sample_centres(rng, rng.integers(10, 30), 2, rng.uniform(4.5, 7))
    return [rng.normal(centre, 1, (60, 2)) for centre in centres]


def generate_unequal_blobs(rng: Generator) -> Clusters:
    return [
        rng.normal(centre, rng.uniform(0.3, 1.5), (rng.choice([30, 80, 200, 500]), 2))
        for centre in sample_centres(rng, rng.integers(3, 7), 2, 7)
    ]


def generate_discs(rng: Generator) -> Clusters:
    radii = rng.uniform(0.4, 1, rng.integers(2, 7))
    starts = np.cumsum(2 * radii + rng.uniform(0, 0.2, len(radii)))
    discs = [sample_arc(rng, int(300 * radius**2), radius, 0, 1) for radius in radii]
    return [
        disc * np.sqrt(rng.random((len(disc), 1))) + [start - radius, 0]
        for disc, start, radius in zip(discs, starts, radii, strict=True)
    ]


def generate_rings(rng: Generator) -> Clusters:
    noise = rng.uniform(0.05, 0.16)
    radii = np.arange(rng.integers(2, 4)) + rng.choice([0.1, 1])
    return [sample_arc(rng, rng.integers(250, 500), radius, noise, 1) for radius in radii]


def generate_moons(rng: Generator) -> Clusters:
    noise = rng.uniform(0.05, 0.13)
    upper, lower = (sample_arc(rng, rng.integers(100, 400), 1, noise, 0.5) for _ in range(2))
    return [upper, [1, 0.5] - lower]


def generate_spirals(rng: Generator) -> Clusters:
    arm_count = rng.integers(2, 4)
    size = rng.integers(100, 300)
    radii = np.linspace(0.2, 1, size) ** rng.uniform(0.6, 1)
    arms = [
        radii * np.exp(2j * np.pi * (1.3 * radii + arm / arm_count)) for arm in range(arm_count)
    ]
    noise = rng.uniform(0.003, 0.02)
    return [np.c_[arm.real, arm.imag] + rng.normal(0, noise, (size, 2)) for arm in arms]


def generate_stripes(rng: Generator) -> Clusters:
    noise = rng.uniform(0.08, 0.2)
    amplitude = rng.choice([0, 1])
    abscissas = [rng.uniform(0, 10, rng.integers(120, 350)) for _ in range(rng.integers(2, 6))]
    return [
        np.c_[x, rng.normal(index * (1 + amplitude / 2) + amplitude * np.sin(x), noise)]
        for index, x in enumerate(abscissas)
    ]


def generate_enclosed_blobs(rng: Generator) -> Clusters:
    blobs = [rng.normal([x, 0], rng.uniform(0.3, 0.55), (120, 2)) for x in (-1.3, 1.3)]
    return [*blobs, sample_arc(rng, rng.integers(120, 400), rng.uniform(3.2, 4.5), 0.15, 0.9)]


def generate_ellipses(rng: Generator) -> Clusters:
    return [
        centre
        + (rng.normal(size=(rng.integers(100, 350), 2)) * [2, rng.uniform(0.2, 0.9)])
        @ np.linalg.qr(rng.normal(size=(2, 2)))[0]
        for centre in sample_centres(rng, rng.integers(3, 7), 2, 8)
    ]


def generate_separate_shapes(rng: Generator) -> Clusters:
    """Return far-apart arcs, bars, squares and blobs of very different sizes."""
    clusters = []
    for centre in sample_centres(rng, rng.integers(3, 8), 2, 4):
        size = rng.choice([60, 120, 300, 1200])
        shapes = (
            sample_arc(rng, size, 1, rng.uniform(0.01, 0.1), rng.choice([0.5, 1])),
            rng.uniform(-1, 1, (size, 2)) * [1, rng.uniform(0.02, 0.2)],
            rng.uniform(-1, 1, (size, 2)),
            rng.normal(0, rng.uniform(0.05, 0.4), (size, 2)),
        )
        clusters.append(centre + shapes[rng.integers(len(shapes))])
    return clusters


def generate_irregular_blobs(rng: Generator) -> Clusters:
    """Return blobs of which some touch and others are far apart."""
    centres = np.zeros((1, 2))
    count = rng.integers(4, 36)
    while len(centres) < count:
        centre = rng.uniform(0, 6 * np.sqrt(count), 2)
        if np.linalg.norm(centres - centre, axis=1).min() > 4:
            centres = np.vstack((centres, centre))
    size = rng.integers(60, 200)
    return [rng.normal(centre, 1, (size, 2)) for centre in centres]


GENERATORS: dict[str, Callable[[Generator], Clusters]] = {
    "blobs": generate_blobs,
    "many blobs": generate_many_blobs,
    "unequal blobs": generate_unequal_blobs,
    "discs": generate_discs,
    "ellipses": generate_ellipses,
    "rings": generate_rings,
    "moons": generate_moons,
    "spirals": generate_spirals,
    "stripes": generate_stripes,
    "enclosed blobs": generate_enclosed_blobs,
    "separate shapes": generate_separate_shapes,
    "irregular blobs": generate_irregular_blobs,
}


def generate_point_sets(seeds: range) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield the family, the points and the labels from 1 of a set for each family and seed."""
    for index, (family, generate_clusters) in enumerate(GENERATORS.items()):
        for seed in seeds:
            clusters = generate_clusters(np.random.default_rng([index, seed]))
            labels = np.repeat(np.arange(len(clusters)) + 1, list(map(len, clusters)))
            yield family, np.vstack(clusters), labels
