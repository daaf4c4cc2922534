"""The horizontal axis that the dendrogram and the size plot share."""

from typing import Any, NamedTuple

from rrw_cli.output.figure import GREY


class LevelAxis(NamedTuple):
    """An axis of levels, on which similarity increases to the right.

    Attributes:
        name: The axis label.
        sign: -1 if the levels are negated distances, and 1 otherwise.
        cutoff: The level to mark with a dashed line.
    """

    name: str
    sign: int
    cutoff: float | None

    def configure_axes(self, axes: Any) -> None:
        """Draw the cutoff and the grid on `axes`, and set their direction. Call after plotting."""
        if self.cutoff is not None:
            axes.axvline(self.cutoff, color=GREY, linestyle="--", linewidth=0.8)
        axes.xaxis.set_inverted(self.sign < 0)
        axes.set_axisbelow(True)
        axes.grid(axis="x")
