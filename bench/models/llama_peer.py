"""The language model for ONNX Runtime, with the fused operators that its own exporter uses."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from llama import BLOCK, Config, Weights, quantised
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from peer import session_for


class LlamaGraph:
    def __init__(self, config: Config, weights: Weights, level: int, capacity: int) -> None:
        self.config, self.weights, self.level = config, weights, level
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        features = config["hidden_size"] // config["num_attention_heads"]
        self.cache_shape = (1, config["num_key_value_heads"], capacity, features)
        angles = np.arange(capacity)[:, None] * config["rope_theta"] ** -(
            np.arange(0, features, 2) / features
        )
        self.turns = [self.constant(np.float32(f(angles))) for f in (np.cos, np.sin)]

        embedding = weights["model.embed_tokens.weight"]
        table = map(self.constant, quantised(embedding))
        x = self.fused(
            "GatherBlockQuantized", [next(table), "tokens", next(table)], block_size=BLOCK
        )
        h = self.node(
            "SimplifiedLayerNormalization",
            [x, self.scale("model.layers.0.input_layernorm")],
            epsilon=config["rms_norm_eps"],
        )
        count = config["num_hidden_layers"]
        for layer in range(count):
            following = (
                f"model.layers.{layer + 1}.input_layernorm" if layer + 1 < count else "model.norm"
            )
            h, x = self.layer(h, x, layer, following)
        last = self.node("Gather", [h, self.constant(np.array([-1]))], axis=1)
        self.node("Identity", [self.linear(last, embedding)], ["logits"])

    def constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(
        self, kind: str, inputs: list[str], outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        outputs = outputs or [f"v{len(self.nodes)}"]
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def fused(
        self, kind: str, inputs: list[str], outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        return self.node(kind, inputs, outputs, domain="com.microsoft", **attributes)

    def scale(self, name: str) -> str:
        return self.constant(self.weights[f"{name}.weight"])

    def linear(self, x: str, *matrices: NDArray[np.float32]) -> str:
        matrix = np.concatenate(matrices)
        levels, scale = quantised(matrix)
        inputs = [x, self.constant(levels.reshape(*scale.shape, -1)), self.constant(scale)]
        rows, depth = matrix.shape
        return self.fused(
            "MatMulNBits",
            inputs,
            K=depth,
            N=rows,
            bits=4,
            block_size=BLOCK,
            accuracy_level=self.level,
        )

    def add_and_norm(self, x: str, y: str, name: str) -> tuple[str, str]:
        outputs = [f"{name}.normed", "", "", f"{name}.sum"]
        self.fused(
            "SkipSimplifiedLayerNormalization",
            [x, y, self.scale(name)],
            outputs,
            epsilon=self.config["rms_norm_eps"],
        )
        return outputs[0], outputs[3]

    def layer(self, h: str, x: str, layer: int, following: str) -> tuple[str, str]:
        name = f"model.layers.{layer}."

        def linear(x: str, *parts: str) -> str:
            return self.linear(x, *(self.weights[f"{name}{part}_proj.weight"] for part in parts))

        caches = (2 * layer, 2 * layer + 1)
        packed = linear(h, "self_attn.q", "self_attn.k", "self_attn.v")
        h = self.fused(
            "GroupQueryAttention",
            [packed, "", "", *(f"past{i}" for i in caches), "last", "length", *self.turns],
            [f"{name}attended", *(f"present{i}" for i in caches)],
            num_heads=self.config["num_attention_heads"],
            kv_num_heads=self.config["num_key_value_heads"],
            do_rotary=1,
        )
        h, x = self.add_and_norm(x, linear(h, "self_attn.o"), name + "post_attention_layernorm")
        gate = linear(h, "mlp.gate")
        h = self.node(
            "Mul", [self.node("Mul", [gate, self.node("Sigmoid", [gate])]), linear(h, "mlp.up")]
        )
        return self.add_and_norm(x, linear(h, "mlp.down"), following)

    def model(self) -> bytes:
        info, floats = helper.make_tensor_value_info, TensorProto.FLOAT
        caches = range(2 * self.config["num_hidden_layers"])
        inputs = [
            info("tokens", TensorProto.INT64, [1, "n"]),
            info("last", TensorProto.INT32, [1]),
            info("length", TensorProto.INT32, []),
        ]
        inputs += [info(f"past{i}", floats, self.cache_shape) for i in caches]
        outputs = [
            info("logits", floats, None),
            *(info(f"present{i}", floats, self.cache_shape) for i in caches),
        ]
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
        )


class PeerLlama:
    """Its caches are updated in place too."""

    def __init__(self, config: Config, weights: Weights, level: int, threads: int) -> None:
        self.graph = LlamaGraph(config, weights, level, capacity=2048)
        self.session = session_for(self.graph.model(), threads)

    def continuation(self, prompt: Sequence[int]) -> Iterator[int]:
        shape, binding = self.graph.cache_shape, self.session.io_binding()
        caches = [
            np.zeros(shape, np.float32) for _ in range(2 * self.graph.config["num_hidden_layers"])
        ]
        logits = np.empty((1, 1, self.graph.config["vocab_size"]), np.float32)
        binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        for i, cache in enumerate(caches):
            binding.bind_input(f"past{i}", "cpu", 0, np.float32, shape, cache.ctypes.data)
            binding.bind_output(f"present{i}", "cpu", 0, np.float32, shape, cache.ctypes.data)
        tokens, length = np.array([prompt]), len(prompt)
        while length <= shape[2]:
            inputs = {
                "tokens": tokens,
                "last": np.array([length - 1], np.int32),
                "length": np.array(length, np.int32),
            }
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            self.session.run_with_iobinding(binding)
            tokens, length = logits.argmax(-1), length + 1
            yield int(tokens[0, 0])
