"""The partition of a view, through the cache if the view is that of a snapshot."""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.clusters.cache import StoredClusters, read_cached_clusters, write_cached_clusters
from rrw_cli.clusters.methods import compute_partition
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.partition import Partition, find_representatives
from rrw_cli.views.memory import GraphView
from rrw_cli.views.stored import StoredGraphView


def load_partition(graph_view: GraphView, options: ClusteringOptions) -> Partition:
    """Return the result of `compute_partition`, and read it from or add it to the cache."""
    if not isinstance(graph_view, StoredGraphView):
        return compute_partition(graph_view, options)
    if (clusters := read_cached_clusters(graph_view.snapshot, options)) is not None:
        return _convert_clusters(graph_view, clusters)
    partition = compute_partition(graph_view, options)
    stored_indices = graph_view.stored_indices
    members = RaggedArray(partition.members.offsets, item=stored_indices[partition.members["item"]])
    representatives = stored_indices[find_representatives(partition.labels, graph_view.hashes)]
    write_cached_clusters(graph_view.snapshot, options, StoredClusters(members, representatives))
    return partition


def _convert_clusters(graph_view: StoredGraphView, clusters: StoredClusters) -> Partition:
    members, representatives = clusters
    labels = np.empty(len(graph_view), np.int32)
    labels[graph_view.convert_stored_indices(members["item"])] = members.compute_row_indices()
    names = graph_view.ids.take_rows(graph_view.convert_stored_indices(representatives))
    return Partition(labels, names)
