"""What the snippets take for granted: a folder with the files that they name."""

import os
import re
import subprocess

import numpy as np
import pytest
from snippets import CHECKOUT, snippets_of

import texc as te

os.environ["TEXC_CACHE"] = "off"


class Folder:
    def __init__(self, path, page):
        self.path = path
        for name in ("build", "examples"):
            (path / name).symlink_to(CHECKOUT / name)
        (path / "matmul.te").write_text((CHECKOUT / "examples/matmul.te").read_text())
        np.save(path / "a.npy", np.arange(6, dtype=np.float32).reshape(2, 3))
        np.save(path / "b.npy", np.ones((3, 4), np.float32))
        np.save(path / "x.npy", np.ones((8, 4), np.float32))

        X = te.placeholder((te.var("batch"), 4), name="input.1" if page.stem == "onnx" else "input")
        model = te.Program([X], [te.ops.softmax(X, name="logits")])
        for name in ("model.onnx", "resnet-50.onnx"):
            te.save_onnx(path / name, model)

        # A snippet that starts with a file's name, in a comment, is that file.
        for snippet in snippets_of(page):
            if named := re.match(r"(?:#|//) (\w+\.\w+)\n", snippet.text):
                (path / named[1]).write_text(snippet.text)

    def shell(self, command, check=True):
        """What the command prints. `texc` is this checkout's, and the GPU is the simulator."""
        settings = {
            "PATH": f"{CHECKOUT}/build/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{CHECKOUT}/build/sim",
        }
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.path,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0 or not check, f"{command}\n{done.stdout}"
        return done.stdout


@pytest.fixture
def folder(snippet, tmp_path):
    return Folder(tmp_path, snippet.page)
