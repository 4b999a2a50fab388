"""Compiling a program, and calling the result."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from . import _arrays, _core
from ._core import Error, Profile, Schedule, Tensor
from ._lists import as_tensors
from ._programs import Program, Sizes, as_schedule

__all__ = [
    "BuildOptions",
    "Kernel",
    "Parameter",
    "build",
    "build_standalone",
    "interpret",
    "load_kernel",
    "lower",
    "save_kernel",
]

Tensors = Tensor | Sequence[Tensor]
Target = Literal["cpu", "cuda"]


class BuildOptions(TypedDict, total=False):
    """The further keywords of `build` and `lower`."""

    sizes: Sizes
    """Symbolic sizes to compile in as constants."""
    threads: int
    """How many a call may use; by default `thread_count()`."""
    cpu: str
    """LLVM's name for the CPU to compile for; by default this one."""
    triple: str
    """The system to compile for, such as "aarch64-linux-gnu", in `lower` and `build_standalone`."""
    arch: str
    """The GPU to compile for, such as "sm_90"; by default the current one."""
    repeatable: bool
    """Whether a GPU must give the same bits from run to run, as the CPU always does."""
    tf32: bool
    """Whether a GPU's matrix products may round float32 factors to TF32, for tensor cores."""
    cache: bool
    """Whether the cache on disk is read and written."""
    savable: bool
    """Whether the kernel keeps its program and constants, to be saved or built for a GPU later."""


@dataclass(frozen=True)
class Parameter:
    """An input or an output of a kernel."""

    name: str
    """That of its tensor."""
    dtype: str
    """The name of the type that the argument must have."""
    shape: tuple[str, ...]
    """Each extent as the program spells it, such as "2 * n"."""
    updates: int | None = None
    """For an output that is declared `in_place`, the position of the input that it replaces."""

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}[{', '.join(self.shape)}]"


