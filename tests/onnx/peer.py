"""Serves the ONNX tests with the real ONNX tools.

Each line of standard input is a command and a folder. The answer is a line too: "ok", or why not.
"""

import sys
from pathlib import Path

import numpy
import onnx
import onnxruntime


def parse(folder):
    """Makes model.onnx of model.txt, which is in ONNX's text syntax."""
    onnx.save(onnx.parser.parse_model((folder / "model.txt").read_text()), folder / "model.onnx")


def check(folder):
    onnx.checker.check_model(folder / "model.onnx", full_check=True)


def check_nodes(folder):
    model = onnx.load(folder / "model.onnx")
    context = onnx.checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {opset.domain: opset.version for opset in model.opset_import}
    for node in model.graph.node:
        onnx.checker.check_node(node, context)


def run(folder):
    """Runs model.onnx in ONNX Runtime, from input_0.npy and on to output_0.npy and on."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        folder / "model.onnx", options, providers=["CPUExecutionProvider"]
    )
    feeds = {
        argument.name: numpy.load(folder / f"input_{i}.npy")
        for i, argument in enumerate(session.get_inputs())
    }
    for i, result in enumerate(session.run(None, feeds)):
        numpy.save(folder / f"output_{i}.npy", result)


def main():
    commands = {command.__name__: command for command in (parse, check, check_nodes, run)}
    for line in sys.stdin:
        command, folder = line.rstrip("\n").split(" ", 1)
        try:
            commands[command](Path(folder))
            print("ok", flush=True)
        except Exception as error:  # The test that asked reports it.
            print(command, "failed:", *str(error).split(), flush=True)


if __name__ == "__main__":
    main()
