"""Generate an LFR graph and cluster it with Leiden: `lfr_leiden.py MIXING SEED OUTPUT.npz`."""

import random
import sys

import igraph
import networkx as nx
import numpy as np

NODE_COUNT = 2000


def main(mixing: float, seed: int, output_path: str) -> None:
    """Write the `edges`, the planted `labels` and the labels from `leiden`."""
    graph = nx.LFR_benchmark_graph(
        NODE_COUNT,
        tau1=2.5,
        tau2=1.5,
        mu=mixing,
        average_degree=20,
        max_degree=50,
        min_community=20,
        max_community=100,
        seed=seed,
    )
    edges = [(a, b) for a, b in graph.edges if a != b]
    labels = [min(graph.nodes[node]["community"]) for node in range(NODE_COUNT)]
    random.seed(seed)
    leiden = igraph.Graph(NODE_COUNT, edges).community_leiden("modularity", n_iterations=-1)
    np.savez(output_path, edges=edges, labels=labels, leiden=leiden.membership)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
