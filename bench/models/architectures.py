"""Well-known networks with random weights, exported by PyTorch with symbolic sizes.

Run as a program, it exports one: architectures.py NAME FILE.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers as hf
from networks import Detector, Tagger, UNet
from torch import Tensor, nn

AUTO = torch.export.Dim.AUTO


@dataclass(frozen=True)
class Architecture:
    network: nn.Module
    # For each input: an example, and its symbolic dimensions.
    inputs: dict[str, tuple[Tensor, tuple[int, ...]]]
    # Whether it needs PyTorch's older exporter, which traces.
    traced: bool = False
    opset: int | None = None


class FirstResult(nn.Module):
    def __init__(self, network: nn.Module, key: int | str = 0) -> None:
        super().__init__()
        self.network, self.key = network, key

    def forward(self, x: Tensor) -> Any:
        return self.network(x)[self.key]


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


def calibrated(network: nn.Module, *examples: Any) -> nn.Module:
    """With the statistics of its batch norms taken from one batch, so that no layer fades out."""
    network.eval()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train().momentum = 1.0
    with torch.no_grad():
        network(*examples)
    return network.eval()


def of_images(network: nn.Module, side: int) -> Architecture:
    example = torch.randn(2, 3, side, side)
    return Architecture(calibrated(network, example), {"x": (example, (0, 2, 3))})


def bilinear_unet() -> Architecture:
    return of_images(UNet(bilinear=True), 128)


def lraspp() -> Architecture:
    network = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    return of_images(FirstResult(network, "out"), 320)


def yolo() -> Architecture:
    return of_images(Detector(), 320)


class Detections(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> Any:
        (found,) = self.network([x])
        return found["scores"], found["boxes"], found["labels"]


def ssdlite() -> Architecture:
    network = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    # As in a trained one, most boxes are sure to hold only background.
    for head in network.head.classification_head.module_list:
        nn.init.normal_(head[1].weight, std=0.05)
        head[1].bias.data[::91] = 10
    calibrated(network, list(torch.rand(4, 3, 320, 320)))
    return Architecture(Detections(network), {"x": (torch.rand(3, 320, 320), (1, 2))}, traced=True)


def tagger() -> Architecture:
    return Architecture(
        Tagger(), {"x": (torch.zeros(2, 16, dtype=torch.int64), (0, 1))}, traced=True
    )


def vit() -> Architecture:
    config = hf.ViTConfig(hidden_size=384, num_attention_heads=6, intermediate_size=1536)
    return replace(classifier(hf.ViTForImageClassification(config)), opset=23)


def resnet18() -> Architecture:
    return of_images(torchvision.models.resnet18(), 224)


ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    make.__name__: make
    for make in (
        *(mobilenet_v2, swin_t, unet, wav2vec2, whisper_encoder, minilm_float16, distilgpt2),
        *(bilinear_unet, lraspp, yolo, ssdlite, tagger, vit, resnet18),
    )
}


def export(architecture: Architecture, path: Path) -> None:
    examples = tuple(example for example, _ in architecture.inputs.values())
    symbolic = {name: dimensions for name, (_, dimensions) in architecture.inputs.items()}
    shapes = tuple(dict.fromkeys(dimensions, AUTO) for dimensions in symbolic.values())
    axes = {name: {d: f"{name}_{d}" for d in dimensions} for name, dimensions in symbolic.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.onnx")
    torch.onnx.export(
        architecture.network.eval(),
        examples,
        partial,
        input_names=[*architecture.inputs],
        output_names=["y"],
        opset_version=architecture.opset,
        dynamo=not architecture.traced,
        dynamic_axes=axes if architecture.traced else None,
        dynamic_shapes=None if architecture.traced else shapes if len(shapes) == 1 else (shapes,),
        external_data=False,
        verbose=False,
    )
    partial.rename(path)


if __name__ == "__main__":
    torch.manual_seed(0)
    export(ARCHITECTURES[sys.argv[1]](), Path(sys.argv[2]))
