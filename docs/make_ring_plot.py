"""Draw `images/ring.png`: `make_ring_plot.py OUTPUT`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from rrw_cli import Database, InputOptions
from rrw_cli.output.figure import COLOURS, create_figure

CLUSTER_COUNT = 3


def generate_points() -> np.ndarray:
    """Return two blobs inside a ring."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 600)
    ring = rng.normal(3.6 * np.c_[np.cos(angles), np.sin(angles)], 0.18)
    return np.vstack([ring, *(rng.normal([x, 0], 0.5, (200, 2)) for x in (-1.3, 1.3))])


def cluster_by_flow(points: np.ndarray) -> np.ndarray:
    """Return the label of each of `points`, from 0."""
    with TemporaryDirectory() as directory, Database(Path(directory, "ring.db")) as database:
        database.build_graph(points, InputOptions(form="vectors", metric="euclidean"))
        names = {int(row["item"]): row["cluster"] for row in database.cluster(count=CLUSTER_COUNT)}
    return np.unique([names[index] for index in range(len(points))], return_inverse=True)[1]


def main(path: Path) -> None:
    """Write a panel for each method to `path`."""
    points = generate_points()
    labels_by_title = {"rrw cluster --count 3": cluster_by_flow(points)} | {
        f"{method} linkage": fcluster(linkage(points, method), CLUSTER_COUNT, "maxclust") - 1
        for method in ("single", "complete")
    }
    with create_figure(path, 7.5, 3) as figure:
        for axes, (title, labels) in zip(
            figure.subplots(1, 3), labels_by_title.items(), strict=True
        ):
            axes.scatter(*points.T, s=5, c=np.array(COLOURS)[labels], linewidths=0)
            axes.set(title=title, aspect="equal")
            axes.set_axis_off()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
