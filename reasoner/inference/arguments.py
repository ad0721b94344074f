"""Run-time validation of the Python API's arguments against their type annotations."""

import inspect
import io
import numbers
import reprlib
from collections.abc import Callable, Collection, Iterable
from functools import cache, wraps
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

import numpy as np

from reasoner.errors import ReasonerError

_SCALAR_TYPES: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real, bool: (bool, np.bool_)}


def validate_arguments[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate `function` to raise a `ReasonerError` for an argument that does not match its annotation."""
    # Deferred to the first call: an annotation may name the class that is still being defined.
    get_signature = cache(lambda: inspect.signature(function))

    @wraps(function)
    def call_validated(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        signature = get_signature()
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            annotation = signature.parameters[name].annotation
            if annotation is not signature.empty and not _matches_annotation(value, annotation):
                expected = " or ".join(map(_format_type, _list_alternatives(annotation)))
                shown = " ".join(reprlib.repr(value).split())
                raise ReasonerError(f"{name} must be {expected}, got {type(value).__name__}: {shown}")
        return function(*args, **kwargs)

    return call_validated


def _list_alternatives(annotation: Any) -> list[Any]:
    """Return the members of a union, with type aliases resolved."""
    if isinstance(annotation, TypeAliasType):
        return _list_alternatives(annotation.__value__)
    if get_origin(annotation) is Union:
        return [alternative for member in get_args(annotation) for alternative in _list_alternatives(member)]
    return [annotation]


def _matches_annotation(value: object, annotation: Any) -> bool:
    return any(_matches_type(value, alternative) for alternative in _list_alternatives(annotation))


def _matches_type(value: object, expected: Any) -> bool:
    origin, parameters = get_origin(expected) or expected, get_args(expected)
    if origin is Any:
        return True
    if origin is Literal:
        return isinstance(value, str) and value in parameters
    if origin is type:
        return isinstance(value, type) and issubclass(value, parameters[0])
    if origin is Iterable:
        if not np.iterable(value) or isinstance(value, bytes | bytearray | io.IOBase):
            return False
        if parameters[0] is Any or not isinstance(value, Collection):  # checking an iterator would consume it
            return True
        return all(_matches_annotation(item, parameters[0]) for item in value)
    if isinstance(value, bool) and origin in (int, float):
        return False
    return isinstance(value, _SCALAR_TYPES.get(origin, origin))


def _format_type(expected: Any) -> str:
    origin, parameters = get_origin(expected) or expected, get_args(expected)
    if origin is Literal:
        return " or ".join(f'"{value}"' for value in parameters)
    if origin in (type, Iterable) and parameters[0] is not Any:
        return f"{origin.__name__}[{' | '.join(map(_format_type, _list_alternatives(parameters[0])))}]"
    return "None" if origin is type(None) else origin.__name__
