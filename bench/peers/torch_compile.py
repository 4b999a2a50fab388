"""The spellings for eager PyTorch, through `torch.compile`."""

from collections.abc import Iterator
from functools import partial

import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

from peers import Call, Task, UnsupportedError
from peers.pytorch import SPELLINGS, arguments_for, gradient_of

# Compile times are for a kernel that has not been seen before.
torch.compiler.config.force_disable_caches = True


def describe() -> str:
    torch.compile(torch.sin)(torch.ones(64))  # Seconds of one-off set-up, which no row should bear.
    return f"torch.compile for {pick_vec_isa()}"


def candidates(task: Task) -> Iterator[Call]:
    if not pick_vec_isa():
        raise UnsupportedError("it finds no C++ compiler that vectorises for this CPU")
    arguments = arguments_for(task)
    for spelling in SPELLINGS[task.row.workload.removesuffix("_gradient")]:
        torch.compiler.reset()
        compiled = torch.compile(spelling, dynamic=False)
        function = gradient_of(compiled) if task.row.group == "gradient" else compiled
        call = partial(function, *arguments, **task.row.attributes)
        call()  # The first call compiles.
        yield call
