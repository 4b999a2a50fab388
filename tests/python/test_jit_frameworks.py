import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch.testing import assert_close

import texc as te


@te.jit
def rms_norm(x, g, eps=1e-6):
    return x * te.rsqrt((x * x).mean(axis=-1, keepdims=True) + eps) * g


def torch_norm(x, g, eps=1e-6):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps) * g


def jax_norm(x, g):
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * g


@te.jit
def rounded(x, scale):
    return te.round(x * scale) / scale


@rounded.define_backward
def _(seed, x, scale):
    return 3 * seed


@te.jit
def accumulate(total, x):
    total += x * x
    return total.sum()


@pytest.fixture(autouse=True)
def _fresh():
    torch.manual_seed(0)
    torch._dynamo.reset()


def leaves(*shapes):
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def test_autograd_works_to_the_second_order():
    x, g = leaves((2, 3, 4), (4,))
    assert_close(rms_norm(x, g, 0.5), torch_norm(x, g, 0.5))
    assert torch.autograd.gradcheck(lambda x, g: rms_norm(x, g, 0.5), (x, g), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(rms_norm, (x, g))


def test_a_warm_function_still_records_gradients():
    x, g = leaves((3, 4), (4,))
    for _ in range(2):
        with torch.no_grad():
            assert not rms_norm(x, g).requires_grad
        assert rms_norm(x, g).requires_grad


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.vmap(f, in_dims=(1, None)),
        torch.func.jacrev,
        torch.func.jacfwd,
        lambda f: torch.vmap(torch.func.grad(lambda x, g: f(x, g).sum(), 1), in_dims=(0, None)),
    ],
)
def test_torch_funcs_transforms_work(transform):
    x, g = leaves((2, 3, 4), (4,))
    assert_close(transform(rms_norm)(x, g), transform(torch_norm)(x, g))


def test_autocast_narrows_only_the_results():
    @te.jit
    def sample(values, positions):
        at = positions + 1000.25  # In bfloat16 that would be a multiple of 4.
        return values * (at - te.floor(at)), te.floor(at).astype("int32")

    values, positions = torch.ones(2, requires_grad=True), torch.tensor([1.0, 2.5]).bfloat16()
    assert sample(values.detach(), positions)[0].tolist() == [0, 0]
    with torch.autocast("cpu", torch.bfloat16):
        with torch.no_grad():
            assert sample(values, positions)[0].dtype == torch.bfloat16
        weights, cells = sample(values, positions)
    assert (weights.dtype, weights.tolist(), cells.tolist()) == (
        torch.bfloat16,
        [0.25, 0.75],
        [1001, 1002],
    )
    weights.sum().backward()
    assert values.grad.tolist() == [0.25, 0.75]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("backend", ["eager", "aot_eager", "texc"])
def test_it_is_part_of_a_whole_graph(backend, dynamic):
    def model(norm):
        return lambda x, g, eps: norm(x.sin(), g, eps=eps).cos()

    compiled = torch.compile(model(rms_norm), backend=backend, fullgraph=True, dynamic=dynamic)
    for rows, eps in [(3, 0.5), (5, 0.5), (5, 0.25), (6, 0.125)]:
        x, g = leaves((rows, 4), (4,))
        got, wanted = compiled(x, g, eps), model(torch_norm)(x, g, eps)
        assert_close(got, wanted)
        assert_close(*(torch.autograd.grad(y.sum(), (x, g)) for y in (got, wanted)))


@pytest.mark.parametrize("backend", [None, "eager", "aot_eager", "texc"])
def test_updates_in_place_are_seen(backend):
    def model(total, x):
        return accumulate(total, x) + total

    run = torch.compile(model, backend=backend, fullgraph=True) if backend else model
    total, x = torch.ones(2), torch.tensor([1.0, 2.0])
    version = total._version
    assert run(total, x).tolist() == [9, 12]
    assert total.tolist() == [2, 5]
    assert total._version > version
    x.requires_grad_()
    run(torch.ones(2), x).sum().backward()
    assert x.grad.tolist() == [6, 12]


@pytest.mark.parametrize("requires_grad", [False, True])
def test_an_updated_argument_must_not_overlap_another(requires_grad):
    x = torch.ones(4, requires_grad=requires_grad) * 1
    for total, other in ((x, x), (x[:2], x[1:3])):
        with pytest.raises(te.Error, match="total is updated in place, but"):
            accumulate(total, other)
    accumulate(x[:2], x[2:])
    assert x.tolist() == [2, 2, 1, 1]


def test_the_users_backward_pass_replaces_the_derived_one():
    (x,) = leaves((3,))
    for run in (rounded, torch.compile(rounded, backend="aot_eager", fullgraph=True)):
        assert torch.autograd.grad(run(x, 4.0).sum(), x)[0].tolist() == [3, 3, 3]
    assert jax.grad(lambda x: rounded(x, 4.0).sum())(jnp.ones(2)).tolist() == [3, 3]
    assert "3" in rounded.lower_backward(x, 4.0, emit="te")
    with pytest.raises(te.Error, match="own backward pass, which would be lost"):
        te.jit(lambda x: rounded(x, 4.0) + 1)(x)


def test_an_exported_graph_holds_the_users_backward_pass(python, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return rounded(x, 2.0)

    saved = io.BytesIO()
    torch.export.save(torch.export.export(Model(), (torch.ones(2),)), saved)
    (tmp_path / "model.pt2").write_bytes(saved.getvalue())
    assert (
        python(f"""
import torch, texc.torch
x = torch.tensor([0.3, 0.8], requires_grad=True)
y = torch.export.load({str(tmp_path / "model.pt2")!r}).module()(x)
print(y.tolist(), torch.autograd.grad(y.sum(), x)[0].tolist())
""")
        == "[0.5, 1.0] [3.0, 3.0]\n"
    )


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: f,
        jax.jit,
        lambda f: jax.vmap(f, (0, None)),
        lambda f: jax.jit(jax.grad(lambda x, g: jnp.sin(f(x, g)).sum(), 1)),
        lambda f: jax.grad(lambda x, g: (jax.grad(lambda x: jnp.sin(f(x, g)).sum())(x) ** 2).sum()),
    ],
)
def test_jaxs_transformations_work(transform):
    x, g = jnp.sin(jnp.arange(12.0)).reshape(3, 4), jnp.arange(4.0)
    got = transform(rms_norm)(x, g)
    assert isinstance(got, jax.Array)
    np.testing.assert_allclose(got, transform(jax_norm)(x, g), rtol=1e-4, atol=1e-5)


def test_jax_gets_the_types_and_the_gradients_that_it_expects():
    best = te.jit(lambda x, rows: (x[rows].max(), x.argmax()))
    x, rows = jnp.array([1.0, 5.0, 2.0]), jnp.array([0, 2])
    gradient, position = jax.jit(jax.grad(best, has_aux=True))(x, rows)
    assert (gradient.tolist(), position, position.dtype) == ([0, 0, 1], 1, jnp.int32)
    z = jnp.array([1 + 2j, 3j])
    square = te.jit(lambda z: z * z)
    np.testing.assert_allclose(
        *(jax.grad(lambda z, f=f: f(z).imag.sum())(z) for f in (square, jnp.square))
    )
    half = jax.jit(rms_norm)(x.astype(jnp.bfloat16), x.astype(jnp.bfloat16))
    assert half.dtype == jnp.bfloat16
    with pytest.raises(te.Error, match="cannot be updated"):
        accumulate(x, x)
