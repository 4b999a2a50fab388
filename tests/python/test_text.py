import numpy as np
import programs
import pytest
from numpy.testing import assert_array_equal

import texc as te

x = np.arange(9, dtype=np.float32).reshape(3, 3)


def test_a_schedule_for_the_printed_program_serves_the_original():
    inputs, outputs = programs.matmul()
    copy = te.parse_program(te.lower(inputs, outputs, emit="te"))
    assert_array_equal(te.build(*copy)(x, x), x @ x)
    schedule = te.lower(*copy, emit="schedule")
    assert te.lower(inputs, outputs, schedule) == te.lower(inputs, outputs)
    assert_array_equal(te.build(inputs, outputs, schedule)(x, x), x @ x)


def test_a_model_prints_with_its_schedule():
    model = te.load_onnx(te.serialize_onnx(te.Program(*programs.matmul())))
    schedule = "schedule {\n  specialize 8 < n {\n    parallel C.i\n  }\n}\n"
    text = te.lower(model.inputs, model.outputs, schedule, emit="te")
    assert text.endswith(schedule)
    assert str(te.parse_program(text).schedule) == str(te.parse_schedule(schedule))


def test_an_error_points_at_its_line_of_the_schedule():
    with pytest.raises(te.Error, match=r"<schedule>:3:3"):
        te.build(*programs.matmul(), "schedule {\n  # tiles\n  split C.x 4\n}")
    with pytest.raises(te.Error, match="expected 'schedule'"):
        te.build(*programs.matmul(), "")
