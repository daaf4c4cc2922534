"""Checking the arguments of an operation against its type annotations."""

import os
from collections.abc import Callable
from dataclasses import is_dataclass
from datetime import date
from functools import wraps
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter

_CHECKED_TYPES: dict[object, tuple[str, tuple[type, ...]]] = {
    NoneType: ("None", (NoneType,)),
    int: ("an integer", (Integral,)),
    float: ("a number", (Real,)),
    str: ("a string", (str,)),
    date: ("a date", (date,)),
    os.PathLike: ("a path", (os.PathLike,)),
    tuple: ("a list of strings", (tuple, list)),
}
"""For each annotation that is checked, its description and the types that satisfy it."""

_SELF_VALIDATING_ALIASES = {"ItemIds", "Source", "Sources"}
"""The readers of ids and of inputs accept many types, and report a wrong one themselves."""


def validate_arguments[**P, R](operation: Callable[P, R]) -> Callable[P, R]:
    """Make `operation` raise a `UsageError` that names any parameter with a wrong type or value."""
    code = operation.__code__
    positional_names = code.co_varnames[: code.co_argcount]

    @wraps(operation)
    def call_operation(*args: P.args, **kwargs: P.kwargs) -> R:
        annotations = operation.__annotations__

        def convert_argument(name: str, value: object) -> object:
            return _convert_value(name, value, annotations[name]) if name in annotations else value

        positional = [
            *map(convert_argument, positional_names, args, strict=False),
            *args[len(positional_names) :],
        ]
        keywords = {name: convert_argument(name, value) for name, value in kwargs.items()}
        return operation(*positional, **keywords)  # type: ignore[arg-type]

    return call_operation


def _convert_value(name: str, value: Any, annotation: Any) -> object:
    """Return `value`, with a NumPy integer as an `int`, if it satisfies `annotation`."""
    alternatives = _list_alternatives(annotation)
    for alternative in alternatives:
        if is_dataclass(alternative) and isinstance(value, alternative):  # type: ignore[arg-type]
            for field_name, field_type in alternative.__annotations__.items():
                _convert_value(field_name, getattr(value, field_name), field_type)
            return value
    for alternative in alternatives:
        if _satisfies_type(value, alternative):
            return int(value) if alternative is int else value
    expected = " or ".join(map(_describe_type, alternatives))
    actual = repr(value) if isinstance(value, str | Real) else type(value).__name__
    raise UsageError(t"{Parameter(name)} must be {expected}, not {actual}.")


def _list_alternatives(annotation: Any) -> list[Any]:
    if (
        isinstance(annotation, TypeAliasType)
        and annotation.__name__ not in _SELF_VALIDATING_ALIASES
    ):
        return _list_alternatives(annotation.__value__)
    if get_origin(annotation) is Union:
        return [leaf for member in get_args(annotation) for leaf in _list_alternatives(member)]
    return [annotation]


def _satisfies_type(value: Any, annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    if origin is Literal:
        return isinstance(value, str) and value in get_args(annotation)
    if origin is bool:
        return type(value).__name__ in {"bool", "int"}  # NumPy's boolean has the same name.
    if origin not in _CHECKED_TYPES:
        return not is_dataclass(origin)
    if origin is tuple and isinstance(value, tuple | list):
        return all(isinstance(element, str) for element in value)
    return isinstance(value, _CHECKED_TYPES[origin][1])


def _describe_type(annotation: Any) -> str:
    origin = get_origin(annotation) or annotation
    if origin is Literal:
        return " or ".join(map(repr, get_args(annotation)))
    if origin is bool:
        return "True or False"
    return _CHECKED_TYPES[origin][0] if origin in _CHECKED_TYPES else f"{origin.__name__}(...)"
