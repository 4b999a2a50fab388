"""The operators of detection libraries: torchvision's own, or else PyTorch's `grid_sample`."""

import importlib

import torch
import torch.nn.functional as nn
from torch import Tensor

from peers import Spellings

LEVELS = (48, 64), (24, 32), (12, 16), (6, 8)


def roi_align(x: Tensor, image: Tensor, corner: Tensor, extent: Tensor) -> Tensor:
    import torchvision  # The GPU bundle uses this module without it.

    boxes = torch.cat([image[:, None], corner, corner + extent], 1).detach()
    pooled: Tensor = torchvision.ops.roi_align(x, boxes, 7, 0.25, aligned=True)
    return pooled


def roi_align_gradient(x: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
    """The backward pass alone, since it needs nothing of the forward one."""
    importlib.import_module("torchvision")  # It registers the operator.
    image, corner, extent, seed = rest
    boxes = torch.cat([image[:, None], corner, corner + extent], 1).detach()
    return (torch.ops.torchvision._roi_align_backward(seed, boxes, 0.25, 7, 7, *x.shape, -1, True),)


def deformable_attention(v: Tensor, place: Tensor, weight: Tensor) -> Tensor:
    levels = v.permute(1, 2, 0).split([h * w for h, w in LEVELS], 2)
    grids = (2 * place - 1).permute(2, 1, 0, 3, 4)
    samples = [
        nn.grid_sample(level.unflatten(2, sides), grid, align_corners=False)
        for level, sides, grid in zip(levels, LEVELS, grids, strict=True)
    ]
    return (torch.stack(samples, 3) * weight.transpose(0, 1)[:, None]).sum((3, 4)).permute(2, 0, 1)


DETECTION_SPELLINGS: Spellings = {
    "roi_align": [roi_align],
    "roi_align_gradient": [roi_align_gradient],
    "deformable_attention": [deformable_attention],
}
