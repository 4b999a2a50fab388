"""The operators that quantise, transform signals and measure losses."""

import functools

import numpy as np
import torch
import torch.nn.functional as nn

from .data import Floats, Given, Integers, inside_one, positive

CASES = []


def add(name, inputs, reference, attributes=None, **more):
    CASES.append((name, inputs, reference, attributes, more))


ROWS = Floats((37, 96), decades=1)
BYTES = Integers((37, 96), 0, 256, "uint8")
# Dividing by these is exact, so no rounding moves a level.
POWERS = Floats((96,), lambda x: 2.0 ** np.round(3 * np.sin(x) - 4))
ZEROS = Integers((96,), 0, 256, "uint8")

add("quantize", [ROWS, POWERS, ZEROS], lambda x, s, z: ((x / s).round() + z).clamp(0, 255).byte())
add(
    "quantize",
    [ROWS, POWERS],
    lambda x, s: (x / s).round().clamp(-8, 7).char(),
    {"dtype": "int8", "bits": 4},
)
add("dequantize", [BYTES, Floats((96,)), ZEROS], lambda q, s, z: (q.int() - z) * s)
add(
    "dequantize",
    [BYTES, Floats((37, 3))],
    lambda q, s: q * s.repeat_interleave(32, 1),
    {"block": 32},
)


def quantize_dynamic(x):
    x = x.float()
    scale = (x.max().clamp(min=0) - x.min().clamp(max=0)) / 255
    zero = (-x.min().clamp(max=0) / scale).round()
    return ((x / scale).round() + zero).clamp(0, 255).byte(), scale.double(), zero.byte()


def quantize_blocks(x):
    blocks = x.float().unflatten(1, (3, 32))
    scale = blocks.abs().amax(-1) / 127
    return (blocks / scale[..., None]).round().char().flatten(1), scale.double()


add("quantize_dynamic", [ROWS], quantize_dynamic)
add("quantize_blocks", [ROWS], quantize_blocks)
add("pack_bits", [BYTES], lambda x: x[:, ::2] & 15 | x[:, 1::2] << 4)
add("unpack_bits", [BYTES], lambda x: torch.stack([x & 15, x >> 4], -1).flatten(1))
add(
    "unpack_bits",
    [BYTES],
    lambda x: torch.stack([x.char() << shift >> 6 for shift in (6, 4, 2, 0)], -1).flatten(1),
    {"bits": 2, "signed": True},
)

# Each result has the rounding of the whole signal.
TRANSFORMED = {"kinds": ["ordinary"], "scale": lambda x, *_: 32, "slope_scale": 32}
for length in 96, 61:
    add(
        "dft",
        [Floats((3, length, 2))],
        lambda x: torch.view_as_real(torch.fft.fft(torch.view_as_complex(x))),
        **TRANSFORMED,
    )
add(
    "dft",
    [Floats((3, 64, 1))],
    lambda x: torch.view_as_real(torch.fft.rfft(x[..., 0])),
    {"onesided": True},
    **TRANSFORMED,
)
add(
    "dft",
    [Floats((3, 33, 2))],
    lambda x: torch.fft.irfft(torch.view_as_complex(x))[..., None],
    {"onesided": True, "inverse": True},
    **TRANSFORMED,
)
add(
    "stft",
    [Floats((2, 500, 1)), Floats((64,))],
    lambda x, window: torch.view_as_real(torch.fft.rfft(x[..., 0].unfold(1, 64, 16) * window)),
    {"step": 16},
    **TRANSFORMED,
)


def weighted_loss(loss, x, labels, weight, reduction="mean", ignore_index=-1):
    """PyTorch's own has no slope in the weights."""
    shares = weight[labels] * (labels != ignore_index)
    each = shares * loss(x, labels, reduction="none")
    return {"none": each, "sum": each.sum(), "mean": each.sum() / shares.sum()}[reduction]


LABELS = Integers((37,), 0, 96)
for name in "nll_loss", "cross_entropy":
    for attributes in {}, {"reduction": "none"}, {"reduction": "sum", "ignore_index": 5}:
        reference = functools.partial(weighted_loss, getattr(nn, name), **attributes)
        add(
            name,
            [ROWS, LABELS, Floats((96,), positive, 1)],
            reference,
            attributes,
            kinds=["ordinary", "tied"],
            slope_scale=1,
        )
add("one_hot", [LABELS], lambda x: nn.one_hot(x, 96).double(), {"classes": 96})


def rotary_embedding(x, cos, sin):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


add("rotary_embedding", [ROWS, Floats((37, 48), np.cos), Floats((48,), np.sin)], rotary_embedding)
add("det", [Floats((11, 5, 5))], torch.linalg.det, kinds=["ordinary"], slope_scale=64)
add("det", [Given(np.array([[0, 2], [3, 0]], np.float32))], torch.linalg.det)

add("selu", [ROWS], nn.selu)
add("celu", [ROWS], functools.partial(nn.celu, alpha=0.7), {"alpha": 0.7})
add("mish", [ROWS], nn.mish, slope_scale=1)
add("softsign", [ROWS], nn.softsign, slope_scale=1)
add("asinh", [Floats((37, 96), decades=30)], torch.asinh)
add("acosh", [Floats((37, 96), lambda x: 1.001 + np.abs(x), 30)], torch.acosh)
add("atanh", [Floats((37, 96), inside_one)], torch.atanh)
