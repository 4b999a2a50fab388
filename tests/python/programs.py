"""The inputs and outputs of programs that several tests build."""

import texc as te


def add(dtype="float32"):
    n = te.var("n")
    A, B = (te.placeholder((n,), dtype, name) for name in "AB")
    return [A, B], [te.ops.tensor_add(A, B, name="C")]


def copy(dtype, rank=1):
    A = te.placeholder([te.var(f"n{d}") for d in range(rank)], dtype, "A")
    return [A], [te.compute(A.shape, lambda *at: A[at], name="B")]


def matmul(dtype="float32"):
    n, m, depth = te.var("n"), te.var("m"), te.var("depth")
    A = te.placeholder((n, depth), dtype, "A")
    B = te.placeholder((depth, m), dtype, "B")
    k = te.reduce_axis((0, depth), "k")
    return [A, B], [te.compute((n, m), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")]


def segment_sum(dtype="float32"):
    n = te.var("n")
    data = te.placeholder((n, te.var("d")), dtype, "data")
    ids = te.placeholder((n,), "int64", "ids")
    return [data, ids], [te.ops.unsorted_segment_sum(data, ids, te.var("segments"), name="S")]


def extremes(dtype="float32"):
    """Each row's greatest element, and where it is."""
    n, m = te.var("n"), te.var("m")
    A = te.placeholder((n, m), dtype, "A")
    k = te.reduce_axis((0, m))
    peak = te.compute((n,), lambda i: te.max(A[i, k], axis=k), name="peak")
    return [A], [peak, te.compute((n,), lambda i: te.argmax(A[i, k], axis=k), name="place")]
