"""`@jit`: a Python function of arrays as kernels, which are made as its calls need them."""

import collections
import dataclasses
import functools
import importlib
import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Unpack, overload

from . import _arrays, _core, _derivatives, _trees
from ._core import Error, Expr, Profile, Tensor
from ._kernels import BuildOptions, Kernel, build, lower
from ._lists import listed
from ._numbers import Number, Pin
from ._signatures import Arguments, Static
from ._trace_state import current_trace
from ._tracing import Body, Output, Setting, Trace, trace

__all__ = ["JitFunction", "jit"]

_MOST_KERNELS = 64
"""For each function. An older one is freed, and comes from the cache on disk if needed again."""

_tokens = itertools.count()
functions: weakref.WeakValueDictionary[str, "JitFunction"] = weakref.WeakValueDictionary()
"""By their tokens, which is how a graph of `torch.compile` names them."""


@dataclasses.dataclass
class Compiled:
    trace: Trace
    kernel: Kernel
    options: BuildOptions
    kept: dict[str, Any] = dataclasses.field(default_factory=dict)
    """What each framework has made of the kernel."""

    def own_backward(self) -> Kernel | None:
        backward = self.trace.backward
        return None if backward is None else build(*backward, **self.options)

    def inputs(self, arguments: Arguments) -> list[Any]:
        inputs = [arguments.values[position] for position in self.trace.inputs]
        for i in self.trace.contiguous:
            if not _arrays.is_contiguous(inputs[i]):
                raise Error(
                    f"an assignment meets a reshaping of {self.kernel.inputs[i].name}, which may"
                    " not share memory with it unless that array is contiguous\n"
                    "note: pass a contiguous array, or write .copy().reshape(...)"
                )
        return inputs

    def result(self, outputs: Sequence[Any]) -> Any:
        """What the body returned, with these for its tensors."""
        return _trees.unfolded(
            self.trace.result,
            lambda leaf: leaf.value if isinstance(leaf, Static) else outputs[leaf.position],
        )

    def returns_its_outputs(self) -> bool:
        """Whether `result` is just what the kernel gives."""
        outputs = tuple(Output(i) for i in range(len(self.kernel.outputs)))
        plain = outputs[0] if len(outputs) == 1 else _trees.Branch(tuple, (), outputs)
        return self.trace.result == plain and not self.trace.updates


