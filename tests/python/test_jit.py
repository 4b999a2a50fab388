import collections
import concurrent.futures
import math
import pickle

import ml_dtypes
import numpy as np
import pytest

import texc as te

rng = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


@te.jit
def rms_norm(x, g, eps=1e-6):
    """Each row over its root mean square."""
    return x * te.rsqrt((x * x).mean(axis=-1, keepdims=True) + eps) * g


def expected_norm(x, g, eps=1e-6):
    x = x.astype(np.float64)
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + eps) * g.astype(np.float64)


@pytest.mark.parametrize("shape", [(7,), (3, 7), (1, 7), (2, 1, 3, 7), (0, 7)])
@pytest.mark.parametrize(
    ("dtype", "error"),
    [(np.float64, 1e-14), (np.float32, 1e-6), (np.float16, 4e-3), (ml_dtypes.bfloat16, 4e-2)],
)
def test_it_takes_any_float_type_and_rank(shape, dtype, error):
    x, g = normal(*shape, dtype=dtype), normal(7, dtype=dtype)
    for _ in range(2):  # The second call is the quick kind.
        y = rms_norm(x, g)
        assert (type(y), y.dtype) == (np.ndarray, x.dtype)
        np.testing.assert_allclose(y.astype(np.float64), expected_norm(x, g), rtol=error)


def test_only_extents_of_one_need_another_kernel():
    add = te.jit(lambda a, b: a + b)
    for n, m in [(2, 2), (3, 5), (9, 4), (100, 100)]:
        assert add(np.ones((n, m)), np.ones(m)).shape == (n, m)
    assert len(add.kernels) == 1
    assert add(np.ones((3, 1)), np.ones(4)).shape == (3, 4)
    assert len(add.kernels) == 2
    with pytest.raises(te.Error, match="a has the extent 3 in dimension 1, but b has 4"):
        add(np.ones((2, 3)), np.ones(4))


def test_numbers_share_a_kernel_and_take_the_type_that_they_meet():
    step = te.jit(lambda x, rate, count: x * (1 - rate ** (count + 1)) + count)
    x = normal(5, dtype=np.float16)
    for count in range(1, 6):
        for y in (step(x, 0.1 * count, count), step(x, count=count, rate=0.1 * count)):
            assert y.tolist() == (x * (1 - (0.1 * count) ** (count + 1)) + count).tolist()
    assert len(step.kernels) == 2


def test_a_number_that_python_needs_is_compiled_in():
    @te.jit
    def function(x, axis, scale, shift):
        assert isinstance(scale, float)
        return (x.sum(axis) if scale > 0 else x.max(axis)) * math.sqrt(abs(scale)) + shift

    x = normal(3, 4)
    for axis, scale, shift in [(0, 4.0, 1.0), (1, 4.0, 2.0), (0, -4.0, 3.0), (0, 4.0, 4.0)] * 2:
        wanted = (x.sum(axis) if scale > 0 else x.max(axis)) * 2 + shift
        np.testing.assert_allclose(function(x, axis, scale, shift), wanted, rtol=1e-6)
    assert len(function.kernels) == 3


def test_an_extent_that_python_needs_is_compiled_in():
    total = te.jit(lambda x: sum(x[:, j] for j in range(x.shape[1])))
    for shape in [(5, 2), (6, 2), (5, 3), (7, 3), (9, 2)]:
        assert total(np.ones(shape)).tolist() == [shape[1]] * shape[0]
    assert len(total.kernels) == 2


def test_floats_of_extents_keep_their_precision_and_the_arrays_type():
    scaled = te.jit(lambda x: x * x.shape[0] ** -0.5 + 1 / x.size)
    for n in (3, 7):
        np.testing.assert_allclose(scaled(np.ones(n)), n**-0.5 + 1 / n, rtol=1e-15)
    assert len(scaled.kernels) == 1
    assert scaled(np.ones(3, np.float16)).dtype == np.float16


def test_an_int_that_does_not_fit_is_an_error_at_any_call():
    add = te.jit(lambda x, k: x + k)
    assert add(np.ones(2, np.uint8), 3).tolist() == [4, 4]
    with pytest.raises(te.Error, match="300"):
        add(np.ones(2, np.uint8), 300)


def test_other_arguments_are_told_apart():
    function = te.jit(lambda x, f, how: f(x) * {None: 1, True: 2, "three": 3}[how])
    x = np.float32([4, 9])
    for _ in range(2):
        results = [function(x, te.sqrt, how)[0] for how in (None, True, "three")]
        assert [*results, function(x, abs, None)[0]] == [2, 4, 6, 4]
    with pytest.raises(te.Error, match="could change unseen"):
        function(x, te.sqrt, object())


def test_arguments_and_results_may_be_nested():
    Pair = collections.namedtuple("Pair", "low high")

    @te.jit
    def function(layers, x):
        for layer in layers:
            x = x @ layer["w"] + layer["b"]
        return {"range": Pair(x.min(), x.max()), "all": [x], "first": x[0], "none": None}

    result = function([{"w": np.eye(2), "b": 1.0}] * 2, np.array([1.0, 5.0]))
    assert result["range"] == Pair(3, 7)
    assert (result["all"][0].tolist(), result["first"], result["none"]) == ([3, 7], 3, None)


def test_a_body_mixes_arrays_compute_and_other_functions():
    @te.jit
    def function(x, g, alpha, seed):
        y = rms_norm(x, g)
        noise = te.compute(y.shape, lambda i, j: te.random_uniform(seed, j) * alpha)
        return y, noise

    x, g = normal(3, 4), normal(4)
    (y, first), (_, second) = (function(x, g, 0.5, seed) for seed in (1, 2))
    np.testing.assert_allclose(y, expected_norm(x, g), rtol=1e-6)
    assert first.max() < 0.5
    assert not np.array_equal(first, second)
    assert len(function.kernels) == 1


