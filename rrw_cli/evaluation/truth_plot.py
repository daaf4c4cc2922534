"""The plot of the agreement between clusterings and reference labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rrw_cli.output.figure import COLOURS, create_figure, set_plain_log_axis

_SCORE_TITLES = {"ari": "Adjusted Rand index", "nmi": "Normalised mutual information"}


def plot_truth(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Draw to `path` a curve for each hierarchy in `rows`, and a dot for each default result."""
    methods = dict.fromkeys(row["method"] for row in rows)
    with create_figure(path, 9, 3.8) as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, (score, title) in zip(panels, _SCORE_TITLES.items(), strict=True):
            for method, colour in zip(methods, COLOURS, strict=False):
                for cut, style, label in (
                    ("sweep", "-", method),
                    ("default", "o", f"{method}, default"),
                ):
                    selected = [row for row in rows if (row["method"], row["cut"]) == (method, cut)]
                    if selected:
                        counts = [row["clusters"] for row in selected]
                        values = [row[score] for row in selected]
                        axes.plot(counts, values, style, color=colour, label=label)
            axes.set(title=title, xlabel="clusters", ylim=(-0.05, 1.05))
            set_plain_log_axis(axes, "x")
            axes.grid(axis="y")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
