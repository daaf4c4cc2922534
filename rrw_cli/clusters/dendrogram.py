"""A horizontal dendrogram, whose leaves have space for titles."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from rrw_cli.clusters.hierarchy import MergeTree
from rrw_cli.clusters.level_axis import LevelAxis
from rrw_cli.output.figure import COLOURS, GREY, create_figure

_MAX_CAPTION_LENGTH = 48
_LINE_WIDTH = 1.1


class Leaf(NamedTuple):
    """An item in a dendrogram.

    Attributes:
        caption: The text beside the leaf.
        cluster: The cluster label. Leaves of one cluster share a colour.
        is_highlighted: Whether the caption is bold.
    """

    caption: str
    cluster: int
    is_highlighted: bool


class _Node(NamedTuple):
    """The coordinates and colour of a leaf or a merge."""

    level: float
    row: float
    colour: str


def plot_dendrogram(
    path: Path, tree: MergeTree, leaves: Sequence[Leaf], axis: LevelAxis, title: str
) -> None:
    """Write a dendrogram. Subtrees that never merge are drawn unconnected.

    Args:
        path: The output file.
        tree: The merges, by descending level.
        leaves: One leaf for each item of `tree`.
        axis: The horizontal axis.
        title: The title of the plot.
    """
    order = _order_leaves(tree, leaves)
    ordered_leaves = [leaves[index] for index in order]
    colours = _assign_colours(ordered_leaves)
    leaf_level = _compute_leaf_level(tree) * axis.sign
    nodes = [
        _Node(leaf_level, order.index(index), colours.get(leaf.cluster, GREY))
        for index, leaf in enumerate(leaves)
    ]
    with create_figure(path, 7, 1 + 0.17 * max(len(leaves), 6)) as figure:
        axes = figure.subplots()
        for left, right, level in zip(tree.left, tree.right, tree.levels, strict=True):
            nodes.append(_draw_merge(axes, nodes[left], nodes[right], level * axis.sign))
        axes.set(xlabel=axis.name, title=title, ylim=(len(leaves), -1))
        axis.configure_axes(axes)
        axes.set_xlim(right=leaf_level)
        _draw_captions(axes, ordered_leaves, colours)


def _compute_leaf_level(tree: MergeTree) -> float:
    """Return the level at which leaves are drawn, slightly above the first merge."""
    levels: list[float] = tree.levels.tolist() or [1.0]
    level_range = (levels[0] - levels[-1]) or abs(levels[0]) or 1
    return levels[0] + 0.06 * level_range


def _order_leaves(tree: MergeTree, leaves: Sequence[Leaf]) -> list[int]:
    """Return a leaf order without crossing lines that keeps each cluster's leaves close."""
    subtrees = {index: [index] for index in range(len(leaves))}
    for node, (left, right) in enumerate(zip(tree.left, tree.right, strict=True), len(leaves)):
        small, large = sorted((subtrees.pop(left), subtrees.pop(right)), key=len)
        candidates = large + small, large + small[::-1], small + large, small[::-1] + large
        subtrees[node] = min(candidates, key=lambda order: _sum_cluster_spans(order, leaves))
    largest_first = sorted(subtrees.values(), key=len, reverse=True)
    return [index for subtree in largest_first for index in subtree]


def _sum_cluster_spans(order: list[int], leaves: Sequence[Leaf]) -> int:
    """Sum, over the clusters, the distance in `order` from the first leaf to the last."""
    cluster_rows = [(leaves[index].cluster, row) for row, index in enumerate(order)]
    last_rows = dict(cluster_rows)
    first_rows = dict(reversed(cluster_rows))
    return sum(last_rows.values()) - sum(first_rows.values())


def _assign_colours(leaves: Sequence[Leaf]) -> dict[int, str]:
    """Return a colour for each cluster with more than one leaf."""
    sizes = Counter(leaf.cluster for leaf in leaves)
    clusters = (cluster for cluster, size in sizes.items() if size > 1)
    return dict(zip(clusters, cycle(COLOURS), strict=False))


def _draw_merge(axes: Any, left: _Node, right: _Node, level: float) -> _Node:
    """Connect two nodes at `level`, and return their parent."""
    colour = left.colour if left.colour == right.colour else GREY
    for child in left, right:
        axes.plot([child.level, level], [child.row] * 2, color=child.colour, linewidth=_LINE_WIDTH)
    axes.plot([level] * 2, [left.row, right.row], color=colour, linewidth=_LINE_WIDTH)
    return _Node(level, (left.row + right.row) / 2, colour)


def _draw_captions(axes: Any, leaves: Sequence[Leaf], colours: dict[int, str]) -> None:
    axes.yaxis.tick_right()
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_yticks(range(len(leaves)), [_truncate_caption(leaf.caption) for leaf in leaves])
    for tick_label, leaf in zip(axes.get_yticklabels(), leaves, strict=True):
        font_weight = "bold" if leaf.is_highlighted else "normal"
        tick_label.set(color=colours.get(leaf.cluster, GREY), weight=font_weight)


def _truncate_caption(caption: str) -> str:
    if len(caption) <= _MAX_CAPTION_LENGTH:
        return caption
    return caption[: _MAX_CAPTION_LENGTH - 1] + "…"
