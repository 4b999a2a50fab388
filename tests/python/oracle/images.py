"""The operators that resize, sample and detect."""

import functools
import itertools

import numpy as np
import torch
import torch.nn.functional as nn

from .data import Floats, Given

CASES = []


def add(name, inputs, reference, attributes=None, **more):
    CASES.append((name, inputs, reference, attributes, more))


IMAGE = Floats((2, 4, 13, 18), decades=1)
# A weight has the rounding of a position, however small it is itself.
SAMPLED = {"kinds": ["ordinary"], "scale": lambda x, *_: 8 * x.abs().max(), "slope_scale": 256}

for size, mode, more in [
    ((26, 36), "nearest", {}),
    ((9, 41), "nearest", {}),
    ((26, 7), "linear", {}),
    ((26, 7), "linear", {"align_corners": True}),
    ((5, 7), "linear", {"antialias": True}),
    ((20, 11), "cubic", {}),
    ((5, 7), "cubic", {"antialias": True}),
]:
    own = mode if mode == "nearest" else "bi" + mode
    reference = functools.partial(nn.interpolate, size=size, mode=own, **more)
    add("resize", [IMAGE], reference, {"size": size, "mode": mode, **more}, **SAMPLED)

add("depth_to_space", [IMAGE], lambda x: nn.pixel_shuffle(x, 2), {"block": 2})
add("space_to_depth", [Floats((2, 3, 12, 18))], lambda x: nn.pixel_unshuffle(x, 3), {"block": 3})
add(
    "local_response_norm",
    [IMAGE],
    lambda x: nn.local_response_norm(x, 3, 0.5),
    {"size": 3, "alpha": 0.5},
)

for mode, padding in itertools.product(
    ("nearest", "linear", "cubic"), ("zeros", "border", "reflection")
):
    aligned = padding == "border"
    own = mode if mode == "nearest" else "bi" + mode
    reference = functools.partial(
        nn.grid_sample, mode=own, padding_mode=padding, align_corners=aligned
    )
    attributes = {"mode": mode, "padding": padding, "align_corners": aligned}
    add("grid_sample", [IMAGE, Floats((2, 5, 9, 2))], reference, attributes, **SAMPLED)
add(
    "affine_grid",
    [Floats((2, 2, 3))],
    lambda theta: nn.affine_grid(theta, (2, 1, 7, 9), False),
    {"size": (7, 9)},
    **SAMPLED,
)


def sampled_at(x, rows, columns, padding):
    """At places in pixels, whose first dimension is that of the images."""
    grid = torch.stack([2 * columns / (x.shape[3] - 1) - 1, 2 * rows / (x.shape[2] - 1) - 1], -1)
    return nn.grid_sample(x, grid, padding_mode=padding, align_corners=True)


def deform_conv(x, weight, offset):
    rows, columns = torch.arange(offset.shape[2])[:, None], torch.arange(offset.shape[3])
    taps = [
        sampled_at(
            x, rows + t // 3 + offset[:, 2 * t], columns + t % 3 + offset[:, 2 * t + 1], "zeros"
        )
        for t in range(9)
    ]
    return torch.einsum("tbchw,oct->bohw", torch.stack(taps), weight.flatten(2))


add(
    "deform_conv",
    [IMAGE, Floats((5, 4, 3, 3)), Floats((2, 18, 11, 16))],
    deform_conv,
    **SAMPLED | {"slope_scale": 2048},
)


def roi_align(x, boxes, images):
    """Three bins each way with two samples each, for boxes within the image."""
    shares = (torch.arange(6) + 0.5).double() / 6
    columns, rows = (
        boxes[:, d, None] - 0.5 + shares * (boxes[:, d + 2] - boxes[:, d])[:, None] for d in (0, 1)
    )
    return nn.avg_pool2d(
        sampled_at(
            x[images], *torch.broadcast_tensors(rows[:, :, None], columns[:, None]), "border"
        ),
        2,
    )


BOXES = Floats((7, 4), lambda x: 2 * np.sin(x) + np.array([3, 3, 12, 9]))
add(
    "roi_align",
    [IMAGE, BOXES, Given(np.arange(7) % 2)],
    roi_align,
    {"size": (3, 3), "samples": 2},
    **SAMPLED,
)


def non_max_suppression(boxes, scores, most):
    def area(low, high):
        return (high - low).clamp(min=0).prod()

    def overlap(a, b):
        both = area(a[:2].maximum(b[:2]), a[2:].minimum(b[2:]))
        return both / (area(a[:2], a[2:]) + area(b[:2], b[2:]) - both)

    rows = []
    for image, kind in np.ndindex(scores.shape[:2]):
        kept = []
        for i in scores[image, kind].argsort(descending=True, stable=True).tolist():
            if all(overlap(boxes[image, i], boxes[image, other]) <= most for other in kept):
                kept.append(i)
        rows += [(image, kind, i) for i in kept]
    return torch.tensor(rows)


CORNERS = Floats((2, 40, 4), lambda x: np.sin(x) + np.array([0, 0, 2.1, 2.1]))
add(
    "non_max_suppression",
    [CORNERS, Floats((2, 3, 40)), Given(np.array(0.3141, np.float32))],
    non_max_suppression,
    kinds=["ordinary", "tied"],
)
