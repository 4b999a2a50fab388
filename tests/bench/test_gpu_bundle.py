"""The scripts of the GPU bundle, and the reader of a GPU's machine code."""

import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

BENCH = Path(__file__).parents[2] / "bench"
find_nvrtc = runpy.run_path(BENCH / "gpu/nvrtc.py")["find_nvrtc"]
main_loop = runpy.run_path(BENCH / "cuda_code/sass.py")["main_loop"]


def test_it_finds_the_nvrtc_of_its_python_and_prefers_that_of_pytorch(tmp_path, monkeypatch):
    packages = tmp_path / "lib/python3/site-packages"
    monkeypatch.setattr(sys, "path", [str(tmp_path / "scripts"), str(packages)])
    assert find_nvrtc("13.0") is None

    old = packages / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"
    new = packages / "nvidia/cu13/lib/libnvrtc.so.13"
    for file in (old, new):
        file.parent.mkdir(parents=True)
        file.touch()
        assert find_nvrtc(None) == file
    assert find_nvrtc("12.8") == old
    assert find_nvrtc("13.0") == new


def in_bench(script, *arguments):
    """The scripts' modules have common names, so they get a process of their own."""
    environment = os.environ | {"PYTHONPATH": str(BENCH)}
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.check_output(command, env=environment, text=True)


def test_bfloat16_goes_through_files_as_two_opaque_bytes():
    script = """
import numpy as np
from gpu.gpu_row import as_bfloat16, widened
stored = as_bfloat16(np.array([1.5, -259, 1e-30], np.float32))
print(stored.dtype, stored[:1].tobytes().hex(), *widened(stored)[:2], widened(stored)[2] > 0)
"""
    assert in_bench(script).split() == ["|V2", "c03f", "1.5", "-260.0", "True"]


def test_trials_fail_with_a_wheel_that_does_not_load(tmp_path):
    with zipfile.ZipFile(tmp_path / "texc-0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("texc/__init__.py", "raise ImportError('it is for another Python')")
        wheel.writestr("torch/__init__.py", "Tensor = None")  # The real one takes seconds to load.
        wheel.writestr("torch/testing.py", "assert_close = None")
    script = """
import sys
from pathlib import Path
from gpu.trials import find_wheel, run_trials
folder = Path(sys.argv[1])
tally = run_trials(find_wheel(folder / "bundle"), "cpu", 60, folder / "log")
print(tally.all_pass, len(tally.tests["failed"]), *tally.tests["skipped"])
"""
    assert in_bench(script, tmp_path).split() == ["False", "4", "stream", "graph"]
    assert "it is for another Python" in (tmp_path / "log").read_text()


def test_the_main_loop_is_the_innermost_that_multiplies_most():
    def loop(label, *body):
        return [f".L_x_{label}:", *body, f"@!P0 BRA `(.L_x_{label})"]

    def listing(lines):
        return "\n".join(x if x.endswith(":") else f"   /*00f0*/   {x} ;" for x in lines)

    mma = "HMMA.16816.F32 R4, R8, R2, R4"
    waiting = loop(2, "LDS R0, [R1]")
    hot = loop(1, mma, "@P1 BRA `(.L_x_9)", *waiting, ".L_x_9:", mma)
    code = [*loop(0, mma, *hot, *loop(3, mma)), *loop(4, *["FFMA R0, R1, R2, R0"] * 9)]
    found = main_loop(listing(code))
    assert found.opcodes == {"HMMA": 2, "BRA": 2}  # The usual step does not wait.
    assert found.tensor_share == 2 / 4
    assert main_loop(listing([mma, *waiting])) is None
