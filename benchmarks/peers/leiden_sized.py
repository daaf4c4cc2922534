"""Run igraph's Leiden on modularity, at the resolution that gives a target median cluster size.

Usage: leiden_sized.py EDGES.npz MEDIAN_SIZE LABELS.npy
"""

import random
import sys
from typing import NamedTuple

import igraph
import numpy as np

MAX_TRIAL_COUNT = 8
LOG_SIZE_TOLERANCE = 0.03


class Trial(NamedTuple):
    """One clustering. `log_error` is the logarithm of its median size over the target size."""

    log_error: float
    log_resolution: float
    labels: np.ndarray


def find_labels(graph: igraph.Graph, weights: list[float], target_size: float) -> np.ndarray:
    """Return the cluster labels of the trial whose median size is closest to `target_size`."""
    log_resolution = np.log(graph.vcount() / target_size / 10)
    trials = []
    for _ in range(MAX_TRIAL_COUNT):
        random.seed(0)
        clusters = graph.community_leiden("modularity", weights, resolution=np.exp(log_resolution))
        labels = np.array(clusters.membership)
        log_error = np.log(np.median(np.bincount(labels)[labels]) / target_size)
        trials.append(Trial(log_error, log_resolution, labels))
        if abs(log_error) < LOG_SIZE_TOLERANCE:
            break
        log_resolution = choose_log_resolution(trials)
    return min(trials, key=lambda trial: abs(trial.log_error)).labels


def choose_log_resolution(trials: list[Trial]) -> float:
    """Return the next value to try: by false position once `trials` bracket the target."""
    points = [(trial.log_error, trial.log_resolution) for trial in trials]
    above = min((point for point in points if point[0] > 0), default=None)
    below = max((point for point in points if point[0] < 0), default=None)
    if above and below:
        return np.interp(0, [below[0], above[0]], [below[1], above[1]])
    log_error, log_resolution = points[-1]
    return log_resolution + (log_error + 0.2 * np.sign(log_error))


if __name__ == "__main__":
    edges_path, median_size, labels_path = sys.argv[1:]
    edges = np.load(edges_path)
    graph = igraph.Graph(int(edges["items"]), np.column_stack((edges["a"], edges["b"])))
    np.save(labels_path, find_labels(graph, edges["weight"].tolist(), float(median_size)))
