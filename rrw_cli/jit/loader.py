"""Running the machine code of kernels. With a warm cache this needs LLVM but not Numba.

Importing Numba and loading through its own cache takes four times as long.
"""

import ctypes
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from rrw_cli.jit.abi import TupleType, list_parameter_types, make_result_class
from rrw_cli.jit.cache import MachineCode, get_cache_path, read_machine_code, write_machine_code
from rrw_cli.resources import get_available_memory, has_process_memory_limit
lazy from rrw_cli.jit.compiler import compile_kernel, register_runtime_symbols

_LOAD_BYTES = 32 * 2**20
_COMPILATION_BYTES = 192 * 2**20
_SUCCESS_STATUSES = (0, -2)
"""Numba's status codes for a function that returned a value, and for one that returned None."""

_library_numbers = itertools.count()


class NativeFunction:
    """The `code` of a kernel, linked into this process, for arguments with `signature`."""

    def __init__(self, code: MachineCode, signature: TupleType) -> None:
        if not all(map(_is_symbol_defined, code.external_symbols)):
            register_runtime_symbols()
        builder = llvm.JITLibraryBuilder().add_object_img(code.object_file).add_current_process()
        for name in code.external_symbols:
            if address := llvm.address_of_symbol(name):
                builder.import_symbol(name, address)
        # Each kernel has its own library, since two compilations may reuse the name of a symbol.
        library_name = f"kernel-{next(_library_numbers)}"
        self._library = builder.export_symbol(code.symbol).link(_create_linker(), library_name)
        prototype = ctypes.CFUNCTYPE(
            ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *list_parameter_types(signature)
        )
        self._function = prototype(self._library[code.symbol])
        self._code = code._replace(object_file=b"")
        self._result_class = make_result_class(tuple(code.result_dtypes))

    def __call__(self, parameters: Sequence[Any]) -> Any:
        """Run the code on the flattened `parameters`, without the GIL, and return its result."""
        result = self._result_class()
        exception = ctypes.c_void_p()
        status = self._function(ctypes.byref(result), ctypes.byref(exception), *parameters)
        if status not in _SUCCESS_STATUSES:
            raise RuntimeError(f"the kernel {self._code.symbol} raised an exception")
        if self._code.returns_tuple:
            return tuple(getattr(result, field[0]) for field in result._fields_)
        return result.field_0 if self._code.result_dtypes else None


def load_kernel(function: Callable[..., Any], signature: TupleType) -> NativeFunction:
    """Return the machine code of `function` for `signature`, compiling it unless it is cached."""
    _require_free_memory(_LOAD_BYTES)
    path = get_cache_path(function, signature, _initialize_target())
    code = read_machine_code(path) if path else None
    if code is None:
        _require_free_memory(_COMPILATION_BYTES)
        code = compile_kernel(function, signature)
        if path:
            write_machine_code(path, code)
    return NativeFunction(code, signature)


@cache
def _initialize_target() -> str:
    """Prepare LLVM, and return a description of all that the code depends on besides its source."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    processor = (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    return repr((llvmlite.__version__, sys.version, processor, settings))


@cache
def _create_linker() -> Any:
    return llvm.create_lljit_compiler()


def _is_symbol_defined(name: str) -> bool:
    return hasattr(ctypes.pythonapi, name) or llvm.address_of_symbol(name) is not None


def _require_free_memory(byte_count: int) -> None:
    """Raise `MemoryError` unless `byte_count` bytes are free. LLVM would abort the process."""
    if has_process_memory_limit() and get_available_memory() < byte_count:
        raise MemoryError
