"""The level of a step: its relative position in its walk (Franke 2007, eqs. 3.6 to 3.8).

A level is one correctly rounded quotient of small integers, and so is a cutoff. Equal fractions
thus give equal floats, and `level >= cutoff` is exact: 0.6 admits 3/5.
"""

import math
from typing import Any, Literal

from rrw_cli.errors import UsageError
from rrw_cli.jit.decorators import inline_function
from rrw_cli.messages import Parameter

type Measure = Literal["l+", "l-", "l", "step"]
type Formula = tuple[int, int, int]

FORMULAS: dict[Measure, Formula] = {
    "l+": (0, 1, 1),
    "l-": (1, 1, 0),
    "l": (0, 1, 0),
    "step": (0, 0, 1),
}
"""The coefficients (a, b, c) of each measure, whose level is (step - a) / (b * length + c)."""

MEASURES = tuple(FORMULAS)
DEFAULT_MEASURE: Measure = "l+"


@inline_function
def compute_level(step: Any, length: Any, formula: Formula) -> Any:
    """Return the level of a step. Accepts scalars or arrays.

    Args:
        step: The 1-based step number.
        length: The number of steps in the walk.
        formula: The coefficients of the measure, from `FORMULAS`.
    """
    return (step - formula[0]) / (formula[1] * length + formula[2])


def parse_level(text: str) -> float:
    """Return the cutoff that `text` denotes, such as `0.6`, `2/3` or `4`."""
    numerator, slash, denominator = text.partition("/")
    try:
        level = float(numerator) / (float(denominator) if slash else 1)
    except ValueError, ZeroDivisionError:
        level = math.nan
    if not math.isfinite(level):
        raise UsageError(f"{text!r} is not a level; give a number or a fraction, as in 0.6 or 2/3")
    return level


def validate_level(level: float | None, measure: Measure) -> None:
    """Raise `UsageError` if `measure` is unknown or `level` is outside its range."""
    if measure not in FORMULAS:
        raise UsageError(f"{measure!r} is not a measure; choose from {', '.join(MEASURES)}")
    if level is None:
        return
    if not level >= 0:
        raise UsageError(t"{Parameter('level')} cannot be {level:g}; the lowest is 0")
    if level > 1 and measure != "step":
        raise UsageError(
            t"{Parameter('level')} must be between 0 and 1 for the measure {measure}, "
            t"not {level:g}; for step numbers use {Parameter('measure', 'step')}"
        )
