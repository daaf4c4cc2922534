"""A plot of the number and size of clusters at each level."""

from pathlib import Path

from rrw_cli.clusters.hierarchy import LevelSummary
from rrw_cli.clusters.level_axis import LevelAxis
from rrw_cli.output.figure import create_figure, set_plain_log_axis


def plot_sizes(
    path: Path, summary: LevelSummary, item_count: int, axis: LevelAxis, title: str
) -> None:
    """Write step curves of the summary, in which a level's values hold down to the next level.

    Args:
        path: The output file.
        summary: The cluster statistics by level.
        item_count: The number of items in the hierarchy.
        axis: The horizontal axis.
        title: The title of the plot, to which the item count is appended.
    """
    levels = summary.levels * axis.sign
    clustered_fractions = (item_count - summary.singleton_counts) / item_count
    largest_fractions = summary.largest_sizes / item_count
    non_singleton_counts = summary.cluster_counts - summary.singleton_counts
    with create_figure(path, 7, 5) as figure:
        upper, lower = figure.subplots(2, sharex=True)
        upper.step(levels, clustered_fractions, where="post", label="in a cluster with others")
        upper.step(levels, largest_fractions, where="post", label="in the largest")
        upper.set(title=f"{title}, {item_count:,} items", ylabel="items", ylim=(0, 1.02))
        upper.yaxis.set_major_formatter("{x:.0%}")
        lower.step(
            levels, non_singleton_counts, where="post", color="C2", label="clusters of two or more"
        )
        lower.step(
            levels, summary.largest_sizes, where="post", color="C1", label="size of the largest"
        )
        lower.set_xlabel(axis.name)
        set_plain_log_axis(lower, "y")
        lower.set_ylim(0.8, item_count * 1.5)
        for axes in upper, lower:
            axis.configure_axes(axes)
            axes.legend()
