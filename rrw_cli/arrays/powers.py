"""Fractional powers that round identically on every processor, which `**` does not guarantee."""

import numpy as np

from rrw_cli.arrays.types import Array, Float64Array

_FRACTION_BITS = 6


def compute_powers(bases: Array, exponent: float) -> Float64Array:
    """Return `bases ** exponent`, from square roots and products.

    Args:
        bases: Non-negative numbers, or positive ones if `exponent` is negative.
        exponent: From -1 to 1. It is rounded to a multiple of 1/64.
    """
    remainder = round(abs(exponent) * (1 << _FRACTION_BITS))
    roots = bases.astype(np.float64)
    powers = np.ones(len(bases))
    bit = 1 << _FRACTION_BITS
    while remainder:
        if remainder & bit:
            powers *= roots
            remainder -= bit
        np.sqrt(roots, out=roots)
        bit >>= 1
    return 1 / powers if exponent < 0 else powers
