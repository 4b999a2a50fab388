import enum
from collections.abc import Callable, Mapping, Sequence
from typing import (
    Any,
    NoReturn,
    Protocol,
    Self,
    SupportsFloat,
    TypeAlias,
    overload,
    type_check_only,
)

import numpy as np

from ._array_methods import ArrayMethods

_Value: TypeAlias = Expr | SupportsFloat
_Operand: TypeAlias = Tensor | _Value
_Shape: TypeAlias = Sequence[Expr | int | np.integer] | Expr | int
# A name such as "float32", or a type of NumPy or PyTorch.
_DType: TypeAlias = Any
_Sizes: TypeAlias = Mapping[str, int] | Mapping[Expr, int] | None
_Tensors: TypeAlias = Sequence[Tensor]
_Program: TypeAlias = tuple[list[Tensor], list[Tensor], Schedule | None]
# NumPy's arrays, texc's and DLPack's capsules.
_Borrowed: TypeAlias = Sequence[object]
_Attributes: TypeAlias = Sequence[tuple[str, object]]

__version__: str

class Error(Exception):
    """A mistake in a program, a schedule or the data; or a lack, such as of memory."""

class InternalError(RuntimeError):
    """A bug in texc itself."""

def set_thread_count(threads: int) -> None:
    """Limits the threads of every kernel; 0 restores the default."""

def thread_count() -> int:
    """How many threads `build` plans for."""

# Expressions

class Expr:
    """A scalar expression, which Python's operators combine."""
    @property
    def dtype(self) -> str:
        """The name of its type."""
    def astype(self, dtype: _DType) -> Expr:
        """The same as `cast`."""
    def same_as(self, other: Expr) -> bool:
        """Whether both are the same expression."""
    def __hash__(self) -> int: ...
    def __bool__(self) -> NoReturn: ...
    def __neg__(self) -> Expr: ...
    def __pos__(self) -> Expr: ...
    def __abs__(self) -> Expr: ...
    def __invert__(self) -> Expr: ...
    def __eq__(self, other: _Value, /) -> Expr: ...  # type: ignore[override]
    def __ne__(self, other: _Value, /) -> Expr: ...  # type: ignore[override]
    def __lt__(self, other: _Value, /) -> Expr: ...
    def __le__(self, other: _Value, /) -> Expr: ...
    def __gt__(self, other: _Value, /) -> Expr: ...
    def __ge__(self, other: _Value, /) -> Expr: ...
    def __add__(self, other: _Value, /) -> Expr: ...
    def __radd__(self, other: _Value, /) -> Expr: ...
    def __sub__(self, other: _Value, /) -> Expr: ...
    def __rsub__(self, other: _Value, /) -> Expr: ...
    def __mul__(self, other: _Value, /) -> Expr: ...
    def __rmul__(self, other: _Value, /) -> Expr: ...
    def __truediv__(self, other: _Value, /) -> Expr: ...
    def __rtruediv__(self, other: _Value, /) -> Expr: ...
    def __floordiv__(self, other: _Value, /) -> Expr: ...
    def __rfloordiv__(self, other: _Value, /) -> Expr: ...
    def __mod__(self, other: _Value, /) -> Expr: ...
    def __rmod__(self, other: _Value, /) -> Expr: ...
    def __pow__(self, other: _Value, /) -> Expr: ...
    def __rpow__(self, other: _Value, /) -> Expr: ...
    def __and__(self, other: _Value, /) -> Expr: ...
    def __rand__(self, other: _Value, /) -> Expr: ...
    def __or__(self, other: _Value, /) -> Expr: ...
    def __ror__(self, other: _Value, /) -> Expr: ...
    def __xor__(self, other: _Value, /) -> Expr: ...
    def __rxor__(self, other: _Value, /) -> Expr: ...
    def __lshift__(self, other: _Value, /) -> Expr: ...
    def __rlshift__(self, other: _Value, /) -> Expr: ...
    def __rshift__(self, other: _Value, /) -> Expr: ...
    def __rrshift__(self, other: _Value, /) -> Expr: ...

class _Identity(Expr): ...

