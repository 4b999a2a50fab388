"""Ordinary PyTorch programs, with random weights, for bench/torch_suite.py."""

from collections.abc import Callable
from typing import Any

import torch
import transformers as hf
from torch import Tensor, nn
from torch.nn import functional

Compiler = Callable[[Any], Any]
Step = Callable[[], Tensor]
"""One call of a program. It returns something to compare."""


def inference(function: Any, *inputs: Tensor) -> Callable[[Compiler], Step]:
    def make(compiler: Compiler) -> Step:
        run = compiler(function.eval() if isinstance(function, nn.Module) else function)

        @torch.no_grad()
        def step() -> Tensor:
            result = run(*inputs)
            return result if isinstance(result, Tensor) else result[0]

        return step

    return make


def training(
    loss: Callable[..., Tensor], leaves: list[Tensor], *inputs: Tensor
) -> Callable[[Compiler], Step]:
    """The forward and the backward pass."""

    def make(compiler: Compiler) -> Step:
        run = compiler(loss)
        return lambda: torch.autograd.grad(run(*inputs), leaves)[0]

    return make


def resnet_50() -> Any:
    return inference(
        hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=1000)),
        torch.randn(1, 3, 224, 224),
    )


def mobilenet_v2() -> Any:
    config = hf.MobileNetV2Config(num_labels=1000, initializer_range=0.2)
    return inference(hf.MobileNetV2ForImageClassification(config), torch.randn(1, 3, 224, 224))


def vit_tiny() -> Any:
    config = hf.ViTConfig(
        hidden_size=192, num_attention_heads=3, intermediate_size=768, num_labels=1000
    )
    return inference(hf.ViTForImageClassification(config), torch.randn(1, 3, 224, 224))


def bert_mini() -> Any:
    config = hf.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
    return inference(hf.BertModel(config), torch.randint(30000, (2, 64)))


def small_llama() -> Any:
    config = hf.LlamaConfig(
        vocab_size=8000,
        hidden_size=512,
        intermediate_size=1376,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=2,
        use_cache=False,
    )
    return inference(hf.LlamaForCausalLM(config), torch.randint(8000, (1, 128)))


def classifier_training(model: nn.Module, x: Tensor, labels: Tensor) -> Any:
    return training(
        lambda x: functional.cross_entropy(model(x).flatten(0, -2), labels),
        list(model.parameters()),
        x,
    )


def mlp_training() -> Any:
    layers: list[nn.Module] = []
    for width in (784, 512, 512):
        layers += [nn.Linear(width, 512), nn.LayerNorm(512), nn.GELU()]
    return classifier_training(
        nn.Sequential(*layers, nn.Linear(512, 10)), torch.randn(256, 784), torch.randint(10, (256,))
    )


def cnn_training() -> Any:
    layers: list[nn.Module] = []
    for before, after in ((3, 32), (32, 64), (64, 128)):
        layers += [
            nn.Conv2d(before, after, 3, padding=1),
            nn.BatchNorm2d(after),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(2048, 10))
    return classifier_training(model, torch.randn(32, 3, 32, 32), torch.randint(10, (32,)))


def transformer_training() -> Any:
    layer = nn.TransformerEncoderLayer(256, 4, 1024, 0, "gelu", batch_first=True)
    model = nn.Sequential(
        nn.Embedding(1000, 256), nn.TransformerEncoder(layer, 2), nn.Linear(256, 1000)
    )
    return classifier_training(model, torch.randint(1000, (4, 128)), torch.randint(1000, (512,)))


def focal_loss() -> Any:
    def loss(logits: Tensor, targets: Tensor) -> Tensor:
        p = logits.sigmoid()
        entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        missed = 1 - (p * targets + (1 - p) * (1 - targets))
        return ((0.25 * targets + 0.75 * (1 - targets)) * missed**2 * entropy).mean()

    logits = torch.randn(8192, 80, requires_grad=True)
    return training(loss, [logits], logits, (torch.rand(8192, 80) < 0.05).float())


def contrastive_loss() -> Any:
    def loss(a: Tensor, b: Tensor) -> Tensor:
        scores = functional.normalize(a) @ functional.normalize(b).T / 0.07
        labels = torch.arange(len(a))
        return functional.cross_entropy(scores, labels) + functional.cross_entropy(scores.T, labels)

    pair = [torch.randn(1024, 128, requires_grad=True) for _ in range(2)]
    return training(loss, pair, *pair)


def reaction_diffusion() -> Any:
    def laplacian(x: Tensor) -> Tensor:
        return x.roll(1, 0) + x.roll(-1, 0) + x.roll(1, 1) + x.roll(-1, 1) - 4 * x

    def steps(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(4):
            reaction = u * v * v
            u, v = (
                u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
                v + 0.08 * laplacian(v) + reaction - 0.1 * v,
            )
        return u, v

    return inference(steps, torch.rand(512, 512), torch.rand(512, 512))


def n_bodies() -> Any:
    def accelerations(x: Tensor, mass: Tensor) -> Tensor:
        apart = x[None] - x[:, None]
        weight = mass * (apart.square().sum(-1) + 1e-2) ** -1.5
        return (weight[..., None] * apart).sum(1)

    return inference(accelerations, torch.randn(1024, 3), torch.rand(1024))


PROGRAMS = {
    each.__name__: each
    for each in (
        resnet_50,
        mobilenet_v2,
        vit_tiny,
        bert_mini,
        small_llama,
        mlp_training,
        cnn_training,
        transformer_training,
        focal_loss,
        contrastive_loss,
        reaction_diffusion,
        n_bodies,
    )
}
