"""Times llama.cpp's `llama-bench` on the language model, with four-bit weights in blocks of 32."""

import json
import subprocess
import tempfile
from pathlib import Path

import gguf
from llama import Config, Weights


def write_model(path: Path, config: Config, weights: Weights) -> None:
    """The file is only for timing: it has no vocabulary, and leaves the rotary pairs in place."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, array in weights.items():
        kind = gguf.GGMLQuantizationType["Q4_0" if array.ndim == 2 else "F32"]
        own_name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(own_name, gguf.quantize(array, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def milliseconds(
    config: Config, weights: Weights, prompt: int, steps: int, threads: int
) -> tuple[float, float]:
    """The least time for a prompt of that length, and for each token that follows it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        write_model(path, config, weights)

        def least(read: int, written: int, past: int) -> float:
            options = {
                "-m": path,
                "-t": threads,
                "-p": read,
                "-n": written,
                "-d": past,
                "-o": "json",
            }
            words = [str(word) for pair in options.items() for word in pair]
            (report,) = json.loads(subprocess.check_output(["llama-bench", *words]))
            return float(min(report["samples_ns"])) / 1e6

        return least(prompt, 0, 0), least(0, steps, prompt) / steps
