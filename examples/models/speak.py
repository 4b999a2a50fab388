"""Speaks a text into a .wav file, with the Piper voice en_US-ljspeech-medium."""

import argparse
import json
import subprocess
import wave
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pretrained import fetch_piper

import texc as te


def phonemes_of(text: str, voice: Mapping[str, Any]) -> list[int]:
    """Their numbers, between a start and an end, each followed by a pad."""
    command = ["espeak-ng", "-q", "--ipa", "--stdin", "-v", voice["espeak"]["voice"]]
    clauses = subprocess.run(
        command, input=text, encoding="utf-8", stdout=subprocess.PIPE, check=True
    )
    numbers = voice["phoneme_id_map"]
    symbols = "^" + ", ".join(clauses.stdout.strip().splitlines()) + "."
    return [n for each in symbols for n in numbers.get(each, []) + numbers["_"]] + list(
        numbers["$"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("file", type=Path, help="the .wav file to write")
    options = parser.parse_args()

    voice = json.loads(fetch_piper(".json").read_text(encoding="utf-8"))
    phonemes = phonemes_of(options.text, voice)
    scales = [voice["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
    inputs = {
        "input": np.array([phonemes]),
        "input_lengths": np.array([len(phonemes)]),
        "scales": np.array(scales, np.float32),
    }
    samples = te.Model(fetch_piper())(inputs)["output"].ravel()

    with options.file.open("wb") as opened, wave.open(opened) as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(voice["audio"]["sample_rate"])
        file.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())


if __name__ == "__main__":
    main()
