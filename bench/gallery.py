"""Times the programs of the gallery that have no row in the speed suite, as they are written."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
import torchvision
from report import figure, table, times
from row import Array
from timing import best_in_turns, keep_freed_memory, median_ms
from worker import agrees

sys.path.append(str(Path(__file__).parents[1] / "examples" / "gallery"))
import deformable_conv
import furthest_points
import non_maximum_suppression
import voxels

ROUNDS = 5
SECONDS = 0.25
RANDOM = np.random.default_rng(0)


class Contest(NamedTuple):
    sizes: str
    texc: Callable[[], Any]
    peer: Callable[[], Any]
    peer_name: str


def convolution() -> Contest:
    shapes = (1, 64, 56, 56), (1, 9, 2, 56, 56), (1, 9, 56, 56), (64, 64, 9)
    x, offset, mask, w = map(torch.randn, shapes)
    arguments = x, offset.flatten(1, 2), w.unflatten(2, (3, 3))
    return Contest(
        "64 channels of 56 x 56, forwards",
        partial(deformable_conv.deformable_conv(), x, offset, mask, w),
        partial(torchvision.ops.deform_conv2d, *arguments, padding=1, mask=mask),
        "torchvision",
    )


def suppression() -> Contest:
    boxes = (RANDOM.random((4000, 2, 2)) * [[500], [100]] + 1).cumsum(1, np.float32)
    scores = RANDOM.random(len(boxes), np.float32)
    arguments = torch.from_numpy(boxes).flatten(1), torch.from_numpy(scores)
    return Contest(
        "4,000 boxes",
        partial(non_maximum_suppression.non_maximum_suppression(), boxes, scores),
        partial(torchvision.ops.nms, *arguments, non_maximum_suppression.THRESHOLD),
        "torchvision",
    )


def furthest_by_loops(points: Array, samples: int) -> Array:
    """By columns, so that the innermost loop is a vector."""
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    distance, picked = np.full(len(x), np.inf, np.float32), np.zeros(samples, np.int64)
    for t in range(1, samples):
        a, b, c = points[picked[t - 1]]
        for i in range(len(x)):
            distance[i] = min(distance[i], (x[i] - a) ** 2 + (y[i] - b) ** 2 + (z[i] - c) ** 2)
        picked[t] = distance.argmax()
    return picked


def sampling() -> Contest:
    points = RANDOM.random((16_384, 3), np.float32)
    return Contest(
        "512 of 16,384 points",
        partial(furthest_points.furthest_points(), points, sizes={"samples": 512}),
        partial(numba.njit(furthest_by_loops, fastmath=True), points, 512),
        "Numba",
    )


def voxels_by_numpy(points: Array) -> tuple[Array, Array]:
    x, y, z = (points / voxels.SIDE).astype(np.int32).T
    keys = (x * voxels.CELLS + y) * voxels.CELLS + z
    _, voxel, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(voxel, column) / counts for column in points.T], 1), counts


def thinning() -> Contest:
    points = RANDOM.random((100_000, 3), np.float32) ** 2
    return Contest(
        "100,000 points",
        partial(voxels.voxels(), points),
        partial(voxels_by_numpy, points),
        "NumPy",
    )


CONTESTS = {
    "deformable_conv.py": convolution,
    "non_maximum_suppression.py": suppression,
    "furthest_points.py": sampling,
    "voxels.py": thinning,
}


def measure(program: str, contest: Contest) -> list[str]:
    result = contest.texc()
    results = result if isinstance(result, list | tuple) else [result]
    if not agrees(contest.peer(), [np.asarray(each) for each in results]):
        sys.exit(f"{program}: the results of texc and {contest.peer_name} differ")
    timers = [partial(median_ms, call, SECONDS) for call in (contest.texc, contest.peer)]
    own, other = best = best_in_turns(timers, ROUNDS)
    return [program, contest.sizes, times(other / own), *map(figure, best), contest.peer_name]


def main() -> None:
    keep_freed_memory()
    torch.manual_seed(0)
    heading = ["Program", "Sizes", "Ratio", "texc, ms", "Peer, ms", "Peer"]
    print(table(heading, [measure(program, make()) for program, make in CONTESTS.items()]))


if __name__ == "__main__":
    main()
