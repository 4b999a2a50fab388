"""These need NVRTC, and a GPU or the simulator."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import programs
import pytest
from numpy.testing import assert_array_equal

import texc as te

pytestmark = pytest.mark.skipif(
    not te.cuda.available() and not os.environ.get("TEXC_REQUIRE_NVRTC"), reason="there is no GPU"
)
a = np.arange(100, dtype=np.float32)


class Foreign:
    """Some other library's array on a GPU, which records the streams that it is asked for."""

    def __init__(self, array, device=None):
        self.array, self.streams = te.cuda.to_device(array, device), []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None, **options):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream, **options)


def test_the_arguments_choose_the_device():
    built = te.build(*programs.add())
    for add in (built, pickle.loads(pickle.dumps(built))):
        on_gpu = add(te.cuda.to_device(a), te.cuda.to_device(a))
        assert on_gpu.__dlpack_device__() == (2, 0)
        assert_array_equal(on_gpu.numpy(), 2 * a)
        assert_array_equal(add(a, a), 2 * a)


def test_a_library_may_ask_for_a_copy_on_the_cpu():
    on_gpu = te.cuda.to_device(a)
    assert_array_equal(np.from_dlpack(on_gpu, device="cpu"), a)
    with pytest.raises(BufferError):
        np.from_dlpack(on_gpu, device="cpu", copy=False)


def test_other_libraries_are_told_the_stream():
    x, out = Foreign(a), Foreign(a)
    assert te.build(*programs.add())(x, x, out=out) is out
    assert_array_equal(out.array.numpy(), 2 * a)
    assert x.streams + out.streams == [1, 1, 1]


def test_a_schedule_of_your_own():
    schedule = te.Schedule().split("C.i", 32).bind("C.i_outer", "blockIdx.x")
    add = te.build(*programs.add(), schedule.bind("C.i_inner", "threadIdx.x"), target="cuda")
    assert_array_equal(add(*map(te.cuda.to_device, (a, a))).numpy(), 2 * a)


def test_operators_and_numbers():
    assert_array_equal(te.ops.negative(te.cuda.to_device(a)).numpy(), -a)
    for bound in (2.5, 40.5, 2.5):
        clipped = te.ops.clip(te.cuda.to_device(a), max=bound)
        assert_array_equal(clipped.numpy(), a.clip(None, bound))
    A, scale = te.placeholder((100,)), te.placeholder(())
    kernel = te.build([A, scale], te.ops.multiply(A, scale), target="cuda")
    assert_array_equal(kernel(te.cuda.to_device(a), 3).numpy(), 3 * a)


def test_devices_do_not_mix():
    on_gpu = te.cuda.to_device(a)
    with pytest.raises(te.Error, match="A is on the CPU"):
        te.build(*programs.add())(a, on_gpu)
    with pytest.raises(te.Error, match="A is on CUDA"):
        te.build(*programs.add(), target="cpu")(on_gpu, on_gpu)


def test_a_bad_index_is_raised_on_synchronising():
    arrays = map(te.cuda.to_device, (a.reshape(2, 50), np.array([0, 77])))
    te.build(*programs.segment_sum())(*arrays, sizes={"segments": 2})
    with pytest.raises(te.Error, match="77"):
        te.cuda.synchronize()


def test_cuda_is_shown():
    assert "__global__" in te.lower(*programs.add(), emit="cuda")
    assert ".target sm_90" in te.lower(*programs.add(), emit="ptx", arch="sm_90")


@pytest.fixture
def pytorch(monkeypatch):
    import pytorch_on_simulator as stand_in

    if not stand_in.is_simulator:
        pytest.skip("the stand-in for PyTorch needs the simulator")
    monkeypatch.setattr(stand_in, "stream", stand_in.install(monkeypatch.setattr), raising=False)
    return stand_in


def test_pytorchs_tensors_go_to_its_current_stream(pytorch):
    add, x = te.build(*programs.add()), pytorch.tensor(a)
    result = add(x, x)
    assert pytorch.driver.cuStreamQuery(pytorch.stream) != 0
    assert pytorch.driver.cuStreamSynchronize(pytorch.stream) == 0
    assert_array_equal(result.array.numpy(), 2 * a)


@pytest.mark.parametrize("add", [te.build(*programs.add()), te.ops.add])
@pytest.mark.parametrize("order", [1, -1])
def test_other_libraries_are_told_pytorchs_stream_and_waited_for(pytorch, add, order):
    foreign, out = Foreign(a, pytorch.DEVICE), pytorch.tensor(a)
    add(*[foreign, pytorch.tensor(a)][::order], out=out)
    assert foreign.streams == [pytorch.stream.value]
    assert pytorch.driver.cuStreamQuery(pytorch.stream) == 0
    assert out._version == 1
    assert_array_equal(out.array.numpy(), 2 * a)


def test_texcs_arrays_are_in_order_with_pytorchs_stream(pytorch):
    add, own = te.build(*programs.add()), te.cuda.to_device(a, pytorch.DEVICE)
    total = add(add(own, own), pytorch.tensor(a))
    assert_array_equal(add(total, own).numpy(), 4 * a)
    assert_array_equal(te.cuda.to_device(add(pytorch.tensor(a), pytorch.tensor(a))).numpy(), 2 * a)


BAD_INDEX = """
import numpy as np, pytorch_on_simulator as pytorch, torch, texc as te
stream = pytorch.install(setattr)
table, rows = te.placeholder((3,), name="table"), te.placeholder((2,), "int64", "rows")
lookup = te.torch.function([table, rows], te.compute((2,), lambda i: table[rows[i]]))
x = pytorch.tensor(np.ones(3, np.float32)).requires_grad_()
good, bad = (pytorch.tensor(np.array([0, last])) for last in (2, 77))
y, seed = lookup(x, good), pytorch.tensor(np.ones(2, np.float32))
assert pytorch.driver.cuStreamSynchronize(stream) == 0
{}
print(pytorch.driver.cuStreamSynchronize(stream))
"""


@pytest.mark.usefixtures("pytorch")
@pytest.mark.parametrize(
    ("mistake", "tensor"),
    [
        ("lookup(x, bad)", "table"),
        ("te.ops.gather(x.requires_grad_(False), bad, out=seed)", "x"),
        ("good.array = bad.array; torch.autograd.grad(y, x, seed)", "table"),
    ],
)
def test_a_bad_index_in_pytorchs_tensors_is_a_device_assertion(mistake, tensor):
    """That ends the process's use of the GPU, so each case has a process of its own."""
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})" + BAD_INDEX
    done = subprocess.run(
        [sys.executable, "-c", script.format(mistake)], capture_output=True, text=True
    )
    cuda_error_assert = 710
    assert done.stdout == f"{cuda_error_assert}\n", done.stderr
    assert re.search(rf"Assertion .*(77.*{tensor}\b|{tensor}\b.*77)", done.stderr)
