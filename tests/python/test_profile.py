import numpy as np
import pytest
import torch

import texc as te


def two_stages():
    n = te.var("n")
    X = te.placeholder((n,), name="X")
    E = te.compute((n,), lambda i: te.exp(X[i]), name="E")
    return [X], [te.compute((n,), lambda i: E[i] * E[n - 1 - i], name="Y")], te.Schedule()


@pytest.mark.parametrize("ones", [np.ones(10, np.float32), torch.ones(10)])
def test_a_profile_lists_the_stages_and_prints_as_a_table(ones):
    profile = te.build(*two_stages(), savable=False).profile(ones, seconds=0, limits=False)
    found = [(s.name, s.producers, s.flops, s.bytes, s.bound) for s in profile.stages]
    assert found == [("E", [], 10, 80, None), ("Y", [0], 10, 80, None)]
    assert [line.split()[-1] for line in str(profile).splitlines()] == ["stage", "E", "Y", "call"]
    assert "0 -> 1" in profile.to_dot()


def test_a_kernel_from_the_cache_has_its_profile(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXC_CACHE", "on")
    monkeypatch.setenv("TEXC_CACHE_DIR", str(tmp_path))
    te.build(*two_stages())
    assert any(path.is_file() for path in tmp_path.rglob("*"))
    profile = te.build(*two_stages(), savable=False).profile(np.ones(4, np.float32), seconds=0)
    assert [stage.name for stage in profile.stages] == ["E", "Y"]
    assert all(stage.fraction_of_limit > 0 for stage in profile.stages)


def test_a_profile_checks_its_arguments():
    kernel = te.build(*two_stages())
    with pytest.raises(te.Error, match="float32"):
        kernel.profile(np.ones(3))
    with pytest.raises(te.Error, match="seconds"):
        kernel.profile(np.ones(3, np.float32), seconds=float("nan"))


def test_pytorchs_profiler_names_kernels_functions_and_operators():
    kernel, function = te.build(*two_stages()), te.torch.function(*two_stages())
    x = torch.zeros(3)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as recording:
        results = [kernel(x), kernel(x, out=torch.empty(3)), function(x), te.ops.exp(x)]
    assert [result.tolist() for result in results] == [[1, 1, 1]] * 4
    names = [event.name for event in recording.events() if event.name.startswith("texc: ")]
    assert names == ["texc: Y"] * 3 + ["texc: exp"]
