"""PyTorch cannot run on the simulator, so this stands in for what texc asks of its GPU."""

import ctypes
from types import SimpleNamespace

import numpy as np
import torch

import texc as te

DEVICE = 1
driver = ctypes.CDLL("libcuda.so.1")
# Only the simulator tells what waits in a stream.
is_simulator = hasattr(driver, "texc_sim_pending_operations")
_empty = torch.empty


class OnGpu(torch.Tensor):
    """Autograd sees a tensor on the CPU. texc sees `array`, which holds the real elements."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda, device = True, torch.device("cuda", DEVICE)


def tensor(values):
    result = torch.from_numpy(np.zeros_like(values)).as_subclass(OnGpu)
    result.array = te.cuda.to_device(values, DEVICE)
    return result


def install(setattr):
    """Gives a new stream, which waits for no other and is now PyTorch's current one."""
    stream, context = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), DEVICE) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
    setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=stream.value))
    setattr(torch.utils.dlpack, "to_dlpack", lambda t: t.array.__dlpack__(stream=-1))
    setattr(torch, "empty", lambda shape, dtype, device: tensor(_empty(shape, dtype=dtype).numpy()))
    return stream
