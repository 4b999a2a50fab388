import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texc as te

X = np.random.default_rng(0).uniform(0.1, 0.9, (5, 19)).astype(np.float32)


def mapped(function, x=X[0]):
    """What a stage of `function` of each element gives."""
    A = te.placeholder((te.var("n"),), x.dtype)
    return te.build([A], [te.compute(A.shape, lambda i: function(A[i]))])(x)


def reduced(function):
    """What a stage of `function(element, axis)` along each row gives."""
    A = te.placeholder((te.var("n"), te.var("m")))
    k = te.reduce_axis((0, A.shape[1]))
    return te.build([A], te.compute(A.shape[0], lambda i: function(A[i, k], k)))(X)


@pytest.mark.parametrize(
    "name",
    """abs sign isnan isinf isfinite floor ceil round trunc sqrt exp exp2 expm1 log log2 log10 log1p
    sin cos tan asin acos atan sinh cosh tanh real imag conj""".split(),  # noqa: SIM905
)
def test_functions_are_numpys(name):
    assert_allclose(mapped(getattr(te, name)), getattr(np, name)(X[0]), rtol=1e-5)


@pytest.mark.parametrize("name", ["minimum", "maximum", "atan2", "fmod", "pow", "power"])
def test_functions_of_two_are_numpys(name):
    assert_allclose(mapped(lambda x: getattr(te, name)(x, 0.3)), getattr(np, name)(X[0], 0.3), 1e-5)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (x + 1) * (2 - x) - 3 * abs(-x) + x**2,
        lambda x: x // 3 + x % 3 + 100 // (x | 1) + 100 % (x | 1),
        lambda x: ((x << 2) ^ (x >> 1) | 8) & ~x,
        lambda x: (x < -3) | ((x >= 0) & (x != 2) & ~(x > 5)) | (x == 7) ^ (x <= 7),
        lambda x: np.int32(2) * x + np.int32(1),
    ],
)
def test_operators_are_numpys(formula):
    x = np.arange(-9, 10, dtype=np.int32)
    assert_array_equal(mapped(formula, x), formula(x), strict=True)


def test_literals_take_the_other_operands_type():
    assert mapped(lambda x: x + 0.1, np.zeros(1)).item() == 0.1
    assert mapped(lambda x: x + (2**64 - 1), np.zeros(1, np.uint64)).item() == 2**64 - 1
    assert mapped(lambda x: x * te.const(0.1j, "complex128"), np.ones(1)).item() == 0.1j
    assert te.const(1, dtype=np.float16).dtype == "float16"
    assert te.const(1, "int8").astype(float).dtype == "float64"


@pytest.mark.parametrize("select", [te.select, te.Select, te.if_then_else])
def test_guards_may_read_out_of_range(select):
    A = te.placeholder((te.var("n"),))
    B = te.compute(A.shape, lambda i: select((i > 0) & (A[i - 1] > 1), A[i - 1], -1))
    assert_array_equal(te.build([A], [B])(np.float32([1, 2, 3])), [-1, -1, 2])


def test_reductions():
    assert_allclose(reduced(lambda x, k: te.sum(x, axis=k)), X.sum(1), 1e-5)
    assert_allclose(reduced(lambda x, k: te.sum(x, [k], k < 3, 10)), X[:, :3].sum(1) + 10, 1e-5)
    assert_allclose(reduced(te.prod), X.prod(1), 1e-5)
    assert_array_equal(reduced(te.min), X.min(1))
    assert_array_equal(reduced(te.argmin), X.argmin(1))
    assert_array_equal(reduced(lambda x, k: te.any(x > 0.88, axis=k)), (X > 0.88).any(1))
    assert_array_equal(reduced(lambda x, k: te.all(x > 0.12, axis=k)), (X > 0.12).all(1))


