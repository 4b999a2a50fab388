"""Prints how alike in meaning each pair of sentences is, by all-MiniLM-L6-v2."""

import argparse
import itertools

import numpy as np
from huggingface_hub import hf_hub_download
from pretrained import MINILM, fetch_minilm
from tokenizers import Tokenizer

import texc as te

SENTENCES = [
    "A man is playing the guitar.",
    "Someone strums an instrument.",
    "The compiler fused three loops into one.",
    "Three loops were merged by the optimiser.",
]
MOST_TOKENS = 256  # What the model was trained for.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES, help="two or more")
    sentences = parser.parse_args().sentences
    if len(sentences) < 2:
        parser.error("give at least two sentences")

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    encoded = tokenizer.encode_batch(sentences)
    mask = np.array([each.attention_mask for each in encoded], np.int64)
    inputs = {
        "input_ids": np.array([each.ids for each in encoded], np.int64),
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }
    tokens = te.Model(fetch_minilm())(inputs)["last_hidden_state"]

    # A sentence's vector is the direction of the mean of its tokens' vectors.
    vectors = (tokens * mask[..., None]).sum(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    pairs = itertools.combinations(range(len(sentences)), 2)
    for cosine, i, j in sorted(((vectors[i] @ vectors[j], i, j) for i, j in pairs), reverse=True):
        print(f"{cosine:6.3f}  {sentences[i]}  |  {sentences[j]}")


if __name__ == "__main__":
    main()
