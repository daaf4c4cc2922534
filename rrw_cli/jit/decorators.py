"""Kernels: Python functions over arrays, which Numba compiles on their first call.

Importing a module of kernels imports neither Numba nor LLVM. A small query can thus interpret the
same function that a large one compiles; see `Kernel.run_adaptively`.
"""

import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

lazy import numpy as np

from rrw_cli.jit.policy import should_compile
lazy from rrw_cli.jit.abi import TupleType, flatten_arguments, infer_type
lazy from rrw_cli.jit.loader import NativeFunction, load_kernel

_loading_lock = threading.Lock()


class Kernel[**P, R]:
    """A function that runs compiled and without the GIL. Call it with one set of types only.

    Its arguments are positional: arrays, scalars, and tuples or records of those. It returns None,
    a scalar or a tuple of scalars.

    Attributes:
        python_function: The undecorated function.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self.python_function = function
        self._native_functions: dict[tuple[Any, ...], NativeFunction] = {}
        update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if kwargs:
            raise TypeError("a kernel takes positional arguments only")
        parameters: list[Any] = []
        type_key: list[Any] = []
        flatten_arguments(args, parameters, type_key)
        key = tuple(type_key)
        function = self._native_functions.get(key)
        if function is None:
            with _loading_lock:
                if key not in self._native_functions:
                    signature = TupleType(tuple, tuple(map(infer_type, args)))
                    self._native_functions[key] = load_kernel(self.python_function, signature)
            function = self._native_functions[key]
        result: R = function(parameters)
        return result

    def run_adaptively(self, work: float, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the kernel compiled or interpreted, as `policy.should_compile` decides.

        The interpreted kernel receives memoryviews for arrays, so it may only index them, iterate
        over them and take their length.

        Args:
            work: The estimated running time of the interpreted kernel, in microseconds.
            *args: The kernel's positional arguments.
            **kwargs: Not supported.
        """
        if should_compile(work):
            return self(*args, **kwargs)
        function: Callable[..., R] = self.python_function
        return function(*map(_convert_arrays, args), **kwargs)


def kernel[**P, R](function: Callable[P, R]) -> Kernel[P, R]:
    """Make `function` a kernel.

    Its module must not import NumPy, inline functions or record types lazily.
    """
    return Kernel(function)


def inline_function[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call `function`. For all other callers it remains a Python function."""
    function.__dict__["is_inline_function"] = True
    return function


def prefetch(array: Any, index: Any) -> None:
    """Start loading `array[index]` into the CPU cache, in a compiled kernel.

    `index` counts elements in memory order, and may be out of bounds.
    """


def prefetch_address(address: int) -> None:
    """Like `prefetch`, for any `address`, even an invalid one."""


def load_value(address: int, index: int, example: Any) -> Any:
    """Return element `index` of the array at `address`, whose type is that of `example`.

    Only a compiled kernel can call it. `address` need not be aligned.
    """
    raise NotImplementedError("load_value needs a compiled kernel")


def _convert_arrays(argument: Any) -> Any:
    """Replace arrays, also inside records, with memoryviews.

    Their elements are Python numbers, which are faster than NumPy scalars.
    """
    if isinstance(argument, np.ndarray):
        return argument.data
    if isinstance(argument, tuple) and hasattr(argument, "_make"):
        return argument._make(map(_convert_arrays, argument))
    return argument
