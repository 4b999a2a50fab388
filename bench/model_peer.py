"""One turn of ONNX Runtime on a whole model, in a process that holds nothing else."""

import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime


def main() -> None:
    model, folder, threads, seconds = sys.argv[1:]
    (idle_kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = int(threads)
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    compile_ms = 1e3 * (time.perf_counter() - start)

    inputs = {each.name: np.load(Path(folder, f"{each.name}.npy")) for each in session.get_inputs()}
    np.save(Path(folder, "expected.npy"), session.run(None, inputs)[0])
    session.run(None, inputs)  # The second call still plans its memory.
    samples: list[float] = []
    while sum(samples) < float(seconds):
        start = time.perf_counter()
        session.run(None, inputs)
        samples.append(time.perf_counter() - start)
    figures = {
        "median_ms": 1e3 * statistics.median(samples),
        "compile_ms": compile_ms,
        "idle_megabytes": int(idle_kilobytes) * 1024 / 1e6,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
