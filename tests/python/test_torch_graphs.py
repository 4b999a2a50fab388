"""Functions, kernels and operators under PyTorch's tracers, and in the graphs that those keep."""

import gc
import weakref

import numpy as np
import programs
import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.jit._trace import trace as jit_trace
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import texc as te
from texc import _names

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")
x = torch.tensor([1.0, 2, 3])


def power(p, kind="short"):
    """x ** p, as a program that is short, that holds large constants, or that cannot be saved."""
    A = te.placeholder((te.var("n"),), name="A")
    one = te.constant(np.ones(1 << 15 if kind == "long" else 1, np.float32))
    if kind == "extern":
        one = te.extern((1,), [one], lambda ins, outs: ins[0])
    return [A], [te.compute(A.shape, lambda i: A[i] ** p * one[0], name="B")]


class Model(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, a):
        return self.layer(a) + a


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.seen.append(op)
        return op(*args, **(kwargs or {}))


TRACERS = {
    "make_fx": lambda model: make_fx(model)(x),
    "make_fx, symbolic": lambda model: make_fx(model, tracing_mode="symbolic")(x),
    "make_fx, pre-dispatch": lambda model: make_fx(model, pre_dispatch=True)(x),
    "make_fx of functionalize": lambda model: make_fx(torch.func.functionalize(model))(x),
    "jit.trace": lambda model: jit_trace(model, x),
    "export": lambda model: torch.export.export(model, (x,), strict=False).module(),
}


@pytest.fixture(autouse=True)
def fresh_state():
    torch.compiler.reset()


def assert_squares(graph):
    """That it computes a * a + a and its gradient, on other data than it was traced with."""
    a = (10 * x).requires_grad_()
    y = graph(a)
    assert_close(y, a * a + a)
    assert_close(torch.autograd.grad(y.sum(), a)[0], 2 * a + 1)


@pytest.mark.parametrize("kind", ["short", "long"])
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_graph_outlives_its_function(tracer, kind):
    graph = TRACERS[tracer](Model(te.torch.function(*power(2, kind))))
    gc.collect()
    assert_squares(graph)


@pytest.mark.parametrize("tracer", TRACERS)
def test_tracers_refuse_plain_kernels_and_operators(tracer):
    kernel = te.build(*power(2))
    for layer in (kernel, lambda a: kernel(x, out=a), lambda a: te.ops.multiply(a, a)):
        with pytest.raises(te.Error, match=r"texc\.torch\.function"):
            TRACERS[tracer](Model(layer))


@pytest.mark.parametrize("layer", [te.build(*power(2)), te.ops.negative])
def test_transforms_and_forward_mode_refuse_plain_kernels_and_operators(layer):
    for transform in (torch.func.vmap, torch.func.jacrev, torch.func.jacfwd):
        with pytest.raises(te.Error, match=r"texc\.torch\.function"):
            transform(layer)(x[None])
    with forward_ad.dual_level():
        assert layer(x).shape == x.shape
        with pytest.raises(te.Error, match="tangent"):
            layer(forward_ad.make_dual(x, x))
        with pytest.raises(te.Error, match="tangent"):
            layer(x, out=forward_ad.make_dual(x.clone(), x))


def test_derivatives_can_be_traced():
    square = te.torch.function(*power(2))
    assert_close(make_fx(torch.func.grad(lambda a: square(a).sum()))(x)(10 * x), 20 * x)
    assert_close(torch.func.linearize(square, x)[1](10 * x), 20 * x * x)


@pytest.mark.parametrize("strategy", ["forward-mode", "reverse-mode"])
def test_the_old_kind_of_batches_is_refused(strategy):
    with pytest.raises(te.Error, match="vectorize=True"):
        torch.autograd.functional.jacobian(
            te.torch.function(*power(2)), x, vectorize=True, strategy=strategy
        )


def test_a_dispatch_mode_sees_both_passes():
    square, a = te.torch.function(*power(2)), x.clone().requires_grad_()
    with Recording() as mode:
        square(a).sum().backward()
    assert mode.seen.count(torch.ops.texc.call.default) == 2
    assert_close(a.grad, 2 * x)


def test_a_plain_kernel_serves_inside_an_operator_of_the_users():
    kernel = te.build(*power(2))

    @torch.library.custom_op("tests::square", mutates_args=())
    def square(a: torch.Tensor) -> torch.Tensor:
        return kernel(a)

    for tracer in ("make_fx", "make_fx, pre-dispatch", "jit.trace"):
        assert_close(TRACERS[tracer](Model(square))(2 * x), 4 * x * x + 2 * x)


