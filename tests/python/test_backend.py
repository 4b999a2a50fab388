import copy

import opinfo
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import texc.torch
from texc._aten import segment


@pytest.fixture(autouse=True)
def _fresh():
    torch.manual_seed(0)
    torch._dynamo.reset()
    texc.torch.eager_operators(clear=True)


@pytest.fixture
def builds(monkeypatch):
    """The number of inputs of each kernel that the back end builds."""
    counts, build = [], segment.build

    def counted(inputs, *others, **options):
        counts.append(len(inputs))
        return build(inputs, *others, **options)

    monkeypatch.setattr(segment, "build", counted)
    return counts


def compiled(model, **options):
    return torch.compile(model, backend="texc", fullgraph=True, **options)


def convolutional():
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.ConvTranspose2d(8, 4, 2, 2), nn.GroupNorm(2, 4), nn.AvgPool2d(2), nn.Hardswish()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 5))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm, self.mix = nn.Embedding(9, 16), nn.LayerNorm(16), nn.Linear(16, 32)

    def forward(self, tokens):
        heads = self.mix(self.norm(self.table(tokens))).unflatten(-1, (8, 4)).transpose(1, 2)
        seen = functional.scaled_dot_product_attention(
            *heads.split([4, 2, 2], 1), is_causal=True, enable_gqa=True
        )
        return functional.gelu(seen.transpose(1, 2).flatten(2))


MODELS = {
    "convolutional": (convolutional, lambda n: torch.randn(n, 3, 8, 8)),
    "attention": (Attention, lambda n: torch.randint(9, (n, n + 3))),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_one_kernel_for_all_sizes(name, builds):
    make, draw = MODELS[name]
    model = make().eval()
    run = compiled(model)
    with torch.no_grad():
        for n in (2, 3, 7):
            x = draw(n)
            for d in range(2 if name == "attention" else 1):
                torch._dynamo.mark_dynamic(x, d)
            assert_close(run(x), model(x), check_stride=True)
    assert texc.torch.eager_operators() == {}
    assert len(builds) == 1


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_training_follows_eager(name, dynamic):
    make, draw = MODELS[name]
    model = make()
    twin = copy.deepcopy(model)
    run = compiled(twin, dynamic=dynamic)
    for n in (4, 5, 4):
        x = draw(n)
        for each, forward in ((model, model), (twin, run)):
            each.zero_grad()
            forward(x).square().mean().backward()
            torch.optim.SGD(each.parameters(), 0.1).step()
    assert_close(twin.state_dict(), model.state_dict())


@pytest.mark.parametrize("masks", [(), ("src_mask",), ("src_key_padding_mask",)])
@pytest.mark.parametrize("norm_first", [False, True])
@torch.no_grad()
def test_pytorchs_fused_layers_are_lowered(norm_first, masks):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first).eval()
    x = torch.randn(4, 4, 8)
    named = dict.fromkeys(masks, torch.ones(4, 4, dtype=torch.bool).triu(1))

    def function(x):
        return layer(x, **named), layer.self_attn(x, x, x, *named.values())

    assert_close(compiled(function)(x), function(x))
    assert texc.torch.eager_operators() == {}


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_overloads_that_pytorchs_samples_miss(dtype):
    aten = torch.ops.aten

    def function(x, bits):
        quotients = [aten.div.Scalar_mode(x, -3, rounding_mode=mode) for mode in ("floor", "trunc")]
        masks = [bits & 5, bits | 5, bits ^ 5, aten.bitwise_xor.Scalar_Tensor(6, bits)]
        return *quotients, *masks, aten.fmod.Scalar(x, 3)

    arguments = torch.arange(-7, 8, dtype=dtype), torch.arange(-7, 8)
    assert_close(compiled(function)(*arguments), function(*arguments))
    assert texc.torch.eager_operators() == {}


def test_floats_of_dynamic_sizes_are_lowered():
    def function(x):
        return x / x.shape[1] ** 0.5 + x.shape[0] / x.shape[1]

    run = compiled(function, dynamic=True)
    for x in (torch.randn(3, 4), torch.randn(5, 7)):
        assert_close(run(x), function(x))
    assert texc.torch.eager_operators() == {}


