"""A plot of two-dimensional points in the colours of their clusters."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps

from rrw_cli.arrays.types import Float64Array, Int64Array
from rrw_cli.clusters.partition import Partition
from rrw_cli.output.figure import COLOURS, create_figure

_MAX_VECTOR_POINT_COUNT = 20_000
"""More points are drawn as a bitmap within an SVG or PDF file."""
_MIN_MARKER_AREA = 0.5
_MAX_MARKER_AREA = 25.0


def plot_points(
    path: Path, coordinates: Float64Array, partition: Partition, query_items: Int64Array | None
) -> None:
    """Write a scatter plot.

    Args:
        path: The output file.
        coordinates: Shape (item_count, 2). Rows of NaN are not drawn.
        partition: The clusters. Colours repeat beyond 20 of them.
        query_items: The items to circle.
    """
    point_count = len(coordinates)
    cluster_count = len(partition.names)
    palette = np.array(COLOURS)
    if cluster_count > len(COLOURS):
        palette = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    with create_figure(path, 6, 6) as figure:
        axes = figure.subplots()
        axes.scatter(
            coordinates[:, 0],
            coordinates[:, 1],
            s=np.clip(10_000 / point_count, _MIN_MARKER_AREA, _MAX_MARKER_AREA),
            c=palette[partition.labels % len(palette)],
            linewidths=0,
            rasterized=point_count > _MAX_VECTOR_POINT_COUNT,
        )
        if query_items is not None:
            x, y = coordinates[query_items].T
            axes.scatter(x, y, s=80, facecolors="none", edgecolors="black")
        axes.set_title(f"{point_count:,} points in {cluster_count:,} clusters")
        axes.set_aspect("equal", adjustable="datalim")
