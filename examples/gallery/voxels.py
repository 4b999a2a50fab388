"""Thins a point cloud to the mean of each cell that has any points, however many those are."""

import numpy as np

import texc as te

CELLS = 1024  # Along each side of the unit cube.
SIDE = 1 / 16


def voxels() -> te.Kernel:
    P = te.placeholder((te.var("n"), 3), name="P")

    def key(i: te.Expr) -> te.Expr:
        x, y, z = (te.floor(P[i, c] / SIDE).astype("int32") for c in range(3))
        return (x * CELLS + y) * CELLS + z

    keys = te.compute(P.shape[:1], key, "keys")
    _, voxel, counts = te.ops.unique(keys, inverse=True, counts=True)
    means = te.ops.unsorted_segment_mean(P, voxel, num_segments=counts.shape[0])
    return te.build([P], [means, counts])


def reference(points: np.ndarray) -> list[np.ndarray]:
    members: dict[tuple[float, ...], list[np.ndarray]] = {}
    for point in points:
        members.setdefault(tuple(point // SIDE), []).append(point)
    return [np.array(members[cell]) for cell in sorted(members)]


if __name__ == "__main__":
    points = np.random.default_rng(0).random((5000, 3), np.float32) ** 2
    means, counts = voxels()(points)
    groups = reference(points)
    np.testing.assert_array_equal(counts, [len(group) for group in groups])
    np.testing.assert_allclose(means, [group.mean(0) for group in groups], rtol=1e-5)
    print(f"The {len(counts)} voxels match.")
