"""Type aliases for NumPy arrays. An array is one-dimensional unless its shape is documented."""

from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

type Array = NDArray[Any]
type BoolArray = NDArray[np.bool_]
type Int32Array = NDArray[np.int32]
type Int64Array = NDArray[np.int64]
type UInt32Array = NDArray[np.uint32]
type UInt64Array = NDArray[np.uint64]
type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
