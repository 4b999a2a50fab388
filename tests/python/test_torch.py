import pickle
import shutil

import programs
import pytest
import torch
from torch.testing import assert_close

import texc as te

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def random(*shape, dtype=torch.float64, device="cpu"):
    return torch.randn(shape, dtype=dtype, device=device, requires_grad=True)


def fused_layer(dtype="float64"):
    n, m = te.var("n"), te.var("m")
    X, W = te.placeholder((n, m), dtype, "X"), te.placeholder((m, 4), dtype, "W")
    return te.torch.function([X, W], te.ops.softmax(te.ops.tanh(te.ops.matmul(X, W))))


@pytest.fixture(autouse=True)
def fresh_state():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.mark.parametrize("dtype", [torch.bool, torch.int32, torch.bfloat16, torch.complex64])
def test_plain_kernels_answer_in_tensors(dtype):
    x = torch.arange(6).reshape(2, 3).to(dtype).T
    copy = te.build(*programs.copy(dtype, 2))
    assert_close(copy(x), x)
    assert_close(te.ops.transpose(x), x.T)
    out = torch.empty_like(x)
    assert copy(x, out=out) is out
    assert_close(out, x)


def test_subclasses_and_mixtures_answer_in_tensors():
    class Special(torch.Tensor):
        pass

    add, x = te.build(*programs.add()), torch.arange(3.0)
    for a, b in [(x.as_subclass(Special), x), (x.numpy(), x), (x, x.numpy())]:
        assert_close(add(a, b), 2 * x)
    with torch.inference_mode():
        assert_close(add(torch.nn.Parameter(x), x, out=torch.empty(3)), 2 * x)
        unversioned = torch.empty(3)
    assert_close(add(x, x, out=unversioned), 2 * x)


