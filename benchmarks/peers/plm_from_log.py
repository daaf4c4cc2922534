"""Clusters of a log by NetworKit's parallel Louvain method: `plm_from_log.py LOG`."""

import sys

import networkit
import numpy as np
from logs import read_log
from scipy.sparse import triu

RESOLUTION = 3000
"""It gives clusters of about the size of rrw's default groups on the synthetic catalogue."""

matrix, item_ids = read_log(sys.argv[1])
counts = triu(matrix.T @ matrix, 1).tocoo()
endpoints = (counts.row.astype(np.uint64), counts.col.astype(np.uint64))
graph = networkit.GraphFromCoo((counts.data, endpoints), n=len(item_ids), weighted=True)
labels = networkit.community.PLM(graph, gamma=RESOLUTION).run().getPartition().getVector()
sys.stdout.writelines(f"{label}\t{item}\n" for label, item in zip(labels, item_ids, strict=True))