class JitFunction:
    """What `jit` makes of a function. Any number of threads may call it at once."""

    __name__: str
    __qualname__: str

    def __init__(self, body: Body, options: BuildOptions) -> None:
        functools.update_wrapper(self, body)
        self._body, self._options = body, options
        self._backward: Body | None = None
        self._quick = _core._QuickJit()
        self._lock = threading.Lock()
        self._pins: dict[Hashable, Sequence[Pin]] = {}
        self._kernels: collections.OrderedDict[tuple[Hashable, Hashable], Compiled]
        self._kernels = collections.OrderedDict()
        self._token = f"{self.__name__}-{next(_tokens)}"
        functions[self._token] = self

    def __repr__(self) -> str:
        return f"<texc.JitFunction {self.__qualname__}>"

    def __reduce__(self) -> str:
        """By its name, as a plain function is pickled."""
        return self.__qualname__

    def __call__(self, *positional: Any, **named: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from ._jit_dynamo import call_in_graph

            return call_in_graph(self._token, positional, named)
        result = self._quick.call(positional, named)
        return self._call(positional, named) if result is None else result

    def _call(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if _holds_tensors((positional, named)):
            return self._inline(positional, named)
        arguments = Arguments(positional, named)
        call = _framework_of(arguments.values)
        if call is not None:
            result, compiled, setting = call(self._compiled, arguments)
        else:
            compiled = self._compiled(arguments, setting := Setting())
            result = compiled.result(listed(compiled.kernel(*compiled.inputs(arguments))))
        if (
            setting == Setting()
            and compiled.returns_its_outputs()
            and not compiled.kernel.computed_size_names
        ):
            with self._lock:
                self._quick.add(positional, named, compiled.kernel._code, compiled.trace.pins)
        return result

    def _inline(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        outer = current_trace.get()
        if self._backward is not None and (outer is None or outer.backward is not self._backward):
            raise Error(
                f"{self.__name__} has its own backward pass, which would be lost within another"
                f" program\nnote: call it on arrays, or call {self.__name__}.__wrapped__"
            )
        return self._body(*positional, **named)

    def _trace(self, arguments: Arguments, setting: Setting, pins: Sequence[Pin] = ()) -> Trace:
        return trace(self._body, self._backward, arguments, setting, pins)

    def _compiled(self, arguments: Arguments, setting: Setting) -> Compiled:
        family = arguments.signature, setting
        pins = self._pins.get(family, ())
        key = family, arguments.key(pins)
        with self._lock:
            if (found := self._kernels.get(key)) is not None:
                self._kernels.move_to_end(key)
                return found
        traced = self._trace(arguments, setting, pins)
        compiled = Compiled(traced, build(*traced.program, **self._options), self._options)
        with self._lock:
            self._keep(family, arguments.key(traced.pins), compiled)
        return compiled

    def _keep(self, family: Hashable, values: Hashable, compiled: Compiled) -> None:
        if self._pins.get(family) != compiled.trace.pins:  # The family's other keys are shorter.
            for key in [key for key in self._kernels if key[0] == family]:
                del self._kernels[key]
        self._kernels[family, values] = compiled
        if len(self._kernels) > _MOST_KERNELS:
            self._kernels.popitem(last=False)
            self._quick.clear()
        self._pins = {key[0]: each.trace.pins for key, each in self._kernels.items()}

    @property
    def kernels(self) -> list[Kernel]:
        """Those that it keeps now."""
        with self._lock:
            return [compiled.kernel for compiled in self._kernels.values()]

    def define_backward(self, backward: Body) -> Body:
        """A decorator that replaces the derived backward pass.

        `backward` takes the gradient of the result, and then the function's own arguments. It
        returns a gradient, or None, for each array among those.
        """
        with self._lock:
            self._backward = backward
            self._kernels.clear()
            self._quick.clear()
        return backward

    def lower(self, *positional: Any, emit: Any = "ir", **named: Any) -> str:
        """The code for these arguments as text, with `emit` as in `texc.lower`."""
        traced = self._trace(Arguments(positional, named), Setting())
        return lower(*traced.program, emit=emit, **self._options)

    def lower_backward(self, *positional: Any, emit: Any = "ir", **named: Any) -> str:
        """The same for the backward pass, with a gradient for each array of floats."""
        arguments = Arguments(positional, named)
        traced = self._trace(arguments, Setting(pins_numbers=True, updates_in_place=False))
        wanted = [_derivatives.is_differentiable(input.dtype) for input in traced.program.inputs]
        program = traced.backward or _derivatives.backward_of(traced.program, wanted)
        return lower(*program, emit=emit, **self._options)

    def profile(self, *positional: Any, **named: Any) -> Profile:
        """Times each fused group of stages, as `Kernel.profile` does. It updates no argument."""
        arguments = Arguments(positional, named)
        compiled = self._compiled(arguments, Setting())
        inputs = [
            each.detach() if hasattr(each, "detach") else each
            for each in compiled.inputs(arguments)
        ]
        return compiled.kernel.profile(*inputs)


def _holds_tensors(value: Any) -> bool:
    if isinstance(value, tuple | list | dict):
        return any(map(_holds_tensors, value.values() if isinstance(value, dict) else value))
    return type(value) is Number or isinstance(value, Tensor | Expr)


def _framework_of(values: Sequence[Any]) -> Callable[..., tuple[Any, Compiled, Setting]] | None:
    """What makes a call with these, if a framework may have to see it."""
    for package, array in (("torch", "Tensor"), ("jax", "Array")):
        kind = getattr(sys.modules.get(package), array, ())
        if any(isinstance(value, kind) for value in values):
            return importlib.import_module(f"texc._jit_{package}").call
    return None


@overload
def jit(body: Body, /, **options: Unpack[BuildOptions]) -> JitFunction: ...
@overload
def jit(**options: Unpack[BuildOptions]) -> Callable[[Body], JitFunction]: ...
def jit(body: Any = None, /, **options: Unpack[BuildOptions]) -> Any:
    """A decorator that compiles a function of arrays. Its body gets texc's tensors for them.

    It returns the kind of array that it is given, and takes part in the derivatives and graphs of
    PyTorch and JAX. `options` are those of `build`.
    """
    if body is not None and not hasattr(body, "__qualname__"):
        raise Error(f"jit takes a function, but got {type(body).__name__}")
    if body is None:
        return functools.partial(jit, **options)
    return JitFunction(body, options)
