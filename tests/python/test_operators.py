import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texc as te
from texc import ops

x = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_on_tensors_they_add_stages():
    X = te.placeholder((te.var("n"), 3))
    Y = ops.softmax(X, axis=0, name="Y")
    assert Y.name == "Y"
    assert_allclose(te.build([X], [Y])(x), np.exp(x) / np.exp(x).sum(0), 1e-5)
    assert [part.name for part in ops.split(X, [1, 2], 1, name=["P", "Q"])] == ["P", "Q"]


def test_on_arrays_they_run():
    assert_array_equal(ops.reduce_sum(x, np.int64(1), keepdims=True), x.sum(1, keepdims=True))
    assert_array_equal(ops.einsum(x, x, "ij,kj->ik"), x @ x.T)
    assert_array_equal(ops.concat([x, x], axis=1), np.hstack([x, x]))
    assert_array_equal(ops.clip(x, None, 2.5), x.clip(None, 2.5))
    assert ops.cast(x, np.int8).dtype == ops.cast(x, dtype="int8").dtype == np.int8
    out = np.empty((3, 3), np.float32)
    assert ops.unsorted_segment_sum(x, np.array([2, 2]), num_segments=3, out=out) is out
    assert_array_equal(out[2], x.sum(0))


@pytest.fixture
def count_kernels(tmp_path, python):
    """Runs `call(i)` for many `i` beside NumPy's `expected(i)`, and counts what is compiled."""

    def run(call, expected):
        script = f"""
            import numpy as np
            from texc import ops
            x = np.arange(-800, 800, dtype=np.float32).reshape(40, 40) / 8
            for i in range(24):
                cuts = np.sort(np.random.default_rng(i).integers(0, 41, 5))
                np.testing.assert_allclose({call}, {expected}, 1e-6)
        """
        python(script, TEXC_CACHE="on", TEXC_CACHE_DIR=str(tmp_path))
        return sum(path.stat().st_size > 1000 for path in tmp_path.rglob("*") if path.is_file())

    return run


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("ops.clip(x, -9 - i, 0.3 + i)", "x.clip(-9 - i, 0.3 + i)"),
        ("ops.gemm(x, np.ones_like(x), alpha=i + 1.5)", "x @ np.ones_like(x) * (i + 1.5)"),
        ("ops.pad(x, 1, 1, value=i + 0.5)", "np.pad(x, [(0, 0), (1, 1)], constant_values=i + 0.5)"),
        ("ops.slice(x, start=-10 - 2 * i, stop=-8)", "x[-10 - 2 * i : -8]"),
        ("ops.tril(x, diagonal=-10 - i)", "np.tril(x, -10 - i)"),
        ("ops.concat(np.split(x, cuts))", "x"),
        ("np.hstack(ops.split(x, list(np.diff([0, *cuts, 40])), axis=1))", "x"),
    ],
)
def test_one_kernel_serves_all_values_of_an_attribute(count_kernels, call, expected):
    assert count_kernels(call, expected) == 1


def test_they_are_listed_with_their_help():
    assert {"conv", "tensor_add"} < set(dir(ops))
    assert ops.softmax.__doc__.startswith("softmax(x, axis=-1)")
    with pytest.raises(AttributeError, match="did you mean softmax"):
        _ = ops.softmx


def test_mistakes_are_named():
    with pytest.raises(te.Error, match="axes"):
        ops.softmax(x, axes=1)
    with pytest.raises(te.Error, match="both tensors and arrays"):
        ops.add(te.placeholder((2, 3)), x)
    with pytest.raises(te.Error, match="out= is for arrays"):
        ops.relu(te.placeholder((2, 3)), out=x)


def test_blocks_need_a_bit_beside_the_sign():
    with pytest.raises(te.Error, match="bits must lie from 2 to 8"):
        te.ops.quantize_blocks(np.ones(32, np.float32), bits=1)
