import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self, SupportsFloat, TypeAlias

import numpy as np

_Value: TypeAlias = Expr | SupportsFloat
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

def abs(x: _Value, /) -> Expr:
    """The magnitude; real for a complex number."""

def sign(x: _Value, /) -> Expr:
    """-1, 0 or 1; NaN stays NaN."""

def isnan(x: _Value, /) -> Expr:
    """Whether x is NaN."""

def isinf(x: _Value, /) -> Expr:
    """Whether x is infinite."""

def isfinite(x: _Value, /) -> Expr:
    """Whether x is neither NaN nor infinite."""

def floor(x: _Value, /) -> Expr:
    """x rounded down, in its own type."""

def ceil(x: _Value, /) -> Expr:
    """x rounded up, in its own type."""

def round(x: _Value, /) -> Expr:
    """x rounded to the nearest whole number; a tie goes to the even one."""

def trunc(x: _Value, /) -> Expr:
    """x rounded towards zero, in its own type."""

def sqrt(x: _Value, /) -> Expr:
    """The square root."""

def rsqrt(x: _Value, /) -> Expr:
    """1 / sqrt(x)."""

def exp(x: _Value, /) -> Expr:
    """e to the power x."""

def exp2(x: _Value, /) -> Expr:
    """2 to the power x."""

def expm1(x: _Value, /) -> Expr:
    """exp(x) - 1, accurate near 0."""

def log(x: _Value, /) -> Expr:
    """The natural logarithm."""

def log2(x: _Value, /) -> Expr:
    """The logarithm to base 2."""

def log10(x: _Value, /) -> Expr:
    """The logarithm to base 10."""

def log1p(x: _Value, /) -> Expr:
    """log(1 + x), accurate near 0."""

def sin(x: _Value, /) -> Expr:
    """The sine of x radians."""

def cos(x: _Value, /) -> Expr:
    """The cosine of x radians."""

def tan(x: _Value, /) -> Expr:
    """The tangent of x radians."""

def asin(x: _Value, /) -> Expr:
    """The inverse sine, in radians."""

def acos(x: _Value, /) -> Expr:
    """The inverse cosine, in radians."""

def atan(x: _Value, /) -> Expr:
    """The inverse tangent, in radians."""

def sinh(x: _Value, /) -> Expr:
    """The hyperbolic sine."""

def cosh(x: _Value, /) -> Expr:
    """The hyperbolic cosine."""

def tanh(x: _Value, /) -> Expr:
    """The hyperbolic tangent."""

def erf(x: _Value, /) -> Expr:
    """The error function."""

def sigmoid(x: _Value, /) -> Expr:
    """1 / (1 + exp(-x))."""

def real(x: _Value, /) -> Expr:
    """The real part; a real number is its own."""

def imag(x: _Value, /) -> Expr:
    """The imaginary part."""

def conj(x: _Value, /) -> Expr:
    """The complex conjugate."""

def popcount(x: _Value, /) -> Expr:
    """The number of bits that are set in an integer."""

def stop_gradient(x: _Value, /) -> Expr:
    """x itself, but no gradient flows through it."""

def minimum(a: _Value, b: _Value, /) -> Expr:
    """The lesser of two values; NaN if either is."""

def maximum(a: _Value, b: _Value, /) -> Expr:
    """The greater of two values; NaN if either is."""

def atan2(a: _Value, b: _Value, /) -> Expr:
    """The angle of the point (b, a), in radians."""

def random_bits(a: _Value, b: _Value, /) -> Expr:
    """64 random bits, for the seed a and the index b."""

def random_uniform(a: _Value, b: _Value, /) -> Expr:
    """A random float32 in [0, 1), for the seed a and the index b."""

def random_normal(a: _Value, b: _Value, /) -> Expr:
    """A standard normal float32, for the seed a and the index b."""

def fmod(a: _Value, b: _Value, /) -> Expr:
    """The remainder of a / b, with the sign of a."""

def pow(a: _Value, b: _Value, /) -> Expr:
    """a ** b. For an integer a, b must be a constant that is not negative."""

def power(a: _Value, b: _Value, /) -> Expr:
    """TVM's name for pow."""

def complex(a: _Value, b: _Value, /) -> Expr:
    """The complex number a + bj."""