class Axis(Expr):
    """A variable with its range, `lo <= axis < hi`."""
    @property
    def lo(self) -> Expr:
        """Its first value."""
    @property
    def hi(self) -> Expr:
        """The value after its last."""
    @property
    def var(self) -> Expr:
        """The axis as a plain expression."""

# A function of the language gives a tensor if any operand is one.

@type_check_only
class _Unary(Protocol):
    @overload
    def __call__(self, x: Tensor, /) -> Tensor: ...
    @overload
    def __call__(self, x: _Value, /) -> Expr: ...

@type_check_only
class _Binary(Protocol):
    @overload
    def __call__(self, a: _Value, b: _Value, /) -> Expr: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, a: _Operand, b: _Operand, /) -> Tensor: ...

@type_check_only
class _Select(Protocol):
    @overload
    def __call__(self, condition: _Value, true_value: _Value, false_value: _Value) -> Expr: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(
        self, condition: _Operand, true_value: _Operand, false_value: _Operand
    ) -> Tensor: ...

abs: _Unary
"""The magnitude; real for a complex number."""
sign: _Unary
"""-1, 0 or 1; NaN stays NaN."""
isnan: _Unary
"""Whether x is NaN."""
isinf: _Unary
"""Whether x is infinite."""
isfinite: _Unary
"""Whether x is neither NaN nor infinite."""
floor: _Unary
"""x rounded down, in its own type."""
ceil: _Unary
"""x rounded up, in its own type."""
round: _Unary
"""x rounded to the nearest whole number; a tie goes to the even one."""
trunc: _Unary
"""x rounded towards zero, in its own type."""
sqrt: _Unary
"""The square root."""
rsqrt: _Unary
"""1 / sqrt(x)."""
exp: _Unary
"""e to the power x."""
exp2: _Unary
"""2 to the power x."""
expm1: _Unary
"""exp(x) - 1, accurate near 0."""
log: _Unary
"""The natural logarithm."""
log2: _Unary
"""The logarithm to base 2."""
log10: _Unary
"""The logarithm to base 10."""
log1p: _Unary
"""log(1 + x), accurate near 0."""
sin: _Unary
"""The sine of x radians."""
cos: _Unary
"""The cosine of x radians."""
tan: _Unary
"""The tangent of x radians."""
asin: _Unary
"""The inverse sine, in radians."""
acos: _Unary
"""The inverse cosine, in radians."""
atan: _Unary
"""The inverse tangent, in radians."""
sinh: _Unary
"""The hyperbolic sine."""
cosh: _Unary
"""The hyperbolic cosine."""
tanh: _Unary
"""The hyperbolic tangent."""
erf: _Unary
"""The error function."""
sigmoid: _Unary
"""1 / (1 + exp(-x))."""
real: _Unary
"""The real part; a real number is its own."""
imag: _Unary
"""The imaginary part."""
conj: _Unary
"""The complex conjugate."""
popcount: _Unary
"""The number of bits that are set in an integer."""
stop_gradient: _Unary
"""x itself, but no gradient flows through it."""
minimum: _Binary
"""The lesser of two values; NaN if either is."""
maximum: _Binary
"""The greater of two values; NaN if either is."""
atan2: _Binary
"""The angle of the point (b, a), in radians."""
random_bits: _Binary
"""64 random bits, for the seed a and the index b."""
random_uniform: _Binary
"""A random float32 in [0, 1), for the seed a and the index b."""
random_normal: _Binary
"""A standard normal float32, for the seed a and the index b."""
fmod: _Binary
"""The remainder of a / b, with the sign of a."""
pow: _Binary
"""a ** b. For an integer a, b must be a constant that is not negative."""
power: _Binary
"""TVM's name for pow."""
complex: _Binary
"""The complex number a + bj."""
floordiv: _Binary
"""a // b: it rounds down, and an integer by zero gives 0."""
floormod: _Binary
"""a % b: it has the sign of b, and an integer by zero gives 0."""
indexdiv: _Binary
"""TVM's name for floordiv."""
indexmod: _Binary
"""TVM's name for floormod."""
select: _Select
"""Only the chosen side is evaluated: the other may read out of range."""
Select: _Select
"""Only the chosen side is evaluated: the other may read out of range."""
if_then_else: _Select
"""Only the chosen side is evaluated: the other may read out of range."""
where: _Select
"""Only the chosen side is evaluated: the other may read out of range."""

