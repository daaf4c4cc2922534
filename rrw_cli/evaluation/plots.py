"""Plots of the evaluation tables. Each function takes a table's rows and the output path."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, groupby, product
from math import nan
from operator import itemgetter
from pathlib import Path
from typing import Any

from rrw_cli.output.figure import COLOURS, GREY, create_figure, set_plain_log_axis

type Row = Mapping[str, Any]

_BASELINE_BAR_COLOUR = "#bbbbbb"


def plot_rankings(rows: Sequence[Row], path: Path) -> None:
    """Draw to `path` a panel for each metric in `rows`, with a bar for each ranking."""
    rows_by_metric = _group_rows(rows, "measure")
    has_rare_metrics = any(metric.startswith("rare ") for metric in rows_by_metric)
    grid_height = 2 if has_rare_metrics else 1
    grid_width = len(rows_by_metric) // grid_height
    with create_figure(path, 1 + 2.8 * grid_width, 2.3 * grid_height) as figure:
        panels = figure.subplots(grid_height, grid_width, sharey=True, squeeze=False)
        for axes, (metric, bars) in zip(panels.T.flat, rows_by_metric.items(), strict=True):
            positions = range(len(bars))
            colours = [COLOURS[0]] + [_BASELINE_BAR_COLOUR] * (len(bars) - 1)
            axes.barh(positions, _get_column(bars, "value"), color=colours)
            axes.hlines(positions, *_get_interval(bars), color="black", linewidth=1)
            axes.set_yticks(positions, _get_column(bars, "ranking"))
            axes.set(title=metric, xlim=(0, None), ylim=(len(bars) - 0.4, -0.6))


def plot_levels(rows: Sequence[Row], path: Path) -> None:
    """Draw to `path` a curve for each level measure in `rows` (Franke 2007, figure 3.12)."""
    _plot_curves(rows, path, "measure", "Topical precision of contexts, as the cutoff falls")


def plot_keywords(rows: Sequence[Row], path: Path) -> None:
    """Draw to `path` a curve for each significance in `rows` (Franke 2007, figure 3.8)."""
    _plot_curves(rows, path, "significance", "Precision of keywords, as the threshold falls")


def plot_stability(rows: Sequence[Row], path: Path) -> None:
    """Draw to `path` the agreement between seeds in `rows` against the number of walks."""
    walk_counts = _get_column(rows, "walks")
    with create_figure(path) as figure:
        axes = figure.subplots()
        axes.plot(walk_counts, _get_column(rows, "agreement"), marker="o")
        axes.fill_between(
            walk_counts, _get_column(rows, "lowest"), _get_column(rows, "highest"), alpha=0.2
        )
        set_plain_log_axis(axes, "x")
        axes.set_xticks(walk_counts)
        axes.set(title="Agreement between seeds", xlabel="walks from each item", ylim=(0, 1.02))
        axes.grid()


def _plot_curves(rows: Sequence[Row], path: Path, group_column: str, title: str) -> None:
    """Draw a curve for each value of `group_column`. The first is bold and shows its interval."""
    styles = cycle(product(("-", "--", ":"), COLOURS[1:]))
    with create_figure(path, 7.5, 4.5) as figure:
        axes = figure.subplots()
        for index, (name, points) in enumerate(_group_rows(rows, group_column).items()):
            is_first = index == 0
            line_style, colour = ("-", COLOURS[0]) if is_first else next(styles)
            if name == "cosine":
                colour = GREY
            item_counts = _get_column(points, "items")
            axes.plot(
                item_counts,
                _get_column(points, "precision"),
                line_style,
                marker=".",
                label=name,
                linewidth=2.5 if is_first else 1,
                color=colour,
            )
            if is_first:
                low, high = _get_interval(points)
                axes.fill_between(item_counts, low, high, alpha=0.15, linewidth=0, color=colour)
        axes.set(title=title, xlabel="items served", ylabel="precision", ylim=(0, 1.02))
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid()
        if axes.lines:
            figure.legend(loc="outside right upper")


def _group_rows(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    """Group consecutive rows by their value in `column`."""
    return {value: list(group) for value, group in groupby(rows, itemgetter(column))}


def _get_column(rows: Iterable[Row], column: str) -> list[Any]:
    return [nan if row[column] is None else row[column] for row in rows]


def _get_interval(rows: Sequence[Row]) -> tuple[list[float], list[float]]:
    return _get_column(rows, "low"), _get_column(rows, "high")
