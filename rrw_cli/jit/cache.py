"""The on-disk cache of compiled kernels. A damaged or missing entry is compiled again."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple
lazy import tempfile

import msgpack
import xxhash

from rrw_cli.filesystem import TEMPORARY_SUFFIX, write_file_atomically
from rrw_cli.jit.abi import ArgumentType, TupleType

_CHECKSUM_BYTES = 8
_COMPILER_PATH = str(Path(__file__).with_name("compiler.py"))


class MachineCode(NamedTuple):
    """A compiled kernel.

    Attributes:
        object_file: The relocatable code.
        symbol: The name of the kernel in it.
        external_symbols: The functions that it calls and does not define.
        result_dtypes: The NumPy types of the scalars that the kernel returns.
        returns_tuple: Whether it returns them as a tuple.
    """

    object_file: bytes
    symbol: str
    external_symbols: list[str]
    result_dtypes: list[str]
    returns_tuple: bool


def get_cache_path(function: Callable[..., Any], signature: TupleType, target: str) -> Path | None:
    """Return the file for the machine code of a kernel, or None if no directory is usable.

    Args:
        function: The kernel's Python function.
        signature: The types of its arguments.
        target: Describes the processor and the compiler.
    """
    directory = find_cache_directory()
    if directory is None:
        return None
    functions = [function, *find_inline_functions(function)]
    digest = xxhash.xxh3_128(f"{target} {_describe_type(signature)}".encode())
    for path in sorted({_COMPILER_PATH, *(member.__code__.co_filename for member in functions)}):
        digest.update(_hash_file(path))
    digest.update(repr([*map(_list_global_constants, functions)]).encode())
    return directory / f"{function.__qualname__}-{digest.hexdigest()}"


def read_machine_code(path: Path) -> MachineCode | None:
    """Return the code in `path`, unless it is absent or damaged. LLVM aborts on damaged code."""
    with suppress(OSError):
        content = path.read_bytes()
        payload = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] == xxhash.xxh3_64_digest(payload):
            return MachineCode(*msgpack.unpackb(payload))
    return None


def write_machine_code(path: Path, code: MachineCode) -> None:
    """Store `code` in `path`, unless the disk refuses it."""
    payload = msgpack.packb(code)
    temporary_path = path.with_name(f"{path.name}-{os.getpid()}{TEMPORARY_SUFFIX}")
    with suppress(OSError):
        content = xxhash.xxh3_64_digest(payload) + payload
        write_file_atomically(path, content, temporary_path=temporary_path, sync_parent=False)


def find_inline_functions(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """Yield the inline functions that `function` calls, recursively."""
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if getattr(callee, "is_inline_function", False):
            assert callee is not None
            yield callee
            yield from find_inline_functions(callee)


@cache
def find_cache_directory() -> Path | None:
    """Return the first usable cache directory, creating it if necessary, or None."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for parent in (os.environ.get("NUMBA_CACHE_DIR") or user_cache, None):
        with suppress(OSError):
            directory = Path(parent or tempfile.gettempdir(), f"rrw-kernels-{os.geteuid()}")
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_private_directory(directory) and os.access(directory, os.W_OK):
                return directory
    return None


def _is_private_directory(path: Path) -> bool:
    """Return whether no other user can write to `path`, whose contents will be executed."""
    status = path.lstat()
    return (
        stat.S_ISDIR(status.st_mode)
        and status.st_uid == os.geteuid()
        and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )


def _describe_type(argument_type: ArgumentType) -> str:
    """Return a description that includes the field names, by which a kernel reads a record."""
    if not isinstance(argument_type, TupleType):
        return repr(argument_type)
    field_names = getattr(argument_type.tuple_class, "_fields", ())
    return f"{field_names}({', '.join(map(_describe_type, argument_type.fields))})"


def _list_global_constants(function: Callable[..., Any]) -> list[object]:
    """Return the numbers that compilation freezes into `function`. Some come from other files."""
    values = map(function.__globals__.get, function.__code__.co_names)
    return [value for value in values if isinstance(value, Number)]


@cache
def _hash_file(path: str) -> bytes:
    return xxhash.xxh3_128_digest(Path(path).read_bytes())
