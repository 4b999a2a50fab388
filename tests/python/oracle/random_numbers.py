"""Philox4x32-10 in NumPy, and the numbers that texc documents making of it."""

import numpy as np

WORD = 0xFFFFFFFF


def words(seed, index):
    """The first two, as uint64."""
    seed, index = (np.asarray(x).astype(np.uint64) for x in (seed, index))
    keys, x = [seed & WORD, seed >> 32], [index & WORD, index >> 32, 0 * index, 0 * index]
    for _ in range(10):
        first, second = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        x = [
            second >> 32 ^ x[1] ^ keys[0],
            second & WORD,
            first >> 32 ^ x[3] ^ keys[1],
            first & WORD,
        ]
        keys = [(keys[0] + 0x9E3779B9) & WORD, (keys[1] + 0xBB67AE85) & WORD]
    return x[:2]


def bits(seed, index):
    low, high = words(seed, index)
    return high << 32 | low


def uniform(seed, index):
    return (words(seed, index)[0] >> 8) / 2**24


def normal(seed, index):
    first, second = words(seed, index)
    tail = ((first >> 1).astype(np.float32) + np.float32(0.5)).astype(float) / 2**31
    return np.sqrt(-2 * np.log(tail)) * np.sin(np.pi * (((second >> 9) + 0.5) / 2**23 - 0.5))
