import numpy as np
import pytest

import texc as te

rng = np.random.default_rng(0)
X = rng.standard_normal((4, 5, 6)).astype(np.float32)
Y = rng.standard_normal((5, 6)).astype(np.float32)
ROWS = np.array([[3, -1], [0, 0]])


def run(function, *arrays, symbolic):
    inputs = [
        te.placeholder([te.var("n") if symbolic and n > 1 else n for n in a.shape], a.dtype)
        for a in arrays
    ]
    result = function(*inputs)
    outputs = [result if isinstance(result, te.Tensor) else te.compute((), lambda: result)]
    return te.build(inputs, outputs)(*arrays)


def assert_same(got, wanted):
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=2e-6)


AS_IN_NUMPY = """
    x + y; 2 - x * y / 3; -abs(x) ** 2; 2 ** y; x // 0.25 + y % 0.5; (x > y) & ~(y <= 0) | (x == x)
    np.float32(2) * x; x * 1j; x * (y != 0); x - x[0, -1, 2]; x[0, 0, 0] * y; x / x.sum()
    x @ y.T; x.mT @ y; y[0] @ y.T; x.T; x.transpose(1, 2, 0); x.swapaxes(0, -1)
    x.reshape(-1, y.shape[1]); x.reshape((2, -1)); x.flatten(); x[:, :1].squeeze(1)
    x.sum(); x.mean(axis=(0, 2), keepdims=True); x.prod(1); x.max(-1); x.min(); x.var(1, ddof=1)
    x.std(); (x > 0).sum(0); (x > 0).any(1); x.all(); x.argmax(); x.argmin(1, keepdims=True)
    x.cumsum(1); y.cumprod(); x.clip(0); x.clip(max=0.5); x.clip(-1, y); x.astype("int8")
    x[1]; x[-1, 2]; x[..., 0]; x[1:, ::2, -3:]; x[::-1, 3:0:-2]; x[None, :, None, ..., None]
    x[:, 7:]; x[-9:9]; x[rows]; x[:, rows]; x[rows, :, rows]; x[:, rows, rows[0]]; x[0, :, rows]
    x[[2, 0]]; x[x > 0]; x[:, y > 0]; x[rows[0, 0]]; x[..., : x.shape[-1] // 2]
"""


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    "text", [e.strip() for e in AS_IN_NUMPY.replace("\n", ";").split(";") if e.strip()]
)
def test_tensors_behave_as_numpys_arrays(text, symbolic):
    function = eval(f"lambda x, y, rows: {text}")
    assert_same(run(function, X, Y, ROWS, symbolic=symbolic), np.asarray(function(X, Y, ROWS)))


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "x[1] = y",
        "x[...] = 2",
        "x[::2, -1] = y[0]",
        "x[3:0:-2, None, 1:] += 1",
        "x[x > 0] = 0",
        "x[x > 0] *= 2",
        "x[rows] = y",
        "x[1:, rows[0], 2] = 7",
        "x[rows[0], :, rows[1]] = y[:, 0]",
    ],
)
def test_assignments_are_numpys(text, symbolic):
    def function(x, y, rows):
        x = x * 1
        exec(text, {}, {"x": x, "y": y, "rows": rows})
        return x

    assert_same(run(function, X, Y, ROWS, symbolic=symbolic), function(X, Y, ROWS))


def test_the_languages_functions_take_whole_tensors():
    def function(x, y):
        scores = te.where(x > 0, te.log1p(te.exp(x)), te.maximum(y, 0.5))
        return te.sum(scores, axis=0) + te.argmax(x, 0) + te.ops.minimum(y, 0)

    wanted = np.where(X > 0, np.log1p(np.exp(X)), np.maximum(Y, 0.5)).sum(0) + np.minimum(Y, 0)
    assert_same(run(function, X, Y, symbolic=True), wanted + X.argmax(0).astype(np.float32))


def test_einsum_takes_its_equation_first_or_last():
    assert_same(te.einsum("bij,ij->b", X, Y), te.ops.einsum(X, Y, "bij,ij->b"))
    assert_same(te.einsum("bij,ij->b", X, Y), np.einsum("bij,ij->b", X, Y))