def test_the_data_may_decide_a_size():
    positive = te.jit(lambda x: x[x > 0])
    assert positive(np.array([1, -1, 2])).tolist() == [1, 2]
    assert positive(np.array([-1, 3, -2])).tolist() == [3]


def test_arguments_are_updated_in_place():
    @te.jit
    def step(w, momentum, gradient, rate):
        momentum *= 0.5
        momentum += gradient
        w[1:] -= rate * momentum[1:]
        return w

    w, momentum = np.zeros(3), np.full(3, 2.0)
    for _ in range(2):
        assert step(w, momentum, np.ones(3), 0.25) is w
    assert (w.tolist(), momentum.tolist()) == ([0, -1, -1], [2, 2, 2])
    te.jit(lambda x: te.in_place(x[::-1], x))(w)
    assert w.tolist() == [-1, -1, 0]
    with pytest.raises(te.Error, match="int64 cannot be updated with float"):
        step(np.zeros(3, np.int64), np.zeros(3, np.int64), np.ones(3), 0.25)


def views_and_aliases(x):
    row, turned, kept = x[1], x.T, x.copy()
    row += 10
    x[0][1:] = 5
    turned[2] *= 2
    x.reshape(-1)[::4] -= 1
    y = z = x * 1
    y += row
    picked = y[[0, 1, 0]]
    picked += 1
    return row * 1, turned * 1, kept, z


def test_views_and_aliases_are_numpys():
    mine, theirs = np.arange(6.0).reshape(2, 3), np.arange(6.0).reshape(2, 3)
    function = te.jit(views_and_aliases)
    function.profile(mine)
    np.testing.assert_equal((function(mine), mine), (views_and_aliases(theirs), theirs))


@pytest.mark.parametrize("part", [lambda x: x.T, lambda x: x[:, :2]])
def test_an_assignment_that_numpy_might_copy_is_refused(part):
    def through_it(x):
        part(x).reshape(-1)[0:2] = 9

    def under_it(x):
        flat = part(x).reshape(-1)
        x += 1
        return flat

    x = np.zeros((2, 3))
    for function in (through_it, under_it):
        with pytest.raises(te.Error, match="reshaped slice or transpose"):
            te.jit(function)(x)
    assert not x.any()


def test_a_computed_position_gives_a_view():
    def function(x, scores):
        best = scores.argmax()
        row = x[best]
        best -= 1
        row += 1
        x[best] = row
        x[best][1:] = 7
        x[best] += 1
        return row * 1

    mine, theirs, scores = np.zeros((3, 2)), np.zeros((3, 2)), np.array([0.0, 1.0, 2.0])
    got, wanted = te.jit(function)(mine, scores), function(theirs, scores)
    np.testing.assert_equal((got, mine), (wanted, theirs))


def through_a_reshaping(x):
    x.reshape(-1)[0:2] = 9


def under_a_reshaping(x):
    flat = x.ravel().reshape(1, -1)
    x += 1
    return flat


@pytest.mark.parametrize("body", [through_a_reshaping, under_a_reshaping])
def test_an_argument_that_numpy_might_copy_to_reshape_is_refused(body):
    function, mine, theirs = te.jit(body), np.zeros((2, 3)), np.zeros((2, 3))
    np.testing.assert_equal((function(mine), mine), (body(theirs), theirs))
    for strided in (mine.T, mine[:, :2]):
        with pytest.raises(te.Error, match="a reshaping of x"):
            function(strided)
    np.testing.assert_equal(mine, theirs)
    assert te.jit(lambda x: x.reshape(-1))(mine.T).tolist() == mine.T.ravel().tolist()


def test_parts_are_views_and_updates_keep_the_type():
    def function(z, x):
        real, imaginary, same = z.real, z.imag, x.real
        real += 1
        imaginary *= 2
        same += 3
        narrow = x.astype("float32")
        narrow += x
        return narrow

    mine, theirs = ([np.array([1 + 2j, 3j]), np.ones(2)] for _ in range(2))
    got, wanted = te.jit(function)(*mine), function(*theirs)
    np.testing.assert_equal((got, got.dtype, mine), (wanted, wanted.dtype, theirs))


def test_it_keeps_a_bounded_set_of_kernels():
    first = te.jit(lambda x, k: x[:k])
    for k in [*range(70), 0, 69]:
        assert len(first(np.ones(80), k)) == k
    assert len(first.kernels) == 64


def test_threads_may_call_it_at_once():
    scale = te.jit(lambda x, k: x[:k] * k)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda i: scale(np.ones(9), i % 5).sum(), range(200)))
    assert totals == [(i % 5) ** 2 for i in range(200)]


def test_it_shows_its_code_and_its_time():
    x, g = normal(3, 4), normal(4)
    assert "rsqrt" in rms_norm.lower(x, g)
    program = te.parse_program(rms_norm.lower(x, g, emit="te"))
    assert te.build(*program)(x, g).tolist() == rms_norm(x, g).tolist()
    backward = te.parse_program(rms_norm.lower_backward(x, g, emit="te"))
    assert [output.name for output in backward.outputs] == ["dx", "dg"]
    assert rms_norm.profile(x, g).ms > 0


def test_it_is_still_the_function_to_its_users():
    assert (rms_norm.__name__, rms_norm.__doc__) == (
        "rms_norm",
        "Each row over its root mean square.",
    )
    assert pickle.loads(pickle.dumps(rms_norm)) is rms_norm
    assert te.jit(threads=1)(lambda: te.ops.range(3))().tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'g'"):
        rms_norm(normal(3))
