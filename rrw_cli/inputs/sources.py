"""What an operation accepts as input: paths and in-memory data.

This module imports no array library. pandas, polars and SciPy objects are recognized without
importing their packages.
"""

import io
import os
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, Protocol, runtime_checkable

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

STANDARD_INPUT = "-"


@runtime_checkable
class ArrowStream(Protocol):
    """A data frame, table or column that exports the Arrow C stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@runtime_checkable
class LazyFrame(Protocol):
    """A polars query that evaluates to a data frame."""

    def collect(self) -> Any: ...

    def collect_schema(self) -> Any: ...


@runtime_checkable
class SparseMatrix(Protocol):
    """A SciPy sparse matrix or array."""

    def tocsr(self, copy: bool = False) -> Any: ...


class MemorySource:
    """In-memory data, with the names by which messages refer to it.

    Args:
        data: The caller's object.
        parameter_name: The parameter that received `data`.
        number: The 1-based position of `data`, if the parameter received several inputs.
    """

    def __init__(self, data: Any, parameter_name: str, number: int | None = None) -> None:
        self.data = data
        self.parameter_name = parameter_name
        type_name = type(data).__name__
        self.name = f"<{type_name}>" if number is None else f"<{type_name} {number}>"

    def make_type_error(self, expected: str, actual: str | None = None) -> UsageError:
        """Return the error for data that is `actual`, by default its type, and not `expected`."""
        actual = actual or type(self.data).__name__
        return UsageError(t"{Parameter(self.parameter_name)} takes {expected}, not {actual}.")


type Source = (
    str | os.PathLike[str] | MemorySource | ArrowStream | LazyFrame | SparseMatrix | Iterable[Any]
)
"""One input: a path, a table, a sparse matrix, or a collection of baskets, ids or pairs."""

type Sources = Source | Iterable[Source]
"""One input, or several."""


def list_sources(sources: Sources, parameter_name: str) -> list[Source]:
    """Return the inputs in `sources`, the argument of the parameter `parameter_name`.

    A sequence of paths, tables, sparse matrices or lists of baskets is several inputs, and an
    empty one is none. A sequence of baskets, pairs or integers is one. Paths are returned
    unchanged, and all other inputs as `MemorySource`.
    """
    is_array = is_library_instance(sources, "numpy", "ndarray")
    if _is_whole_source(sources) or is_array or isinstance(sources, Set):
        return [resolve_source(sources, parameter_name)]
    if not is_collection(sources):
        raise _make_source_error(MemorySource(sources, parameter_name))
    elements: Any = sources if isinstance(sources, list | tuple) else list(sources)  # type: ignore[arg-type]
    if not all(_is_whole_source(element) or _is_basket_list(element) for element in elements):
        return [MemorySource(elements, parameter_name)]
    return [
        resolve_source(element, parameter_name, number if len(elements) > 1 else None)
        for number, element in enumerate(elements, 1)
    ]


def resolve_source(source: Any, parameter_name: str, number: int | None = None) -> Source:
    """Return a path or `MemorySource` unchanged, and wrap other data in a `MemorySource`.

    Args:
        source: One input.
        parameter_name: The parameter that received `source`.
        number: The 1-based position of `source` among several inputs.
    """
    if isinstance(source, str | os.PathLike | MemorySource):
        return source
    memory_source = MemorySource(source, parameter_name, number)
    if not (_is_whole_source(source) or is_collection(source)):
        raise _make_source_error(memory_source)
    return memory_source


def open_source(source: Source) -> str | MemorySource:
    """Return `source` as a path string or as a `MemorySource`."""
    resolved: Any = resolve_source(source, "source")
    return resolved if isinstance(resolved, MemorySource) else os.fsdecode(resolved)


def get_source_name(source: Source) -> str:
    """Return the name of `source` in messages and in the ledger."""
    opened = open_source(source)
    if isinstance(opened, MemorySource):
        return opened.name
    return "standard input" if opened == STANDARD_INPUT else opened


def is_table(data: object) -> bool:
    """Return whether `data` is a data frame, a series, or an Arrow table or array."""
    return (
        isinstance(data, ArrowStream | LazyFrame)
        or is_library_instance(data, "pyarrow", "Array")
        or is_library_instance(data, "pandas", "Series")
    )


def is_collection(data: object) -> bool:
    """Return whether `data` is iterable and is not text, bytes or an open file."""
    return isinstance(data, Iterable) and not isinstance(data, str | bytes | bytearray | io.IOBase)


def is_library_instance(data: object, module_name: str, class_name: str) -> bool:
    """Return whether `data` is a `module_name.class_name`, without importing the module."""
    return isinstance(data, getattr(sys.modules.get(module_name), class_name, ()))


def _is_whole_source(data: object) -> bool:
    """Return whether `data` is one input, and cannot be a sequence of inputs or a basket."""
    return (
        isinstance(data, str | os.PathLike | MemorySource | Mapping | SparseMatrix)
        or is_table(data)
        or getattr(data, "ndim", 0) > 1
    )


def _is_basket_list(data: object) -> bool:
    return isinstance(data, list | tuple) and bool(data) and is_collection(data[0])


def _make_source_error(source: MemorySource) -> UsageError:
    return source.make_type_error("a path, a data frame, a sparse matrix or a list")
