"""The compilation of kernels. Importing this module imports Numba."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, register_jitable, type_callable

from rrw_cli import progress
from rrw_cli.jit.abi import ArgumentType, ArrayType, TupleType
from rrw_cli.jit.cache import MachineCode, find_inline_functions
from rrw_cli.jit.decorators import load_value, prefetch, prefetch_address

type _Generator = Callable[[Any, Any, Any, Any], Any]

_COMPILER_OPTIONS = {
    # Without Numba's runtime, passing an array to a function costs no atomic reference count.
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_INLINE_OPTIONS = {"forceinline": True, **_COMPILER_OPTIONS}
"""LLVM inlines. Numba's own inlining deletes stores to arrays that were unpacked from a record."""

_PREFETCH_FLAGS = (0, 3, 1)
"""The last arguments of `llvm.prefetch`: for reading, with maximum locality, in the data cache."""

_register_inline_function = cache(register_jitable(**_INLINE_OPTIONS))


def compile_kernel(function: Callable[..., Any], signature: TupleType) -> MachineCode:
    """Return the machine code of `function` for arguments with the types in `signature`."""
    if function.__module__.startswith("rrw_cli"):
        _announce_compilation()
    for callee in find_inline_functions(function):
        _register_inline_function(callee)
    dispatcher = numba.njit(**_COMPILER_OPTIONS)(function)
    argument_types = tuple(map(_convert_type, signature.fields))
    dispatcher.compile(argument_types)
    result = dispatcher.overloads[argument_types]
    return_type = result.signature.return_type
    returns_tuple = isinstance(return_type, numba.types.BaseTuple)
    result_types = list(return_type) if returns_tuple else [return_type]
    external_symbols = [
        declaration.name
        for declaration in result.library._final_module.functions
        if declaration.is_declaration and not declaration.name.startswith("llvm.")
    ]
    return MachineCode(
        object_file=result.library._get_compiled_object(),
        symbol=result.fndesc.llvm_func_name,
        external_symbols=external_symbols,
        result_dtypes=[
            str(numba.types.unliteral(scalar))
            for scalar in result_types
            if scalar != numba.types.none
        ],
        returns_tuple=returns_tuple,
    )


def register_runtime_symbols() -> None:
    """Make Numba's own C functions, which a few operations call, known to LLVM's linker."""
    cpu_target.target_context.refresh()


@cache
def _announce_compilation() -> None:
    progress.log_info("Compiling kernels for this machine; later runs skip this.")


def _convert_type(argument_type: ArgumentType) -> Any:
    if isinstance(argument_type, ArrayType):
        element_type = numba.from_dtype(np.dtype(argument_type.dtype))
        layout = "C" if argument_type.is_contiguous else "A"
        return numba.types.Array(element_type, argument_type.dimension_count, layout)
    if isinstance(argument_type, TupleType):
        fields = list(map(_convert_type, argument_type.fields))
        return numba.types.BaseTuple.from_types(fields, argument_type.tuple_class)
    return numba.from_dtype(np.dtype(argument_type))


def _define_primitive(
    function: Callable[..., Any], infer_result: Callable[..., Any], *parameter_types: Any
) -> Callable[[_Generator], _Generator]:
    """Return a decorator that makes a code generator the implementation of `function` in kernels.

    Unlike an overload, this compiles no function of its own for each set of argument types.
    """
    type_callable(function)(lambda _: infer_result)
    decorator: Callable[[_Generator], _Generator] = lower_builtin(function, *parameter_types)
    return decorator


@_define_primitive(prefetch, lambda array, index: types.none, types.Array, types.Integer)
def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], index_type, types.intp)
    _call_prefetch(builder, builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t))
    return context.get_dummy_value()


@_define_primitive(prefetch_address, lambda address: types.none, types.int64)
def _emit_address_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _call_prefetch(builder, builder.inttoptr(arguments[0], cgutils.voidptr_t))
    return context.get_dummy_value()


@_define_primitive(
    load_value, lambda address, index, example: example, types.int64, types.int64, types.Number
)
def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer_type = context.get_data_type(signature.return_type).as_pointer()
    data = builder.inttoptr(arguments[0], pointer_type)
    return builder.load(builder.gep(data, [arguments[1]]), align=1)


def _call_prefetch(builder: Any, pointer: Any) -> None:
    int32 = ir.IntType(32)
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [pointer, *map(int32, _PREFETCH_FLAGS)])
