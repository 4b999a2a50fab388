"""Rewrites a model with ONNX Runtime's own tools: quantise.py FORM SOURCE RESULT."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model


def four_bits(level: int, source: str, result: str) -> None:
    quantiser = MatMulNBitsQuantizer(source, block_size=32, is_symmetric=True, accuracy_level=level)
    quantiser.process()
    quantiser.model.save_model_to_file(result)


def optimised(source: str, result: str) -> None:
    optimize_model(source, "bert", opt_level=0).save_model_to_file(result)


class RandomImages(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self) -> None:
        self.images = iter(
            np.random.default_rng(1).standard_normal((8, 1, 3, 224, 224), np.float32)
        )

    def get_next(self) -> dict[str, Any] | None:
        return next(({"x": image} for image in self.images), None)


def static(source: str, result: str) -> None:
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, result, RandomImages(), per_channel=True, activation_type=unsigned
    )


FORMS: dict[str, Callable[[str, str], None]] = {
    "four_bits_0": partial(four_bits, 0),
    "four_bits_4": partial(four_bits, 4),
    "optimised": optimised,
    "static": static,
}

if __name__ == "__main__":
    form, source, result = sys.argv[1:]
    unfinished = Path(result).with_suffix(".partial.onnx")
    unfinished.parent.mkdir(parents=True, exist_ok=True)
    FORMS[form](source, str(unfinished))
    unfinished.rename(result)