def clamp(x: _Operand, low: _Operand, high: _Operand) -> Any:
    """minimum(maximum(x, low), high)."""

def cast(x: _Operand, dtype: _DType) -> Any:
    """x in another type. Integers wrap; a float truncates and saturates to one."""

def bitcast(x: _Operand, dtype: _DType) -> Any:
    """The bits of x, as another type of the same size."""

def min_value(dtype: _DType) -> Expr:
    """The least value of a type; minus infinity for floats."""

def max_value(dtype: _DType) -> Expr:
    """The greatest value of a type; infinity for floats."""

def _argmin(expr: _Value, axis: Axis, where: _Value | None) -> Expr: ...
def _argmax(expr: _Value, axis: Axis, where: _Value | None) -> Expr: ...
def _sizes_of(e: Expr, /) -> list[Expr] | None: ...
def _has_free_axes(operand: object, /) -> bool: ...
def _expr(value: object) -> Expr: ...
def _dtype(dtype: _DType, /) -> str: ...
def _const(value: _Value, dtype: _DType, /) -> Expr: ...
def _var(name: str, /) -> Expr: ...
def _axis(extent: object, name: str, /) -> Axis: ...
def _reduce_axis(lo: _Value, hi: _Value, name: str, /) -> Axis: ...

# Tensors

class Tensor(ArrayMethods):
    """A placeholder, a constant or a stage's result. `A[i, j]` reads an element."""
    def __init__(self, other: Tensor, /) -> None: ...
    @property
    def name(self) -> str:
        """What messages and schedules call it."""
    @property
    def dtype(self) -> str:
        """The name of its elements' type."""
    @property
    def shape(self) -> tuple[Expr | int, ...]:
        """Its extents; a constant one is an int."""
    @property
    def ndim(self) -> int:
        """The number of its dimensions."""
    def same_as(self, other: Tensor) -> bool:
        """Whether both are the same result of the same stage."""
    def astype(self, dtype: _DType) -> Tensor:
        """The same as `cast`."""
    def _become(self, other: Tensor, /) -> None: ...
    def __call__(self, *indices: Expr | int) -> Expr: ...
    def __hash__(self) -> int: ...
    def __neg__(self) -> Tensor: ...
    def __pos__(self) -> Tensor: ...
    def __abs__(self) -> Tensor: ...
    def __invert__(self) -> Tensor: ...
    def __eq__(self, other: _Operand, /) -> Tensor: ...  # type: ignore[override]
    def __ne__(self, other: _Operand, /) -> Tensor: ...  # type: ignore[override]
    def __lt__(self, other: _Operand, /) -> Tensor: ...
    def __le__(self, other: _Operand, /) -> Tensor: ...
    def __gt__(self, other: _Operand, /) -> Tensor: ...
    def __ge__(self, other: _Operand, /) -> Tensor: ...
    def __add__(self, other: _Operand, /) -> Tensor: ...
    def __radd__(self, other: _Operand, /) -> Tensor: ...
    def __sub__(self, other: _Operand, /) -> Tensor: ...
    def __rsub__(self, other: _Operand, /) -> Tensor: ...
    def __mul__(self, other: _Operand, /) -> Tensor: ...
    def __rmul__(self, other: _Operand, /) -> Tensor: ...
    def __truediv__(self, other: _Operand, /) -> Tensor: ...
    def __rtruediv__(self, other: _Operand, /) -> Tensor: ...
    def __floordiv__(self, other: _Operand, /) -> Tensor: ...
    def __rfloordiv__(self, other: _Operand, /) -> Tensor: ...
    def __mod__(self, other: _Operand, /) -> Tensor: ...
    def __rmod__(self, other: _Operand, /) -> Tensor: ...
    def __pow__(self, other: _Operand, /) -> Tensor: ...
    def __rpow__(self, other: _Operand, /) -> Tensor: ...
    def __and__(self, other: _Operand, /) -> Tensor: ...
    def __rand__(self, other: _Operand, /) -> Tensor: ...
    def __or__(self, other: _Operand, /) -> Tensor: ...
    def __ror__(self, other: _Operand, /) -> Tensor: ...
    def __xor__(self, other: _Operand, /) -> Tensor: ...
    def __rxor__(self, other: _Operand, /) -> Tensor: ...
    def __lshift__(self, other: _Operand, /) -> Tensor: ...
    def __rlshift__(self, other: _Operand, /) -> Tensor: ...
    def __rshift__(self, other: _Operand, /) -> Tensor: ...
    def __rrshift__(self, other: _Operand, /) -> Tensor: ...

