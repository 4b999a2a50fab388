"""Recurrences, sizes from data and updates in place, as Python spells them."""

import pickle

import numpy as np
import pytest
import torch

import texc as te

n, m = te.var("n"), te.var("m")
X = te.placeholder((n, m), name="X")
x = np.random.default_rng(0).standard_normal((9, 5), np.float32)


def test_scan_takes_the_arguments_of_tvm():
    state = te.placeholder((n, m))
    init = te.compute((1, m), lambda _, i: X[0, i])
    update = te.compute((n, m), lambda t, i: state[t - 1, i] + X[t, i])
    kernel = te.build([X], te.scan(init, update, state, inputs=[X], name="Y"))
    np.testing.assert_array_equal(kernel(x), x.cumsum(0))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(kernel))(x), x.cumsum(0))


def test_scan_with_two_states_and_a_reduction_two_steps_back():
    p, q = te.placeholder((n, m)), te.placeholder((n,))
    p0, q0 = te.compute((2, m), lambda t, i: X[t, i]), te.compute((2,), lambda t: 0.0)
    k = te.reduce_axis((0, m))
    peak = te.compute((n,), lambda t: te.max(p[t - 2, k], axis=k))
    q_next = te.compute((n,), lambda t: q[t - 1] + peak[t])
    p_next = te.compute((n, m), lambda t, i: X[t, i] - q_next[t])
    actual = te.build([X], te.scan([p0, q0], [p_next, q_next], [p, q]))(x)

    expected = x.copy(), np.zeros(len(x), np.float32)
    for t in range(2, len(x)):
        expected[1][t] = expected[1][t - 1] + expected[0][t - 2].max()
        expected[0][t] -= expected[1][t]
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_scan_takes_a_reducer_of_tuples():
    ends = te.comm_reducer(
        lambda a, b: (te.minimum(a[0], b[0]), te.maximum(a[1], b[1])),
        lambda low, high: (te.max_value(low), te.min_value(high)),
    )
    low, high = te.build([X], te.scan((n, m), lambda i, j: (X[i, j], X[i, j]), 0, ends))(x)
    np.testing.assert_array_equal(low, np.minimum.accumulate(x))
    np.testing.assert_array_equal(high, np.maximum.accumulate(x))


def test_a_read_that_is_not_earlier_is_shown():
    with pytest.raises(te.Error, match=r"H\[t, i\].*not provably"):
        te.build([X], te.recurrence((n, m), lambda H, t, i: H[t, i] + X[t, i], name="H"))
    with pytest.raises(te.Error, match="lonely"):
        te.build([X], te.ops.add(X, te.state((n, m), name="lonely")))


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_a_computed_size_trims_the_room_that_is_given(convert):
    kernel = te.build([X], te.ops.nonzero(te.ops.relu(X)))
    expected = np.argwhere(x > 0)
    np.testing.assert_array_equal(kernel(convert(x)), expected)
    room = np.full((x.size, 2), -7)
    np.testing.assert_array_equal(kernel(convert(x), out=convert(room)), expected)
    assert (room[len(expected) :] == -7).all()
    with pytest.raises(te.Error, match=f"room for {len(expected)}"):
        kernel(convert(x), out=convert(room[:3]))


def test_a_size_from_data_is_checked():
    length = te.placeholder((), "int64", "length")
    kernel = te.build([length], te.compute((te.size_from(length[()]),), lambda i: i * i))
    assert kernel.computed_size_names == ("count",)
    assert kernel(4).tolist() == [0, 1, 4, 9]
    for bad in (-1, 2**41):
        with pytest.raises(te.Error, match=f"computes {bad} for the size count"):
            kernel(bad)


def test_gradient_through_a_computed_size():
    mask = te.placeholder((n,), "bool", "mask")
    function = te.torch.function([X, mask], te.ops.exp(te.ops.compress(X, mask)))
    rows, chosen = torch.from_numpy(x).requires_grad_(), torch.arange(len(x)) % 3 == 0
    function(rows, chosen).sum().backward()
    torch.testing.assert_close(rows.grad, rows.detach().exp() * chosen[:, None])


@pytest.mark.parametrize("step", [1, 2])
def test_an_output_updates_its_input(step):
    flipped = te.compute((n, m), lambda i, j: X[n - 1 - i, j] + 1)
    kernel = te.build([X], te.in_place(flipped, X))
    whole = x.copy()
    part = whole[::step]
    assert kernel(part) is part
    np.testing.assert_array_equal(whole[::step], x[::step][::-1] + 1)

    part.flags.writeable = False
    with pytest.raises(te.Error, match="read-only"):
        kernel(part)


def test_autograd_hears_of_an_update():
    doubled = te.in_place(te.ops.add(X, X), X)
    factor = torch.ones(2, 2)
    product = (torch.ones(2, 2, requires_grad=True) * factor).sum()
    te.build([X], doubled)(factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with pytest.raises(te.Error, match="in place"):
        te.torch.function([X], doubled)


def test_gradient_through_complex_numbers():
    def spectrum(i, j):
        z = te.complex(X[i, j], X[i, m - 1 - j])
        return abs(z * z / te.conj(z + 3))

    rows = torch.from_numpy(x).requires_grad_()
    z = torch.complex(rows, rows.flip(1))
    results = (
        te.torch.function([X], te.compute((n, m), spectrum))(rows),
        (z * z / (z + 3).conj()).abs(),
    )
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), rows) for y in results))
