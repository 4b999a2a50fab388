"""Which threads a call on PyTorch's tensors runs on."""

import pytest

PREAMBLE = """
import os, pathlib, signal, threading, torch
x = torch.ones(1 << 20)

def threads(name=""):
    return sum(name in comm.read_text() for comm in pathlib.Path("/proc/self/task").glob("*/comm"))

def negate():
    import texc as te
    A = te.placeholder(tuple(x.shape))
    result = te.build([A], [te.ops.negative(A)], threads=4)(x)
    assert (result.numpy() == -1).all() and (te.ops.negative(x).numpy() == -1).all()
"""


def test_they_are_pytorchs_own(python):
    assert python(PREAMBLE + "negate(); print(threads('texc'))") == "0\n"


@pytest.mark.parametrize("count", [1, 3])
def test_any_thread_obeys_set_num_threads(python, count):
    script = f"""
import texc
torch.set_num_threads({count})
def work():
    before = threads()
    negate()
    print(threads() - before)
threading.Thread(target=work).start()
"""
    assert python(PREAMBLE + script, OMP_NUM_THREADS="2") == f"{count - 1}\n"


@pytest.mark.parametrize("in_parent", ["negate()", "x.exp()"])
def test_a_forked_child_has_threads_of_its_own(python, in_parent):
    """The second parent starts OpenMP's threads itself, and only its child imports texc."""
    script = f"""
torch.set_num_threads(2)
{in_parent}
if os.fork() == 0:
    signal.alarm(120)
    negate()
    print(threads(), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(PREAMBLE + script) == "2\n"