class Kernel(_core._QuickCall):
    """Compiled code, from `build`. Any number of threads may call it at once.

    `kernel(*inputs, out=None, sizes=None)` gives the result as the inputs' kind of array, or a
    tuple of several. `out` is the array, or the arrays, to write to. `sizes` is for those that no
    shape gives.
    """

    inputs: tuple[Parameter, ...]
    """What it takes, in the order of a call."""
    outputs: tuple[Parameter, ...]
    """What it gives."""
    size_names: tuple[str, ...]
    """The names of its symbolic sizes, those that are compiled in too."""
    computed_size_names: tuple[str, ...]
    """Those of the sizes that it computes. `out` needs only room for a result of such a size."""

    def __init__(
        self,
        code: _core._Code,
        target: Target | None,
        options: BuildOptions,
        source: Program | None = None,
    ) -> None:
        super().__init__(code)
        self._code = code
        self._source = source
        self._target = "cuda" if code.on_gpu else target
        self._options = options
        self._gpu_code = None if self._target is None else code
        self._compiling = threading.Lock()
        self.inputs = tuple(Parameter(*each) for each in code.inputs)
        self.outputs = tuple(Parameter(*each) for each in code.outputs)
        self.size_names = tuple(code.size_names)
        self.computed_size_names = tuple(code.computed_size_names)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, side)) for side in (self.inputs, self.outputs))
        return f"<texc.Kernel ({inputs}) -> ({outputs})>"

    def profile(
        self, *inputs: Any, sizes: Sizes | None = None, seconds: float = 0.5, limits: bool = True
    ) -> Profile:
        """Times each fused group of stages, over calls on these inputs for about `seconds`.

        `limits` says whether to measure the machine's peak arithmetic and bandwidth too.
        """
        call = _arrays.Call(inputs)
        placement = call.placement
        code = self._code if placement.gpu is None else self._code_for_gpu(placement)
        read = _borrowed_inputs(inputs, self.inputs, placement)
        return _core._profile(code, read, sizes, placement, seconds, limits)

    def _call(self, *inputs: Any, out: Any = None, sizes: Sizes | None = None) -> Any:
        """The base class's `__call__` comes here with what it cannot do quickly."""
        outputs = None if out is None else _arrays.given_outputs(out)
        call = _arrays.Call(inputs, outputs or ())
        if not call.library.is_profiling():
            return self._run(call, inputs, outputs, sizes)
        with call.library.profiler_range("texc: " + ", ".join(o.name for o in self.outputs)):
            return self._run(call, inputs, outputs, sizes)

    def _run(
        self,
        call: _arrays.Call,
        inputs: Sequence[Any],
        outputs: list[Any] | None,
        sizes: Sizes | None,
    ) -> Any:
        placement = call.placement
        code = self._code if placement.gpu is None else self._code_for_gpu(placement)
        read = _borrowed_inputs(inputs, self.inputs, placement)

        if outputs is not None:
            computed = code.call(read, call.borrow_outputs(), sizes, placement)
            call.finish()
            if computed:
                given = {str(name): value for name, value in (sizes or {}).items()}
                shapes = code.output_shapes(read, given | computed)
                outputs = list(map(_arrays.start_of, outputs, shapes))
            return _arrays.one_or_tuple(outputs)

        updated = {i: o.updates for i, o in enumerate(self.outputs) if o.updates is not None}
        if isinstance(call.library, _arrays.Framework) and not (
            updated or self.computed_size_names
        ):
            # Its own allocator knows its streams, and keeps its accounts of memory.
            wanted = zip(code.output_shapes(read, sizes), self.outputs, strict=True)
            made = [call.library.empty(call.like, shape, o.dtype) for shape, o in wanted]
            code.call(read, [memory for _, memory in made], sizes, placement)
            call.finish()
            return _arrays.one_or_tuple([array for array, _ in made])

        for position in updated.values():
            read[position] = call.borrow_to_update(inputs[position])
        results = code.run(read, sizes, placement)
        call.finish()
        return _arrays.one_or_tuple(
            [
                inputs[updated[i]] if i in updated else call.adopt([result])[0]
                for i, result in enumerate(results)
            ]
        )

    def _code_for_gpu(self, placement: _core._Placement) -> _core._Code:
        with self._compiling:
            if self._gpu_code is None:
                program = self._program()
                options = _core._Options(program.schedule, True, **self._options)
                self._gpu_code = _core._build(program.inputs, program.outputs, options, placement)
            return self._gpu_code

    def _program(self) -> Program:
        return self._source or Program(*_core._program_of(self._code))

    def _alike(self, inputs: list[Tensor], outputs: list[Tensor]) -> "Kernel":
        """Another program over the same sizes, built as this one was."""
        return build(inputs, outputs, target=self._target, **self._options)

    def __deepcopy__(self, memo: object) -> "Kernel":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_kernel, (_core._serialize(self._code), self._target, self._options)


def _unpickle_kernel(data: bytes, target: Target | None, options: BuildOptions) -> Kernel:
    """Stored pickles name this function, so its module, name and parameters must stay."""
    return Kernel(_core._deserialize(data), target, options)


def save_kernel(path: str | os.PathLike[str], kernel: Kernel) -> None:
    """Writes a file for `load_kernel`, which C++ reads too."""
    _core._save_kernel(os.fspath(path), kernel._code)


def load_kernel(path: str | os.PathLike[str]) -> Kernel:
    """The kernel that `save_kernel` wrote, compiled again if it was for another CPU."""
    return kernel_from(_core._load_kernel(os.fspath(path)))


def kernel_from(code: _core._Code) -> Kernel:
    """The kernel of stored code, with the options that it was built with."""
    sizes, threads, cpu, arch, repeatable, tf32 = _core._options_of(code)
    options = BuildOptions(
        sizes=sizes, threads=threads, cpu=cpu, arch=arch, repeatable=repeatable, tf32=tf32
    )
    return Kernel(code, None, options)


