"""Ratio estimates with 95% confidence intervals, by the delta method."""

import math
from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.types import Array

_Z_SCORE = 1.96
_FIXED_POINT_BITS = 62


class Sample(NamedTuple):
    """The numbers of `successes` and `trials` of each independent unit, such as a basket."""

    successes: Array
    trials: Array


class Estimate(NamedTuple):
    """A ratio with its 95% confidence interval. All three are NaN if there were no trials."""

    value: float
    low: float
    high: float


def estimate_ratio(sample: Sample) -> Estimate:
    """Return the total number of successes in `sample` divided by the total number of trials."""
    value, influence_values = _linearize_ratio(sample)
    unit_count = int(np.count_nonzero(sample.trials))
    return _compute_confidence_interval(value, influence_values, unit_count, minimum=0.0)


def estimate_difference(sample: Sample, baseline: Sample) -> Estimate:
    """Return the ratio of `sample` minus that of `baseline`, which has the same units.

    Pairing the units gives a much narrower interval than two independent estimates would.
    """
    value, influence_values = _linearize_ratio(sample)
    baseline_value, baseline_influence_values = _linearize_ratio(baseline)
    unit_count = int(np.count_nonzero(sample.trials | baseline.trials))
    return _compute_confidence_interval(
        value - baseline_value,
        influence_values - baseline_influence_values,
        unit_count,
        minimum=-1.0,
    )


def round_estimate(estimate: Estimate) -> list[float | None]:
    """Return the three values of `estimate` with four decimal places, and None for NaN."""
    # Adding 0.0 turns -0.0 into 0.0.
    return [None if math.isnan(value) else round(value, 4) + 0.0 for value in estimate]


def _linearize_ratio(sample: Sample) -> tuple[float, Array]:
    """Return the ratio of `sample`, and the first-order influence of each unit on it."""
    trial_count = int(sample.trials.sum())
    value = int(sample.successes.sum()) / trial_count if trial_count else math.nan
    influence_values = sample.trials * -value
    influence_values += sample.successes
    influence_values /= max(trial_count, 1)
    return value, influence_values


def _sum_squares(values: Array) -> float:
    """Return the sum of the squared `values` in 64-bit fixed point, so that no order affects it."""
    squares = values * values
    maximum = float(squares.max())
    if not maximum > 0:
        return maximum
    exponent = _FIXED_POINT_BITS - len(squares).bit_length() - math.frexp(maximum)[1]
    squares *= math.ldexp(1, exponent)
    return math.ldexp(int(np.rint(squares, out=squares).sum(dtype=np.int64)), -exponent)


def _compute_confidence_interval(
    value: float, influence_values: Array, unit_count: int, minimum: float
) -> Estimate:
    """Return `value` with its normal-approximation interval, clipped to `minimum` and 1."""
    variance = math.inf
    if unit_count > 1:
        variance = _sum_squares(influence_values) * unit_count / (unit_count - 1)
    margin = _Z_SCORE * math.sqrt(variance)
    return Estimate(value, max(value - margin, minimum), min(value + margin, 1.0))
