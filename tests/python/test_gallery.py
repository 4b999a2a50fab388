"""Each program of the gallery compares itself with an independent reference."""

import runpy
from pathlib import Path

import pytest
import torch

GALLERY = Path(__file__).parents[2] / "examples" / "gallery"
PROGRAMS = [path for path in sorted(GALLERY.glob("*.py")) if "__main__" in path.read_text()]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_matches_its_reference(path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(GALLERY)
    torch.manual_seed(0)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out.endswith(" match.\n")
