"""One turn of a peer on a whole model, in a process that holds nothing else."""

import json
import math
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


def session_for(model: str | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if "vnni" not in Path("/proc/cpuinfo").read_text():  # Its int8 sums would saturate.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def with_onnxruntime(path: str, threads: int) -> Model:
    session = session_for(path, threads)
    return lambda inputs: session.run(None, inputs)


def with_openvino(path: str, threads: int, rounds_activations: bool) -> Model:
    # Importing it would otherwise send telemetry.
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 32 if rounds_activations else 0,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)


def main() -> None:
    path, folder, threads, seconds, peer, rounds_activations = sys.argv[1:]
    (idle_kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
    inputs = dict(np.load(Path(folder, "inputs.npz")))
    start = time.perf_counter()
    try:
        if peer == "openvino":
            model = with_openvino(path, int(threads), rounds_activations == "1")
        else:
            model = with_onnxruntime(path, int(threads))
        compile_ms = 1e3 * (time.perf_counter() - start)
        np.save(Path(folder, f"{peer}.npy"), model(inputs)[0])
    except Exception as error:  # OpenVINO's errors have no narrower class in common.
        if peer != "openvino":
            raise
        print(f"OpenVINO refuses {Path(path).name}: {str(error)[-200:]}", file=sys.stderr)
        print(json.dumps({"median_ms": math.inf}))
        return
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
