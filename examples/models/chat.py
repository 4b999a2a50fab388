"""Answers a question with SmolLM2-135M-Instruct, a token at a time."""

import argparse
from itertools import islice, takewhile

from huggingface_hub import hf_hub_download
from llama import Llama
from pretrained import SMOLLM, fetch_smollm
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import texc as te


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="What does a compiler do?")
    parser.add_argument("--tokens", type=int, default=256, help="at most so many (%(default)s)")
    parser.add_argument("--unquantised", action="store_true", help="compute all in float32")
    options = parser.parse_args()

    config, weights = fetch_smollm()
    model = (
        Llama(config, weights, te.constant, lambda x: x)
        if options.unquantised
        else Llama(config, weights)
    )
    tokenizer = Tokenizer.from_file(hf_hub_download(SMOLLM, "tokenizer.json"))
    prompt = tokenizer.encode(
        f"<|im_start|>user\n{options.question}<|im_end|>\n<|im_start|>assistant\n"
    )
    if len(prompt.ids) > model.cache_shape[1]:
        parser.error(f"the question has more than {model.cache_shape[1]} tokens")

    answer = takewhile(
        lambda token: token != config["eos_token_id"], model.continuation(prompt.ids)
    )
    stream = DecodeStream()
    for token in islice(answer, max(options.tokens, 0)):
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
