"""Keeps each box unless a better one that is kept overlaps it. The data decides how many stay."""

import numpy as np

import texc as te

THRESHOLD = 0.3  # Of the intersection over the union.


def non_maximum_suppression() -> te.Kernel:
    n = te.var("n")
    boxes = te.placeholder((n, 2, 2), name="boxes")  # The low corner, and the high one.
    scores = te.placeholder((n,), name="scores")
    order = te.ops.argsort(scores, descending=True)
    B = te.ops.gather(boxes, order)

    def shared_area(i: te.Expr, k: te.Expr) -> te.Expr:
        width, height = (
            te.minimum(B[i, 1, d], B[k, 1, d]) - te.maximum(B[i, 0, d], B[k, 0, d]) for d in (0, 1)
        )
        return te.maximum(width, 0) * te.maximum(height, 0)

    area = te.compute((n,), lambda i: shared_area(i, i), "area")

    def stays(kept: te.Tensor, i: te.Expr) -> te.Expr:
        k = te.reduce_axis((0, i), "k")
        shared = shared_area(i, k)
        return ~te.any(kept[k] & (shared > THRESHOLD * (area[i] + area[k] - shared)), axis=k)

    kept = te.recurrence((n,), stays, "bool", "kept")
    return te.build([boxes, scores], te.ops.compress(order, kept))


def reference(boxes: np.ndarray, scores: np.ndarray) -> list[int]:
    low, high = boxes[:, 0], boxes[:, 1]
    area = (high - low).prod(1)
    kept, rest = [], np.argsort(-scores, kind="stable")
    while len(rest) > 0:
        kept.append(best := rest[0])
        sides = np.minimum(high[best], high[rest]) - np.maximum(low[best], low[rest])
        shared = sides.clip(0).prod(1)
        rest = rest[shared / (area[best] + area[rest] - shared) <= THRESHOLD]
    return kept


if __name__ == "__main__":
    random = np.random.default_rng(0)
    boxes = (random.random((900, 2, 2)) * [[100], [20]] + 1).cumsum(1, np.float32)
    scores = random.random(900, np.float32)
    kept = non_maximum_suppression()(boxes, scores)
    np.testing.assert_array_equal(kept, reference(boxes, scores))
    print(f"The {len(kept)} boxes match.")
