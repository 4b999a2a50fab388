"""Runs a kernel that Triton has compiled on texc's simulator, through the driver's API."""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from row import Array

MAX_DYNAMIC_SHARED_BYTES = 8  # The function's attribute.
# Triton gives every kernel two more pointers, to scratch memory that these kernels do not use.
SCRATCH_ARGUMENTS = 2


class SimulatorError(Exception):
    """The simulator's report of a fault or a refused call."""


class Simulator:
    def __init__(self, library: Path) -> None:
        self.driver = ctypes.CDLL(str(library))
        self.driver.texc_sim_report.restype = c_char_p
        context = c_void_p()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self._call("cuCtxSetCurrent", context)

    def run(self, kernel: Any, grid: tuple[int, int], inputs: list[Array], output: Array) -> None:
        module, function = c_void_p(), c_void_p()
        shared, threads = kernel.metadata.shared, 32 * kernel.metadata.num_warps
        self._call("cuModuleLoadData", byref(module), kernel.asm["ptx"].encode())
        self._call("cuModuleGetFunction", byref(function), module, kernel.name.encode())
        self._call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, shared)

        addresses = [self._allocate(array) for array in (*inputs, output)]
        for address, array in zip(addresses, inputs, strict=False):
            self._call("cuMemcpyHtoD_v2", address, array.tobytes(), c_size_t(array.nbytes))
        values = addresses + [c_uint64()] * SCRATCH_ARGUMENTS
        arguments = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (*grid, 1, threads, 1, 1)
        self._call("cuLaunchKernel", function, *shape, shared, None, arguments, None)
        self._call("cuMemcpyDtoH_v2", output.ctypes, addresses[-1], c_size_t(output.nbytes))
        for address in addresses:
            self._call("cuMemFree_v2", address)
        self._call("cuModuleUnload", module)

    def _allocate(self, array: Array) -> c_uint64:
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes))
        return address

    def _call(self, name: str, *arguments: Any) -> None:
        if getattr(self.driver, name)(*arguments) != 0:
            report = self.driver.texc_sim_report().decode()
            self.driver.texc_sim_clear_fault()
            raise SimulatorError(report)
