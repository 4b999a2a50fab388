"""One turn of a peer on a whole model, in a process that holds nothing else."""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

# Takes the inputs by name, and gives the outputs in order.
Model = Callable[[dict[str, Any]], Any]


def with_onnxruntime(path: str, threads: int) -> Model:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def with_openvino(path: str, threads: int) -> Model:
    # Importing it would otherwise send telemetry.
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)


def main() -> None:
    path, folder, threads, seconds, peer = sys.argv[1:]
    (idle_kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
    start = time.perf_counter()
    model = {"onnxruntime": with_onnxruntime, "openvino": with_openvino}[peer](path, int(threads))
    compile_ms = 1e3 * (time.perf_counter() - start)

    files = [file for file in Path(folder).glob("*.npy") if file.stem != "expected"]
    inputs = {file.stem: np.load(file) for file in files}
    np.save(Path(folder, "expected.npy"), model(inputs)[0])
    model(inputs)  # The second call still plans its memory.
    samples: list[float] = []
    while sum(samples) < float(seconds):
        start = time.perf_counter()
        model(inputs)
        samples.append(time.perf_counter() - start)
    figures = {
        "median_ms": 1e3 * statistics.median(samples),
        "compile_ms": compile_ms,
        "idle_megabytes": int(idle_kilobytes) * 1024 / 1e6,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