def floordiv(a: _Value, b: _Value, /) -> Expr:
    """a // b: it rounds down, and an integer by zero gives 0."""

def floormod(a: _Value, b: _Value, /) -> Expr:
    """a % b: it has the sign of b, and an integer by zero gives 0."""

def indexdiv(a: _Value, b: _Value, /) -> Expr:
    """TVM's name for floordiv."""

def indexmod(a: _Value, b: _Value, /) -> Expr:
    """TVM's name for floormod."""

def select(condition: _Value, true_value: _Value, false_value: _Value) -> Expr:
    """Only the chosen side is evaluated: the other may read out of range."""

def Select(condition: _Value, true_value: _Value, false_value: _Value) -> Expr:
    """Only the chosen side is evaluated: the other may read out of range."""

def if_then_else(condition: _Value, true_value: _Value, false_value: _Value) -> Expr:
    """Only the chosen side is evaluated: the other may read out of range."""

def clamp(x: _Value, low: _Value, high: _Value) -> Expr:
    """minimum(maximum(x, low), high)."""

def cast(x: _Value, dtype: _DType) -> Expr:
    """x in another type. Integers wrap; a float truncates and saturates to one."""

def bitcast(x: _Value, dtype: _DType) -> Expr:
    """The bits of x, as another type of the same size."""

def min_value(dtype: _DType) -> Expr:
    """The least value of a type; minus infinity for floats."""

def max_value(dtype: _DType) -> Expr:
    """The greatest value of a type; infinity for floats."""

def argmin(expr: _Value, axis: Axis, where: _Value | None = None) -> Expr:
    """The axis's value at the first extreme or the first NaN, and -1 over nothing."""

def argmax(expr: _Value, axis: Axis, where: _Value | None = None) -> Expr:
    """The axis's value at the first extreme or the first NaN, and -1 over nothing."""

def _expr(value: object) -> Expr: ...
def _dtype(dtype: _DType, /) -> str: ...
def _const(value: _Value, dtype: _DType, /) -> Expr: ...
def _var(name: str, /) -> Expr: ...
def _axis(extent: object, name: str, /) -> Axis: ...
def _reduce_axis(lo: _Value, hi: _Value, name: str, /) -> Axis: ...

# Tensors

class Tensor:
    """A placeholder, a constant or a stage's result. `A[i, j]` reads an element."""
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
    def __getitem__(self, indices: _Shape, /) -> Expr: ...
    def __call__(self, *indices: Expr | int) -> Expr: ...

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

def in_place(value: Tensor, input: Tensor) -> Tensor:
    """`value`, as an output that a call writes into the array of the placeholder `input`."""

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
    def online_softmax(self, stage: str, steps: int) -> Self:
        """Makes attention a recurrence over `steps` keys at a time, given its maximum."""
    def one_pass(self, stage: str, steps: int) -> Self:
        """Finds a sum of exponentials together with their maximum, `steps` at a time."""
    def split_scan(self, scan: str, steps: int) -> Self:
        """Cuts a scan into parts of `steps`, which can run side by side."""
    def merge_scatters(self, scatter: str) -> Self:
        """Makes one scatter of a chain of sums, with a loop `update` over their updates."""
    def winograd(self, loop: str) -> Self:
        """Computes a window of three taps along this loop with fewer multiplications."""
    def bind(self, loop: str, gpu_axis: str) -> Self:
        """On a GPU, maps a loop to blockIdx.x, threadIdx.y and so on."""
    def scope(self, stage: str, memory: str) -> Self:
        """On a GPU, keeps a stage in `shared` memory or in `registers`."""
    def pad(self, stage: str, elements: int) -> Self:
        """Leaves `elements` unused after each row of a stage."""
    def double_buffer(self, stage: str) -> Self:
        """Fetches the next step's part of a shared stage while this step's is in use."""
    def tensorize(self, loop: str) -> Self:
        """Runs this loop and the two inside it, a 16 x 16 x 16 product, on tensor cores."""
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
def _options_of(code: _Code, /) -> tuple[dict[str, int], int, str, str, bool]: ...
def _build_standalone(
    inputs: _Tensors, outputs: _Tensors, options: _Options, path: str, name: str, /
) -> str: ...

# Operators

def _operator_names() -> list[str]: ...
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
