"""Well-known networks with random weights, exported by PyTorch with symbolic sizes.

Run as a program, it exports one: architectures.py NAME FILE.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from torch import Tensor, nn

AUTO = torch.export.Dim.AUTO


@dataclass(frozen=True)
class Architecture:
    network: nn.Module
    # For each input: an example, and its symbolic dimensions.
    inputs: dict[str, tuple[Tensor, tuple[int, ...]]]


class FirstResult(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> Any:
        return self.network(x)[0]


def classifier(network: nn.Module) -> Architecture:
    return Architecture(FirstResult(network), {"x": (torch.zeros(2, 3, 224, 224), (0,))})


def mobilenet_v2() -> Architecture:
    config = hf.MobileNetV2Config(num_labels=1000, tf_padding=False, initializer_range=0.2)
    return classifier(hf.MobileNetV2ForImageClassification(config))


def swin_t() -> Architecture:
    config = hf.SwinConfig(num_labels=1000, attn_implementation="eager")
    return classifier(hf.SwinForImageClassification(config))


def minilm_float16() -> Architecture:
    config = hf.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
    ids = torch.zeros(2, 16, dtype=torch.int64)
    return Architecture(FirstResult(hf.BertModel(config).half()), {"x": (ids, (0, 1))})


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()
        pairs = list(pairwise(widths))
        self.first = self.block(3, widths[0])
        self.down = nn.ModuleList(self.block(narrow, wide) for narrow, wide in pairs)
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in pairs)
        self.join = nn.ModuleList(self.block(wide, narrow) for narrow, wide in pairs)
        self.last = nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        first, second = (nn.Conv2d(width, outputs, 3, padding=1) for width in (inputs, outputs))
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

    def forward(self, x: Tensor) -> Any:
        levels = [self.first(x)]
        for down in self.down:
            levels.append(down(nn.functional.max_pool2d(levels[-1], 2)))
        x = levels.pop()
        for up, join in reversed(list(zip(self.up, self.join, strict=True))):
            x = join(torch.cat([levels.pop(), up(x)], 1))
        return self.last(x)


def unet() -> Architecture:
    return Architecture(UNet(), {"x": (torch.zeros(2, 3, 128, 128), (0,))})


def wav2vec2() -> Architecture:
    config = hf.Wav2Vec2Config(
        hidden_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=1024,
        conv_dim=(256,) * 7,
    )
    return Architecture(
        FirstResult(hf.Wav2Vec2ForCTC(config)), {"x": (torch.zeros(2, 16000), (0, 1))}
    )


def whisper_encoder() -> Architecture:
    encoder = hf.WhisperModel(hf.WhisperConfig()).get_encoder()
    return Architecture(FirstResult(encoder), {"x": (torch.zeros(2, 80, 3000), (0,))})


class OneStep(nn.Module):
    """A language model that takes and gives the keys and values of each layer's past."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *arguments: Tensor) -> Any:
        ids, *past = arguments
        cache = hf.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.network(ids, past_key_values=cache, use_cache=True).logits
        return logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))


def distilgpt2() -> Architecture:
    past = {f"past{i}": (torch.zeros(1, 12, 5, 64), (2,)) for i in range(12)}
    ids = torch.zeros(1, 3, dtype=torch.int64)
    return Architecture(
        OneStep(hf.GPT2LMHeadModel(hf.GPT2Config(n_layer=6))), {"x": (ids, (1,)), **past}
    )


ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    make.__name__: make
    for make in (mobilenet_v2, swin_t, unet, wav2vec2, whisper_encoder, minilm_float16, distilgpt2)
}


def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    architecture = ARCHITECTURES[name]()
    examples = tuple(example for example, _ in architecture.inputs.values())
    shapes = tuple(dict.fromkeys(symbolic, AUTO) for _, symbolic in architecture.inputs.values())
    exported = torch.onnx.export(
        architecture.network.eval(),
        examples,
        input_names=[*architecture.inputs],
        output_names=["y"],
        dynamic_shapes=shapes if len(shapes) == 1 else (shapes,),
        verbose=False,
    )
    assert exported is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.onnx")
    exported.save(partial, external_data=False)
    partial.rename(path)


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