def test_reducers_of_plain_values_are_tvms():
    assert_array_equal(mapped(lambda x: te.max(x, 0.5)), np.maximum(X[0], 0.5))
    assert_array_equal(mapped(lambda x: te.all(x > 0.3, x < 0.6)), (X[0] > 0.3) & (X[0] < 0.6))
    assert_array_equal(
        te.build([], te.compute((2, 2), lambda i, j: te.min(i, j)))(), [[0, 0], [0, 1]]
    )


def test_own_reducers():
    product = te.comm_reducer(lambda a, b: a * b, lambda dtype: te.const(1, dtype=dtype))
    assert_allclose(reduced(lambda x, k: product(x, axis=k)), X.prod(1), 1e-5)

    first_max = te.comm_reducer(
        lambda a, b: (te.Select(a[1] >= b[1], a[0], b[0]), te.Select(a[1] >= b[1], a[1], b[1])),
        lambda t0, t1: (te.const(-1, t0), te.min_value(t1)),
        name="first_max",
    )
    place, peak = reduced(lambda x, k: first_max((k.var, te.round(x)), axis=k))
    assert_array_equal(place, X.round().argmax(1))
    assert_array_equal(peak, X.round().max(1))


def test_scatter_scan_and_constants():
    ids = te.constant([2, 0, 2, -1])
    A = te.placeholder((4,))
    e = te.reduce_axis((0, 4))
    start = te.compute((3,), lambda _: 1.0)
    total = te.scatter(start, ids[e], A[e], axis=e, where=ids[e] >= 0)
    peak = te.scatter(start, [ids[e] % 3], A[e], [e], te.max)
    running = te.scan(A.shape, lambda i: A[i], reducer=te.prod)
    results = te.build([A], [total, peak, running])(np.float32([2, 3, 4, 5]))
    assert [result.tolist() for result in results] == [[4, 1, 7], [3, 1, 5], [2, 6, 24, 120]]


def test_extern_stages_call_python_and_pass_on_its_errors():
    def sort(ins, outs):
        if not len(ins[0]):
            raise KeyError("nothing to sort")
        outs[0][:] = np.sort(ins[0])

    A = te.placeholder((te.var("n"),))
    kernel = te.build([A], te.ops.negative(te.extern(A.shape, [A], sort)))
    assert_array_equal(kernel(X[0]), -np.sort(X[0]))
    with pytest.raises(KeyError, match="nothing to sort"):
        kernel(X[0, :0])


def doubling_extern(function, dtype=None):
    """What the stage gives for [1, 2, 3], in memory that held other numbers."""
    A = te.placeholder((3,))
    kernel = te.build([A], te.extern((3,), [A], function, "twice", dtype))
    return kernel(np.float32([1, 2, 3]), out=np.full(3, 77, dtype or np.float32)).tolist()


@pytest.mark.parametrize(
    "function",
    [
        lambda ins, outs: 2 * ins[0],
        lambda ins, outs: [2 * ins[0].astype(float)],
        lambda ins, outs: [2, 4, 6],
        lambda ins, outs: outs.__setitem__(0, 2 * ins[0]),
        lambda ins, outs: np.multiply(ins[0], 2, out=outs[0]),
        lambda ins, outs: np.multiply(ins[0], 2, out=outs[0]).copy(),
        lambda ins, outs: np.multiply(ins[0], 2, out=outs[0]).size,
        lambda ins, outs: np.add(outs[0], 2 * ins[0], out=outs[0]).sum(),
    ],
)
def test_an_extern_function_writes_or_returns_its_result(function):
    assert doubling_extern(function) == [2, 4, 6]


def test_an_extern_function_may_keep_its_arrays():
    kept = []
    A = te.placeholder((3,))
    stage = te.extern((3,), [te.ops.negative(A)], lambda ins, outs: kept.append(ins[0]))
    kernel = te.build([A], stage)
    for x in ([1, 2, 3], [4, 5, 6]):
        kernel(np.float32(x))
    assert_array_equal(kept, [[-1, -2, -3], [-4, -5, -6]])


