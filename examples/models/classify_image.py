"""Prints the five ImageNet classes that ResNet-50 finds most likely for each picture."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pretrained import RESNET, export_resnet

import texc as te

SIDE = 224


def settings(name: str) -> Any:
    return json.loads(Path(hf_hub_download(RESNET, name)).read_text())


def pixels_of(path: Path, preparation: Any) -> NDArray[np.float32]:
    """The middle of the picture, scaled and normalised as in training, with its channels first."""
    side = int(SIDE / preparation["crop_pct"])
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image).convert("RGB")
    square = ImageOps.fit(upright, (side, side), Image.Resampling.BICUBIC)
    middle = np.asarray(ImageOps.crop(square, (side - SIDE) // 2)) / 255
    normalised = (middle - preparation["image_mean"]) / preparation["image_std"]
    return np.ascontiguousarray(normalised.transpose(2, 0, 1), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="+", type=Path)
    pictures = parser.parse_args().pictures
    preparation = settings("preprocessor_config.json")
    try:
        batch = np.stack([pixels_of(path, preparation) for path in pictures])
    except OSError as error:
        parser.error(str(error))

    logits = te.Model(export_resnet())({"pixel_values": batch})["logits"]

    labels = settings("config.json")["id2label"]
    for path, row in zip(pictures, logits, strict=True):
        odds = np.exp(row - row.max())
        print(path)
        for label in np.argsort(-row)[:5]:
            print(f"  {odds[label] / odds.sum():6.1%}  {labels[str(label)]}")


if __name__ == "__main__":
    main()
