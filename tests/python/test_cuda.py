"""These need NVRTC, and a GPU or the simulator."""

import ctypes
import os
import pickle
import sys
from types import SimpleNamespace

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

    def __init__(self, array):
        self.array, self.streams = te.cuda.to_device(array), []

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


def test_pytorchs_tensors_go_to_its_current_stream(monkeypatch):
    """PyTorch itself cannot run on the simulator, so this stands in for what texc asks of it."""
    driver, stream, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    if not hasattr(driver, "texc_sim_pending_operations"):
        pytest.skip("only the simulator tells what waits in a stream")
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 1) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0  # It waits for no other.
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0

    class Tensor(SimpleNamespace):
        is_cuda, requires_grad, is_conj, is_neg = True, False, bool, bool
        device = SimpleNamespace(index=1)

    def tensor(values):
        return Tensor(array=te.cuda.to_device(values, device=1))

    torch = SimpleNamespace(
        Tensor=Tensor,
        float32=np.float32,
        empty=lambda shape, dtype, device: tensor(np.zeros(shape, dtype)),
        cuda=SimpleNamespace(current_stream=lambda _: SimpleNamespace(cuda_stream=stream.value)),
        utils=SimpleNamespace(
            dlpack=SimpleNamespace(to_dlpack=lambda t: t.array.__dlpack__(stream=-1))
        ),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    add, x = te.build(*programs.add()), tensor(a)
    result = add(x, x)
    assert driver.cuStreamQuery(stream) != 0
    assert driver.cuStreamSynchronize(stream) == 0
    assert_array_equal(result.array.numpy(), 2 * a)


def test_a_schedule_of_your_own():
    schedule = te.Schedule().split("C.i", 32).bind("C.i_outer", "blockIdx.x")
    add = te.build(*programs.add(), schedule.bind("C.i_inner", "threadIdx.x"), target="cuda")
    assert_array_equal(add(*map(te.cuda.to_device, (a, a))).numpy(), 2 * a)


def test_operators_and_numbers():
    assert_array_equal(te.ops.negative(te.cuda.to_device(a)).numpy(), -a)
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
