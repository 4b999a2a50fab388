import gc
import os
import threading
import weakref

import ml_dtypes
import numpy as np
import programs
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texc as te

DTYPES = [
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
    *(np.longlong, ml_dtypes.bfloat16),
]
add = te.build(*programs.add())
a = np.arange(6, dtype=np.float32)


class Foreign:
    """An array of some other library, which has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(array):
        return Foreign(np.from_dlpack(array))


class Old:
    """The same from before DLPack had versions, in a library that cannot adopt an array."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_comes_back(dtype):
    x = np.arange(5).astype(dtype)
    assert_array_equal(te.build(*programs.copy(dtype))(x), x, strict=True)


def test_any_strides_and_empty_arrays_work():
    copy = te.build(*programs.copy("float32", 2))
    x = a.reshape(2, 3)
    for view in (x.T, x[::-1, ::2], np.broadcast_to(a, (4, 6)), x[:0], x.view(np.recarray)):
        assert_array_equal(copy(view), view)
    out = np.zeros((3, 2), np.float32)
    copy(x, out=out.T)
    assert_array_equal(out, x.T)


def test_misaligned_inputs_work():
    shifted = np.frombuffer(b"x" + a.tobytes(), np.float32, offset=1)
    packed = np.array([(x, 0) for x in a], "f4,i1")["f0"]
    assert_array_equal(add(shifted, packed), 2 * a)


def test_out_is_written_and_returned():
    out = np.empty_like(a)
    for given in (out, (out,), [out]):
        out[:] = 0
        assert add(a, a, out=given) is out
        assert_array_equal(out, 2 * a)
    assert_array_equal(add(out, a, out=out), 3 * a)

    extremes = te.build(*programs.extremes())
    outs = (np.empty(2, np.float32), np.empty(2, np.int64))
    for results in (extremes(a.reshape(2, 3)), extremes(a.reshape(2, 3), out=outs), outs):
        assert isinstance(results, tuple)
        assert [result.tolist() for result in results] == [[2, 5], [2, 2]]


@pytest.mark.parametrize("kind", [np.asarray, Foreign, Old])
def test_nothing_is_copied(kind):
    given, out, seen = np.zeros_like(a), np.zeros_like(a), []
    A = te.placeholder((6,))
    # During the call, one stage changes the caller's input and a later one reads its output.
    before = te.extern((6,), [A], lambda ins, outs: given.fill(7))
    B = te.compute((6,), lambda i: A[i] + before[i])
    after = te.extern((6,), [B], lambda ins, outs: seen.extend(out))
    te.build([A], [B, after])(kind(given), out=(kind(out), np.empty_like(a)))
    assert seen == [7] * 6


def test_an_output_is_never_written_into_a_copy():
    class Copying(Foreign):
        def __dlpack__(self, copy=None, **options):
            if copy is False:
                raise BufferError("it cannot be shared")
            return self.array.copy().__dlpack__(**options)

    assert_array_equal(add(Copying(a), a).array, 2 * a)
    with pytest.raises(BufferError, match="cannot be shared"):
        add(a, a, out=Copying(np.empty_like(a)))


def test_a_result_is_copied_for_a_library_that_asks():
    own = add(Old(a), a)
    copy = np.from_dlpack(own, copy=True)
    assert_array_equal(copy, 2 * a)
    assert not np.shares_memory(copy, own.numpy())
    with pytest.raises(BufferError, match="only as a copy for the CPU"):
        own.__dlpack__(dl_device=(2, 0))


def test_results_are_of_the_arguments_kind():
    foreign = add(a, Foreign(a))
    assert isinstance(foreign, Foreign)
    assert_array_equal(foreign.array, 2 * a)

    own = add(Old(a), a)
    assert (type(own), own.shape, own.dtype) == (te.Array, (6,), "float32")
    assert np.shares_memory(np.from_dlpack(own), own.numpy())
    assert_array_equal(add(own, own).numpy(), 4 * a)


def test_results_outlive_the_kernel_and_arguments_are_let_go():
    x = a.copy()
    watch = weakref.ref(x)
    result = te.build(*programs.add())(Foreign(x), x).array
    del x
    gc.collect()
    assert watch() is None
    assert_array_equal(result, 2 * a)


def test_numbers_pass_for_scalars():
    scale, shift = te.placeholder((), name="scale"), te.placeholder((), "int8", name="shift")
    kernel = te.build([scale, shift], te.compute((), lambda: scale[()] * 2 + shift()))
    assert kernel(1.5, 1) == kernel(np.float64(1), np.int8(2)) == 4
    for bad in (1.5, 300, 1j):
        with pytest.raises(te.Error, match="shift must be int8"):
            kernel(1, bad)


