"""The script of the GPU bundle."""

import runpy
import sys
from pathlib import Path

find_nvrtc = runpy.run_path(Path(__file__).parents[2] / "bench/gpu/nvrtc.py")["find_nvrtc"]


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