class _TensorIdentity(Tensor): ...

class _Reducer:
    def __call__(self, values: object, axes: list[Axis], where: _Value | None) -> list[Expr]: ...

_sum: _Reducer
_prod: _Reducer
_min: _Reducer
_max: _Reducer
_any: _Reducer
_all: _Reducer

def _comm_reducer(
    combine: Callable[[list[Expr], list[Expr]], list[Expr]],
    identity: Callable[[list[str]], list[Expr]],
    name: str,
    commutative: bool,
    /,
) -> _Reducer: ...
def _placeholder(shape: _Shape, dtype: _DType, name: str, /) -> Tensor: ...
def _constant(data: object, name: str, /) -> Tensor: ...
def _compute(axes: list[Axis], values: Sequence[_Value], names: list[str], /) -> list[Tensor]: ...
def _scatter(
    initial: _Tensors,
    axes: list[Axis],
    index: _Shape,
    values: object,
    reducer: _Reducer,
    names: list[str],
    where: _Value | None,
    /,
) -> list[Tensor]: ...
def _scan(
    axes: list[Axis], along: Axis, values: Sequence[_Value], reducer: _Reducer, names: list[str], /
) -> list[Tensor]: ...
def _scan_steps(
    initial: _Tensors, updates: _Tensors, states: _Tensors, names: list[str], /
) -> list[Tensor]: ...
def _state(shape: _Shape, dtype: _DType, name: str, /) -> Tensor: ...
def _recurrence(states: _Tensors, definitions: _Tensors, /) -> list[Tensor]: ...
def size_from(value: _Value, name: str = "count") -> Expr:
    """A size that the program computes, such as a count, for the shapes of later stages."""

def require(x: Tensor, condition: _Value, message: str, values: Sequence[_Value] = ()) -> Tensor:
    """x, in a program whose sizes must meet `condition`. Each {} in `message` shows a value."""

def _in_place(value: Tensor, input: Tensor, /) -> Tensor: ...
def _elementwise(
    operands: _Tensors, function: Callable[[list[Expr]], Expr], name: str, /
) -> Tensor: ...
def _extern(inputs: _Tensors, outputs: _Tensors, call: Callable[..., None], /) -> list[Tensor]: ...
def _gradient(of: _Tensors, by: _Tensors, seeds: _Tensors, names: list[str], /) -> list[Tensor]: ...

# Schedules

