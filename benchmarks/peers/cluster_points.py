"""Cluster points with a peer: `cluster_points.py SETS.npz LABELS.npz METHOD...`."""

import sys
from importlib import import_module

import numpy as np


def cluster_points(points: np.ndarray, count: int, method: str) -> np.ndarray:
    """Return the labels that `method` gives `points`. HDBSCAN ignores `count`."""
    if method == "genie":
        return import_module("genieclust").Genie(count).fit_predict(points)
    clusterers = import_module("sklearn.cluster")
    if method == "hdbscan":
        return clusterers.HDBSCAN(copy=True).fit_predict(points)
    return clusterers.AgglomerativeClustering(count, linkage=method).fit_predict(points)


def main(input_path: str, output_path: str, *methods: str) -> None:
    """Write, for each pair of `points_N` and `count_N`, one row of labels for each of `methods`."""
    inputs = np.load(input_path)
    problems = [(inputs[f"points_{n}"], int(inputs[f"count_{n}"])) for n in range(len(inputs) // 2)]
    np.savez(
        output_path,
        *([cluster_points(*problem, method) for method in methods] for problem in problems),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
