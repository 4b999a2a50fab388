"""What tensors and numbers need to know while the body of a `jit` function runs."""

import contextvars
import dataclasses
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._core import Expr
    from ._numbers import Pin
    from ._updates import View


@dataclasses.dataclass
class TraceState:
    backward: Callable[..., Any] | None
    """The function's own backward pass."""
    sizes: "Mapping[Expr, Pin]"
    """The symbolic extents of its arguments."""
    views: "weakref.WeakValueDictionary[int, View]" = dataclasses.field(
        default_factory=weakref.WeakValueDictionary
    )
    """Those that the body still holds, by their ids."""


current_trace: contextvars.ContextVar[TraceState | None] = contextvars.ContextVar(
    "current_trace", default=None
)
