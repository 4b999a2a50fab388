"""The rows of the table, in groups."""

import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import narrow_products
import numpy as np
import pretrained
from case import Case, Inputs
from numpy.typing import NDArray


def resnet() -> Path:
    # In a process of its own, as a child's peak memory is at least its parent's.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(pretrained.export_resnet).result()


def made_by(script: str, name: str, *arguments: str | Path) -> Path:
    path = pretrained.EXPORTS / f"{name}.onnx"
    if not path.exists():
        command = [sys.executable, Path(__file__).with_name(script), *arguments, path]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return path


def exported(name: str) -> Path:
    return made_by("architectures.py", name, name)


def rewritten(name: str, form: str, source: Callable[[], Path]) -> Path:
    return made_by("quantise.py", f"{name}-{form}", form, source())


def normal(*shape: int) -> NDArray[Any]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def images(batch: int) -> Inputs:
    return {"pixel_values": normal(batch, 3, 224, 224)}


def tokens(batch: int, length: int) -> Inputs:
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def architecture(title: str, name: str, x: NDArray[Any], more: Inputs | None = None) -> Case:
    tolerance = 1e-2 if name.endswith("float16") else 1e-4
    inputs = {"x": x} | (more or {})
    return Case(f"{title}, dynamic", partial(exported, name), inputs, "y", True, tolerance)


def minilm(batch: int, length: int, dynamic: bool) -> Case:
    name = f"MiniLM, {batch} x {length} tokens" + (", dynamic" if dynamic else "")
    return Case(name, pretrained.fetch_minilm, tokens(batch, length), "last_hidden_state", dynamic)


COMMON = [
    Case("ResNet-50, batch 1", resnet, images(1), "logits"),
    minilm(1, 128, dynamic=False),
    minilm(1, 128, dynamic=True),
    minilm(1, 12, dynamic=True),
    minilm(8, 45, dynamic=True),
    minilm(1, 512, dynamic=True),
    Case("ResNet-50, batch 4, dynamic", resnet, images(4), "logits", dynamic=True),
    architecture("MobileNetV2", "mobilenet_v2", normal(1, 3, 224, 224)),
    architecture("Swin-T", "swin_t", normal(1, 3, 224, 224)),
    architecture("U-Net, 128 x 128", "unet", normal(1, 3, 128, 128)),
    architecture("wav2vec2, 4 layers, 3 s", "wav2vec2", normal(1, 48000)),
    architecture("Whisper-tiny's encoder", "whisper_encoder", normal(1, 80, 3000)),
    architecture("MiniLM in float16, 128 tokens", "minilm_float16", tokens(1, 128)["input_ids"]),
    architecture(
        "DistilGPT2, 1 token after 128",
        "distilgpt2",
        tokens(1, 1)["input_ids"],
        {f"past{i}": normal(1, 12, 128, 64) for i in range(12)},
    ),
]

# Without noise, so that all give the same sound. The numbers stand for phonemes and their pads.
PHONEMES = np.random.default_rng(0).integers(14, 39, (1, 101)) * (np.arange(101) % 2)
SPEECH = {
    "input": PHONEMES,
    "input_lengths": np.array([PHONEMES.size]),
    "scales": np.array([0, 1, 0], np.float32),
}

VARIED = [
    architecture("U-Net, bilinear, 128 x 128", "bilinear_unet", normal(1, 3, 128, 128)),
    architecture("LR-ASPP, 320 x 320", "lraspp", normal(1, 3, 320, 320)),
    architecture("YOLO-style, 320 x 320", "yolo", normal(1, 3, 320, 320)),
    architecture(
        "SSDlite with NMS", "ssdlite", np.random.default_rng(0).random((3, 320, 320), np.float32)
    ),
    architecture("BiLSTM tagger, 64 words", "tagger", tokens(1, 64)["input_ids"]),
    Case("Piper, 50 phonemes, dynamic", pretrained.fetch_piper, SPEECH, "output", True, 1e-3),
    architecture("ViT-S at opset 23", "vit", normal(1, 3, 224, 224)),
]


def with_fixed_sizes(case: Case) -> Case:
    return replace(case, name=case.name.removesuffix(", dynamic"), dynamic=False)


def form_of_minilm(title: str, model: Callable[[], Path], level: int = 0) -> Case:
    name = f"MiniLM, {title}, 128 tokens, dynamic"
    return replace(
        minilm(1, 128, True),
        name=name,
        model=model,
        original=pretrained.fetch_minilm,
        rounds_activations=level == 4,
    )


def quantised() -> list[Case]:
    minilm_as = partial(rewritten, "minilm", source=pretrained.fetch_minilm)
    resnet18 = partial(exported, "resnet18")
    static = partial(rewritten, "resnet18", "static", resnet18)
    return [
        form_of_minilm("int8", partial(pretrained.fetch_minilm, "model_quantized")),
        form_of_minilm("four bits, level 0", partial(minilm_as, "four_bits_0")),
        form_of_minilm("four bits, level 4", partial(minilm_as, "four_bits_4"), 4),
        form_of_minilm("optimised", partial(minilm_as, "optimised")),
        Case(
            "ResNet-18, static int8", static, {"x": normal(1, 3, 224, 224)}, "y", original=resnet18
        ),
    ]


def groups(seed: int) -> dict[str, list[Case]]:
    return {
        "common": COMMON,
        "varied": VARIED,
        "varied-fixed": [with_fixed_sizes(case) for case in VARIED],
        "quantised": quantised(),
        "narrow": narrow_products.fixed_products(),
        "narrow-shapes": narrow_products.random_products(seed),
    }
