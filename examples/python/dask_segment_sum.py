"""Sums rows by their id, in chunks, on a Dask cluster.

The kernel is compiled once, here, and pickled. A worker with this CPU runs that code, and one with
another compiles it again.
"""

import dask.array as da
import numpy as np
from dask.distributed import Client

import texc as te


def segment_sum(client: Client, data: da.Array, ids: da.Array, segments: int) -> np.ndarray:
    rows = te.var("rows")
    D = te.placeholder((rows, data.shape[1]), data.dtype, name="data")
    I = te.placeholder((rows,), ids.dtype, name="ids")  # noqa: E741
    S = te.ops.unsorted_segment_sum(D, I, num_segments=segments)
    # Dask has a process for each core, and each of those receives the kernel once.
    kernel = client.scatter(te.build([D, I], [S], threads=1), broadcast=True)

    def part(kernel: te.Kernel, data: np.ndarray, ids: np.ndarray) -> np.ndarray:
        return kernel(data, ids)[np.newaxis]

    parts = da.blockwise(
        *(part, "rsd", kernel, None, data.rechunk({1: -1}), "rd", ids, "r"),
        new_axes={"s": segments},
        adjust_chunks={"r": 1},
        meta=np.empty((0, 0, 0), data.dtype),
    )
    return parts.sum(axis=0).compute()


def main() -> None:
    random = da.random.default_rng(0)
    data = random.random((400_000, 16), chunks=(30_000, 16))
    ids = random.integers(100, size=400_000, chunks=30_000)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        sums = segment_sum(client, data, ids, 100)
        expected = np.zeros_like(sums)
        np.add.at(expected, ids.compute(), data.compute())
    np.testing.assert_allclose(sums, expected)
    print(
        f"Two processes summed {data.npartitions} chunks into {len(sums)} segments, as NumPy does."
    )


if __name__ == "__main__":
    main()
