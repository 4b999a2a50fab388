import copy
import ctypes
import pickle
import shutil
from pathlib import Path

import numpy as np
import programs
import pytest
from numpy.testing import assert_array_equal

import texc as te

data, ids = np.arange(6, dtype=np.float32).reshape(3, 2), np.array([1, 0, 1])
SUMS = [[2, 3], [4, 6]]


def test_kernels_pickle_into_another_process(python, tmp_path):
    kernel = te.build(*programs.segment_sum(), sizes={"segments": 2})
    (tmp_path / "call").write_bytes(pickle.dumps((kernel, data, ids)))
    script = """
        import pickle, sys
        kernel, *arrays = pickle.load(open(sys.argv[1], "rb"))
        print(pickle.loads(pickle.dumps(kernel))(*arrays).astype(int).tolist())
    """
    assert python(script, tmp_path / "call") == f"{SUMS}\n"


def test_the_first_releases_pickles_open():
    """This one's code is not what any later texc makes, so its program is compiled again."""
    kernel = pickle.loads((Path(__file__).parent / "segment_sum_0.1.pickle").read_bytes())
    assert_array_equal(kernel(data, ids, sizes={"segments": 2}), SUMS)


def test_kernels_are_saved_and_damage_is_noticed(tmp_path):
    path = tmp_path / "sum.texc"
    te.save_kernel(path, te.build(*programs.segment_sum()))
    assert_array_equal(te.load_kernel(path)(data, ids, sizes={"segments": 2}), SUMS)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(te.Error, match=r"sum\.texc"):
        te.load_kernel(path)


def test_a_loaded_kernel_keeps_its_options_for_later_builds(tmp_path):
    path = tmp_path / "sum.texc"
    te.save_kernel(path, te.build(*programs.segment_sum(), sizes={"segments": 2}, repeatable=True))
    kernel = te.load_kernel(path)
    assert kernel._options["repeatable"]
    assert_array_equal(kernel._alike(*programs.segment_sum())(data, ids), SUMS)


def test_what_cannot_be_pickled_says_why():
    A = te.placeholder((1,))
    with pytest.raises(te.Error, match="extern"):
        pickle.dumps(te.build([A], te.extern((1,), [A], print)))
    with pytest.raises(te.Error, match="savable"):
        pickle.dumps(te.build(*programs.add(), savable=False))


def test_a_copy_of_a_model_shares_its_kernel():
    kernel = te.build(*programs.add(), savable=False)
    assert copy.deepcopy([kernel])[0] is kernel


def test_errors_pickle():
    error = pickle.loads(pickle.dumps(te.Error("bad")))
    assert (type(error), str(error)) == (te.Error, "bad")


@pytest.mark.skipif(not shutil.which("cc"), reason="a C compiler links the library")
def test_kernels_are_built_ahead_of_time(tmp_path):
    name = te.build_standalone(*programs.add(), path=tmp_path / "add.so", name="add two")
    assert hasattr(ctypes.CDLL(tmp_path / "add.so"), name)
    assert name in (tmp_path / "add.h").read_text()
