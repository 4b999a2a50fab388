"""PyTorch's tensors as the arguments of plain kernels and operators.

Those read and write a tensor's memory directly, unseen by PyTorch. So they refuse a tensor that is
more than its memory, and any call that PyTorch expects to see. python/src/pytorch_tensors.cpp takes
the commonest tensors by a quicker way, and leaves all others to this module.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.autograd import forward_ad, profiler

from ._arrays import Framework
from ._core import Array, Error, _Placement

_DLPACK_SAME_STREAM = -1
_ADVICE = "\nnote: use texc.torch.function"

_NO_DISPATCH = torch.Tensor.__torch_dispatch__
_AUTOGRAD = torch._C.DispatchKey.AutogradFunctionality
_PRE_DISPATCH = torch._C.DispatchKey.PreDispatch
_count_dispatch_modes = torch._C._len_torch_dispatch_stack
_is_key_excluded = torch._C._dispatch_tls_is_dispatch_key_excluded
_is_key_included = torch._C._dispatch_tls_is_dispatch_key_included
_is_jit_tracing = torch._C._is_tracing


def is_watched() -> bool:
    """Whether a dispatch mode or a tracer expects to see each operation of this thread."""
    return _count_dispatch_modes() > 0 or _is_jit_tracing() or _is_key_included(_PRE_DISPATCH)


def in_forward_mode() -> bool:
    """Whether tensors may have tangents. Within an operator's own kernel they have none."""
    return forward_ad._current_level >= 0 and not _is_key_excluded(_AUTOGRAD)


def has_tangent(tensor: Any) -> bool:
    """Only for `in_forward_mode`."""
    _expect_unbatched(tensor)
    return forward_ad.unpack_dual(tensor).tangent is not None


def dispatches_itself(tensor: Any) -> bool:
    """Whether its class decides what operations on it mean, as that of a fake tensor does."""
    return type(tensor).__torch_dispatch__ is not _NO_DISPATCH


def threads_for_quick_call() -> int:
    """How many threads a call has now, or 0 if it needs this module."""
    if is_watched() or in_forward_mode() or profiler._is_profiler_enabled:
        return 0
    return torch.get_num_threads()


def _expect_unbatched(tensor: Any) -> None:
    if torch._C._functorch.is_legacy_batchedtensor(tensor):
        raise Error(
            "texc cannot take the batches of torch.autograd's vectorize=True or is_grads_batched\n"
            "note: use torch.func's jacrev, jacfwd or vmap on a texc.torch.function"
        )


def _expect_unobserved(tensor: Any) -> None:
    if is_watched():
        raise Error(
            "a tracer or a dispatch mode is active, which would not see this call"
            " (as under make_fx, torch.export or torch.jit.trace)" + _ADVICE
        )
    _expect_unbatched(tensor)
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise Error("a tensor belongs to a transform of torch.func" + _ADVICE)
    if tensor.requires_grad and torch.is_grad_enabled():
        raise Error(
            "a tensor requires a gradient, which a plain kernel does not give"
            f"{_ADVICE}, or pass its detach()"
        )
    if in_forward_mode() and has_tangent(tensor):
        raise Error("a tensor has a tangent, which a plain kernel does not carry on" + _ADVICE)


def _byte_range(tensor: Any) -> tuple[int, int]:
    """Where its elements begin and end in its storage."""
    spanned, itemsize = tensor.numel(), tensor.element_size()
    if not tensor.is_contiguous():
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        spanned = 1 + sum((extent - 1) * stride for extent, stride in steps)
    start = tensor.storage_offset() * itemsize
    return start, start + spanned * itemsize


def may_overlap(a: Any, b: Any) -> bool:
    """It reads no address, and so serves fake tensors too."""
    if not (torch._C._has_storage(a) and torch._C._has_storage(b)):
        return a is b
    if not torch._C._is_alias_of(a, b):
        return False
    (a_start, a_end), (b_start, b_end) = _byte_range(a), _byte_range(b)
    return bool(a_start < b_end and b_start < a_end)


def _expect_storage(tensor: Any) -> None:
    if dispatches_itself(tensor):
        raise Error(f"a {type(tensor).__name__} has no storage that texc can use")
    if tensor.layout != torch.strided or tensor.is_nested or not torch._C._has_storage(tensor):
        raise Error("a sparse, nested or opaque tensor has no storage that texc can use")
    if tensor.is_meta:
        raise Error("a tensor on the meta device has no storage")
    if tensor.numel() == 0:
        return
    start, needed = _byte_range(tensor)
    # Storage that is only pretended has a size, but begins at the address 0.
    held = tensor.untyped_storage().nbytes() if tensor.data_ptr() > start else 0
    if held < needed:
        raise Error(f"a tensor needs {needed} bytes of storage, but has {held}")


class PyTorch(Framework):
    def placement(self, like: Any) -> _Placement:
        if not like.is_cuda:
            return _Placement(threads=torch.get_num_threads())
        stream = torch.cuda.current_stream(like.device).cuda_stream
        # PyTorch waits for the GPU by its own means, so it would never ask texc for an error.
        return _Placement(like.device.index, stream, asserts=True)

    def borrow(self, array: Any, written: bool, placement: _Placement) -> object:
        _expect_unobserved(array)
        if array._is_zerotensor() and not written:
            array = torch.zeros(array.shape, dtype=array.dtype, device=array.device)
        _expect_storage(array)
        if array.is_conj() or array.is_neg():
            if written:
                raise Error("an output cannot be a lazily conjugated or negated view")
            array = array.resolve_conj().resolve_neg()
        return torch.utils.dlpack.to_dlpack(array)

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        # Autograd must know of a change to a tensor that it has saved.
        if written:
            torch.autograd.graph.increment_version(written)

    def adopt(self, like: Any, result: Array) -> Any:
        return torch.from_dlpack(result.__dlpack__(stream=_DLPACK_SAME_STREAM))

    def is_contiguous(self, array: Any) -> bool:
        return bool(array.is_contiguous())

    def is_profiling(self) -> bool:
        return bool(profiler._is_profiler_enabled)

    def profiler_range(self, name: str) -> AbstractContextManager[object]:
        # Unlike `record_function`, this runs no operator that a dispatch mode would see.
        recorded: AbstractContextManager[object] = torch._C._profiler._RecordFunctionFast(name)
        return recorded

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> tuple[Any, object]:
        tensor = torch.empty(shape, dtype=getattr(torch, dtype), device=like.device)
        return tensor, torch.utils.dlpack.to_dlpack(tensor)


PYTORCH = PyTorch()
