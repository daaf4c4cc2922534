"""`leiden_from_log.py LOG`: count pairs with SciPy, and print igraph's Leiden clusters."""

import sys

import igraph
import numpy as np
from logs import read_log
from scipy.sparse import triu

baskets, item_ids = read_log(sys.argv[1])
pair_counts = triu(baskets.T @ baskets, 1).tocoo()
graph = igraph.Graph(len(item_ids), np.column_stack((pair_counts.row, pair_counts.col)))
labels = graph.community_leiden("modularity", pair_counts.data.tolist()).membership
sys.stdout.writelines(f"{label}\t{item}\n" for label, item in zip(labels, item_ids, strict=True))
