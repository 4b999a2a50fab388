"""Networks of well-known kinds that no library at hand defines."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


class UNet(nn.Module):
    def __init__(
        self, widths: tuple[int, ...] = (32, 64, 128, 256), bilinear: bool = False
    ) -> None:
        super().__init__()
        pairs = list(pairwise(widths))
        self.first = self.block(3, widths[0])
        self.down = nn.ModuleList(self.block(narrow, wide) for narrow, wide in pairs)
        self.up = nn.ModuleList(
            nn.Sequential(nn.Conv2d(wide, narrow, 1), nn.Upsample(scale_factor=2, mode="bilinear"))
            if bilinear
            else nn.ConvTranspose2d(wide, narrow, 2, 2)
            for narrow, wide in pairs
        )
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


def unit(inputs: int, outputs: int, taps: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class PartialBlock(nn.Module):
    """Half of the channels pass through residual units, and all the steps are joined."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.first, self.last = unit(inputs, outputs, 1), unit((2 + depth) * half, outputs, 1)
        self.steps = nn.ModuleList(
            nn.Sequential(unit(half, half), unit(half, half)) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Any:
        parts = list(self.first(x).chunk(2, 1))
        for step in self.steps:
            parts.append(parts[-1] + step(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Detector(nn.Module):
    """In the style of the smallest YOLO: a box and 80 scores for each cell of three grids."""

    BINS = 16

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(unit(3, 16, 3, 2), unit(16, 32, 3, 2), PartialBlock(32, 32))
        self.down = nn.ModuleList(
            nn.Sequential(unit(width // 2, width, 3, 2), PartialBlock(width, width, depth))
            for width, depth in ((64, 2), (128, 2), (256, 1))
        )
        self.narrow, self.pooled = unit(256, 128, 1), unit(512, 256, 1)
        self.up = nn.ModuleList(PartialBlock(3 * width, width) for width in (128, 64))
        self.heads = nn.ModuleList(
            nn.Sequential(unit(width, 80), unit(80, 80), nn.Conv2d(80, 4 * self.BINS + 80, 1))
            for width in (256, 128, 64)
        )

    def forward(self, x: Tensor) -> Any:
        levels = [self.stem(x)]
        for down in self.down:
            levels.append(down(levels[-1]))
        pools = [self.narrow(levels.pop())]
        for _ in range(3):
            pools.append(nn.functional.max_pool2d(pools[-1], 5, 1, 2))
        grids = [self.pooled(torch.cat(pools, 1))]
        for up in self.up:
            larger = nn.functional.interpolate(grids[-1], size=levels[-1].shape[2:])
            grids.append(up(torch.cat([larger, levels.pop()], 1)))
        cells = [head(grid).flatten(2) for head, grid in zip(self.heads, grids, strict=True)]
        sides, scores = torch.cat(cells, 2).split([4 * self.BINS, 80], 1)
        shares = sides.unflatten(1, (4, self.BINS)).softmax(2)
        return torch.cat([(shares * torch.arange(self.BINS)[:, None]).sum(2), scores.sigmoid()], 1)


class Tagger(nn.Module):
    """Two bidirectional LSTM layers, which give each word one of 17 tags."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(30_000, 128)
        self.layers = nn.LSTM(128, 256, 2, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(512, 17)

    def forward(self, x: Tensor) -> Any:
        return self.tags(self.layers(self.words(x))[0]).log_softmax(-1)
