import numpy as np
import programs
import pytest
from numpy.testing import assert_array_equal

import texc as te

x = np.arange(9, dtype=np.float32).reshape(3, 3)


def test_a_program_goes_out_and_comes_back(tmp_path):
    path = tmp_path / "matmul.onnx"
    te.save_onnx(path, te.Program(*programs.matmul()))
    for model in (path, str(path), te.serialize_onnx(te.Program(*programs.matmul()))):
        assert_array_equal(te.build(*te.load_onnx(model))(x, x[:, :2]), x @ x[:, :2])
    assert [tensor.name for tensor in te.load_program(path).inputs] == ["A", "B"]


def test_sizes_are_fixed_on_the_way_out_or_in():
    model = te.serialize_onnx(te.Program(*programs.matmul()), {"m": 2})
    assert te.load_onnx(model, {"A": x}).outputs[0].shape == (3, 2)
    assert te.load_onnx(model, sizes={"n": 5}).outputs[0].shape == (5, 2)
    assert str(te.load_onnx(model, {"A": x}, dynamic=True).outputs[0].shape) == "(n, 2)"


def test_a_bad_model_is_an_error(tmp_path):
    with pytest.raises(te.Error, match=r"absent\.onnx"):
        te.load_onnx(tmp_path / "absent.onnx")
    with pytest.raises(te.Error):
        te.load_onnx(b"not a model")
