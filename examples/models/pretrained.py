"""Fetches pretrained models by name from Hugging Face, as ONNX files."""

from pathlib import Path

from huggingface_hub import hf_hub_download

MINILM = "Xenova/all-MiniLM-L6-v2"
RESNET = "microsoft/resnet-50"


def fetch_minilm() -> Path:
    """The sentence encoder's own float32 file, in Hugging Face's cache."""
    return Path(hf_hub_download(MINILM, "onnx/model.onnx"))


def export_resnet(folder: Path) -> Path:
    """Exports the image classifier with PyTorch, for any batch size, unless `folder` has it."""
    path = folder / "resnet-50.onnx"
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
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.onnx")
    exported.save(partial, external_data=False)
    return partial.rename(path)
