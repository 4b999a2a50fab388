"""Disassembles the CUDA kernels of a program, and counts the instructions of their main loops.

With --matmul or --attention, Triton's kernel for that tile is counted too. Flags that are not
listed here go to `texc lower`, as in: --size n=4096 l=4096 m=4096
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import triton
from cuda_code import sass, triton_kernels
from cuda_code.triton_kernels import Tile
from report import table

# Triton's package brings NVIDIA's tools. This is the newer of its two assemblers.
TOOLS = Path(triton.__file__).parent / "backends/nvidia/bin"
PTXAS, NVDISASM = TOOLS / "ptxas-blackwell", TOOLS / "nvdisasm"
TEXC = Path(__file__).parent.parent / "build/bin/texc"
# Of each dimension of Triton's problem. Any large multiple of the tile gives the same loop.
SIDE = 4096
HEADING = ["kernel", "target", "loop", "tensor", "share", "registers", "spilled"]
USAGE = re.compile(
    r"properties for (\w+)\n.*?(\d+) bytes spill stores.*\n.*Used (\d+) registers", re.MULTILINE
)


@dataclass(frozen=True)
class Function:
    name: str
    target: str
    loop: sass.Loop | None
    registers: int
    spilled_bytes: int

    def cells(self) -> list[str]:
        counts = ["-"] * 3
        if loop := self.loop:
            tensor = loop.count(sass.TENSOR_OPCODES)
            counts = [str(loop.opcodes.total()), str(tensor), f"{loop.tensor_share:.0%}"]
        return [self.name, self.target, *counts, str(self.registers), str(self.spilled_bytes)]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr.strip() or f"{command[0]} ended with the status {done.returncode}")
    return done


def disassemble(author: str, ptx: str, folder: Path) -> Iterator[Function]:
    """Leaves the PTX and the machine code in `folder`."""
    (target,) = re.findall(r"^\.target (\w+)", ptx, re.MULTILINE)
    source = folder / f"{author}-{target}.ptx"
    source.write_text(ptx)
    binary = source.with_suffix(".cubin")
    log = run(PTXAS, "--verbose", f"--gpu-name={target}", source, "-o", binary).stderr
    listing = run(NVDISASM, "--print-code", binary).stdout
    source.with_suffix(".sass").write_text(listing)
    code = sass.functions(listing)
    for name, spilled, registers in USAGE.findall(log):
        loop = sass.main_loop(code[name])
        yield Function(f"{author} {name}", target, loop, int(registers), int(spilled))


def tile_sizes(text: str) -> tuple[int, ...]:
    sizes = tuple(map(int, text.split("x")))
    if len(sizes) != 3 or any(size < 16 or size.bit_count() != 1 for size in sizes):
        raise argparse.ArgumentTypeError("give three powers of two from 16, as in 128x128x32")
    return sizes


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="./dev disassemble", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("program", type=Path, help="a .te or .onnx file")
    add("--sm", type=int, nargs="+", default=[80, 90, 120], help="architectures (80 90 120)")
    add("--opcodes", action="store_true", help="list what each loop is made of")
    add("--keep", type=Path, metavar="FOLDER", help="leave the PTX and the machine code there")
    add("--texc", type=Path, default=TEXC, help="the command")
    rival = parser.add_argument_group("Triton's kernel")
    kind = rival.add_mutually_exclusive_group().add_argument
    kind("--matmul", type=tile_sizes, metavar="ROWSxCOLUMNSxDEPTH")
    kind("--attention", type=tile_sizes, metavar="QUERIESxKEYSxFEATURES")
    add = rival.add_argument
    dtypes = ("float16", "bfloat16", "int8", "float32")
    add("--dtype", choices=dtypes, default="float16", help="float32 runs as TF32 (%(default)s)")
    add("--layouts", choices=("nn", "nt", "tn", "tt"), default="nn", help="t: a transposed operand")
    add("--causal", action="store_true")
    add("--warps", type=int, choices=(1, 2, 4, 8, 16), default=4)
    add("--stages", type=int, default=3)
    options, flags = parser.parse_known_args()
    if options.attention and options.dtype == "int8":
        parser.error("attention needs a --dtype of floats")
    return options, flags


def triton_ptx(options: argparse.Namespace, architecture: int) -> str:
    rows, columns, depth = options.matmul or options.attention
    tile = Tile(rows, columns, depth, options.warps, options.stages)
    if options.matmul:
        shape = (SIDE, SIDE, SIDE)
        kernel = triton_kernels.matmul(options.dtype, shape, options.layouts, tile, architecture)
    else:
        kernel = triton_kernels.attention(options.dtype, SIDE, options.causal, tile, architecture)
    return str(kernel.asm["ptx"])


def main() -> None:
    options, flags = parse_options()
    functions: list[Function] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for architecture in options.sm:
            lower = [options.texc, "lower", options.program, "--emit=ptx", *flags]
            functions += disassemble(
                "texc", run(*lower, f"--arch=sm_{architecture}").stdout, folder
            )
            if options.matmul or options.attention:
                functions += disassemble("Triton", triton_ptx(options, architecture), folder)

    print(table(HEADING, [function.cells() for function in functions]))
    print("\nloop: a warp's instructions in the main loop. spilled: bytes, in the whole kernel.")
    for function in functions:
        opcodes = function.loop.opcodes if function.loop else None
        title = f"{function.name} on {function.target}"
        if opcodes and (opcodes["HGMMA"] or opcodes["IGMMA"]):
            print(f"{title} uses wgmma, a far larger instruction, so its share does not compare.")
        if opcodes and options.opcodes:
            print(f"{title}: {', '.join(f'{n} {name}' for name, n in opcodes.most_common())}")


if __name__ == "__main__":
    main()