def test_results_have_eagers_types_and_strides():
    def function(x, y):
        return (
            x + 1,
            y.t() * 2,
            y.bfloat16().sum(0),
            (y * 3)[:, ::2],
            y[0].exp().expand(2, 4),
            x > 0,
            functional.adaptive_avg_pool2d(x, (2, 1)),
        )

    x, y = torch.randn(2, 3, 4, 1).to(memory_format=torch.channels_last), torch.randn(3, 4)
    assert_close(compiled(function)(x, y), function(x, y), check_stride=True)


def test_mutation_and_aliasing_are_kept():
    def function(x, y):
        x[1:].mul_(2)
        z = x + y
        return x[0], z, z.t(), y + 0, y + 0

    x, y = torch.ones(2, 2), torch.ones(2, 2)
    row, z, transposed, first, second = compiled(function)(x, y)
    assert x.tolist() == [[1, 1], [2, 2]]
    for tensor in (row, z, first):
        tensor.zero_()
    assert (x.tolist(), transposed.tolist()) == ([[0, 0], [2, 2]], [[0, 0], [0, 0]])
    assert second.tolist() == y.tolist() == [[1, 1], [1, 1]]


def test_what_texc_lacks_runs_eagerly_and_is_listed(builds):
    def function(x):
        return functional.dropout(torch.lgamma(x.exp()) + 1).sin()

    x, results = torch.rand(50), []
    for run in (compiled(function), function):
        torch.manual_seed(1)
        results.append(run(x))
    assert_close(*results)
    assert texc.torch.eager_operators()["aten.lgamma.default"] == "texc lacks it"
    assert len(builds) == 3


def test_sizes_from_data_run_eagerly():
    def function(x):
        return (x * 2)[x > 0].exp().sum() + x.cos()

    x = torch.randn(9)
    assert_close(compiled(function)(x), function(x))


def test_a_bad_index_raises_pytorchs_error():
    with pytest.raises(IndexError):
        compiled(lambda table, ids: functional.embedding(ids, table) + 1)(
            torch.ones(3, 2), torch.tensor([3])
        )


def test_a_segment_that_cannot_be_built_runs_eagerly(builds):
    run, x = compiled(lambda x: x * 2), torch.ones([1] * 40)
    for _ in range(2):
        assert run(x).item() == 2
    reason = texc.torch.eager_operators()["aten.mul.Tensor"]
    assert "limit" in reason
    assert ".py" not in reason
    assert len(builds) <= 1


def set_through_numpy(weight):
    weight.detach().numpy()[0, 0] = 9


CHANGES = {
    "in place": lambda weight: weight.mul_(2),
    "through data": lambda weight: weight.data[0, 0].fill_(9),
    "by new data": lambda weight: setattr(weight, "data", torch.ones(4, 4)),
    "through NumPy": set_through_numpy,
}


@pytest.mark.parametrize("change", CHANGES)
@torch.no_grad()
def test_weights_are_packed_once_and_again_if_they_change(change, builds):
    model, x = nn.Linear(4, 4), torch.randn(3, 4)
    run, other = compiled(model), compiled(lambda x: model(x) * 2)
    for _ in range(3):
        assert_close([run(x), other(x) / 2], [model(x)] * 2)
        model.weight.data_ptr()
    assert builds == [1, 1]
    CHANGES[change](model.weight)
    assert_close([run(x), other(x) / 2], [model(x)] * 2)
    assert len(builds) == 4


@torch.no_grad()
def test_weights_that_keep_changing_or_are_shared_become_inputs(builds):
    model, x = nn.Linear(4, 4), torch.randn(3, 4)
    bias = model.bias.detach().numpy()
    run = compiled(model)
    for _ in range(8):
        model.weight.add_(1)
        bias += 1
        assert_close(run(x), model(x))
    assert builds == [2, 2, 3]


@pytest.mark.parametrize(
    ("op", "dtype"), opinfo.cases(share=0.03, seed=1), ids=lambda x: getattr(x, "full_name", str(x))
)
def test_pytorchs_own_samples_are_right(op, dtype):
    assert opinfo.run(op, dtype, set())[1] == []
