"""Gives `Schedule` a method for each directive in the compiler's table."""

import inspect
from collections.abc import Callable
from typing import Any

from . import _core
from ._core import Schedule


def _method(name: str, parameters: list[str], new_names: list[str]) -> Callable[..., Schedule]:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    optional = [parameter[:-1] for parameter in parameters if parameter.endswith("?")]
    required = parameters[: len(parameters) - len(optional)]
    signature = inspect.Signature(
        [inspect.Parameter(parameter, kind) for parameter in ["self", *required]]
        + [inspect.Parameter(parameter, kind, default="") for parameter in optional + new_names]
    )

    def method(self: Schedule, *arguments: Any, **named: Any) -> Schedule:
        given = signature.bind(self, *arguments, **named).arguments
        words = [name]
        for value in (given.get(parameter, "") for parameter in required + optional):
            words += map(str, value) if isinstance(value, list | tuple) else [str(value)]
        if names := [given[parameter] for parameter in new_names if given.get(parameter)]:
            words += ["as", *names]
        return self.add(" ".join(words))

    method.__name__ = name
    method.__qualname__ = f"Schedule.{name}"
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


def add_methods() -> None:
    for name, parameters, new_names, summary in _core._directive_forms():
        method = _method(name, parameters, new_names)
        method.__doc__ = summary
        setattr(Schedule, name, method)