def build(
    inputs: Tensors,
    outputs: Tensors,
    schedule: Schedule | str | None = None,
    *,
    target: Target | None = None,
    **options: Unpack[BuildOptions],
) -> Kernel:
    """Compiles the program that computes `outputs` from the placeholders `inputs`.

    `schedule` may be the text of a `schedule { ... }` block; without one, texc writes its own.
    Without a `target`, the kernel runs wherever its arguments are: it is compiled for the CPU now,
    and for CUDA when it first meets a GPU's arrays.
    """
    schedule = as_schedule(schedule)
    if "sizes" in options:
        options["sizes"] = {str(name): value for name, value in dict(options["sizes"]).items()}
    inputs, outputs, settings = _compiler_arguments(inputs, outputs, schedule, target, options)
    code = _core._build(inputs, outputs, settings, _core._Placement())
    source = Program(inputs, outputs, schedule and schedule.copy())
    return Kernel(code, target, options, source if options.get("savable", True) else None)


def build_standalone(
    inputs: Tensors,
    outputs: Tensors,
    schedule: Schedule | str | None = None,
    *,
    path: str | os.PathLike[str],
    name: str,
    **options: Unpack[BuildOptions],
) -> str:
    """Compiles to the ".so" or ".o" file `path`, with a C header; returns the function's name."""
    arguments = _compiler_arguments(inputs, outputs, schedule, "cpu", options)
    return _core._build_standalone(*arguments, os.fspath(path), name)


def lower(
    inputs: Tensors,
    outputs: Tensors,
    schedule: Schedule | str | None = None,
    *,
    emit: Literal["ir", "schedule", "dot", "llvm", "asm", "cuda", "ptx", "te"] = "ir",
    target: Target | None = None,
    **options: Unpack[BuildOptions],
) -> str:
    """What `build` makes of a program, as text: by default its loops.

    With `emit="te"` it is the program itself as a `.te` file, which no target or option changes.
    """
    forms = _core._Form.__members__
    if emit not in (*forms, "te"):
        raise Error(f"there is no form called {emit!r}; there are {', '.join(forms)}, te")
    target = target or ("cuda" if emit in ("cuda", "ptx") else "cpu")
    inputs, outputs, settings = _compiler_arguments(inputs, outputs, schedule, target, options)
    if emit == "te":
        return _core._print_program(inputs, outputs, as_schedule(schedule))
    return _core._lower(inputs, outputs, settings, forms[emit])


def interpret(
    inputs: Tensors, outputs: Tensors, arguments: Sequence[Any], sizes: Sizes | None = None
) -> Any:
    """Evaluates a program straight from its definition, slowly: what any kernel of it computes."""
    inputs, outputs = as_tensors(inputs, "inputs"), as_tensors(outputs, "outputs")
    read = _borrowed_inputs(arguments, inputs, _core._Placement())
    results = _core._interpret(inputs, outputs, read, sizes)
    return _arrays.one_or_tuple(_arrays.Call(arguments).adopt(results))


def _compiler_arguments(
    inputs: Tensors,
    outputs: Tensors,
    schedule: Schedule | str | None,
    target: Target | None,
    options: BuildOptions,
) -> tuple[list[Tensor], list[Tensor], _core._Options]:
    if target not in (None, "cpu", "cuda"):
        raise Error(f"there is no target called {target!r}; there are cpu and cuda")
    known = BuildOptions.__annotations__
    for name in options.keys() - known:
        raise TypeError(f"there is no option called {name}; there are {', '.join(known)}")
    settings = _core._Options(as_schedule(schedule), target == "cuda", **options)
    return as_tensors(inputs, "inputs"), as_tensors(outputs, "outputs"), settings


def _borrowed_inputs(
    values: Sequence[Any], parameters: Sequence[Parameter | Tensor], placement: _core._Placement
) -> list[object]:
    if len(values) != len(parameters):
        names = ", ".join(parameter.name for parameter in parameters)
        raise Error(f"the inputs are ({names}), but {len(values)} are given")
    return [
        _arrays.borrowed(value, False, placement)
        if _arrays.is_array(value)
        else _arrays.scalar(value, parameter.name, parameter.dtype, placement)
        for value, parameter in zip(values, parameters, strict=True)
    ]