def test_torch_compile_runs_plain_kernels_between_its_graphs():
    kernel = te.build(*power(2))
    compiled = torch.compile(lambda a: te.ops.negative(kernel(a + 1)) * 2, backend="aot_eager")
    for a in (x, 10 * x):
        assert_close(compiled(a), -2 * (a + 1) ** 2)


def test_a_graph_carries_tangents_and_refuses_transforms():
    graph = make_fx(Model(te.torch.function(*power(2))))(x)
    with forward_ad.dual_level():
        assert_close(forward_ad.unpack_dual(graph(forward_ad.make_dual(x, x)))[1], 2 * x * x + x)
    with pytest.raises(RuntimeError, match="texc::call"):
        torch.func.vmap(graph)(x.expand(2, 3))
    for transform in (torch.func.jacfwd, torch.func.jacrev):
        with pytest.raises(te.Error, match="inside a traced or compiled graph"):
            transform(graph)(x)


def test_a_name_follows_the_content():
    square, again, cube = (te.torch.function(*power(p))._callee.name for p in (2, 2, 3))
    assert square == again != cube
    first, second = (te.torch.function(*power(2, "extern"))._callee.name for _ in range(2))
    assert first != second


def test_saved_graphs_run_in_a_process_that_built_other_functions(python, tmp_path):
    for kind in ("short", "long", "extern"):
        model = Model(te.torch.function(*power(2, kind)))
        for strict in (False, True):
            shapes = [{0: torch.export.Dim("n")}]
            exported = torch.export.export(model, (x,), dynamic_shapes=shapes, strict=strict)
            torch.export.save(exported, tmp_path / f"{kind}_{strict}.pt2")
    jit_trace(Model(te.torch.function(*power(2))), x).save(tmp_path / "traced.pt")
    script = """
        import pathlib, sys, torch, texc as te, texc.torch
        A = te.placeholder((te.var("n"),), name="A")
        cube = te.torch.function([A], [te.compute(A.shape, lambda i: A[i] ** 3, name="B")])
        for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
            a = torch.tensor([3.0, 4], requires_grad=True)
            try:
                if path.suffix == ".pt":
                    y = torch.jit._serialization.load(path)(a)
                else:
                    y = torch.export.load(path).run_decompositions().module()(a)
                print(y.tolist(), torch.autograd.grad(y.sum(), a)[0].tolist())
            except te.Error as error:
                print("extern stage" in str(error))
    """
    assert python(script, tmp_path).splitlines() == ["True"] * 2 + ["[12.0, 20.0] [7.0, 9.0]"] * 5


@pytest.mark.parametrize("kind", ["short", "long", "extern"])
def test_a_compiled_function_lasts_for_its_backward_pass_and_is_then_freed(kind):
    function, a = te.torch.function(*power(2, kind)), x.clone().requires_grad_()
    kernel = weakref.ref(function.kernel)
    y = torch.compile(Model(function), backend="aot_eager", fullgraph=True)(a)
    del function
    torch.compiler.reset()
    gc.collect()
    y.sum().backward()
    assert_close(a.grad, 2 * x + 1)
    del y
    gc.collect()
    assert kernel() is None


def test_one_compiled_model_tells_functions_apart():
    apply = torch.compile(lambda f, a: f(a), backend="aot_eager", fullgraph=True)
    for p in (2, 3):
        assert_close(apply(te.torch.function(*power(p)), x), x**p)


def test_few_functions_that_graphs_brought_are_kept(monkeypatch):
    monkeypatch.setattr(_names, "_MOST_LOADED", 2)
    graphs = {p: make_fx(Model(te.torch.function(*power(p))))(x) for p in (4, 5, 6)}
    gc.collect()
    for p in (4, 5, 6, 4):
        assert_close(graphs[p](x), x**p + x)
    assert len(_names._loaded) == 2


def test_sizes_are_traced():
    segment_sum = te.torch.function(*programs.segment_sum())
    ids = torch.tensor([1, 0, 1])

    def model(a):
        return segment_sum(a[:, None], ids, sizes={"segments": 2})

    for graph in (make_fx(model)(x), jit_trace(model, x)):
        assert graph(10 * x).tolist() == [[20], [40]]
