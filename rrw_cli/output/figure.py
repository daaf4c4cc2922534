"""The style that all plots share, and the creation of plot files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

from rrw_cli.errors import InputError, UsageError

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""The palette of Okabe and Ito, which colour-blind readers can distinguish."""
GREY = "#777777"

_REPRODUCIBLE_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
"""For each supported image format, the metadata that omits the timestamp."""
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Titles are user data and can contain dollar signs.
    "text.usetex": False,
    "font.size": 9,
    "axes.prop_cycle": f"cycler('color', {list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "grid.color": "#e5e5e5",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "rrw",
}


def validate_plot_path(path: Path) -> None:
    """Raise an error if no plot can be written to `path`. Call it before any slow computation."""
    if _get_image_format(path) not in _REPRODUCIBLE_METADATA:
        raise UsageError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise InputError(f"there is no directory {path.parent}; create it first", str(path))
    if not find_spec("matplotlib"):
        raise UsageError("plots need matplotlib: run pip install '.[plot]' in the checkout")


@contextmanager
def create_figure(path: Path, width: float = 7.0, height: float = 4.0) -> Iterator[Figure]:
    """Yield a figure, and save it when the block ends.

    Mathtext is disabled, so a logarithmic axis needs `set_plain_log_axis`.

    Args:
        path: The output file. Its suffix selects the image format.
        width: The width in inches.
        height: The height in inches.
    """
    validate_plot_path(path)
    buffer = io.BytesIO()
    image_format = _get_image_format(path)
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), layout="constrained")
        yield figure
        metadata = _REPRODUCIBLE_METADATA[image_format]
        figure.savefig(buffer, format=image_format, dpi=150, metadata=metadata)
    try:
        path.write_bytes(buffer.getvalue())
    except OSError as error:
        raise InputError(f"cannot write the plot: {error.strerror}", str(path)) from None


def set_plain_log_axis(axes: Any, axis_name: Literal["x", "y"]) -> None:
    """Make the axis `axis_name` of `axes` logarithmic, with tick labels such as 1,000."""
    axes.set(**{f"{axis_name}scale": "log"})
    axis = getattr(axes, f"{axis_name}axis")
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter("")


def _get_image_format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")
