"""Runs PyTorch's own samples of its operators through the back end, and compares with eager.

    ./dev python tests/python/opinfo.py [--share 0.1] [--seed 1] [--only PATTERN]

Those of float32 run again for their gradients. A sample counts if texc runs any of it.
Dynamo is left out, as it takes most of the time.
"""

import argparse
import collections
import multiprocessing
import random
import re
import sys
import warnings

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import texc.torch
from texc import _aten
from texc._aten.partition import partitioned
from texc._aten.table import LOWERINGS

TYPES = (torch.float32, torch.bfloat16, torch.int64, torch.bool)
# Their results hold whatever was in memory, or depend on where a tensor lies in its storage.
UNDEFINED = re.compile(r"empty|resize|as_strided|jiterator|max_unpool")


def cases(pattern="", share=1.0, seed=0):
    chosen = random.Random(seed)
    for op in op_db:
        if not re.search(pattern, op.full_name) or UNDEFINED.search(op.name):
            continue
        for dtype in TYPES:
            if chosen.random() < share and op.supports_dtype(dtype, "cpu"):
                yield op, dtype


def is_tensor(value):
    return isinstance(value, torch.Tensor)


def check(op, sample, lowered, backward):
    """False if texc has no part in it. Adds the operators that texc ran to `lowered`."""
    leaves, structure = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [leaf for leaf in leaves if is_tensor(leaf)]

    def forward(*given):
        rest = iter(given)
        first, others, named = structure.unflatten(
            [next(rest) if is_tensor(x) else x for x in leaves]
        )
        return [x for x in pytree.tree_leaves(op.op(first, *others, **named)) if is_tensor(x)]

    def gradients(*given):
        floats = [i for i, t in enumerate(tensors) if t.requires_grad]

        def total(*varied):
            results = forward(
                *(dict(zip(floats, varied, strict=True)).get(i, t) for i, t in enumerate(given))
            )
            return sum(
                (r * torch.arange(r.numel()).view(r.shape).cos()).sum()
                for r in results
                if r.requires_grad
            )

        return list(torch.func.grad(total, tuple(range(len(floats))))(*(given[i] for i in floats)))

    function = gradients if backward else forward

    def copies():
        return [t.detach().clone() if t.is_contiguous() else t.detach() for t in tensors]

    try:
        wanted = function(*copies())
        options = {"tracing_mode": "fake", "_allow_non_fake_inputs": True}
        plain = make_fx(torch.func.functionalize(function), **options)(*copies())
        graph = make_fx(plain, _aten._decompositions(), **options)(*copies())
    except Exception:  # PyTorch cannot run or trace it, so no back end would see it.
        return False
    graph.graph.eliminate_dead_code()
    targets = [node.target for node in graph.graph.nodes]
    if any(
        torch.Tag.nondeterministic_seeded in getattr(t, "tags", ()) and "attention" not in str(t)
        for t in targets
    ):
        return False
    compiled = partitioned(graph, ())
    if "texc_kernel" not in compiled.code:
        return False
    got = compiled(*copies())
    lowered.update(
        t for t in targets if t in LOWERINGS and str(t) not in texc.torch.eager_operators()
    )
    texc.torch.eager_operators(clear=True)

    expected = graph.graph.output_node().args[0]
    for result, node, eager in zip(got, expected, wanted, strict=True):
        assert result.numel() == 0 or result.stride() in (node.meta["val"].stride(), eager.stride())
    if not agrees(got, wanted):
        assert is_as_accurate(got, wanted, function, copies()), f"{got} is not {wanted}"
    return True


def is_as_accurate(got, wanted, function, tensors):
    """Where rounding matters much, a result may be a few times as far from the truth as eager's."""
    truths = function(*(t.double() if t.is_floating_point() else t for t in tensors))
    return all(
        agrees([a], [b])
        or agrees([a], [truth.to(b.dtype)])
        or (
            a.dtype == b.dtype
            and a.is_floating_point()
            and (a - truth).abs().max() <= 4 * (b - truth).abs().max()
        )
        for a, b, truth in zip(got, wanted, truths, strict=True)
    )


def agrees(got, wanted):
    for a, b in zip(got, wanted, strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return False
        if not (b.is_floating_point() or b.is_complex()):
            if not torch.equal(a, b):
                return False
        elif b.numel():
            # A sum's error is relative to its terms, for which the largest result stands here.
            relative = 2e-2 if b.element_size() == 2 else 2e-5
            largest = b.abs().nan_to_num(0, 0, 0).max().item()
            if not torch.allclose(a, b, relative, relative / 4 * max(largest, 1), equal_nan=True):
                return False
    return True


def run(op, dtype, lowered):
    """How many samples texc had a part in, and a description of each that is wrong."""
    count, wrong = 0, []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = [(each, False) for each in op.sample_inputs("cpu", dtype)]
        if dtype == torch.float32 and op.supports_autograd:
            samples += [(each, True) for each in op.sample_inputs("cpu", dtype, requires_grad=True)]
        for sample, backward in samples:
            try:
                count += check(op, sample, lowered, backward)
            except Exception as error:
                count += 1
                wrong.append(f"{op.full_name} {backward=} {sample.summary()}: {error!r}"[:400])
    return count, wrong


def run_by_position(case):
    lowered = set()
    return *run(op_db[case[0]], case[1], lowered), set(map(str, lowered))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    totals, lowered = collections.Counter(), set()
    positions = {id(op): i for i, op in enumerate(op_db)}
    chosen = [
        (positions[id(op)], dtype) for op, dtype in cases(given.only, given.share, given.seed)
    ]
    torch.set_num_threads(1)
    with multiprocessing.Pool() as pool:
        for count, wrong, names in pool.imap_unordered(run_by_position, chosen):
            totals.update({"samples": count, "wrong": len(wrong)})
            lowered |= names
            for line in wrong:
                print(line, flush=True)
    print(f"{totals['samples']} samples, {totals['wrong']} wrong")
    print("Never reached:", *sorted(set(map(str, LOWERINGS)) - lowered))
    return totals["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main())
