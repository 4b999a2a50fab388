"""Times the example's language model beside ONNX Runtime. docs/quantisation.md gives the method."""

import argparse
import shutil
import statistics
import sys
import time
from itertools import islice, pairwise

import llama_cpp_peer
import numpy as np
from llama import Config, Llama, Weights, eight_bits
from llama_peer import PeerLlama
from pretrained import SMOLLM, fetch_smollm

import texc as te

PROMPT = np.random.default_rng(0).integers(100, 30_000, 256).tolist()
STEPS = 64
# Long enough for the other side's idle threads to stop spinning.
PAUSE_SECONDS = 0.5


def turn(model: Llama | PeerLlama) -> tuple[float, float]:
    """The milliseconds for the prompt, and the median of those for each further token."""
    time.sleep(PAUSE_SECONDS)
    moments = [time.perf_counter()]
    moments += (time.perf_counter() for _ in islice(model.continuation(PROMPT), 1 + STEPS))
    first, *rest = (1e3 * (end - start) for start, end in pairwise(moments))
    return first, statistics.median(rest)


def check_greedy_tokens(config: Config, weights: Weights) -> None:
    import torch
    import transformers as hf

    prompt = hf.AutoTokenizer.from_pretrained(SMOLLM).encode("A compiler is a program that")
    reference = hf.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)
    expected = reference.generate(torch.tensor([prompt]), max_new_tokens=STEPS, do_sample=False)
    wanted = expected[0, len(prompt) :].tolist()
    model = Llama(config, weights, te.constant, lambda x: x)
    if list(islice(model.continuation(prompt), len(wanted))) != wanted:
        sys.exit("with unquantised weights, the tokens differ from those of transformers")
    print(f"\nWith unquantised weights, {len(wanted)} greedy tokens are those of transformers.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each (%(default)s)")
    rounds = range(max(parser.parse_args().rounds, 1))
    config, weights = fetch_smollm()
    print("| Level | Work | Ratio | texc, ms | ORT, ms | Compile, s |\n|--:|---|--:|--:|--:|--:|")
    for level in (0, 4):
        start = time.perf_counter()
        ours = Llama(config, weights, rounded=eight_bits if level == 4 else lambda x: x)
        seconds = time.perf_counter() - start
        peer = PeerLlama(config, weights, level, te.thread_count())
        best = np.min([(turn(ours), turn(peer)) for _ in rounds], axis=0)
        for work, (own, other) in zip(
            (f"A prompt of {len(PROMPT)} tokens", "A further token"), best.T, strict=True
        ):
            ratio = other / own
            print(f"| {level} | {work} | {ratio:.2f}x | {own:.3g} | {other:.3g} | {seconds:.1f} |")
    if shutil.which("llama-bench"):
        times = llama_cpp_peer.milliseconds(config, weights, len(PROMPT), STEPS, te.thread_count())
        print("\nllama.cpp takes {:.0f} ms for the prompt, and {:.3g} ms a token.".format(*times))
    check_greedy_tokens(config, weights)


if __name__ == "__main__":
    main()