def test_sizes_come_from_the_call_the_output_or_the_build():
    data, ids = a.reshape(3, 2), np.array([1, 0, 1])
    expected = [[2, 3], [4, 6], [0, 0]]
    kernel = te.build(*programs.segment_sum())
    assert_array_equal(kernel(data, ids, sizes={"segments": np.int64(3)}), expected)
    assert_array_equal(kernel(data, ids, out=np.empty((3, 2), np.float32)), expected)
    assert_array_equal(
        te.build(*programs.segment_sum(), sizes={"segments": 3})(data, ids), expected
    )
    assert_array_equal(
        te.interpret(*programs.segment_sum(), [data, ids], {"segments": 3}), expected
    )
    with pytest.raises(te.Error, match="segments"):
        kernel(data, ids)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: add(a), "A.*B"),
        (lambda: add(Foreign(a)), "A.*B"),
        (lambda: add(a, a[:3]), "B has the extent 3"),
        (lambda: add(a, a.astype(float)), "B must be float32, but is float64"),
        (lambda: add(a, a.astype(">f4")), "byte order"),
        (lambda: add(a, a.astype(object)), "object"),
        (lambda: add(a, a.tolist()), "but got list"),
        (lambda: add(a, np.ma.masked_less(a, 2)), "mask"),
        (lambda: add(a, a, out=np.zeros(6, "f4,i1")["f0"]), "stride of 5 bytes"),
        (lambda: add(a, a, out=np.frombuffer(bytes(24), np.float32)), "read-only"),
        (lambda: add(a, a, out=Foreign(np.frombuffer(bytes(24), np.float32))), "read-only"),
        (lambda: add(a[1:], a[1:], out=a[:-1]), "overlaps"),
        (lambda: add(a, a, out=()), "output"),
        (lambda: add(a, a, sizes={"n": 6.5}), "n must be an integer"),
        (lambda: add(a, a, sizes=6), "dict"),
    ],
)
def test_bad_arguments_are_named(mistake, words):
    with pytest.raises(te.Error, match=words):
        mistake()


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="output"):
        add(a, a, output=a)


def test_kernels_describe_themselves():
    assert add.inputs[1] == te.Parameter("B", "float32", ("n",))
    assert repr(add) == "<texc.Kernel (A: float32[n], B: float32[n]) -> (C: float32[n])>"


def test_schedules_and_lower():
    schedule = te.Schedule().tile("C.i", "C.j", 4, 8).vectorize("C.j_inner")
    assert schedule.parallel("C.i_outer") is schedule
    assert "tile C.i C.j 4 8" in str(schedule)
    assert "parallel" in te.lower(*programs.matmul(), schedule)
    assert "parallel" not in te.lower(*programs.matmul(), te.Schedule())
    assert "schedule {" in te.lower(*programs.matmul(), emit="schedule")
    x = np.random.default_rng(0).random((21, 21), np.float32)
    assert_allclose(te.build(*programs.matmul(), schedule)(x, x), x @ x, 1e-5)
    with pytest.raises(te.Error, match=r"(?s)test_kernels\.py:\d+.*row"):
        te.build(*programs.matmul(), te.Schedule().unroll("C.row"))
    with pytest.raises(TypeError, match="no option called thread"):
        te.build(*programs.matmul(), thread=1)


def test_programs_come_from_text(tmp_path):
    text = "placeholder A: float32[n]\ncompute B[i: n] = A[i] + 1\noutput B\n"
    (tmp_path / "next.te").write_text(text)
    for program in (te.parse_program(text), te.load_program(tmp_path / "next.te")):
        assert_array_equal(te.build(*program)(a), a + 1)
    with pytest.raises(te.Error, match=r"bad\.te:1:8"):
        te.parse_program("output Z", "bad.te")


def test_a_call_lets_go_of_the_gil(python):
    """With Python's own switching off, the other thread can run only if the call lets it."""
    script = """
        import sys, threading, numpy as np, texc as te
        A = te.placeholder((1 << 20,))
        kernel, a, ran = te.build([A], [te.ops.exp(A)]), np.zeros(1 << 20, np.float32), []
        sys.setswitchinterval(1000)
        gate = threading.Lock()
        gate.acquire()
        threading.Thread(target=lambda: ran.append(gate.acquire())).start()
        gate.release()
        print(any(kernel(a) is None or ran for _ in range(5000)))
    """
    assert python(script) == "True\n"


def test_threads_share_a_kernel():
    x = np.arange(1 << 18, dtype=np.float32)
    right = []

    def work(k):
        right.extend(np.array_equal(add(x, k * x), (k + 1) * x) for _ in range(20))

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 80


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_calls_and_compiles():
    x = np.ones(1 << 20, np.float32)
    assert add(x, x).all()
    child = os.fork()
    if child == 0:
        try:
            os._exit(0 if add(x, x).all() and te.ops.negative(x).all() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_the_thread_count_is_set():
    default = te.thread_count()
    te.set_thread_count(7)
    assert te.thread_count() == 7
    te.set_thread_count(0)
    assert te.thread_count() == default