class Schedule:
    """How to compute a program. Each method adds a directive, and returns the schedule."""
    def copy(self) -> Schedule:
        """A schedule that can be changed without changing this one."""
    def split(self, loop: str, factor: int, outer: str = "", inner: str = "") -> Self:
        """Makes two loops of one, `axis_outer` and `axis_inner`; the inner has `factor` steps."""
    def partition(self, loop: str, parts: int, outer: str = "", inner: str = "") -> Self:
        """The same as split, but the outer loop has `parts` steps."""
    def tile(self, first: str, second: str, first_factor: int, second_factor: int) -> Self:
        """Splits two loops of a stage, and puts both outer loops outside both inner ones."""
    def fuse(self, outer: str, inner: str, fused: str = "") -> Self:
        """Makes one loop of two adjacent ones. It is called `outer_inner` unless named."""
    def reorder(self, stage: str, axes: Sequence[str]) -> Self:
        """Puts these loops of `stage` in this order, outermost first."""
    def unroll(self, loop: str) -> Self:
        """Writes out each step of a loop of constant extent."""
    def vectorize(self, loop: str) -> Self:
        """Runs a loop of constant extent as one vector."""
    def parallel(self, loop: str) -> Self:
        """Shares a loop among threads."""
    def parallel_above(self, loop: str, points: int) -> Self:
        """Shares a loop among threads in calls where its stages have more than `points` steps."""
    def prefetch(self, tensor: str, loop: str, distance: int) -> Self:
        """Asks the cache for what the loop will read of `tensor`, `distance` steps from now."""
    def compute_inline(self, stage: str) -> Self:
        """Puts the stage's expression wherever it is read."""
    def compute_at(self, stage: str, loop: str) -> Self:
        """Computes, in each step of `loop`, just the part of `stage` which that step reads."""
    def compute_with(self, stage: str, loop: str) -> Self:
        """Computes a reader of a recurrence within its loop, as soon as what it reads is there."""
    def cache_read(self, tensor: str, reader: str, name: str = "") -> Self:
        """Makes `reader` read `tensor` from a copy, a new stage called `tensor_cache`."""
    def read_copy(self, copy: str, reader: str) -> Self:
        """Makes `reader` too read from a copy that `cache_read` has made for another stage."""
    def recompute(self, stage: str, reader: str, name: str = "") -> Self:
        """Gives `reader` a twin of `stage` to read, which has a schedule of its own."""
    def cache_write(self, stage: str, name: str = "") -> Self:
        """Moves the stage's work to a new stage, `stage_local`, from which it then copies."""
    def layout(self, stage: str, dimensions: Sequence[str]) -> Self:
        """Stores a stage with its dimensions in this order, such as ["j/16", "k", "j%16"]."""
    def rfactor(self, loop: str, name: str = "") -> Self:
        """Moves a reduction to `stage_partial`, with a result for each step of `loop`."""
    def merge(self, stage: str, sibling: str) -> Self:
        """Makes `stage` also compute `sibling`, a reduction over the same ranges, in one pass."""
    def hoist(self, loop: str) -> Self:
        """Moves what a reduction would repeat in each step of `loop` to `stage_hoisted`."""
    def hoist_scales(self, stage: str) -> Self:
        """Applies the scales of quantised operands to their sum, and not to each of its terms."""
    def repack(self, loop: str) -> Self:
        """Stores the narrow constants that vary along `loop` several to a word."""
    def separate(self, loop: str, name: str = "") -> Self:
        """Reduces each row of a sliding window once, in `stage_rows`; `loop` counts the rows."""
    def expand(self, stage: str) -> Self:
        """Writes out a reduction of a few steps as plain arithmetic, which can be inlined."""
    def precompute(self, loop: str, name: str = "") -> Self:
        """Moves a scatter's arithmetic that depends on `loop` alone to `stage_updates`."""
    def mirror(self, row: str, column: str, name: str = "") -> Self:
        """Computes one triangle of a symmetric reduction, in `stage_half`, for both."""
    def polyphase(self, stage: str, name: str = "") -> Self:
        """Makes a strided transposed window a plain one for each phase, in `stage_phases`."""
    def stack(self, stage: str, sibling: str, name: str = "") -> Self:
        """Computes both parts of a complex product as one real one, `stage_stacked`."""
    def online_softmax(self, stage: str, steps: int, runs: int = ...) -> Self:
        """Makes attention a recurrence over `steps` keys at a time, in `runs` side by side."""
    def one_pass(self, stage: str, steps: int) -> Self:
        """Finds a sum of exponentials together with their maximum, `steps` at a time."""
    def split_scan(self, scan: str, steps: int) -> Self:
        """Cuts a scan into parts of `steps`, which can run side by side."""
    def merge_scatters(self, scatter: str) -> Self:
        """Makes one scatter of a chain of sums, with a loop `update` over their updates."""
    def winograd(self, loop: str) -> Self:
        """Computes a window of three taps along this loop with fewer multiplications."""
    def integer_winograd(self, loop: str, results: int) -> Self:
        """Computes a window of three taps over integers with fewer multiplications, exactly."""
    def bind(self, loop: str, gpu_axis: str) -> Self:
        """On a GPU, maps a loop to blockIdx.x, threadIdx.y, warp.rows and so on."""
    def scope(self, stage: str, memory: str) -> Self:
        """On a GPU, keeps a stage in `shared` memory or in `registers`."""
    def pad(self, stage: str, elements: int) -> Self:
        """Leaves `elements` unused after each row of a stage."""
    def double_buffer(self, stage: str) -> Self:
        """Fetches the next step's part of a shared stage while this step's is in use."""
    def pipeline(self, stage: str, stages: int) -> Self:
        """Keeps `stages` buffers for a shared stage, and copies to them steps ahead."""
    def swizzle(self, stage: str) -> Self:
        """Permutes the pieces of each row of a shared stage, to spread its columns over banks."""
    def align(self, loop: str, tensor: str) -> Self:
        """Starts `loop` early, so that its vectors reach 16 aligned bytes of `tensor`."""
    def tensorize(self, loop: str, instruction: str = "") -> Self:
        """Sums along `loop` with a CPU's dot-product instruction, or else on tensor cores."""
    def sort(self, scatter: str) -> Self:
        """On a GPU, sorts a scatter's updates by where they go, which makes it a reduction."""
    def specialize(self, condition: Expr, alternative: Schedule) -> Self:
        """Where `condition` holds of the sizes, `alternative` replaces the later directives."""
    def add(self, directive: str) -> Self:
        """Adds a directive in its `.te` spelling, such as "split C.i 6"."""
    def comment(self, text: str) -> Self:
        """Adds a remark, which `str` prints at this place."""

