"""Converting numbers to the narrowest type that holds them exactly."""

import numpy as np

from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.types import Array

_UNSIGNED_RANGES = {"u1": (0, 2**8), "<u2": (0, 2**16), "<u4": (0, 2**32)}
_SIGNED_RANGES = {"i1": (-(2**7), 2**7), "<i2": (-(2**15), 2**15), "<i4": (-(2**31), 2**31)}


def narrow_values(values: Array) -> Array:
    """Return `values` in the narrowest exact little-endian type. The result may share memory."""
    values = np.ascontiguousarray(values)
    minimum = values.min(initial=0).item()
    maximum = values.max(initial=0).item()
    for dtype, (start, stop) in (_UNSIGNED_RANGES if minimum >= 0 else _SIGNED_RANGES).items():
        if start <= minimum and maximum < stop:
            if values.dtype.kind != "f" and values.itemsize == np.dtype(dtype).itemsize:
                return values.view(dtype)
            integers = values.astype(dtype)
            if values.dtype.kind != "f" or np.array_equal(integers, values):
                return integers
            break
    return values.astype(values.dtype.newbyteorder("<"), copy=False)


def narrow_rows(rows: RaggedArray) -> RaggedArray:
    """Return `rows` with `narrow_values` applied to each column."""
    columns = {name: narrow_values(column) for name, column in rows.columns.items()}
    return RaggedArray(rows.offsets, **columns)
