"""What to say to someone who reaches for a name that texc lacks, out of habit."""

from . import _core

_IN_PLACE_OF_TVMS = {
    "create_schedule": "texc writes its own schedule; for one of yours, start from texc.Schedule()",
    "create_prim_func": "pass the tensors to texc.build(inputs, outputs)",
    "thread_axis": 'name the axis in the directive, as in schedule.bind("C.i", "blockIdx.x")',
    "decl_tensor_intrin": "the directive tensorize chooses the instruction itself",
    "hybrid": "write texc.recurrence for a loop, or texc.extern",
    "topi": "the operators are in texc.ops",
    "tir": "its functions are in texc itself, as texc.const and texc.select",
    "nd": "a kernel takes NumPy's, PyTorch's and other DLPack arrays as they are",
    "target": 'pass target="cuda" to texc.build, or just call the kernel on a GPU\'s arrays',
    "te": "import texc as te",
}
_TVM_PAGE = "See docs/tvm.md."


def for_module(name: str) -> AttributeError:
    message = f"module 'texc' has no attribute {name!r}"
    if name in _IN_PLACE_OF_TVMS:
        message += f": {_IN_PLACE_OF_TVMS[name]}. {_TVM_PAGE}"
    elif name in _core._operator_names():
        message += f": that operator is texc.ops.{name}"
    return AttributeError(message)


def _operation(tensor: _core.Tensor) -> None:
    raise AttributeError(
        f"a tensor has no op: a schedule quotes stages and loops by name,"
        f' as "{tensor.name}.i". {_TVM_PAGE}'
    )


def _stage(schedule: _core.Schedule, tensor: object) -> None:
    raise _core.Error(
        f'a schedule is not indexed by tensors: write schedule.split("C.i", 8). {_TVM_PAGE}'
    )


def add_methods() -> None:
    _core.Tensor.op = property(_operation, doc="An error, for those who come from TVM.")  # type: ignore[attr-defined]
    _core.Schedule.__getitem__ = _stage  # type: ignore[misc]