def _directive_forms() -> list[tuple[str, list[str], list[str], str]]: ...

# Arrays

class Array:
    """A dense array of texc's own, which any library can adopt."""
    @property
    def shape(self) -> tuple[int, ...]:
        """Its extents."""
    @property
    def dtype(self) -> str:
        """The name of its elements' type."""
    def numpy(self) -> np.ndarray:
        """The same memory on the CPU, and a copy from a GPU."""
    def _start(self, shape: Sequence[int], /) -> Array: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

class _Placement:
    def __init__(
        self, gpu: int | None = None, stream: int = 0, threads: int = 0, asserts: bool = False
    ) -> None: ...
    @property
    def gpu(self) -> int | None: ...
    @property
    def stream(self) -> int: ...

def _cuda_available() -> bool: ...
def _cuda_synchronize(placement: _Placement, /) -> None: ...
def _cuda_copy_of(array: object, placement: _Placement, /) -> Array: ...

# Kernels

class _Code:
    @property
    def inputs(self) -> list[tuple[str, str, tuple[str, ...], int | None]]: ...
    @property
    def outputs(self) -> list[tuple[str, str, tuple[str, ...], int | None]]: ...
    @property
    def size_names(self) -> list[str]: ...
    @property
    def computed_size_names(self) -> list[str]: ...
    @property
    def on_gpu(self) -> bool: ...
    def output_shapes(self, inputs: _Borrowed, sizes: _Sizes) -> list[list[int]]: ...
    def output_shapes_for(self, shapes: list[list[int]], sizes: _Sizes) -> list[list[int]]: ...
    def call(
        self, inputs: _Borrowed, outputs: _Borrowed, sizes: _Sizes, placement: _Placement
    ) -> dict[str, int]: ...
    def run(self, inputs: _Borrowed, sizes: _Sizes, placement: _Placement) -> list[Array]: ...

class _QuickCall:
    def __init__(self, code: _Code, /) -> None: ...
    def __call__(self, *inputs: Any, out: Any = None, sizes: _Sizes = None) -> Any: ...
    def _try_quickly(self, inputs: tuple[Any, ...], /) -> Any: ...

class _QuickJit:
    def call(self, positional: tuple[Any, ...], named: dict[str, Any], /) -> Any: ...
    def add(
        self,
        positional: tuple[Any, ...],
        named: dict[str, Any],
        code: _Code,
        pinned: Sequence[tuple[int, int]],
        /,
    ) -> None: ...
    def clear(self) -> None: ...

class _Options:
    def __init__(self, schedule: Schedule | None, on_gpu: bool, **others: object) -> None: ...

