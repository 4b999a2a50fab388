"""Compares the code that two builds of texc generate, to prove that a change left it alone."""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import onnx
from rows import all_rows
from small_models import MODELS

ROOT = Path(__file__).resolve().parent.parent

TARGETS = {
    "avx2": ["--emit=llvm", "--triple=x86_64-linux-gnu", "--cpu=znver3"],
    "avx512": ["--emit=llvm", "--triple=x86_64-linux-gnu", "--cpu=icelake-server"],
    "neon": ["--emit=llvm", "--triple=aarch64-linux-gnu", "--cpu=neoverse-n1"],
    "cuda": ["--emit=cuda", "--arch=sm_80"],
}


@dataclass(frozen=True)
class Case:
    name: str
    arguments: list[str]  # Of `texc lower`.

    def code(self, texc: Path) -> str:
        command = [str(texc), "lower", "--threads=2", *self.arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{texc} fails on {self.name}:\n{done.stderr}")
        return done.stdout


def programs(folder: Path) -> Iterator[tuple[str, Path, dict[str, int]]]:
    for number, row in enumerate(all_rows(seed=0)):
        path = folder / f"{number}.te"
        path.write_text(row.program)
        yield row.name.removesuffix(" dynamic"), path, row.sizes
    for name, (model, sizes) in MODELS.items():
        path = folder / f"{name}.onnx"
        onnx.save(model(), path)
        yield name, path, sizes


def cases(folder: Path) -> Iterator[Case]:
    """Each program with its sizes compiled in, and each different one with symbolic sizes."""
    seen = set()
    for name, path, sizes in programs(folder):
        forms = {name: [f"--size={size}={value}" for size, value in sizes.items()]}
        if (content := path.read_bytes()) not in seen:
            seen.add(content)
            forms[f"{name}, symbolic"] = []
        for form, flags in forms.items():
            for target, options in TARGETS.items():
                yield Case(f"{form}, {target}", [str(path), *flags, *options])


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev same-code COMMIT", description=__doc__)
    parser.add_argument("--before", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", default="", metavar="PATTERN", help="on names, as in: conv.*neon")
    options = parser.parse_args()
    report = ROOT / "build/same-code/changes.diff"

    def difference(case: Case) -> str:
        before, after = (case.code(texc) for texc in (options.before, ROOT / "build/bin/texc"))
        if before == after:
            return ""
        lines = (before.splitlines(keepends=True), after.splitlines(keepends=True))
        return "".join(difflib.unified_diff(*lines, case.name, case.name))

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        chosen = [case for case in cases(Path(folder)) if re.search(options.only, case.name)]
        if not chosen:
            sys.exit(f"no program's name matches {options.only}")
        changed = {
            case.name: text
            for case, text in zip(chosen, pool.map(difference, chosen), strict=True)
            if text
        }
    report.parent.mkdir(parents=True, exist_ok=True)
    report.write_text("".join(changed.values()))
    for name in changed:
        print(f"differs: {name}")
    print(f"{len(chosen) - len(changed)} of {len(chosen)} are the same.")
    if changed:
        print(f"The differences are in {report.relative_to(ROOT)}.")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
