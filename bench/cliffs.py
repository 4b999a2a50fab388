"""Times random programs beside the plain loops and the machine's limit, and lists the worst."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cliff_programs import Program, draw

TEXC = Path(__file__).resolve().parent.parent / "build/bin/texc"
ROUNDS = 3
# A shorter call is mostly the call itself, so it is not held against the machine's limit.
SHORTEST_MS = 0.005


@dataclass
class Result:
    number: int
    program: Program
    ms: float
    compile_ms: float
    plain_ms: float
    fraction_of_limit: float
    tuning: dict[str, Any] | None

    @property
    def gain_from_tuning(self) -> float:
        return float(self.tuning["automatic_ms"] / self.tuning["median_ms"]) if self.tuning else 1

    def __str__(self) -> str:
        tuned = f"{self.gain_from_tuning:6.2f}x" if self.tuning else ""
        return (
            f"{self.number:4} {self.ms:9.4f} {self.compile_ms:7.1f} {self.plain_ms / self.ms:7.1f}x"
            f" {self.fraction_of_limit:5.0%} {tuned}  {self.program.name}"
        )


def measure(number: int, program: Program, options: argparse.Namespace) -> Result:
    with tempfile.NamedTemporaryFile("w", suffix=".te") as source:
        source.write(program.text)
        source.flush()
        flags = [f"--size={name}={value}" for name, value in program.sizes.items()]
        flags += ["--json", f"--threads={options.threads}", *(["--dynamic"] * program.dynamic)]

        def texc(verb: str, *more: str) -> Any:
            command = [str(TEXC), verb, source.name, *flags, *more]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                sys.exit(f"program {number} fails: {done.stderr}\n{program.text}")
            return json.loads(done.stdout)

        seconds = f"--seconds={options.seconds / ROUNDS}"
        runs = [texc("bench", seconds)]
        plain = texc("bench", seconds, "--no-limits", "--schedule=none")
        runs += [texc("bench", seconds, "--no-limits") for _ in range(ROUNDS - 1)]
        tuning = (
            texc("tune", "--seconds=0", f"--candidates={options.tune}") if options.tune else None
        )
    ms = min(run["median_ms"] for run in runs)
    compile_ms = statistics.median(run["compile_ms"] for run in runs)
    fraction = runs[0]["fraction_of_limit"] * runs[0]["median_ms"] / ms
    return Result(number, program, ms, compile_ms, plain["median_ms"], fraction, tuning)


def list_worst(title: str, results: list[Result], badness: Callable[[Result], float]) -> None:
    print(f"\n{title}:")
    for result in sorted(results, key=badness, reverse=True)[:5]:
        print(result)


def summarise(results: list[Result]) -> None:
    long_enough = [result for result in results if result.ms > SHORTEST_MS]
    list_worst("Least ahead of the plain loops", results, lambda r: r.ms / r.plain_ms)
    list_worst("Furthest from the machine's limit", long_enough, lambda r: -r.fraction_of_limit)
    list_worst("Slowest to compile", results, lambda r: r.compile_ms)
    tunings = [result.tuning for result in results if result.tuning]
    if tunings:
        list_worst("Furthest from the tuned schedule", results, lambda r: r.gain_from_tuning)
    ahead = statistics.geometric_mean(result.plain_ms / result.ms for result in results)
    compile_ms = statistics.median(result.compile_ms for result in results)
    print(
        f"\n{len(results)} programs run {ahead:.1f}x as fast as the plain loops (geometric mean)."
    )
    print(f"The median compile takes {compile_ms:.1f} ms.")
    if tunings:
        gain = statistics.geometric_mean(result.gain_from_tuning for result in results)
        timed, drawn = (sum(tuning[key] for tuning in tunings) for key in ("candidates", "drawn"))
        print(f"Tuning gains {gain - 1:.1%}. It timed {timed} schedules, {drawn} drawn at random.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cliffs", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100, help="how many programs to draw")
    parser.add_argument("--only", default="", metavar="PATTERN", help="on names, as in: pool.*int")
    parser.add_argument("--show", type=int, metavar="NUMBER", help="print one program, and stop")
    parser.add_argument("--tune", type=int, metavar="N", help="also time N schedules of each")
    parser.add_argument("--seconds", type=float, default=0.09, help="for timing each")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    if options.show is not None:
        program = draw(options.seed, options.show)
        print(f"# {program.name}\n{program.text}", end="")
        return

    programs = [(number, draw(options.seed, number)) for number in range(options.count)]
    chosen = [each for each in programs if re.search(options.only, each[1].name)]
    if not chosen:
        sys.exit(f"no program's name matches {options.only}")
    tuned = " tuned" if options.tune else ""
    print(f"{'':4} {'ms':>9} {'compile':>7} {'plain':>8} {'limit':>5} {tuned}")
    results = []
    for number, program in chosen:
        results.append(measure(number, program, options))
        print(results[-1], flush=True)
    summarise(results)


if __name__ == "__main__":
    main()