def test_what_an_extern_function_leaves_unwritten_is_zero():
    assert doubling_extern(lambda ins, outs: None) == [0, 0, 0]
    assert doubling_extern(lambda ins, outs: outs[0][1:].fill(5)) == [0, 5, 5]


@pytest.mark.parametrize(
    ("function", "dtype", "words"),
    [
        (lambda ins, outs: ins[0][1:], None, r"twice has the shape \(3,\).*returns \(2,\)"),
        (lambda ins, outs: ins[0].sum(), None, r"returns \(\)"),
        (lambda ins, outs: ins[0] / 2, "int32", "twice is int32.*returns float32"),
        (lambda ins, outs: [1, 2, 300], "int8", "twice is int8"),
        (lambda ins, outs: outs[0].fill(1) or ins[0], None, "returns another"),
    ],
)
def test_an_extern_functions_wrong_result_is_refused(function, dtype, words):
    with pytest.raises(te.Error, match=words):
        doubling_extern(function, dtype)


def test_gradients():
    A, head = te.placeholder((19,)), te.placeholder((19,))
    B = te.ops.sin(A)
    plain, seeded = te.build([A, head], te.gradient(B, A) + te.gradient([B], [A], head))(X[0], X[1])
    assert_allclose(plain, np.cos(X[0]), 1e-5)
    assert_allclose(seeded, np.cos(X[0]) * X[1], 1e-5)


def test_tensors_describe_themselves():
    n = te.var("n", dtype="int32")
    A = te.placeholder((n, 3, n + 1), np.int8, name="A")
    assert (A.name, A.dtype, A.ndim, A.shape) == ("A", "int8", 3, (n, 3, n + 1))
    assert {n: 1}[A.shape[0]] == 1
    assert A(0, 1, 2).same_as(A[0, 1, 2])
    assert repr(A) == "<texc.Tensor A: int8[n, 3, n + 1]>"


n = te.var("n")
A = te.placeholder((n,), name="A")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: te.compute((n,), lambda i: A[i] if A[i] > 0 else 0), "select"),
        (lambda: te.compute((n,), lambda i: te.select(0 < i < n, 1, 0)), "select.*&"),
        (lambda: te.compute((n,), lambda i: max(A[i], 0)), "select.*maximum"),
        (lambda: bool(A[0] == A[0]), "select"),
        (lambda: bool(n == 3), "select"),
        (lambda: sum(A[i] for i in range(n)), "reduce_axis"),
        (lambda: math.exp(A[0]), "math"),
        (lambda: te.compute((n,), lambda i, j: 0, name="B"), r"B has 1 dim.*\(i, j\)"),
        (lambda: te.compute((n,), lambda i: None), "but got NoneType"),
        (lambda: te.compute((n,), lambda i: A), "read an element"),
        (lambda: A[0] * np.ones(2), "texc.constant"),
        (lambda: A[0] * 1j, "complex64"),
        (lambda: A[0, 0], "A"),
        (lambda: n + 2**64, "fits no integer"),
        (lambda: n / 2, "//"),
        (lambda: te.sum(A[0], axis=0), "reduce_axis"),
        (lambda: te.reduce_axis(n), "pair"),
        (lambda: te.placeholder((n,), "float33"), "no type called float33"),
        (lambda: te.var("alpha", "float32"), "placeholder"),
        (lambda: te.build([A], [A[0]]), "outputs must hold"),
        (lambda: te.build([A], [A], target="llvm"), "no target called 'llvm'"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(te.Error, match=f"(?s){words}"):
        mistake()


def test_a_fault_found_later_points_at_its_line():
    small = te.placeholder((3,), name="small")
    with pytest.raises(te.Error, match=r"test_definitions\.py:\d+.*small"):
        te.build([small], [te.compute((4,), lambda i: small[i])])
