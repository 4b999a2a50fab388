"""A call of a `jit` function on PyTorch's tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from . import _core, _torch_calls, _torch_operator
from ._core import Error
from ._jit import Compiled
from ._lists import listed
from ._signatures import Arguments
from ._torch_tensors import may_overlap
from ._tracing import Setting


def call(
    compile: Callable[[Arguments, Setting], Compiled], arguments: Arguments
) -> tuple[Any, Compiled, Setting]:
    tensors = [value for value in arguments.values if isinstance(value, torch.Tensor)]
    device = tensors[0].device
    setting = Setting()
    if torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type):
        narrow = _core._dtype(torch.get_autocast_dtype(device.type))
        setting = Setting(widens=True, narrowed=(("float32", narrow),))

    if not _torch_calls.must_be_seen(tensors):
        compiled = compile(arguments, setting)
        outputs = listed(compiled.kernel(*compiled.inputs(arguments)))
        return compiled.result(outputs), compiled, setting

    is_traced = _torch_calls.needs_operator(tensors)
    setting = setting._replace(pins_numbers=is_traced, updates_in_place=False)
    compiled = compile(arguments, setting)
    if "torch" not in compiled.kept:
        compiled.kept["torch"] = _torch_operator.callee_for(
            compiled.kernel, compiled.own_backward()
        )
    inputs = [_as_tensor(value, device) for value in compiled.inputs(arguments)]
    updates = compiled.trace.updates
    _expect_no_overlap(compiled, inputs)
    # The backward pass needs the old values.
    read = [t.clone() if i in updates.values() else t for i, t in enumerate(inputs)]
    outputs = list(_torch_calls.call(compiled.kept["torch"], read, {}))
    for output, input in updates.items():
        outputs[output] = inputs[input].copy_(outputs[output])
    return compiled.result(outputs), compiled, setting


def _expect_no_overlap(compiled: Compiled, inputs: list[torch.Tensor]) -> None:
    """The body's other arguments would miss an update. A kernel that updates checks this itself."""
    for updated in compiled.trace.updates.values():
        for other, tensor in enumerate(inputs):
            if other != updated and may_overlap(inputs[updated], tensor):
                a, b = (compiled.kernel.inputs[i].name for i in (updated, other))
                raise Error(f"the input {a} is updated in place, but may overlap {b}")


def _as_tensor(value: Any, device: torch.device) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, int | float):
        return torch.full(
            (),
            value,
            dtype=torch.float64 if isinstance(value, float) else torch.int64,
            device=device,
        )
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value)
    raise Error(f"PyTorch must see this call, and cannot take a {type(value).__name__}")
