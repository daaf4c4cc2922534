"""Passing Python values to the machine code of a kernel, in Numba's native calling convention.

That convention flattens tuples, and passes each field of an array as a parameter of its own.
"""

import ctypes
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class ArrayType(NamedTuple):
    """The properties of an array on which the machine code depends."""

    dtype: str
    dimension_count: int
    is_contiguous: bool


class TupleType(NamedTuple):
    """A tuple or a record, with the `ArgumentType` of each of its `fields`."""

    tuple_class: type
    fields: tuple[Any, ...]


type ArgumentType = ArrayType | TupleType | str
"""A string is the NumPy type of a scalar."""

_PYTHON_SCALAR_TYPES = {int: "int64", float: "float64", bool: "bool"}
_ARRAY_HEADER_SIZE = 5
"""The parameters before an array's shape: two unused pointers, size, item size and data."""

_DATA_FIELD_OFFSET = object.__basicsize__
_read_pointer = ctypes.c_size_t.from_address


def get_address(array: np.ndarray) -> int:
    """Return `array.ctypes.data` at a quarter of its cost, through NumPy's binary interface."""
    return _read_pointer(id(array) + _DATA_FIELD_OFFSET).value


def flatten_arguments(values: Iterable[Any], parameters: list[Any], type_key: list[Any]) -> None:
    """Append the machine-level form of arguments.

    Args:
        values: The arguments.
        parameters: Receives their parameters.
        type_key: Receives values that identify their types, at less cost than `infer_type`.
    """
    for value in values:
        if isinstance(value, np.ndarray):
            parameters += (0, 0, value.size, value.itemsize, get_address(value))
            parameters += value.shape + value.strides
            type_key += (value.dtype, value.ndim, value.flags.c_contiguous)
        elif isinstance(value, tuple):
            type_key += (type(value), len(value))
            flatten_arguments(value, parameters, type_key)
        else:
            parameters.append(value.item() if isinstance(value, np.generic) else value)
            type_key.append(type(value))


def infer_type(value: Any) -> ArgumentType:
    """Return the type of the argument `value`."""
    if isinstance(value, np.ndarray):
        return ArrayType(value.dtype.str, value.ndim, value.flags.c_contiguous)
    if isinstance(value, tuple):
        return TupleType(type(value), tuple(map(infer_type, value)))
    return value.dtype.name if isinstance(value, np.generic) else _PYTHON_SCALAR_TYPES[type(value)]


def list_parameter_types(argument_type: ArgumentType) -> list[Any]:
    """Return the ctypes type of each parameter that `flatten_arguments` appends."""
    if isinstance(argument_type, ArrayType):
        return [ctypes.c_ssize_t] * (_ARRAY_HEADER_SIZE + 2 * argument_type.dimension_count)
    if isinstance(argument_type, TupleType):
        return [ctype for field in argument_type.fields for ctype in list_parameter_types(field)]
    return [np.ctypeslib.as_ctypes_type(argument_type)]


def make_result_class(result_dtypes: tuple[str, ...]) -> type[ctypes.Structure]:
    """Return the structure that receives scalars of `result_dtypes` from a kernel."""
    fields = [
        (f"field_{index}", np.ctypeslib.as_ctypes_type(dtype))
        for index, dtype in enumerate(result_dtypes or ("intp",))  # None is a null pointer.
    ]
    return type("KernelResult", (ctypes.Structure,), {"_fields_": fields})