class _Form(enum.Enum):
    ir = ...
    schedule = ...
    dot = ...
    llvm = ...
    asm = ...
    cuda = ...
    ptx = ...

def _build(inputs: _Tensors, outputs: _Tensors, options: _Options, at: _Placement, /) -> _Code: ...
def _lower(inputs: _Tensors, outputs: _Tensors, options: _Options, form: _Form, /) -> str: ...
def _interpret(
    inputs: _Tensors, outputs: _Tensors, arrays: _Borrowed, sizes: _Sizes
) -> list[Array]: ...

# Profiles

class StageProfile:
    """The time and the work of one fused group of stages."""

    @property
    def name(self) -> str:
        """The tensors that it computes, as in "H + Y"."""
    @property
    def producers(self) -> list[int]:
        """The positions of the stages whose results it reads."""
    @property
    def ms(self) -> float:
        """Its median time."""
    @property
    def flops(self) -> float | None:
        """Its operations on floats, if they can be counted."""
    @property
    def bytes(self) -> float:
        """The size of the tensors that it takes and gives."""
    @property
    def gflops(self) -> float | None:
        """Billions of `flops` a second."""
    @property
    def gbps(self) -> float | None:
        """Billions of `bytes` a second."""
    @property
    def peak_gflops(self) -> float | None:
        """The machine's limit for `gflops`."""
    @property
    def peak_gbps(self) -> float | None:
        """The machine's limit for `gbps`."""
    @property
    def fraction_of_limit(self) -> float | None:
        """The greater of its two rates, as a share of that one's limit."""
    @property
    def bound(self) -> str | None:
        """Which that is: "arithmetic" or "memory"."""

class Profile:
    """Where the time of a call goes. It prints as a table."""

    @property
    def stages(self) -> list[StageProfile]:
        """The fused groups that ran, in order."""
    @property
    def ms(self) -> float:
        """The median time of a whole call."""
    @property
    def calls(self) -> int:
        """How many calls were timed."""
    def to_dot(self) -> str:
        """A Graphviz drawing of the stages and their times."""

def _profile(
    code: _Code,
    inputs: _Borrowed,
    sizes: _Sizes,
    placement: _Placement,
    seconds: float,
    limits: bool,
) -> Profile: ...

# Files

def _parse_program(text: str, filename: str, /) -> _Program: ...
def _load_program(path: str, /) -> _Program: ...
def _print_program(inputs: _Tensors, outputs: _Tensors, schedule: Schedule | None) -> str: ...
def _parse_schedule(text: str, filename: str, /) -> Schedule: ...
def _load_onnx(
    model: str | bytes, arrays: dict[str, object], sizes: _Sizes, dynamic: bool, /
) -> _Program: ...
def _save_onnx(path: str, inputs: _Tensors, outputs: _Tensors, sizes: _Sizes) -> None: ...
def _serialize_onnx(inputs: _Tensors, outputs: _Tensors, sizes: _Sizes) -> bytes: ...
def _serialize(code: _Code, /) -> bytes: ...
def _serialize_without_code(code: _Code, /) -> bytes: ...
def _deserialize(data: bytes, /) -> _Code: ...
def _save_kernel(path: str, code: _Code, /) -> None: ...
def _load_kernel(path: str, /) -> _Code: ...
def _program_of(code: _Code, /) -> _Program: ...
def _options_of(code: _Code, /) -> tuple[dict[str, int], int, str, str, bool, bool]: ...
def _build_standalone(
    inputs: _Tensors, outputs: _Tensors, options: _Options, path: str, name: str, /
) -> str: ...

# Operators

def _operator_names() -> list[str]: ...
def _operator_inputs(op: str, /) -> list[str]: ...
def _describe_operator(op: str, /) -> str: ...
def _apply_operator(
    op: str, inputs: _Tensors, attributes: _Attributes, names: list[str], /
) -> list[Tensor]: ...
def _call_operator(
    op: str, inputs: _Borrowed, outputs: _Borrowed, attributes: _Attributes, at: _Placement, /
) -> None: ...
def _run_operator(
    op: str, inputs: _Borrowed, attributes: _Attributes, at: _Placement, /
) -> list[Array]: ...
