"""Turns the nodes of an ATen graph into texc's tensors, by the table."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch import fx

from .. import _core
from .._core import Error, Tensor
from .._definitions import compute, placeholder
from .sizes import Sizes
from .strides import dense_order, example
from .table import LOWERINGS, Result, Unsupported, as_type, expect, same_extent

_TYPES = {
    getattr(torch, name)
    for name in [
        "bool",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    ]
}


def is_size(node: fx.Node) -> bool:
    """Whether it is a number, which is mostly arithmetic on extents."""
    return isinstance(node.meta.get("val"), int | float | torch.SymInt | torch.SymFloat)


def is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", False))


def _result(value: Any, node: fx.Node, sizes: Sizes) -> Result:
    expect(isinstance(value, torch.Tensor), "it takes or gives what is no tensor")
    expect(value.layout == torch.strided and not value.is_nested, "a tensor is sparse or nested")
    expect(value.device.type in ("cpu", "cuda"), f"a tensor is on {value.device.type}")
    expect(value.dtype in _TYPES, f"a tensor is of {value.dtype}")
    shape = [sizes(n) for n in value.shape]
    expect(all(example(n) > 0 for n in value.shape), "a tensor is empty")
    return Result(shape, _core._dtype(value.dtype), node)


def lower(node: fx.Node, values: Mapping[fx.Node, Any], sizes: Sizes) -> Any:
    """Its tensor, or a list with those of its results that are used."""
    arguments, named = fx.map_arg(
        (node.args, node.kwargs),
        lambda each: sizes(each.meta["val"]) if is_size(each) else values[each],
    )
    if node.target is operator.getitem:
        return arguments[0][arguments[1]]
    function, value = LOWERINGS[node.target], node.meta.get("val")
    if not isinstance(value, tuple | list):
        result = _result(value, node, sizes)
        return _as_expected(function(result, *arguments, **named), result)
    used = {user.args[1] for user in node.users}
    results = [_result(each, node, sizes) if i in used else None for i, each in enumerate(value)]
    tensors = function(results, *arguments, **named)
    return [each and _as_expected(tensors[i], each) for i, each in enumerate(results)]


def _as_expected(tensor: Tensor, result: Result) -> Tensor:
    """With the graph's own formulas for its extents, so that equal ones are seen to be equal."""
    pairs = list(zip(tensor.shape, result.shape, strict=False))
    agrees = all(a == b for a, b in pairs if isinstance(a, int) and isinstance(b, int))
    expect(agrees and tensor.ndim == len(result.shape), "texc gives it another shape")
    if not all(same_extent(a, b) for a, b in pairs):
        return as_type(compute(result.shape, lambda *at: tensor(*at), tensor.name), result.dtype)
    return as_type(tensor, result.dtype)


def obstacle(node: fx.Node, sizes: Sizes) -> str | None:
    """Why PyTorch must run this operator, if it must. It finds that out by lowering it."""
    if node.target not in LOWERINGS:
        return "texc lacks it"
    try:
        operands = [each for each in node.all_input_nodes if not is_size(each)]
        given = [_result(each.meta.get("val"), each, sizes) for each in operands]
        lower(node, {each.node: placeholder(each.shape, each.dtype) for each in given}, sizes)
        results = [node] if isinstance(node.meta["val"], torch.Tensor) else list(node.users)
        expect(
            len({each.meta["val"].device for each in operands + results}) == 1, "it spans devices"
        )
        for value in (each.meta["val"] for each in results if not is_view(node)):
            is_dense = dense_order(value) is not None and example(value.storage_offset()) == 0
            expect(is_dense, "its result has gaps in memory")
    except (Unsupported, Error) as error:
        return str(error).partition("\n")[0]
    return None
