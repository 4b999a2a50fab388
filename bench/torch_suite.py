"""Times the back end of torch.compile beside eager and Inductor, as docs/pytorch.md describes."""

import argparse
import contextlib
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from functools import partial
from multiprocessing.connection import Connection

import numpy as np
from timing import best_in_turns, keep_freed_memory, median_ms

PEERS = ("eager", "inductor")


def serve(program: str, backend: str, cache: str, pipe: Connection) -> None:
    """Sends the first call's time and result. Then sends a median for each number of seconds."""
    keep_freed_memory()
    os.environ |= {
        "TORCHINDUCTOR_CACHE_DIR": cache,
        "TORCHINDUCTOR_FREEZING": "1",
        "TEXC_CACHE": "off",
    }
    import torch
    from torch_programs import PROGRAMS

    torch.manual_seed(0)
    make = PROGRAMS[program]()
    start = time.perf_counter()
    step = make(lambda f: f if backend == "eager" else torch.compile(f, backend=backend))
    result = step()
    pipe.send((time.perf_counter() - start, result.numpy()))
    while seconds := pipe.recv():
        pipe.send(median_ms(step, seconds))


def ask_median(pipe: Connection, seconds: float) -> float:
    pipe.send(seconds)
    return float(pipe.recv())


def measure(program: str, options: argparse.Namespace, cache: str) -> tuple[float, list[str]]:
    context = multiprocessing.get_context("spawn")
    pipes, first, results = {}, {}, {}
    for backend in ("texc", *PEERS, *([] if options.warm else ["aot_eager"])):
        pipes[backend], theirs = context.Pipe()
        context.Process(target=serve, args=(program, backend, cache, theirs)).start()
        theirs.close()
        first[backend], results[backend] = pipes[backend].recv()
    error = np.abs(results["texc"] - results["eager"]).max() / np.abs(results["eager"]).max()
    if not error < 1e-3:
        raise SystemExit(f"{program}: texc's result is off by {error:.1e}")

    timers = [partial(ask_median, pipes[each], options.seconds) for each in ("texc", *PEERS)]
    own, *others = best_in_turns(timers, options.rounds)
    for pipe in pipes.values():
        pipe.send(0)
    ratio = min(others) / own
    cells = [program, f"{ratio:.2f}x", *(f"{ms:.2f}" for ms in (own, *others))]
    cells += [f"{first.get(each, np.nan):.1f}" for each in ("texc", "aot_eager", "inductor")]
    return ratio, [*cells, f"{error:.0e}"]


def main() -> None:
    from torch_programs import PROGRAMS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern that chooses programs")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=0.4, help="for each contender's round")
    parser.add_argument(
        "--warm", action="store_true", help="keep Inductor's cache, and leave out aot_eager"
    )
    options = parser.parse_args()

    print(
        "| Program | Ratio | texc, ms | Eager, ms | Inductor, ms"
        " | First call, s | aot_eager's | Inductor's | Error |"
    )
    print("|---" + "|--:" * 8 + "|")
    ratios = []
    for program in filter(re.compile(options.only).search, PROGRAMS):
        kept = contextlib.nullcontext(os.path.abspath("build/inductor-cache"))
        with kept if options.warm else tempfile.TemporaryDirectory() as cache:
            ratio, cells = measure(program, options, cache)
        ratios.append(ratio)
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
