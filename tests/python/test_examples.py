"""Each example checks its own answer."""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


def output_of(example, *arguments):
    command = [sys.executable, EXAMPLES / example, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_graph_network():
    assert "The losses match" in output_of(
        "graph_network.py", "--nodes=500", "--edges=4000", "--steps=8"
    )


def test_dask_segment_sum():
    assert "14 chunks into 100 segments" in output_of("dask_segment_sum.py")