def test_plain_kernels_never_mislead_autograd():
    copy = te.build(*programs.copy("float64"))
    x = random(3)
    with pytest.raises(te.Error, match=r"texc\.torch\.function"):
        copy(x)
    saved = x.exp()
    copy(x.detach(), out=saved.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        saved.sum().backward()


def test_lazy_conjugates_count():
    z = torch.tensor([1 + 2j])
    assert_close(te.build(*programs.copy("complex64"))(z.conj()), torch.tensor([1 - 2j]))
    assert_close(te.build(*programs.copy("float32"))(z.conj().imag), torch.tensor([-2.0]))
    with pytest.raises(te.Error, match="conjugated"):
        te.ops.identity(z, out=z.clone().conj())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_tensor_add_forward_and_backward(dtype, device):
    add = te.torch.function(*programs.add(dtype))
    a, b, seed = (random(1 << 20, dtype=dtype, device=device) for _ in range(3))
    c = add(a, b)
    assert torch.equal(c, a + b)
    c.backward(seed)
    assert torch.equal(a.grad, seed)
    assert torch.equal(b.grad, seed)


@pytest.mark.skipif("cuda" not in DEVICES, reason="PyTorch has no GPU")
def test_work_goes_to_the_current_stream():
    add = te.torch.function(*programs.add())
    add(*torch.ones(2, 8, device="cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1 << 20, device="cuda")
        torch.cuda._sleep(1 << 28)
        assert add(x.add_(1), x).min().item() == 2


def test_gradients_of_a_fused_kernel():
    layer, inputs = fused_layer(), (random(5, 3), random(3, 4))
    assert torch.autograd.gradcheck(layer, inputs)
    assert torch.autograd.gradgradcheck(layer, inputs)
    assert torch.autograd.gradcheck(lambda w: layer(inputs[0].detach(), w), inputs[1])


def test_gradients_of_a_segment_sum():
    segment_sum = te.torch.function(*programs.segment_sum("float64"))
    ids = torch.tensor([3, 0, 3, -1, 1])
    assert torch.autograd.gradcheck(
        lambda x: segment_sum(x, ids, sizes={"segments": 4}), random(5, 3)
    )


def test_integer_results_have_no_gradient():
    x = random(4, 5)
    peak, place = te.torch.function(*programs.extremes("float64"))(x)
    peak.sum().backward()
    assert not place.requires_grad
    assert_close(x.grad, torch.nn.functional.one_hot(x.argmax(1), 5).double())


def test_forward_mode():
    layer, inputs = fused_layer(), (random(2, 3), random(3, 4))
    assert torch.autograd.gradcheck(layer, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(layer, inputs, check_fwd_over_rev=True)


def test_second_derivatives_hold_where_the_seed_is_zero():
    """PyTorch's own `jvp` differentiates a backward pass at a seed of zeros."""
    layer, inputs = fused_layer(), (random(2, 3), random(3, 4))
    actual = torch.autograd.functional.jvp(layer, inputs, inputs)
    plain = torch.autograd.functional.jvp(lambda x, w: (x @ w).tanh().softmax(1), inputs, inputs)
    assert_close(actual, plain)


def test_an_input_with_no_tangent_adds_nothing_even_at_an_infinite_slope():
    A, B = te.placeholder((1,), name="A"), te.placeholder((1,), name="B")
    f = te.torch.function([A, B], te.compute((1,), lambda i: 3 * A[i] + te.sqrt(B[i])))
    one = torch.ones(1)
    assert torch.func.jvp(lambda a: f(a, 0 * one), (one,), (one,))[1].item() == 3
    assert torch.func.jvp(lambda b: f(one, b), (0 * one,), (one,))[1].item() == float("inf")


@pytest.mark.parametrize(
    "transform",
    [
        torch.func.vmap,
        torch.func.jacrev,
        torch.func.jacfwd,
        torch.func.hessian,
        torch.func.functionalize,
        lambda f: torch.func.jacfwd(torch.func.jacfwd(f)),
        lambda f: torch.func.jacrev(torch.func.jacfwd(f)),
        lambda f: torch.func.vmap(torch.func.grad(lambda x: f(x).sum()), in_dims=1),
    ],
)
def test_the_transforms_of_torch_func(transform):
    A = te.placeholder((te.var("n"), te.var("m")), "float64")
    cube = te.torch.function([A], te.compute(A.shape, lambda i, j: A[i, j] * A[i, j] * A[i, 0]))
    x = random(2, 3).detach()
    actual = transform(lambda t: cube(t[..., None, :].flatten(0, -2)))(x)
    expected = transform(lambda t: (t * t * t[..., :1])[..., None, :].flatten(0, -2))(x)
    assert_close(actual, expected)


def test_batches_of_several_results_and_of_none():
    extremes = torch.func.vmap(te.torch.function(*programs.extremes("float64")))
    for x in (random(3, 4, 5), random(0, 4, 5)):
        assert_close(extremes(x), tuple(x.max(2)))


def test_a_function_with_no_inputs_answers_in_tensors():
    count = te.torch.function([], te.ops.range(te.var("n"), dtype="bfloat16"))
    assert_close(count(sizes={"n": 3}), torch.arange(3, dtype=torch.bfloat16))


def test_functions_pickle():
    layer, inputs = pickle.loads(pickle.dumps(fused_layer())), (random(2, 3), random(3, 4))
    assert torch.autograd.gradcheck(layer, inputs)


def assert_compiles(model, batches, **options):
    """Compiled, `model` must give the same results and gradients. Returns its count of graphs."""
    compiled = torch.compile(model, fullgraph=True, **options)
    before = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    for x, *others in batches:
        expected, actual = model(x, *others), compiled(x, *others)
        assert_close(actual, expected)
        assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (actual, expected)))
    return torch._dynamo.utils.counters["stats"]["unique_graphs"] - before


@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs a C++ compiler")
def test_torch_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    layer = fused_layer()
    assert_compiles(lambda x, w: layer(x.sin(), w) * 2, [(random(5, 3), random(3, 4))])


def test_one_compiled_graph_serves_all_sizes():
    segment_sum = te.torch.function(*programs.segment_sum("float64"))

    def model(x, ids, like):
        return segment_sum(x, ids, sizes={"segments": len(like)})

    batches = [(random(n, 3), torch.arange(n) % 4, torch.empty(n + 5)) for n in (6, 7, 20)]
    assert assert_compiles(model, batches, backend="aot_eager", dynamic=True) == 1


def test_sizes_that_must_be_solved_compile_too():
    n = te.var("n")
    X = te.placeholder((2 * n + 1,), "float64")
    odd = te.torch.function([X], te.compute((n,), lambda i: X[2 * i + 1]))
    assert_compiles(odd, [(random(5),), (random(9),)], backend="aot_eager", dynamic=True)


def test_mistakes_are_named():
    add = te.torch.function(*programs.add())
    with pytest.raises(te.Error, match="expected a PyTorch tensor"):
        add(torch.ones(2), 1.0)
    with pytest.raises(te.Error, match="B must be float32"):
        add(torch.ones(2), random(2))
