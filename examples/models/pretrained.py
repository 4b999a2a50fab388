"""Fetches pretrained models by name from Hugging Face."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download

MINILM = "Xenova/all-MiniLM-L6-v2"
RESNET = "microsoft/resnet-50"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXPORTS = Path(__file__).resolve().parents[2] / "build" / "models"


def fetch_minilm(form: str = "model") -> Path:
    """One of the sentence encoder's own files, in Hugging Face's cache. The default is float32."""
    return Path(hf_hub_download(MINILM, f"onnx/{form}.onnx"))


def fetch_piper(ending: str = "") -> Path:
    """The voice's ONNX file, or with ".json" its settings."""
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return Path(hf_hub_download("rhasspy/piper-voices", name + ending))


def fetch_smollm() -> tuple[dict[str, Any], dict[str, Any]]:
    """The language model's settings, and its weights as float32."""
    config = json.loads(Path(hf_hub_download(SMOLLM, "config.json")).read_text())
    weights = safetensors.numpy.load_file(hf_hub_download(SMOLLM, "model.safetensors"))
    return config, {name: array.astype(np.float32) for name, array in weights.items()}


def export_resnet() -> Path:
    """Exports the image classifier with PyTorch, for any batch size, unless that is done."""
    path = EXPORTS / "resnet-50.onnx"
    if path.exists():
        return path
    # These take seconds to import.
    import torch
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained(RESNET).eval()
    exported = torch.onnx.export(
        model,
        (torch.zeros(2, 3, 224, 224),),
        input_names=["pixel_values"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    assert exported is not None
    EXPORTS.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.onnx")
    exported.save(partial, external_data=False)
    return partial.rename(path)
