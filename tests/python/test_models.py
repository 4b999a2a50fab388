import subprocess
from pathlib import Path

import numpy as np
import programs
import pytest
from numpy.testing import assert_array_equal

import texc as te

x = np.arange(9, dtype=np.float32).reshape(3, 3)
TEXC = Path(__file__).parents[2] / "build/bin/texc"


@pytest.fixture
def product():
    return te.serialize_onnx(te.Program(*programs.matmul()))


@pytest.fixture
def builds(monkeypatch):
    made = []

    def counted(*arguments, **options):
        made.append(options["sizes"])
        return te.build(*arguments, **options)

    monkeypatch.setattr("texc._models.build", counted)
    return made


def test_a_model_takes_and_gives_arrays_by_name(product):
    results = te.Model(product)({"B": x[:, :2], "A": x})
    assert list(results) == ["C"]
    assert_array_equal(results["C"], x @ x[:, :2])


def test_it_is_compiled_again_only_for_a_size_of_one(product, builds):
    model = te.Model(product)
    for rows in (3, 2, 1, 3, 1):
        assert_array_equal(model({"A": x[:rows], "B": x})["C"], x[:rows] @ x)
    assert builds == [{}, {"n": 1}]


def test_without_dynamic_sizes_each_shape_is_compiled(product, builds):
    model = te.Model(product, dynamic=False)
    for rows in (3, 2, 3):
        assert_array_equal(model({"A": x[:rows], "B": x})["C"], x[:rows] @ x)
    assert len(builds) == 2


def squeezing_model():
    """`(float[n] x) => (float y) { y = Squeeze(x) }`, which no program is saved as."""

    def field(number, *parts):
        return bytes([number << 3 | 2, sum(map(len, parts))]) + b"".join(parts)

    def floats(name, *shape):
        return field(1, name) + field(2, field(1, b"\x08\x01", *shape))

    node = field(1, field(1, b"x"), field(2, b"y"), field(4, b"Squeeze"))
    given = field(11, floats(b"x", field(2, field(1, field(2, b"n")))))
    version, opset = b"\x08\x08", field(8, b"\x10\x0d")
    return version + field(7, node, given, field(12, floats(b"y"))) + opset


def test_a_shape_that_changes_a_rank_gets_its_own_kernel(builds):
    model = te.Model(squeezing_model())
    for length, shape in [(3, (3,)), (1, ()), (2, (2,)), (1, ())]:
        assert model({"x": x[0, :length]})["y"].shape == shape
    assert builds == [{}, {"n": 1}, {}]


def test_a_mistake_in_the_data_compiles_nothing(product, builds):
    model = te.Model(product)
    model({"A": x, "B": x})
    with pytest.raises(te.Error, match="float64"):
        model({"A": x, "B": x.astype(np.float64)})
    assert len(builds) == 1


def test_wrong_inputs_are_named(product):
    model = te.Model(product)
    with pytest.raises(te.Error, match=r"needs the inputs \['B'\]"):
        model({"A": x})
    with pytest.raises(te.Error, match="no input called D"):
        model({"A": x, "B": x, "D": x})
    with pytest.raises(te.Error, match="dict"):
        model([x, x])


@pytest.mark.skipif(not TEXC.exists(), reason="it needs the command")
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_command_shares_archives_with_numpy(product, tmp_path, save):
    (tmp_path / "m.onnx").write_bytes(product)
    save(tmp_path / "in.npz", A=x.T, B=x.astype(">f4"))
    subprocess.run(
        [TEXC, "run", "m.onnx", "--in", "in.npz", "--out", "out.npz"], cwd=tmp_path, check=True
    )
    assert_array_equal(np.load(tmp_path / "out.npz")["C"], x.T @ x)