def test_integers_neither_wrap_in_sums_nor_round_in_means():
    data = np.full(5, 255, np.uint8)
    data[0] = 254
    assert run(lambda x: x.sum(), data, symbolic=True) == 1274
    assert run(lambda x: x.mean(), data, symbolic=True) == np.float32(254.8)
    assert run(lambda x: x / 2, data, symbolic=True)[1] == 127.5


def test_a_scalar_tensor_stands_for_its_element():
    def function(y):
        total = y.sum()
        return te.compute(y.shape, lambda i, j: total * y[i, j] - y[i, j] / total)

    assert_same(run(function, Y, symbolic=True), Y.sum() * Y - Y / Y.sum())


def test_a_chain_of_operators_is_one_loop_nest():
    A = te.placeholder((te.var("n"), 64))
    assert (
        len(
            te.build([A], [te.exp(A.T * 2 + 1)[::2]])
            .profile(np.ones((8, 64), "f"), seconds=0.01, limits=False)
            .stages
        )
        == 1
    )


def test_sizes_of_one_name_are_distinct_and_checked_where_they_meet():
    A, B, C = (te.placeholder((te.var("n"),), name=name) for name in "ABC")
    kernel = te.build([A, B, C], [A + B, C * 2])
    assert kernel.size_names == ("n_1", "n_2", "n_3")
    assert [each.shape for each in kernel.inputs] == [("n_1",), ("n_2",), ("n_3",)]
    assert [r.tolist() for r in kernel(*(np.ones(n, "f") for n in (2, 2, 1)))] == [[2, 2], [2]]
    with pytest.raises(te.Error, match="A has the extent 2 in dimension 0, but B has 3"):
        kernel(*(np.ones(n, "f") for n in (2, 3, 1)))
    with pytest.raises(te.Error, match="no size called n"):
        te.build([A, B], [A + B], sizes={"n": 2})
    again = te.parse_program(te.lower([A, B, C], [A + B, C * 2], emit="te"))
    assert te.build(*again).size_names == kernel.size_names


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: 1 if x > 0 else 0, "not a Python bool"),
        (lambda x: x + np.ones(6), "make the array an argument"),
        (lambda x: x[0, 0, :], "has 2 dimensions"),
        (lambda x: x[x], "integer type"),
        (lambda x: x[5], "out of range"),
        (lambda x: x[:0].max(), "is empty"),
        (lambda x: x[x[1:] > 0], "a mask has the extent 4"),
        (lambda x: te.max(x, 0), "two things"),
        (lambda x: np.stack([x]), "NumPy cannot take"),
        (lambda x: te.compute((5,), lambda i: x[i]), "2 dimensions"),
        (lambda x: te.compute((5,), lambda i: x[i, 0] * x), r"read an element, as in A\[i, j\]"),
        (lambda x: (x + 0).__setitem__(9, 1), "out of range"),
    ],
)
def test_mistakes_are_explained(function, words):
    with pytest.raises(te.Error, match=words):
        run(function, Y, symbolic=False)


def test_a_tensor_can_be_a_key():
    A, B = te.placeholder((3,)), te.placeholder((3,))
    assert {A: 1, B: 2}[te.Tensor(A)] == 1


def test_tvms_habits_point_to_its_page():
    A = te.placeholder((3,))
    for habit in (lambda: te.create_schedule, lambda: A.op, lambda: te.Schedule()[A]):
        with pytest.raises((AttributeError, te.Error), match=r"docs/tvm\.md"):
            habit()
    with pytest.raises(AttributeError, match=r"texc\.ops\.softmax"):
        _ = te.softmax


def test_notebooks_show_names_as_text():
    A = te.placeholder((3,), name="<A>")
    kernel = te.build([A], [te.ops.exp(A, name="<B>")])
    profile = kernel.profile(np.ones(3, "f"), seconds=0.01, limits=False)
    for shown in (kernel, profile, te.Schedule().comment("<B>")):
        assert "<B>" not in shown._repr_html_()
    assert "&lt;A&gt;" in kernel._repr_html_()
    assert "<meter" in profile._repr_html_()
