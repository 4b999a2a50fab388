"""PyTorch's spellings of the recurrences: its fused layers, or else a loop in Python."""

import torch
import torch.nn.functional as nn
from torch import Tensor

from peers import Spellings


def selective_scan(x: Tensor, step: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    decays, inflows = (step[..., None] * a).exp(), (step * x)[..., None] * b[:, None]
    states = [torch.zeros_like(a)]
    for decay, inflow in zip(decays, inflows, strict=True):
        states.append(torch.addcmul(inflow, decay, states[-1]))
    return (torch.stack(states[1:]) @ c[..., None])[..., 0]


def gru(x: Tensor, w: Tensor, r: Tensor, bias: Tensor) -> Tensor:
    """What `torch.nn.GRU` calls."""
    zeros, weights = x.new_zeros(1, x.shape[1], r.shape[1]), (w, r, *bias.chunk(2))
    return torch.gru(x, zeros, weights, True, 1, 0.0, w.requires_grad, False, False)[0]


def lstm(x: Tensor, w: Tensor, r: Tensor, bias: Tensor) -> Tensor:
    """What `torch.nn.LSTM` calls: oneDNN's fused layer."""
    zeros, weights = x.new_zeros(1, x.shape[1], r.shape[1]), (w, r, *bias.chunk(2))
    return torch.lstm(x, (zeros, zeros), weights, True, 1, 0.0, w.requires_grad, False, False)[0]


def ctc(log_p: Tensor, label: Tensor) -> Tensor:
    batch, letters = label.shape
    lengths = (len(log_p),) * batch, (letters,) * batch
    return nn.ctc_loss(log_p, label + 1, *lengths, reduction="none")  # type: ignore[arg-type]


def nearest_neighbours(query: Tensor, point: Tensor) -> tuple[Tensor, Tensor]:
    """By differences: the product's rounding would change the order."""
    distances = torch.cdist(query, point, compute_mode="donot_use_mm_for_euclid_dist")
    distance, index = distances.topk(16, largest=False)
    return distance.square_(), index


STEP_SPELLINGS: Spellings = {
    "selective_scan": [selective_scan],
    "gru": [gru],
    "lstm": [lstm],
    "ctc": [ctc],
    "nearest_neighbours": [nearest_neighbours],
    "top_k": [lambda logits: logits.topk(50)],
}
